package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Record is what state remembers of a fleet beyond its machines. Its methods return a new one, and change nothing that it shares.
type Record struct {
	// FleetID is on the machines that this resource has written, which tells them from those of a resource that replaces it.
	FleetID string `json:"fleet,omitempty"`
	// Generation changes with every apply that works.
	Generation string `json:"generation,omitempty"`
	// IsFirstDeploy is set until an apply has worked, unless the machines were imported.
	IsFirstDeploy bool `json:"first_deploy,omitempty"`
	// WasEmpty is set if the fleet has had no member at some time since the last apply that worked.
	// Only then can create_before_destroy have put another resource's machines in its place.
	WasEmpty bool    `json:"was_empty,omitempty"`
	Applied  Applied `json:"applied,omitzero"`
	// Image is the one that state stands for: the last that was applied, or that somebody else's release shipped.
	Image fly.RunningImage `json:"image,omitzero"`
	// ReleaseVersion is the newest release that the members had when they ran Image.
	ReleaseVersion int64                  `json:"release,omitempty"`
	Groups         map[string]GroupRecord `json:"groups,omitempty"`
	// FormerSizes holds the size of each group from before an unfinished apply began to scale it.
	FormerSizes map[string]Size `json:"former_sizes,omitempty"`
}

// Applied is what the last apply that worked enforced. After an import it has only the image that was found.
type Applied struct {
	// Version is the FingerprintVersion of Groups.
	Version      int                        `json:"version,omitempty"`
	Groups       map[string]fly.Fingerprint `json:"groups,omitempty"`
	DefaultGroup string                     `json:"default_group,omitempty"`
	Image        fly.RunningImage           `json:"image,omitzero"`
	// Definition and ReleaseCommand are hashes, as in a Spec.
	Definition        string `json:"definition,omitempty"`
	ReleaseCommand    string `json:"release_command,omitempty"`
	HasReleaseCommand bool   `json:"has_release_command,omitempty"`
	// ReleasedImage is an image whose release command succeeded in a deploy that left no ReleaseKey on its machines.
	ReleasedImage string `json:"released_image,omitempty"`
}

// GroupRecord is what state remembers of one process group, also after the group is removed.
type GroupRecord struct {
	Slots []Slot `json:"slots,omitempty"`
	// Retired holds the volumes that were taken out of their slots. Only volumes.ids brings one back.
	Retired []string `json:"retired,omitempty"`
	// Last holds the group's last members, while it has none whose config is known.
	Last []LastMember `json:"last,omitempty"`
}

// LastMember is what a successor needs of a member that is gone.
type LastMember struct {
	Region  string     `json:"region"`
	Volume  string     `json:"volume,omitempty"`
	Omitted fly.Config `json:"omitted,omitempty"`
}

// IsImported reports whether the machines were found, and no apply has enforced anything on them yet.
func (r Record) IsImported() bool { return r.Applied.Groups == nil && !r.IsFirstDeploy }

// HasUnfinishedChange reports whether an apply that has not finished has written a machine.
func (r Record) HasUnfinishedChange(m Machine) bool {
	_, isPending := r.undoOf(m)
	return isPending
}

// HasUnfinishedConfig reports whether that apply has given the machine the configuration's config.
func (r Record) HasUnfinishedConfig(m Machine) bool {
	return r.HasUnfinishedChange(m) && !m.Undo.KeepsApplied
}

// undoOf returns what an unfinished apply has noted on a machine, which is zero if there is no such apply.
func (r Record) undoOf(m Machine) (undo Undo, isPending bool) {
	if m.Undo == nil || m.Undo.Since != r.Generation {
		return Undo{}, false
	}
	return *m.Undo, true
}

// omittedOf returns the values that a machine's successor keeps. They are those from before an unfinished apply.
func (r Record) omittedOf(m Machine, shape Shape) fly.Config {
	if undo, _ := r.undoOf(m); len(undo.Omitted) > 0 {
		return undo.Omitted
	}
	return shape.Omitted
}

// IsUnfinished reports whether an apply has begun to change the fleet, and state does not have its result.
func (r Record) IsUnfinished(snapshot Snapshot) bool {
	return snapshot.IsStale || snapshot.IsMidDeploy() || len(r.FormerSizes) > 0 || slices.ContainsFunc(snapshot.Machines, r.HasUnfinishedChange)
}

// Imported returns the record of machines that were found. generation is a new random word.
func Imported(snapshot Snapshot, generation, defaultGroup string) Record {
	record := Record{Generation: generation}
	for _, m := range snapshot.Machines {
		record.FleetID = cmp.Or(m.FleetID, record.FleetID)
		// The notes of a deploy that is under way still hold, although its state is lost.
		if m.Undo != nil && (m.Kind != Member || m.AwaitsHealth) {
			record.Generation = m.Undo.Since
		}
	}
	record = record.Updated(Snapshot{}, snapshot, defaultGroup)
	record.Applied.Image = record.Image
	return record
}

// Updated returns the record with what a new snapshot shows.
func (r Record) Updated(previous, now Snapshot, defaultGroup string) Record {
	r.Groups = cloneGroups(r.Groups)
	r.WasEmpty = r.WasEmpty || !slices.ContainsFunc(now.Machines, Machine.isMember)
	r.followImage(now)
	r.followVolumes(now, defaultGroup)
	r.rememberLastMembers(previous, now, defaultGroup)
	for _, m := range slices.Concat(now.Machines, now.Destroyed) {
		if undo, _ := r.undoOf(m); len(undo.Sizes) > 0 {
			r = r.WithFormerSizes(undo.Sizes)
		}
	}
	maps.DeleteFunc(r.Groups, func(_ string, group GroupRecord) bool {
		return len(group.Slots)+len(group.Retired)+len(group.Last) == 0
	})
	return r
}

// WithFormerSizes adds the sizes from before an unfinished apply. Those that are recorded already are older, and stay.
func (r Record) WithFormerSizes(sizes map[string]Size) Record {
	if len(sizes) > 0 {
		merged := maps.Clone(sizes)
		maps.Copy(merged, r.FormerSizes)
		r.FormerSizes = merged
	}
	return r
}

func cloneGroups(groups map[string]GroupRecord) map[string]GroupRecord {
	clone := make(map[string]GroupRecord, len(groups))
	for name, group := range groups {
		group.Slots, group.Retired = slices.Clone(group.Slots), slices.Clone(group.Retired)
		clone[name] = group
	}
	return clone
}

func (r *Record) rememberLastMembers(previous, now Snapshot, defaultGroup string) {
	present := now.ByGroup(defaultGroup)
	for name, members := range previous.ByGroup(defaultGroup) {
		var last []LastMember
		for _, m := range members {
			if shape, isKnown := previous.Shapes[m.Shape]; isKnown && !m.IsStandby {
				last = append(last, LastMember{Region: m.Region, Volume: m.Volume, Omitted: r.omittedOf(m, shape)})
			}
		}
		if group := r.Groups[name]; len(last) > 0 {
			group.Last = last
			r.Groups[name] = group
		}
	}
	for name, group := range r.Groups {
		if slices.ContainsFunc(present[name], func(m Machine) bool { return !m.IsStandby && m.Shape != "" }) {
			group.Last = nil
			r.Groups[name] = group
		}
	}
}

// Counts returns how many members a group has in each region, as the configuration would count them.
// A machine and its successor are one, and a member with a volume counts in the region of its slot.
func (r Record) Counts(group string, machines []Machine) map[string]int {
	homes := map[string]string{}
	for _, slot := range r.Groups[group].Slots {
		homes[slot.Volume] = slot.Region
	}
	counts := map[string]int{}
	members, _ := splitStandbys(machines)
	for _, lineage := range lineagesOf(members, func(m Machine) Machine { return m }) {
		if i := slices.IndexFunc(lineage, func(m Machine) bool { return m.Kind != Leaving }); i >= 0 {
			counts[cmp.Or(homes[lineage[i].Volume], lineage[i].Region)]++
		}
	}
	return counts
}

// CountsLeftAlone is Counts, without what an unfinished apply has added or removed.
func (r Record) CountsLeftAlone(group string, machines []Machine) map[string]int {
	counts := map[string]int{}
	if former, isScaling := r.FormerSizes[group]; isScaling {
		maps.Copy(counts, former.Regions)
		return counts
	}
	return r.Counts(group, machines)
}

// SlotsOf returns the slots that a group has once the plan has worked. One whose volume is still to be made has no ID.
func (p Plan) SlotsOf(group string) []Slot { return p.next.Groups[group].Slots }

// Succeeded returns the record after the plan's steps have worked. volumes holds the ID of each
// volume that they made, and generation is a new random word.
func (p Plan) Succeeded(before, after Snapshot, volumes map[Ref]string, generation string) Record {
	record := p.next
	record.Groups = cloneGroups(record.Groups)
	for _, group := range p.Groups {
		for _, create := range group.Create {
			if create.NewVolume != nil {
				record.Groups[group.Name].Slots[create.slot].Volume = volumes[create.Key]
			}
		}
	}
	record.Generation, record.IsFirstDeploy, record.WasEmpty, record.FormerSizes = generation, false, false, nil
	record = record.Updated(before, after, record.Applied.DefaultGroup)
	if record.Image.Is(record.Applied.Image.Reference) {
		record.Applied.Image.Digest = record.Image.Digest
	}
	return record
}
