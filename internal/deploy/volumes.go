package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// needsVolumes reports whether the plan adds a member to a group with volumes.
func (p Plan) needsVolumes() bool {
	return slices.ContainsFunc(p.Groups, func(group GroupPlan) bool { return group.Group.Volume != nil && len(group.Add) > 0 })
}

// observeVolumes adds the free volumes to what the lock has observed.
func (r *Run) observeVolumes(ctx context.Context) error {
	free, err := r.volumes.ListFree(ctx, r.fleet.App, r.observed.all())
	if err != nil || len(free) == 0 {
		return err
	}
	destroyed, err := r.machines.ListDestroyed(ctx, r.fleet.App)
	slices.SortStableFunc(destroyed, func(a, b fly.Machine) int { return cmp.Compare(lastEventTime(a), lastEventTime(b)) })
	leftAt := map[string]int64{}
	r.observed.FormerGroups = map[string]string{}
	for _, former := range destroyed {
		leftAt[former.MountedVolumeID()], r.observed.FormerGroups[former.MountedVolumeID()] = lastEventTime(former), r.fleet.GroupOf(former)
	}
	// The volume that was in use last has the latest data.
	slices.SortStableFunc(free, func(a, b fly.Volume) int { return cmp.Compare(leftAt[b.ID], leftAt[a.ID]) })
	r.observed.FreeVolumes = free
	return err
}

func lastEventTime(live fly.Machine) int64 {
	if len(live.Events) == 0 {
		return 0
	}
	return live.Events[0].Timestamp
}

// guessedVolumes returns a warning for each new member that took one of several free volumes, of which Fly no longer shows the last user.
func (e *executor) guessedVolumes() (warnings []Warning) {
	added := e.journal.addedMachines()
	for _, addition := range added {
		_, hasHistory := e.observed.FormerGroups[addition.Volume]
		var others []string
		for _, free := range e.observed.FreeVolumes {
			isTaken := slices.ContainsFunc(added, func(other addedMachine) bool { return other.Volume == free.ID })
			if !isTaken && free.Name == addition.machine.MountedVolumeName() && free.Region == addition.Region {
				others = append(others, free.ID)
			}
		}
		if !hasHistory && len(others) > 0 {
			warnings = append(warnings, Warning{"Check the volume of a new machine", fmt.Sprintf("Fly does not show which volume was in use last. %s has %s, and these are still free: %s.",
				nameOf(addition.machine), addition.Volume, strings.Join(others, ", "))})
		}
	}
	return warnings
}

// newSlot returns a slot with a free volume, if the group needs one and the region has one. Where groups
// mount volumes of the same name, each takes those that it left first, and never one with the other's data.
func (p *planner) newSlot(group Group, region string) Slot {
	slot := Slot{Group: group.Name, Region: region}
	if group.Volume == nil {
		return slot
	}
	fits := func(v fly.Volume) bool { return v.Name == group.Volume.Name && v.Region == region }
	i := slices.IndexFunc(p.freeVolumes, func(v fly.Volume) bool { return fits(v) && p.formerGroups[v.ID] == group.Name })
	if i < 0 {
		i = slices.IndexFunc(p.freeVolumes, func(v fly.Volume) bool {
			return fits(v) && !slices.ContainsFunc(p.spec.Groups, func(other Group) bool {
				return other.Name == p.formerGroups[v.ID] && other.Volume != nil && other.Volume.Name == v.Name
			})
		})
	}
	if i >= 0 {
		slot.Volume = p.freeVolumes[i].ID
		p.freeVolumes = slices.Delete(p.freeVolumes, i, i+1)
	}
	return slot
}

func (e *executor) createVolume(ctx context.Context, group Group, addition Addition) (id string, err error) {
	request := *group.Volume
	request.Region, request.ComputeImage = addition.Region, addition.Config.Image()
	request.Compute = new(addition.Config.Guest())
	e.logf(ctx, "%s: creating the volume %s in %s", e.fleet.Name, request.Name, request.Region)
	created, err := e.volumes.Create(ctx, e.fleet.App, request)
	if err != nil {
		return "", fmt.Errorf("adding a volume in %s: %w", addition.Region, err)
	}
	e.journal.warn(created.Warning)
	e.journal.recordVolume(describeVolume(created.Object.ID, addition.Region))
	return created.Object.ID, nil
}

func describeVolume(id, region string) string { return id + " (" + region + ")" }

// keptVolumes returns a warning that names the volumes of destroyed machines, if they had any.
func keptVolumes(destroyed []fly.Machine) []Warning {
	var volumes []string
	for _, live := range destroyed {
		if id := live.MountedVolumeID(); id != "" {
			volumes = append(volumes, describeVolume(id, live.Region))
		}
	}
	if len(volumes) == 0 {
		return nil
	}
	return []Warning{{"Volumes were kept", "The machines that were removed have left their volumes, which Fly goes on billing: " + strings.Join(volumes, ", ") +
		". A new machine of the same group and region takes the one that was in use last. `fly volumes destroy` deletes one."}}
}
