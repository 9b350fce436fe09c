package deploy

import (
	"maps"
	"slices"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// journal is the one record of what a deploy has done, from which a rollback undoes it. It is safe for concurrent use.
type journal struct {
	mu      sync.Mutex
	added   []addedMachine
	updated []updatedMachine
	// unknownCreates holds the create IDs of machines that may or may not exist.
	unknownCreates []string
	// temporary holds the IDs of the temporary machines that are still there.
	temporary []string
	// commandRecord is the release machine, for as long as no member shows that its command has succeeded.
	commandRecord string
	isRemoving    bool

	volumes []madeVolume
	// changedVolumes holds each edit of a volume, by its ID.
	changedVolumes map[string][]func(*fly.Volume)
	// fullHosts counts, by group, the new volumes whose host had no room for a machine.
	fullHosts map[string]int
	// deletedVolumes holds their IDs. Fly's list may go on showing them for a while.
	deletedVolumes []string

	learnt      plan.Progress
	isSurprised bool
}

type addedMachine struct {
	plan.Create
	id string
}

type updatedMachine struct {
	plan.Update
	group string
	// before is the machine as it was read just before the update, and sent is the config that it was sent.
	before fly.Machine
	sent   fly.Config
}

type madeVolume struct {
	fly.Volume
	group   string
	key     plan.Ref
	warning string
}

// edit changes the journal.
func (j *journal) edit(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

func read[T any](j *journal, list *[]T) []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(*list)
}

func (j *journal) addedMachines() []addedMachine     { return read(j, &j.added) }
func (j *journal) updatedMachines() []updatedMachine { return read(j, &j.updated) }
func (j *journal) madeVolumes() []madeVolume         { return read(j, &j.volumes) }

// idOf returns the ID of the machine that was last created under a key, or "".
func (j *journal) idOf(key plan.Ref) string {
	for _, added := range slices.Backward(j.addedMachines()) {
		if added.Key == key {
			return added.id
		}
	}
	return ""
}

func (j *journal) isUntouched() bool { return len(j.addedMachines())+len(j.updatedMachines()) == 0 }

// hasResized reports whether the deploy may have added or removed a member.
func (j *journal) hasResized() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.added)+len(j.unknownCreates) > 0 || j.isRemoving
}

func (j *journal) progress() plan.Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	progress := j.learnt
	progress.Stuck = maps.Clone(progress.Stuck)
	return progress
}

// recordStuck records that a member's host has refused to update it.
func (j *journal) recordStuck(id string) {
	j.edit(func() {
		if j.learnt.Stuck == nil {
			j.learnt.Stuck = map[string]bool{}
		}
		j.learnt.Stuck[id], j.isSurprised = true, true
	})
}

// recordFullHost drops a volume that has been deleted again, and returns how often that has happened to its group.
func (j *journal) recordFullHost(group, volume string) (times int) {
	j.edit(func() {
		if j.fullHosts == nil {
			j.fullHosts = map[string]int{}
		}
		j.volumes = slices.DeleteFunc(j.volumes, func(made madeVolume) bool { return made.ID == volume })
		j.deletedVolumes = append(j.deletedVolumes, volume)
		j.fullHosts[group]++
		times, j.isSurprised = j.fullHosts[group], true
	})
	return times
}

// takeSurprise reports whether the planner must be asked again.
func (j *journal) takeSurprise() (isSurprised bool) {
	j.edit(func() { isSurprised, j.isSurprised = j.isSurprised, false })
	return isSurprised
}

func (j *journal) recordVolumeChange(id string, change func(*fly.Volume)) {
	j.edit(func() {
		if j.changedVolumes == nil {
			j.changedVolumes = map[string][]func(*fly.Volume){}
		}
		j.changedVolumes[id] = append(j.changedVolumes[id], change)
	})
}

func (j *journal) volumesByKey() map[plan.Ref]string {
	ids := map[plan.Ref]string{}
	for _, made := range j.madeVolumes() {
		ids[made.key] = made.ID
	}
	return ids
}

func (j *journal) volumeWarnings() (warnings []string) {
	for _, made := range j.madeVolumes() {
		if made.warning != "" {
			warnings = append(warnings, made.warning)
		}
	}
	return warnings
}

// withVolumeChanges returns a list of volumes as the deploy has left them. former holds the fleet's machines from the time of that list.
func (j *journal) withVolumeChanges(listed []fly.Volume, former map[string]fly.Machine) []fly.Volume {
	volumes := slices.Clone(listed)
	for _, made := range j.madeVolumes() {
		if !slices.ContainsFunc(listed, func(volume fly.Volume) bool { return volume.ID == made.ID }) {
			volumes = append(volumes, made.Volume)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for i := range volumes {
		if _, wasOwn := former[volumes[i].AttachedMachineID]; wasOwn {
			volumes[i].AttachedMachineID = "" // The machines tell which of them still mounts it.
		}
		for _, change := range j.changedVolumes[volumes[i].ID] {
			change(&volumes[i])
		}
	}
	return volumes
}
