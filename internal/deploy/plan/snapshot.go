// Package plan decides what a deploy does. It turns a Snapshot of a fleet, the Record of earlier
// applies and a Spec into steps, and steps into a summary. It is pure: it has no client and no clock.
//
// Terraform's plan calls it on the snapshot that the refresh stored, and the apply calls it again on a fresh one.
package plan

import (
	"cmp"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// FingerprintVersion counts the changes in how fingerprints are made. Hashes of different versions are never compared.
const FingerprintVersion = 1

// Snapshot is a fleet as it was at one time, with hashes in place of the values that the configuration sets. State stores it.
type Snapshot struct {
	Version int `json:"version,omitempty"`
	// Machines holds every machine of the fleet, oldest first.
	Machines []Machine `json:"machines,omitempty"`
	// Shapes and Envs hold what machines have in common, each by its own hash.
	Shapes map[string]Shape             `json:"shapes,omitempty"`
	Envs   map[string]map[string]string `json:"envs,omitempty"`
	// Volumes holds the app's volumes, oldest first, if KnowsVolumes is set.
	Volumes      []Volume `json:"volumes,omitempty"`
	KnowsVolumes bool     `json:"knows_volumes,omitempty"`
	// SecretSets holds sets of secrets, as a digest for each name. Secrets is the key of the app's present ones, if they are known.
	SecretSets map[string]map[string]string `json:"secret_sets,omitempty"`
	Secrets    string                       `json:"secrets,omitempty"`
	// IsStale is set if a deploy has failed since, so that any machine may differ in anything.
	IsStale bool `json:"stale,omitempty"`

	// Destroyed holds the machines of the previous snapshot that are gone, as far as Fly still shows them.
	Destroyed []Machine `json:"-"`
}

// Kind is a machine's part in its fleet. State stores the values.
type Kind string

// The kinds.
const (
	// Member is an ordinary machine or a standby.
	Member Kind = ""
	// Leaving is a member that a run has begun to remove. It is owed a boot or a delete.
	Leaving Kind = "leaving"
	// Joining is a new machine of a blue-green deploy that has not taken over yet.
	Joining Kind = "joining"
	// ReleaseCommand is the machine that runs it.
	ReleaseCommand Kind = "release"
	// Temporary is a canary or a machine check.
	Temporary Kind = "temporary"
)

// Status is what a machine is doing. State stores the values.
type Status string

// The statuses.
const (
	// Running is started, and passes its checks.
	Running Status = ""
	// Asleep is stopped, and Fly's proxy starts it for a request.
	Asleep Status = "asleep"
	// Stopped is out of service on purpose: it was stopped or cordoned by somebody, or is a finished job or a standby.
	Stopped Status = "stopped"
	// Down should be serving, and is not. It may be on its way up.
	Down Status = "down"
	// Dead should be serving, but its process has ended and nothing will start it again.
	Dead Status = "dead"
	// Unreachable is on a host that does not answer.
	Unreachable Status = "unreachable"
)

// Machine is one machine of a snapshot.
type Machine struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Region string `json:"region"`
	// Group is empty for a machine that names none, and so belongs to the default group.
	Group  string `json:"group,omitempty"`
	Kind   Kind   `json:"kind,omitempty"`
	Status Status `json:"status,omitempty"`
	// Shape is a key of Snapshot.Shapes. An unreachable machine keeps the last one that was seen, or has none.
	Shape string `json:"shape,omitempty"`
	// Version is Fly's ID of that config's version, and Secrets is the key in Snapshot.SecretSets of the secrets that it got, if known.
	Version    string `json:"version,omitempty"`
	Secrets    string `json:"secrets,omitempty"`
	IsStarted  bool   `json:"started,omitempty"`
	IsCordoned bool   `json:"cordoned,omitempty"`
	// Wakes is set if its config lets Fly's proxy start it.
	Wakes bool `json:"wakes,omitempty"`
	// IsScheduled is set for a deployment's member that Fly starts at intervals. It counts as stopped, also during a run.
	IsScheduled bool `json:"scheduled,omitempty"`
	// IsFlyctlsCanary is set for a canary that fly deploy has left behind, which is no model for a new member.
	IsFlyctlsCanary bool `json:"canary,omitempty"`

	Volume     string `json:"volume,omitempty"`
	VolumeName string `json:"volume_name,omitempty"`
	IsStandby  bool   `json:"standby,omitempty"`
	// Watches holds the IDs of the machines that a standby stands in for.
	Watches []string `json:"watches,omitempty"`

	// The rest is what runs have recorded on the machine.

	// AwaitsHealth is set if a run took it down or created it, and has not seen it healthy.
	AwaitsHealth bool `json:"awaits_health,omitempty"`
	// OwesRestart is set if a run began to extend its volume, and has not restarted it.
	OwesRestart bool `json:"owes_restart,omitempty"`
	// Replaces holds the IDs of the machines whose place it was created to take.
	Replaces []string `json:"replaces,omitempty"`
	// ReleaseVersion is that of Fly's record of the deploy that made its version.
	ReleaseVersion int64 `json:"release,omitempty"`
	// ReleaseKey identifies the release whose command had succeeded when it got its version, or whose command it runs.
	ReleaseKey string `json:"release_key,omitempty"`
	// Command is set for a ReleaseCommand.
	Command CommandResult `json:"command,omitempty"`
	// SecretsVersion is the min_secrets_version with which it got its version. SecretsRecord changes whenever a run gives it secrets.
	SecretsVersion int64  `json:"secrets_version,omitempty"`
	SecretsRecord  string `json:"secrets_record,omitempty"`
	FleetID        string `json:"fleet,omitempty"`
	Undo           *Undo  `json:"undo,omitempty"`
}

// CommandResult is how far a command has come. State stores the values.
type CommandResult string

// The results.
const (
	CommandRunning   CommandResult = "running"
	CommandSucceeded CommandResult = "succeeded"
	CommandFailed    CommandResult = "failed"
)

// Undo is what an apply has noted on a machine, so that a revert can undo it even after a kill.
type Undo struct {
	// Since is the Record.Generation that the apply began from. The note is void once an apply has succeeded.
	Since string `json:"since"`
	// IsAdded is set if the apply created the machine.
	IsAdded bool `json:"added,omitempty"`
	// KeepsApplied is set if the apply gave the machine no config that differs from the last one applied.
	KeepsApplied bool `json:"keeps_applied,omitempty"`
	// Fields holds those that the apply wrote, and that the configuration had left alone until then.
	Fields []fly.Field `json:"fields,omitempty"`
	// MovesHosts is set if their former values name other dedicated hosts.
	MovesHosts bool `json:"moves_hosts,omitempty"`
	// Omitted is Shape.Omitted with those former values, for a successor that cannot copy the machine.
	Omitted fly.Config `json:"omitted,omitempty"`
	// Sizes holds the former size of each group that the apply scales.
	Sizes map[string]Size `json:"sizes,omitempty"`
}

// Size is how many machines a group has.
type Size struct {
	Regions    map[string]int `json:"regions,omitempty"`
	HasStandby bool           `json:"standby,omitempty"`
}

// Shape is a machine's config.
type Shape struct {
	Image  fly.RunningImage `json:"image,omitzero"`
	Fields fly.Fingerprint  `json:"fields,omitempty"`
	// Env is a key of Snapshot.Envs, which has a hash of each variable.
	Env           string    `json:"env,omitempty"`
	Guest         fly.Guest `json:"guest,omitzero"`
	PrimaryRegion string    `json:"primary_region,omitempty"`
	HasServices   bool      `json:"services,omitempty"`
	HasChecks     bool      `json:"checks,omitempty"`
	HasContainers bool      `json:"containers,omitempty"`
	// Omitted holds the values that the configuration leaves alone, which a successor keeps.
	Omitted fly.Config `json:"omitted,omitempty"`
}

// pinnedImage returns the reference that gives another machine the same image.
func (s Shape) pinnedImage() string {
	if s.HasContainers {
		return s.Image.Reference // The machine's digest need not be that of its top-level image.
	}
	return s.Image.Pinned()
}

// Volume is one volume of a snapshot.
type Volume struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Region    string `json:"region"`
	SizeGB    int64  `json:"size_gb,omitempty"`
	Retention int64  `json:"retention,omitempty"`
	BacksUp   bool   `json:"backs_up,omitempty"`
	// TakenBy is the ID of the machine that mounts it, if that is no part of the fleet.
	TakenBy       string `json:"taken_by,omitempty"`
	IsUnreachable bool   `json:"unreachable,omitempty"`
}

// AddShape stores a shape with the hashes of its variables, and returns its key.
func (s *Snapshot) AddShape(shape Shape, env map[string]string) string {
	if s.Shapes == nil {
		s.Shapes, s.Envs = map[string]Shape{}, map[string]map[string]string{}
	}
	if shape.Env = ""; len(env) > 0 {
		shape.Env = fly.Hash(env)
		s.Envs[shape.Env] = env
	}
	key := fly.Hash(shape)
	s.Shapes[key] = shape
	return key
}

// HashOf returns the hash of one field of a shape.
func (s Snapshot) HashOf(shape Shape, field fly.Field) string {
	if name, isVariable := field.Variable(); isVariable {
		return s.Envs[shape.Env][name]
	}
	return shape.Fields[field]
}

// Members returns the machines that make up the fleet, standbys included, and those that a run has begun to remove.
func (s Snapshot) Members() []Machine {
	return slices.DeleteFunc(slices.Clone(s.Machines), func(m Machine) bool { return !m.isMember() })
}

// ByGroup returns the Members of each process group.
func (s Snapshot) ByGroup(defaultGroup string) map[string][]Machine {
	groups := map[string][]Machine{}
	for _, m := range s.Members() {
		name := cmp.Or(m.Group, defaultGroup)
		groups[name] = append(groups[name], m)
	}
	return groups
}

// IsMidDeploy reports whether a machine is in the middle of a deploy.
func (s Snapshot) IsMidDeploy() bool {
	exists := setOf(s.Machines, func(m Machine) string { return m.ID })
	return slices.ContainsFunc(s.Machines, func(m Machine) bool {
		hasPredecessor := slices.ContainsFunc(m.Replaces, func(id string) bool { return exists[id] })
		return m.Kind != Member || m.AwaitsHealth || m.OwesRestart || hasPredecessor
	})
}

func (s Snapshot) volumesByID() map[string]Volume {
	byID := make(map[string]Volume, len(s.Volumes))
	for _, volume := range s.Volumes {
		byID[volume.ID] = volume
	}
	return byID
}

func (m Machine) String() string { return m.Name + " (" + m.ID + ")" }

func (m Machine) isMember() bool { return m.Kind == Member || m.Kind == Leaving }

// CanServe reports whether the machine would answer a request.
func (m Machine) CanServe() bool { return m.Status == Running || m.Status == Asleep }

func (m Machine) isDown() bool { return m.Status == Down || m.Status == Dead }

// shouldRun reports whether the machine is running, or would be if nothing had gone wrong.
func (m Machine) shouldRun() bool {
	return m.IsStarted || m.Kind == Leaving || m.Status != Asleep && m.Status != Stopped
}

func setOf[T any, K comparable](items []T, key func(T) K) map[K]bool {
	set := make(map[K]bool, len(items))
	for _, item := range items {
		set[key(item)] = true
	}
	return set
}

func total(counts map[string]int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func count[T any](items []T, test func(T) bool) (n int) {
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}
