package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// observeVolumes adds the free volumes to what the lock has observed, if any group needs volumes.
func (r *Run) observeVolumes(ctx context.Context, spec Spec) (err error) {
	groupsByName, isShared := map[string]int{}, false
	for _, group := range spec.Groups {
		if group.Volume != nil {
			groupsByName[group.Volume.Name]++
			isShared = isShared || groupsByName[group.Volume.Name] > 1
		}
	}
	if len(groupsByName) == 0 {
		return nil
	}
	if r.observed.FreeVolumes, err = r.volumes.ListFree(ctx, r.fleet.App, r.observed.all()); err != nil || !isShared || len(r.observed.FreeVolumes) == 0 {
		return err
	}
	destroyed, err := r.machines.ListDestroyed(ctx, r.fleet.App)
	r.observed.FormerGroups = map[string]string{}
	for _, former := range slices.Backward(destroyed) {
		r.observed.FormerGroups[former.Config.Mount().Volume] = r.fleet.GroupOf(former)
	}
	return err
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
		". A new machine of the same group and region takes one. `fly volumes destroy` deletes one."}}
}
