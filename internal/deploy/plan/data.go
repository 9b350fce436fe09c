package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// This file holds the refusals that keep a group on its data.

const (
	leavesData    = "The deploy would leave a volume behind"
	cannotMount   = "A volume cannot be mounted"
	restoreAdvice = "To restore a snapshot, make a volume of the same name from it, and name that in volumes"
)

// formerData is the fleet before the plan.
type formerData struct {
	// inService holds the slots that hold each group's data.
	inService map[string][]Slot
	// exists holds the groups that had members or were applied.
	exists map[string]bool
	// isReplaced is set if the fleet is destroyed, and another is created that has no record of it.
	isReplaced bool
	// isGone reports whether a volume of a fleet that is replaced has been deleted.
	isGone func(volume string) bool
}

func formerDataOf(record Record, members map[string][]Machine) formerData {
	former := formerData{inService: map[string][]Slot{}, exists: map[string]bool{}}
	for name, group := range record.Groups {
		// A machine that an unfinished apply has added may have written data too.
		mounted := setOf(members[name], func(m Machine) string { return m.Volume })
		former.inService[name] = slices.DeleteFunc(slices.Clone(group.Slots), func(slot Slot) bool { return slot.IsIdle && !mounted[slot.Volume] })
	}
	for name := range record.Applied.Groups {
		former.exists[name] = true
	}
	for name, machines := range members {
		former.exists[name] = former.exists[name] || slices.ContainsFunc(machines, func(m Machine) bool {
			undo, _ := record.undoOf(m)
			return !undo.IsAdded
		})
	}
	return former
}

// Replacement returns the refusals of a Spec for a fleet that is destroyed first, as under -replace. The
// create then has no record, so it must find the volumes by itself. volumes holds those of the app that it is created in.
func Replacement(old Snapshot, record Record, volumes []Volume, spec Spec) []Refusal {
	oldDefault := record.Applied.DefaultGroup
	if oldDefault == "" {
		oldDefault = spec.DefaultGroup
	}
	record = record.Updated(Snapshot{}, old, oldDefault)
	p := newPlanner(Input{Snapshot: Snapshot{Version: FingerprintVersion, Volumes: volumes, KnowsVolumes: true}, Record: Record{IsFirstDeploy: true}, Spec: spec})
	p.former = formerDataOf(record, old.ByGroup(oldDefault))
	p.former.isReplaced = true
	p.former.isGone = old.isGone
	plan := p.run()
	if plan.IsPartial {
		return UnknownReplacement(old, record)
	}
	return plan.Refusals
}

// UnknownReplacement is Replacement for a Spec that is not known well enough to tell.
func UnknownReplacement(old Snapshot, record Record) []Refusal {
	slots := record.Updated(Snapshot{}, old, record.Applied.DefaultGroup).Slots()
	i := slices.IndexFunc(slots, func(slot Slot) bool { return !slot.IsIdle })
	if i < 0 {
		return nil
	}
	return []Refusal{{Summary: leavesData, Detail: fmt.Sprintf("The machines have data, such as on %s, and whether their replacements would get it back depends on a value "+
		"that is not known until apply. First apply what app, config, scale and volumes depend on, with -target.", slots[i].Volume)}}
}

func (s Snapshot) isGone(volume string) bool {
	return s.KnowsVolumes && !slices.ContainsFunc(s.Volumes, func(v Volume) bool { return v.ID == volume }) &&
		!slices.ContainsFunc(s.Machines, func(m Machine) bool { return m.Volume == volume })
}

// refuseLostData refuses a plan that takes data out of service, and starts another volume or none in its place.
func (p *planner) refuseLostData() {
	if p.plan.IsPartial {
		return // The apply plans again, with every value.
	}
	kept, wasInService := map[string]bool{}, map[string]bool{}
	for _, group := range p.plan.Groups {
		for _, slot := range group.Slots {
			kept[slot.Volume] = !slot.IsIdle
		}
	}
	for _, slots := range p.former.inService {
		for _, slot := range slots {
			wasInService[slot.Volume] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.former.inService)) {
		if group, stays := p.groups[name]; stays && !group.ManagesMounts {
			continue
		}
		freed := slices.DeleteFunc(slices.Clone(p.former.inService[name]), func(slot Slot) bool {
			return kept[slot.Volume] || !p.former.isReplaced && p.snapshot.isGone(slot.Volume)
		})
		if len(freed) == 0 {
			continue
		}
		_, stays := p.groups[name]
		losesAll := len(freed) == len(p.former.inService[name])
		// Another group may take a volume that has lost its machine.
		keepsNone := !slices.ContainsFunc(p.plan.Group(name).Slots, func(slot Slot) bool { return !slot.IsIdle && wasInService[slot.Volume] })
		var heirs []string
		for _, other := range p.plan.Groups {
			i := slices.IndexFunc(other.Create, func(create Create) bool { return p.startsOtherData(other, create, wasInService) })
			getsFirstData := i >= 0 && len(p.former.inService[other.Name]) == 0
			mayBeNewName := !stays && !p.former.exists[other.Name] && len(other.Create) > 0 && !p.namesVolumes(other.Name)
			switch {
			case other.Name == name && i >= 0:
				p.refuseSwap(name, freed, other.Create[i])
			case other.Name != name && (keepsNone && getsFirstData || losesAll && mayBeNewName):
				heirs = append(heirs, other.Name)
			}
		}
		if len(heirs) > 0 {
			p.refuseHandover(name, freed[0], heirs)
		}
	}
}

// refuseHandover names the group that is likeliest to be meant to get another's volume, which is one that has a mount.
func (p *planner) refuseHandover(group string, old Slot, heirs []string) {
	heir := heirs[max(0, slices.IndexFunc(heirs, func(name string) bool { return p.groups[name].Mount != nil }))]
	p.refuse(leavesData, "The volume %s in %s is mounted by the group %s until the deploy has ended, so the group %s would start without its data. "+
		"To hand it over, first apply the former file with %[3]s at 0 in scale. Then apply this one, with the same source and region, "+
		"and with only its own groups in scale. The app has no such machine in between. "+
		"If the two groups are unrelated, those two applies work as well.", old.Volume, old.Region, group, heir)
}

func (p *planner) namesVolumes(group string) bool {
	mount := p.groups[group].Mount
	return mount != nil && len(mount.IDs.Value) > 0
}

// startsOtherData reports whether a new machine mounts a volume that was not in service, and that the configuration does not name.
func (p *planner) startsOtherData(group GroupPlan, create Create, wasInService map[string]bool) bool {
	if create.Volume == "" {
		return create.NewVolume != nil
	}
	return !wasInService[create.Volume] && !slices.ContainsFunc(p.groups[group.Name].Mount.IDs.Value, group.Slots[create.slot].Is)
}

func (p *planner) refuseSwap(group string, freed []Slot, create Create) {
	instead := "an empty volume"
	if create.Volume != "" {
		instead = "the volume " + create.Volume
	}
	old, mount := freed[0], p.groups[group].Mount
	volume, isInApp := p.volumes[old.Volume]
	switch {
	case old.Name != mount.Request.Name:
		p.refuse(leavesData, "The group %s has volumes named %s, and the file mounts %s, so its machines would start over with %s. Fly cannot rename a volume, so write source = %[2]q. "+
			"To start over on purpose, first apply with the group at 0 in scale.", group, old.Name, mount.Request.Name, instead)
	case p.former.isReplaced && p.former.isGone(old.Volume):
		p.refuseDeleted(group, old.Volume, restoreLine(group, p.former.inService[group], old.Volume))
	case p.former.isReplaced && !isInApp:
		p.refuse(leavesData, "The group %s has its data on %s, which stays in the former app, and would start with %s. Fork it into the new app, and name the fork in volumes. "+
			"To start over on purpose, first apply the former configuration with the group at 0 in scale.", group, old.Volume, instead)
	default:
		region := old.Region
		if isInApp {
			region = volume.Region
		}
		p.refuse(leavesData, "The deploy would take %s in %s out of service in the group %s, and start a machine in %s on %s. "+
			"To move the data, fork the volume into that region with a fly_volume of the same name and size that has source_volume_id = %[1]q, and name the fork, as in %[6]s. "+
			"To keep it where it is, give the group a count for %[2]s in scale. To start over on purpose, scale up in one apply and down in another.",
			old.Volume, region, group, describeRegion(create.Region), instead, restoreLine(group, p.former.inService[group], old.Volume))
	}
}

func describeRegion(region string) string {
	if region == UnknownRegion {
		return "the nearest region"
	}
	return region
}

// volumesLine returns the argument that names a group's volumes, which are HCL expressions.
func volumesLine(group string, ids ...string) string {
	return fmt.Sprintf("volumes = { %q = { ids = [%s] } }", group, strings.Join(ids, ", "))
}

// VolumesLine returns the argument that names a group's volumes.
func VolumesLine(group string, ids ...string) string {
	quoted := make([]string, len(ids))
	for i, id := range ids {
		quoted[i] = fmt.Sprintf("%q", id)
	}
	return volumesLine(group, quoted...)
}

// restoreLine returns the argument that puts another volume in the place of one, and keeps those of the slots before it.
func restoreLine(group string, slots []Slot, replaced string) string {
	var ids []string
	for _, slot := range slots {
		if slot.Volume == replaced {
			break
		}
		ids = append(ids, strconv.Quote(slot.Volume))
	}
	return volumesLine(group, append(ids, "fly_volume.NAME.id")...)
}

func (g *groupPlanner) restoreLine(replaced string) string {
	return restoreLine(g.group.Name, g.plan.Slots, replaced)
}

func (p *planner) refuseDeleted(group, volume, line string) {
	p.refuse(cannotMount, "The group %s had its data on %s, which has been deleted. %s, as in %s. To start over with an empty volume, "+
		"first apply with a count in scale that leaves this one out, such as 0.", group, volume, restoreAdvice, line)
}

// refuseEmptyStart refuses a first deploy that gives a group only empty volumes, while one of their name is free in another
// region. Nothing records whether that holds the group's data, as it does after a resource was renamed or replaced.
func (g *groupPlanner) refuseEmptyStart(free map[pool][]Volume) {
	isAllEmpty := len(g.plan.Slots) > 0 && len(volumesIn(g.plan.Slots)) == 0
	if !g.record.IsFirstDeploy || g.former.isReplaced && len(g.former.inService[g.group.Name]) > 0 || !isAllEmpty || g.planner.plan.IsPartial {
		return
	}
	for _, volume := range g.snapshot.Volumes {
		isElsewhere := g.plan.Counts[volume.Region] == 0 && g.plan.Counts[UnknownRegion] == 0
		isWantedThere := slices.ContainsFunc(g.spec.Groups, func(other Group) bool { return other.mounts(volume.Name) && other.Counts.Value[volume.Region] > 0 })
		if g.group.mounts(volume.Name) && isElsewhere && !isWantedThere && slices.Contains(free[pool{volume.Name, volume.Region}], volume) {
			g.refuse(leavesData, "The group %s would start on an empty volume, while %s in %s has the name %s and may hold its data. To use that, give the group a count for %[3]s in scale. "+
				"To move the data, or to start empty, make a fly_volume of that name, with or without source_volume_id = %[2]q, and name it, as in %[5]s.",
				g.group.Name, volume.ID, volume.Region, volume.Name, restoreLine(g.group.Name, nil, ""))
			return
		}
	}
}

// refuseChoice refuses to pick among free volumes, of which the group needs some.
func (g *groupPlanner) refuseChoice(from pool, candidates []Volume, needed int) {
	if g.group.Mount.IDs.IsUnknown || g.group.Counts.IsUnknown {
		return
	}
	var ids []string
	for _, volume := range candidates {
		ids = append(ids, volume.ID)
	}
	doubt, advice := "nothing records", "`fly volumes list` describes them. Name the group's volumes, as in:"
	example := slices.Concat(volumesIn(g.plan.Slots), ids[:min(needed, len(ids))])
	if present := g.former.inService[g.group.Name]; g.former.isReplaced && len(present) > 0 {
		doubt, advice, example = "a replacement forgets", "To keep the ones that it has now, write:", volumesIn(present)
	}
	g.refuse("It is not known which volume to mount", "The group %s needs %s named %s in %s, and %s which of these has its data: %s, oldest first. %s\n\n  %s",
		g.group.Name, fly.Count(needed, "volume"), from.name, from.region, doubt, strings.Join(ids, ", "), advice, VolumesLine(g.group.Name, example...))
}

func volumesIn(slots []Slot) (ids []string) {
	for _, slot := range slots {
		if slot.Volume != "" {
			ids = append(ids, slot.Volume)
		}
	}
	return ids
}

// refuseUnplaced refuses a newly named volume that no member would mount, although the group has members on others.
func (g *groupPlanner) refuseUnplaced(recorded []Slot) {
	members := total(g.plan.Counts)
	for position, id := range g.group.Mount.IDs.Value {
		isNew := !slices.ContainsFunc(recorded, func(slot Slot) bool { return slot.Is(id) })
		i := slices.IndexFunc(g.plan.Slots, func(slot Slot) bool { return slot.Volume == id })
		if isNew && position < members && i >= 0 && g.plan.Slots[i].IsIdle && !g.group.Counts.IsUnknown {
			g.refuse(cannotMount, "volumes names %s for the group %s, but it is in %s, where the group has no machine for it. Give the group a count for %[3]s in scale.",
				id, g.group.Name, g.plan.Slots[i].Region)
		}
	}
}

// namedVolume returns a volume that the configuration names and no slot of the group has, and refuses one that the group cannot have.
func (g *groupPlanner) namedVolume(id string) (volume Volume, isUsable bool) {
	volume, exists := g.volumes[id]
	name := g.group.Mount.Request.Name
	holder := slices.IndexFunc(g.snapshot.Machines, func(m Machine) bool { return m.Volume == id })
	switch {
	case !exists && !g.snapshot.KnowsVolumes:
		g.planner.plan.IsPartial = true
	case !exists:
		g.refuse(cannotMount, "volumes names %s for the group %s, and the app has no such volume. A volume that Fly has moved has a new ID, which `fly volumes list` shows.", id, g.group.Name)
	case volume.Name != name:
		g.refuse(cannotMount, "volumes names %s for the group %s, but its name is %s, and the file mounts %s. Use a volume of that name, or write source = %[3]q.", id, g.group.Name, volume.Name, name)
	case holder >= 0:
		g.refuse(cannotMount, "volumes names %s for the group %s, but it is mounted by the group %s. First apply the former file with %[3]s at 0 in scale, and then this one.",
			id, g.group.Name, g.groupOf(g.snapshot.Machines[holder]))
	default:
		return volume, true
	}
	return volume, false
}

// refuseUnusable refuses a volume that a new machine is sure not to get.
func (g *groupPlanner) refuseUnusable(id string) {
	switch volume, exists := g.volumes[id]; {
	case !g.snapshot.KnowsVolumes || g.group.Mount.IDs.IsUnknown || g.group.Counts.IsUnknown:
	case !exists:
		g.refuseDeleted(g.group.Name, id, g.restoreLine(id))
	case volume.TakenBy != "":
		g.refuse(cannotMount, "The group %s needs the volume %s, which machine %s mounts. Destroy that machine, or name another volume, as in %s.",
			g.group.Name, id, volume.TakenBy, g.restoreLine(id))
	case volume.IsUnreachable:
		g.refuse(cannotMount, "The group %s needs the volume %s, whose host is unreachable. Wait for the host. %s, as in %s.",
			g.group.Name, id, restoreAdvice, g.restoreLine(id))
	}
}

// refuseSuccessor refuses to replace a member on its own volume, which only that machine's host can mount.
func (g *groupPlanner) refuseSuccessor(m member) {
	switch {
	case !m.needsSuccessor || g.group.Mount.IDs.IsUnknown || g.group.Counts.IsUnknown:
	case m.changesHosts:
		g.refuse(leavesData, "The group %s would need new machines for its host_dedication_id, and its volumes cannot move to other hosts. "+
			"Fork the volumes onto the new hosts, and name the forks, as in %s.", g.group.Name, g.restoreLine(m.Volume))
	default:
		g.refuse(cannotMount, "The machine %s cannot be updated, because the host of its volume %s is unreachable. Wait for the host. %s, as in %s.",
			m.Machine, m.Volume, restoreAdvice, g.restoreLine(m.Volume))
	}
}
