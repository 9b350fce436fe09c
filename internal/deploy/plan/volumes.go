package plan

import (
	"cmp"
	"maps"
	"slices"
)

// This file is the one place that chooses a member's volume.

// fillSlots is chooseMembers for a group with volumes. A slot that needs a volume gets one in assignFreeVolumes.
func (g *groupPlanner) fillSlots() {
	recorded := g.recordedSlots()
	slots, isReordered := g.withNamedVolumes(recorded)
	holders := map[string]member{}
	for _, m := range g.members {
		holders[m.Volume] = m
	}
	// A new group whose data is there already goes to it.
	returnsToSlots := g.plan.IsNew && len(g.members) == 0
	if (isReordered || returnsToSlots) && g.group.Counts.Value == nil {
		g.plan.Counts = g.countsOfFirst(slots)
	}
	chosen := g.chooseSlots(slots, holders, isReordered)
	g.plan.Slots = putInService(slots, func(slot Slot) bool { return chosen[slot.Volume] })
	g.refuseUnplaced(recorded)
	givesUpDeleted := slices.ContainsFunc(slots, func(slot Slot) bool { return !slot.IsIdle && !chosen[slot.Volume] && g.snapshot.isGone(slot.Volume) })
	g.planner.plan.ForgetsVolume = g.planner.plan.ForgetsVolume || givesUpDeleted && g.group.Counts.Value != nil

	var leaving []member
	for _, m := range g.members {
		if !chosen[m.Volume] {
			leaving, g.plan.Remove = append(leaving, m), append(g.plan.Remove, m.Machine)
		}
	}
	create := func(slot int, region string) {
		var create *Create
		if i := slices.IndexFunc(leaving, func(m member) bool { return m.Region == region }); i >= 0 {
			create = g.succeed(leaving[i], region)
			leaving = slices.Delete(leaving, i, i+1)
		} else {
			create = g.add(region, g.plan.Slots[slot].Volume)
		}
		create.slot, create.Volume = slot, g.plan.Slots[slot].Volume
	}
	missing := maps.Clone(g.plan.Counts)
	for i, slot := range g.plan.Slots {
		if slot.IsIdle {
			continue
		}
		missing[slot.Region]--
		if m, isMounted := holders[slot.Volume]; isMounted {
			g.refuseSuccessor(m)
			g.staying = append(g.staying, m)
		} else {
			g.refuseUnusable(slot.Volume)
			create(i, cmp.Or(g.volumes[slot.Volume].Region, slot.Region))
		}
	}
	for _, region := range slices.Sorted(maps.Keys(missing)) {
		for range missing[region] {
			g.plan.Slots = append(g.plan.Slots, Slot{Name: g.group.Mount.Request.Name, Region: region})
			create(len(g.plan.Slots)-1, region)
		}
	}
}

// recordedSlots returns the group's slots. A group that has none takes those of a group that
// it may be the new name of, if there is only one such group and its volumes are free.
func (g *groupPlanner) recordedSlots() []Slot {
	slotsOf := func(group string) []Slot {
		return slices.DeleteFunc(slices.Clone(g.record.Groups[group].Slots), func(slot Slot) bool { return slot.Name != g.group.Mount.Request.Name })
	}
	if own := slotsOf(g.group.Name); len(own) > 0 {
		return own
	}
	var donors []string
	for name := range g.record.Groups {
		if len(slotsOf(name)) > 0 && !g.groups[name].mounts(g.group.Mount.Request.Name) {
			donors = append(donors, name)
		}
	}
	heirs := count(g.spec.Groups, func(other Group) bool {
		return other.mounts(g.group.Mount.Request.Name) && len(slotsOf(other.Name)) == 0
	})
	if len(donors) != 1 || heirs != 1 || slices.ContainsFunc(g.planner.members[donors[0]], func(m Machine) bool { return m.Volume != "" }) {
		return nil
	}
	g.inheritedFrom = donors[0]
	if len(g.last) == 0 {
		g.last = slices.Clone(g.record.Groups[donors[0]].Last)
	}
	return slotsOf(donors[0])
}

func (g Group) mounts(name string) bool { return g.Mount != nil && g.Mount.Request.Name == name }

// withNamedVolumes puts the volumes that the configuration names into the first slots. isReordered is set if that changes any.
func (g *groupPlanner) withNamedVolumes(recorded []Slot) (slots []Slot, isReordered bool) {
	ids := g.group.Mount.IDs
	g.planner.plan.IsPartial = g.planner.plan.IsPartial || ids.IsUnknown
	for position, id := range ids.Value {
		i := slices.IndexFunc(recorded, func(slot Slot) bool { return slot.Is(id) })
		isReordered = isReordered || i != position
		if i >= 0 {
			slots = append(slots, recorded[i])
		} else if volume, isUsable := g.namedVolume(id); isUsable {
			slots = append(slots, Slot{Volume: id, Name: volume.Name, Region: volume.Region, IsIdle: true})
		}
	}
	for position, slot := range recorded {
		switch {
		case slices.ContainsFunc(ids.Value, slot.Is):
		case position < len(ids.Value):
			g.retired = append(g.retired, slot.Volume)
		default:
			slots = append(slots, slot)
		}
	}
	return slots, isReordered
}

// countsOfFirst returns the counts of a group that keeps its number of members, and moves them onto its first slots.
func (g *groupPlanner) countsOfFirst(slots []Slot) map[string]int {
	members := total(g.plan.Counts)
	if g.plan.IsNew {
		members = max(members, len(g.group.Mount.IDs.Value))
	}
	if len(slots) < members {
		return g.plan.Counts
	}
	counts := map[string]int{}
	for _, slot := range slots[:members] {
		counts[slot.Region]++
	}
	return counts
}

// chooseSlots returns the volumes that are in service afterwards. It takes the first slots of each region whatever
// their members' health, but it leaves the mounted ones in service if somebody else has removed a machine.
func (g *groupPlanner) chooseSlots(slots []Slot, holders map[string]member, isReordered bool) map[string]bool {
	order := make([]*Slot, len(slots))
	for i := range slots {
		order[i] = &slots[i]
	}
	if !isReordered {
		slices.SortStableFunc(order, byFlaws(func(slot *Slot) []bool {
			_, isMounted := holders[slot.Volume]
			return []bool{slot.IsIdle, !isMounted}
		}))
	}
	chosen, free := map[string]bool{}, maps.Clone(g.plan.Counts)
	take := func(slot *Slot, region string) {
		if !chosen[slot.Volume] && free[region] > 0 {
			chosen[slot.Volume], slot.Region = true, region
			free[region]--
		}
	}
	// A slot that Fly has moved counts where it was, until the configuration counts it where it is.
	spare := maps.Clone(free)
	for _, slot := range order {
		if !slot.IsIdle {
			spare[slot.Region]--
		}
	}
	for _, slot := range order {
		if region := holders[slot.Volume].Region; region != slot.Region && !slot.IsIdle && spare[region] > 0 {
			spare[region]--
			take(slot, region)
		}
	}
	for _, isIdle := range []bool{false, true} {
		for _, slot := range order {
			if isReordered || slot.IsIdle == isIdle {
				take(slot, slot.Region)
			}
		}
		for _, slot := range order {
			if isReordered || slot.IsIdle == isIdle {
				take(slot, cmp.Or(holders[slot.Volume].Region, g.volumes[slot.Volume].Region, slot.Region))
			}
		}
	}
	return chosen
}

// pool is the volumes of one name in one region.
type pool struct{ name, region string }

// assignFreeVolumes gives each slot that never had a volume a free one, or else a new one. It refuses if there are several ways to do that.
func (p *planner) assignFreeVolumes(groups []*groupPlanner) {
	free := p.freeVolumes(groups)
	wanting := map[pool]map[*groupPlanner]int{}
	for _, g := range groups {
		for _, create := range g.plan.Create {
			if g.group.Mount != nil && create.Volume == "" {
				key := pool{g.group.Mount.Request.Name, create.Region}
				if wanting[key] == nil {
					wanting[key] = map[*groupPlanner]int{}
				}
				wanting[key][g]++
			}
		}
	}
	for _, g := range groups {
		if g.group.Mount == nil {
			continue
		}
		taken := map[pool]int{}
		for i := range g.plan.Create {
			create := &g.plan.Create[i]
			key := pool{g.group.Mount.Request.Name, create.Region}
			candidates := free[key]
			isAmbiguous := len(candidates) > wanting[key][g] || len(candidates) > 0 && len(wanting[key]) > 1
			switch {
			case create.Volume != "":
				g.passOver(create.Volume, candidates, len(wanting[key]) > 0)
			case isAmbiguous:
				g.refuseChoice(key, candidates, wanting[key][g])
			case taken[key] < len(candidates):
				create.Volume = candidates[taken[key]].ID
				g.plan.Slots[create.slot].Volume = create.Volume
				g.refuseUnusable(create.Volume)
				taken[key]++
			default:
				g.makeVolume(create)
			}
			create.ExtendToGB = g.extensionOf(create.Volume)
		}
		g.refuseEmptyStart(free)
		g.planBackups()
	}
}

// freeVolumes returns the volumes that no machine mounts and no slot holds, oldest first.
func (p *planner) freeVolumes(groups []*groupPlanner) map[pool][]Volume {
	held := setOf(p.snapshot.Machines, func(m Machine) string { return m.Volume })
	for _, g := range groups {
		for _, slot := range g.plan.Slots {
			held[slot.Volume] = true
		}
		for _, id := range slices.Concat(g.retired, p.record.Groups[g.group.Name].Retired, p.record.Groups[g.inheritedFrom].Retired) {
			held[id] = true
		}
	}
	free := map[pool][]Volume{}
	for _, volume := range p.snapshot.Volumes {
		if key := (pool{volume.Name, volume.Region}); !held[volume.ID] && volume.TakenBy == "" {
			free[key] = append(free[key], volume)
		}
	}
	return free
}

// passOver notes the free volumes that the user may have expected in place of a slot's own.
func (g *groupPlanner) passOver(own string, candidates []Volume, areWanted bool) {
	for _, candidate := range candidates {
		if !areWanted && !g.isNamed(own) && !slices.Contains(g.plan.PassedOver, candidate) {
			g.plan.PassedOver = append(g.plan.PassedOver, candidate)
		}
	}
}

// isNamed reports whether the configuration names a volume, by its present ID or a former one.
func (g *groupPlanner) isNamed(volume string) bool {
	i := slices.IndexFunc(g.plan.Slots, func(slot Slot) bool { return slot.Volume == volume })
	return i >= 0 && slices.ContainsFunc(g.group.Mount.IDs.Value, g.plan.Slots[i].Is)
}

// makeVolume plans an empty volume, as large as the largest of its name.
func (g *groupPlanner) makeVolume(create *Create) {
	request := g.group.Mount.Request
	request.Region, request.SizeGB = create.Region, max(request.SizeGB, g.group.Mount.MinSizeGB)
	for _, volume := range g.snapshot.Volumes {
		if volume.Name == request.Name {
			request.SizeGB = max(request.SizeGB, volume.SizeGB)
		}
	}
	create.NewVolume = &request
}

// extensionOf returns the size to which a volume must be extended, or zero.
func (g *groupPlanner) extensionOf(id string) int64 {
	if volume, exists := g.volumes[id]; exists && g.group.Mount != nil && volume.SizeGB < g.group.Mount.MinSizeGB {
		return g.group.Mount.MinSizeGB
	}
	return 0
}

// planBackups gives the volumes in service the backup settings that the file has.
func (g *groupPlanner) planBackups() {
	wanted := g.group.Mount.Request.VolumeBackups
	g.plan.Backups = wanted
	for _, slot := range g.plan.Slots {
		volume, exists := g.volumes[slot.Volume]
		retentionDiffers := wanted.SnapshotRetention != nil && *wanted.SnapshotRetention != volume.Retention
		scheduleDiffers := wanted.AutoBackupEnabled != nil && *wanted.AutoBackupEnabled != volume.BacksUp
		if exists && !slot.IsIdle && !volume.IsUnreachable && (retentionDiffers || scheduleDiffers) {
			g.plan.SetBackups = append(g.plan.SetBackups, slot.Volume)
		}
	}
}

// recordSlots puts the slots into the record that holds once the plan has worked. Those of a mount that is gone stay, as idle ones.
func (p *planner) recordSlots(groups []*groupPlanner) {
	next, claimed := p.plan.next.Groups, map[string]bool{}
	for _, g := range groups {
		for _, slot := range g.plan.Slots {
			claimed[slot.Volume] = true
		}
		for _, id := range g.retired {
			claimed[id] = true
		}
	}
	for name, record := range next {
		if group, stays := p.groups[name]; !stays || group.ManagesMounts {
			record.Slots = slices.DeleteFunc(record.Slots, func(slot Slot) bool { return claimed[slot.Volume] })
			record.Slots = putInService(record.Slots, func(Slot) bool { return false })
			next[name] = record
		}
	}
	for _, g := range groups {
		record := next[g.group.Name]
		record.Slots, record.Retired = slices.Concat(g.plan.Slots, record.Slots), slices.Concat(record.Retired, g.retired)
		next[g.group.Name] = record
	}
}
