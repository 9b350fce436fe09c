package plan

import (
	"cmp"
	"maps"
	"slices"
)

// Slot is the place of one member's data. A group's slots are in the order in which it takes them.
type Slot struct {
	Volume string `json:"volume"`
	Name   string `json:"name"`
	// Region is the one whose count the slot fills. Fly may have moved the volume to another.
	Region string `json:"region"`
	// Machine is the last one that mounted it.
	Machine string `json:"machine,omitempty"`
	// FormerIDs holds the IDs that the volume had before Fly moved it.
	FormerIDs []string `json:"former_ids,omitempty"`
	// IsIdle is set if the slot is not in service: it was scaled away, or only an unfinished apply has used it.
	IsIdle bool `json:"idle,omitempty"`
}

// Is reports whether an ID is the one that the slot's volume has, or one that it had.
func (s Slot) Is(id string) bool { return s.Volume == id || slices.Contains(s.FormerIDs, id) }

// WithIdleSlot records a volume that a failed apply made for a group.
func (r Record) WithIdleSlot(group string, volume Volume) Record {
	r.Groups = cloneGroups(r.Groups)
	record := r.Groups[group]
	if !slices.ContainsFunc(record.Slots, func(slot Slot) bool { return slot.Is(volume.ID) }) {
		record.Slots = append(record.Slots, Slot{Volume: volume.ID, Name: volume.Name, Region: volume.Region, IsIdle: true})
	}
	r.Groups[group] = record
	return r
}

// Slots returns the slots of every group.
func (r Record) Slots() (slots []Slot) {
	for _, name := range slices.Sorted(maps.Keys(r.Groups)) {
		slots = append(slots, r.Groups[name].Slots...)
	}
	return slots
}

// followVolumes brings the slots up to date with the volumes that the members mount.
func (r *Record) followVolumes(snapshot Snapshot, defaultGroup string) {
	age := map[string]int{}
	for i, volume := range snapshot.Volumes {
		age[volume.ID] = i - len(snapshot.Volumes)
	}
	members := slices.DeleteFunc(snapshot.Members(), func(m Machine) bool { return m.Volume == "" })
	slices.SortStableFunc(members, func(a, b Machine) int { return age[a.Volume] - age[b.Volume] })
	r.followMoves(slices.Concat(members, snapshot.Destroyed))

	groupOf := map[string]string{}
	byGroup := map[string][]Machine{}
	for _, m := range members {
		name := cmp.Or(m.Group, defaultGroup)
		groupOf[m.Volume], byGroup[name] = name, append(byGroup[name], m)
	}
	volumes := snapshot.volumesByID()
	isLost := func(id string) bool {
		volume, exists := volumes[id]
		return snapshot.KnowsVolumes && (!exists || volume.TakenBy != "")
	}
	for name, group := range r.Groups {
		group.Slots = slices.DeleteFunc(group.Slots, func(slot Slot) bool {
			if holder, isMounted := groupOf[slot.Volume]; isMounted {
				return holder != name
			}
			return slot.IsIdle && isLost(slot.Volume)
		})
		group.Retired = slices.DeleteFunc(group.Retired, func(id string) bool { return isLost(id) || groupOf[id] != "" })
		r.Groups[name] = group
	}
	for name, members := range byGroup {
		group := r.Groups[name]
		group.Slots = r.withMembers(group.Slots, members)
		r.Groups[name] = group
	}
}

// followMoves gives a slot the new ID of its volume, when Fly has moved its machine.
func (r *Record) followMoves(machines []Machine) {
	mounts := map[string]string{}
	for _, m := range machines {
		mounts[m.ID] = m.Volume
	}
	for _, group := range r.Groups {
		for i, slot := range group.Slots {
			if now := mounts[slot.Machine]; now != "" && !slot.Is(now) {
				group.Slots[i].Volume, group.Slots[i].FormerIDs = now, append(slices.Clone(slot.FormerIDs), slot.Volume)
			}
		}
	}
}

// withMembers gives each member a slot. If somebody has put a volume into service by hand,
// it takes the place of those in its region that have lost their machines.
func (r *Record) withMembers(slots []Slot, members []Machine) []Slot {
	places, swappedIn := map[string]int{}, map[string]bool{}
	for i, slot := range slots {
		places[slot.Volume] = i
	}
	for _, m := range members {
		if _, exists := places[m.Volume]; !exists {
			places[m.Volume] = len(slots)
			slots = append(slots, Slot{Volume: m.Volume, Name: m.VolumeName, Region: m.Region, IsIdle: true})
		}
		slot := &slots[places[m.Volume]]
		slot.Machine = m.ID
		if undo, _ := r.undoOf(m); slot.IsIdle && !undo.IsAdded && m.Kind == Member {
			slot.IsIdle, swappedIn[slot.Region] = false, true
		}
	}
	if len(swappedIn) == 0 {
		return slots
	}
	mounted := setOf(members, func(m Machine) string { return m.Volume })
	return putInService(slots, func(slot Slot) bool { return !slot.IsIdle && (mounted[slot.Volume] || !swappedIn[slot.Region]) })
}

// putInService returns the slots with only some in service. Within each region those come first, and then
// those that were in service until now, so that a scale-up takes back what a scale-down has freed.
func putInService(slots []Slot, isInService func(Slot) bool) []Slot {
	byRegion := map[string][]Slot{}
	for _, slot := range slots {
		byRegion[slot.Region] = append(byRegion[slot.Region], slot)
	}
	for _, inRegion := range byRegion {
		slices.SortStableFunc(inRegion, byFlaws(func(slot Slot) []bool { return []bool{!isInService(slot), !isInService(slot) && slot.IsIdle} }))
	}
	arranged := make([]Slot, len(slots))
	for i, slot := range slots {
		arranged[i], byRegion[slot.Region] = byRegion[slot.Region][0], byRegion[slot.Region][1:]
		arranged[i].IsIdle = !isInService(arranged[i])
	}
	return arranged
}
