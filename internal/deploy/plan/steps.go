package plan

import (
	"errors"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Plan is the steps that take a fleet from a Snapshot to what a Spec wants.
type Plan struct {
	// Refusals is not empty if the steps must not be taken.
	Refusals []Refusal
	// IsPartial is set if a count or a volume is not known yet, so that the apply may also create and destroy machines.
	IsPartial bool
	// FinishesEarlier is set if an earlier apply has not finished, so that state must be written even if there is no step.
	FinishesEarlier bool
	// ForgetsVolume is set if a group is scaled down to give up a volume that has been deleted, which state must record.
	ForgetsVolume bool
	Strategy      Strategy
	// Image is that of the release command, pinned if its digest is known. It is empty while it is not known.
	Image string
	// ChangesImage is set if the image is another than the one that state stands for.
	ChangesImage bool
	// ChangesDefinition is set if the file is another than the one that was last applied.
	ChangesDefinition bool
	// NeedsNearestRegion is set if a step needs Spec.NearestRegion, and that is empty.
	NeedsNearestRegion bool
	// MayFindVolumes is set if the snapshot lacks the app's volumes, so that a new machine may find a free one.
	MayFindVolumes bool

	// Leftovers holds the temporary machines of a dead run that serve nobody. They go first.
	Leftovers []Machine
	// Release is nil if the command need not run.
	Release *ReleaseStep
	// ReleaseKey goes onto each machine that gets a new version, to show that the command has succeeded. It is empty if none is due.
	ReleaseKey string
	Groups     []GroupPlan
	// LateLeftovers holds the other temporary machines, which serve or are the record of a release command. They go last.
	LateLeftovers []Machine
	// FormerSizes holds the size from before the apply of each group that it scales.
	FormerSizes map[string]Size

	next Record
}

// Refusal is a reason not to deploy.
type Refusal struct{ Summary, Detail string }

// Err returns the refusals as one error, or nil.
func (p Plan) Err() error {
	var errs []error
	for _, refusal := range p.Refusals {
		errs = append(errs, errors.New(refusal.Detail))
	}
	return errors.Join(errs...)
}

// ReleaseStep is a run of the release command.
type ReleaseStep struct {
	Region string
	// Running is the machine in which a dead run began the same command, if there is one. Its result counts.
	Running *Machine
}

// GroupPlan is what a deploy does to one process group, in the order of its fields.
type GroupPlan struct {
	Name string
	// IsRemoved is set if the Spec lacks the group, and IsNew if no apply has given it its first machines.
	IsRemoved, IsNew bool
	// Have and Counts hold the number of members in each region before and after, standbys aside.
	Have, Counts   map[string]int
	MaxUnavailable int
	FirstGoesAlone bool

	// Canary is a temporary machine that proves the config.
	Canary *Create
	Create []Create
	// CreateStandby is nil if the group gets no new standby.
	CreateStandby  *Create
	Update         []Update
	UpdateStandbys []Update
	// SetBackups holds the volumes whose backup settings become Backups.
	SetBackups []string
	Backups    fly.VolumeBackups
	Remove     []Machine

	// Keep holds the members that do not change, standbys aside.
	Keep []Machine
	// Slots holds the group's volumes afterwards. One that is still to be made has no ID.
	Slots []Slot
	// PassedOver holds the free volumes that a new machine could have mounted in place of its slot's.
	PassedOver []Volume
	Outage     Outage
	// IsUnproved is set if the group gets a new config that no machine boots.
	IsUnproved bool
}

// Outage is why a group with services has a time in which nothing serves.
type Outage int

// The causes of an outage.
const (
	NoOutage Outage = iota
	ScaledToZero
	RestartedTogether
	OnlyStoppedRemain
	// RelabeledTogether is an outage only if a metadata write resets a machine's checks, which is not established.
	RelabeledTogether
)

// IsCertain reports whether the steps are sure to have a time in which nothing serves.
func (o Outage) IsCertain() bool { return o != NoOutage && o != RelabeledTogether }

// Boot says whether a machine runs after its step.
type Boot int

// What a step can do with a machine's power.
const (
	// StaysStopped leaves it stopped, unless it has been started since the snapshot.
	StaysStopped Boot = iota
	// Runs requires it to be healthy.
	Runs
	// Proves boots a sleeping machine only to see the config work. It may go back to sleep at the end.
	Proves
)

// Change is how a config is edited.
type Change struct {
	// Undone holds the fields that get back the values that an unfinished apply noted on the machine.
	Undone []fly.Field
	// Image is empty if the machine keeps its image, or if the new one is not known yet.
	Image        string
	ChangesImage bool
	Fields       []fly.Field
	// NewlyEnforced holds those of Fields whose former values must be noted for a revert.
	NewlyEnforced []fly.Field
}

// Ref names a machine: one that exists by its ID, and one that is still to be created by its Create.Key.
type Ref string

// Create is a machine to create.
type Create struct {
	Key           Ref
	Group, Region string
	// Source is the member whose config is copied, with Change. If it is nil, the config is the group's, over Omitted, with Change.Image.
	Source  *Machine
	Omitted fly.Config
	Change
	// Volume is the ID of the volume to mount, and NewVolume is set if that must be made first.
	Volume    string
	NewVolume *fly.VolumeRequest
	// ExtendToGB is the size that the volume gets before it is mounted, or zero.
	ExtendToGB int64
	// Predecessor is the member whose place it takes, if any. Replaces holds the IDs to record on it.
	Predecessor *Machine
	Replaces    []string
	Boot        Boot
	// Joins is set if it takes no traffic until the whole new set is healthy.
	Joins bool
	// IsTested is set if the group's machine checks must pass on it.
	IsTested bool
	// Watches is set for a standby.
	Watches []Ref

	// slot is an index into GroupPlan.Slots, for a group with volumes.
	slot int
}

// Update is a change of a member in place.
type Update struct {
	Machine Machine
	Change
	// Restarts is set if the machine gets a new version, and Reboots if it does even when its config stays the same.
	Restarts, Reboots bool
	Boot              Boot
	// Disrupts is set if the update would take the machine out of service, were it able to serve.
	Disrupts bool
	IsTested bool
	// ExtendToGB is the size that its volume gets, or zero. The machine restarts if Fly asks for that.
	ExtendToGB int64
	// Watches is set for a standby that must watch other machines.
	Watches []Ref
	// Promotes makes a member of a standby that has taken over, in place of the machines in Replaces.
	Promotes bool
	Replaces []string
}

// Group returns the plan of one process group, which is zero if there is none.
func (p Plan) Group(name string) GroupPlan {
	if i := slices.IndexFunc(p.Groups, func(group GroupPlan) bool { return group.Name == name }); i >= 0 {
		return p.Groups[i]
	}
	return GroupPlan{}
}

// Creates returns every machine that the plan creates in the group for good.
func (g GroupPlan) Creates() []Create {
	if g.CreateStandby == nil {
		return g.Create
	}
	return append(slices.Clip(g.Create), *g.CreateStandby)
}

// Changes returns every edit of an existing machine's config, or of a copy of it.
func (g GroupPlan) Changes() (changes []Change) {
	for _, update := range slices.Concat(g.Update, g.UpdateStandbys) {
		changes = append(changes, update.Change)
	}
	for _, create := range g.Creates() {
		changes = append(changes, create.Change)
	}
	return changes
}

// WrittenFields returns the fields that the plan writes to any machine of the group, sorted.
func (g GroupPlan) WrittenFields() (fields []fly.Field) {
	for _, change := range g.Changes() {
		fields = append(fields, change.Fields...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// RollbackLimit returns how many members a rollback may have down at once. No plan announces
// its outage, so it leaves one up if it can, also where MaxUnavailable would allow for all.
func (g GroupPlan) RollbackLimit() int {
	inService := count(g.Keep, func(m Machine) bool { return m.Status != Stopped })
	inService += count(g.Update, func(update Update) bool { return update.Machine.Status != Stopped })
	return max(1, min(g.MaxUnavailable, inService-1))
}

// Destroyed counts the members that go and whose place nothing takes, standbys aside.
func (g GroupPlan) Destroyed() int {
	removed := count(g.Remove, func(m Machine) bool { return !m.IsStandby })
	return max(0, removed-g.replaced())
}

func (g GroupPlan) replaced() int {
	return count(g.Create, func(create Create) bool { return create.Predecessor != nil })
}

// Restarts reports whether any member gets a new version or a successor.
func (g GroupPlan) Restarts() bool {
	return g.replaced() > 0 || slices.ContainsFunc(slices.Concat(g.Update, g.UpdateStandbys), func(update Update) bool { return update.Restarts })
}

func (g GroupPlan) emptyVolumes() int {
	return count(g.Create, func(create Create) bool { return create.NewVolume != nil })
}

// HasSteps reports whether the plan touches any machine or volume.
func (p Plan) HasSteps() bool {
	return p.Release != nil || len(p.Leftovers)+len(p.LateLeftovers) > 0 || slices.ContainsFunc(p.Groups, func(g GroupPlan) bool {
		return len(g.Creates())+len(g.Update)+len(g.UpdateStandbys)+len(g.SetBackups)+len(g.Remove) > 0
	})
}

// IsRelease reports whether flyctl would record the deploy as a release. Scaling is none.
func (p Plan) IsRelease() bool {
	if p.Release != nil || p.ChangesImage || p.ChangesDefinition || p.FinishesEarlier {
		return true
	}
	return slices.ContainsFunc(p.Groups, func(g GroupPlan) bool {
		getsFirstMachines := len(g.Create) > 0 && total(g.Have) == 0
		return g.Restarts() || g.IsRemoved || getsFirstMachines
	})
}
