package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Input is what a plan is made from.
type Input struct {
	Snapshot Snapshot
	Record   Record
	Spec     Spec
	// Shown is the plan that Terraform showed, if this is the apply's own. The new one does no more than that, or is refused.
	Shown *Plan
	// Progress is what the apply has done and learnt so far.
	Progress Progress
}

// Progress is what an apply knows that no snapshot shows.
type Progress struct {
	HasReleased, HasTestedCanaries bool
	// Stuck holds the IDs of the members whose hosts have refused an update.
	Stuck map[string]bool
}

type planner struct {
	snapshot Snapshot
	record   Record
	spec     Spec
	shown    *Plan
	progress Progress

	groups  map[string]Group
	members map[string][]Machine
	volumes map[string]Volume
	image   wantedImage
	// keysOfTag holds the keys that the release had before its image was pinned.
	keysOfTag []string
	// former is what no plan may take out of service for an empty volume.
	former formerData

	plan Plan
}

// New decides what a deploy does. It changes nothing that it is given.
func New(input Input) Plan {
	p := newPlanner(input)
	p.former = formerDataOf(p.record, p.members)
	return p.run()
}

func newPlanner(input Input) *planner {
	p := &planner{snapshot: input.Snapshot, spec: input.Spec, shown: input.Shown, progress: input.Progress, groups: map[string]Group{}}
	p.record = input.Record.Updated(Snapshot{}, p.snapshot, p.spec.DefaultGroup)
	p.members, p.volumes = p.snapshot.ByGroup(p.spec.DefaultGroup), p.snapshot.volumesByID()
	for _, group := range p.spec.Groups {
		p.groups[group.Name] = group
	}
	p.image = p.resolveImage()
	return p
}

func (p *planner) run() Plan {
	applied := p.record.Applied
	p.plan = Plan{
		Strategy: p.spec.Strategy, Image: p.image.pinned, ChangesImage: p.image.isNew,
		ChangesDefinition: !p.spec.KeepsApplied && applied.Definition != "" && applied.Definition != p.spec.Definition,
		FinishesEarlier:   p.record.IsUnfinished(p.snapshot) || p.record.IsFirstDeploy && len(p.snapshot.Machines) > 0,
		MayFindVolumes:    !p.snapshot.KnowsVolumes,
		next:              p.nextRecord(),
	}
	p.planRelease()

	planners := make([]*groupPlanner, len(p.spec.Groups))
	for i, group := range p.spec.Groups {
		planners[i] = p.newGroupPlanner(group)
		planners[i].chooseMembers()
	}
	p.assignFreeVolumes(planners)
	for _, g := range planners {
		g.planSteps()
		p.plan.Groups = append(p.plan.Groups, g.plan)
	}
	for _, name := range slices.Sorted(maps.Keys(p.members)) {
		if _, stays := p.groups[name]; !stays {
			members := p.members[name]
			p.plan.Groups = append(p.plan.Groups, GroupPlan{Name: name, IsRemoved: true, Have: p.record.Counts(name, members), Remove: members})
		}
	}
	p.refuseLostData()
	p.recordSlots(planners)
	p.noteFormerSizes()
	if p.shown != nil {
		p.refuseMoreThanShown()
	}
	return p.plan
}

// nextRecord returns the record as it will be once the plan has worked, but for the slots.
func (p *planner) nextRecord() Record {
	next := p.record
	next.Groups = cloneGroups(next.Groups)
	if !p.spec.KeepsApplied {
		next.Applied = Applied{
			Version: FingerprintVersion, Groups: p.enforcedFields(), DefaultGroup: p.spec.DefaultGroup, Image: next.Applied.Image,
			Definition: p.spec.Definition, ReleaseCommand: p.spec.Release.Command, HasReleaseCommand: p.spec.Release.HasCommand,
		}
	}
	next.Applied.DefaultGroup = p.spec.DefaultGroup
	if reference := p.spec.Image.Value; reference != "" {
		next.Image = fly.RunningImage{Reference: reference}
		if p.image.isIn(p.record.Image) {
			next.Image.Digest = p.record.Image.Digest
		}
		next.Applied.Image = next.Image
	} else if images := shippedImages(p.snapshot); len(images) > 0 && !slices.ContainsFunc(images, func(image shipped) bool { return image.Is(next.Image.Reference) }) {
		next.Image = images[0].RunningImage // It is left alone, so new machines must get it, even once these are gone.
	}
	return next
}

func (p *planner) groupOf(m Machine) string { return cmp.Or(m.Group, p.spec.DefaultGroup) }

func (p *planner) refuse(summary, format string, args ...any) {
	refusal := Refusal{Summary: summary, Detail: fmt.Sprintf(format, args...)}
	if !slices.Contains(p.plan.Refusals, refusal) {
		p.plan.Refusals = append(p.plan.Refusals, refusal)
	}
}

// usePrimaryRegion returns where the release command runs, and where a new group's first machines go.
func (p *planner) usePrimaryRegion() string {
	if primary := p.spec.PrimaryRegion; primary.IsUnknown || primary.Value != "" {
		return primary.Value
	}
	wanted, present := map[string]int{}, map[string]int{}
	for name, members := range p.members {
		for region, n := range p.record.Counts(name, members) {
			if present[region] += n; p.groups[name].Name != "" && p.groups[name].Counts.Value == nil {
				wanted[region] += n
			}
		}
	}
	for _, group := range p.spec.Groups {
		for region, n := range group.Counts.Value {
			wanted[region] += n
		}
	}
	region := cmp.Or(largestRegion(wanted), largestRegion(present), p.spec.NearestRegion)
	p.plan.NeedsNearestRegion = region == UnknownRegion
	return region
}

// largestRegion returns the region with the most members. Of equals it returns the first by name.
func largestRegion(counts map[string]int) (largest string) {
	for _, region := range slices.Sorted(maps.Keys(counts)) {
		if largest == "" || counts[region] > counts[largest] {
			largest = region
		}
	}
	return largest
}

// noteFormerSizes lists the groups whose size a later run could not tell from the machines, if this one is cut off.
func (p *planner) noteFormerSizes() {
	sizes := map[string]Size{}
	for _, group := range p.plan.Groups {
		mountsVolume := slices.ContainsFunc(group.Create, func(create Create) bool { return create.Volume != "" || create.NewVolume != nil })
		losesVolume := slices.ContainsFunc(group.Remove, func(m Machine) bool { return m.Volume != "" })
		isScaled := !maps.Equal(group.Have, group.Counts) || mountsVolume || losesVolume
		if _, standbys := splitStandbys(p.members[group.Name]); isScaled && !group.IsNew {
			sizes[group.Name] = Size{Regions: group.Have, HasStandby: len(standbys) > 0}
		}
	}
	p.plan.FormerSizes = p.record.WithFormerSizes(sizes).FormerSizes
}
