package deploy

import (
	"slices"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// journal is the one record of what a deploy has done, from which a rollback undoes it. It is safe for concurrent use.
type journal struct {
	mu      sync.Mutex
	added   []addedMachine
	updated []updatedMachine
	// moved holds the members that got a successor on another host.
	moved []fly.Machine
	// leftovers holds the temporary machines that could not be destroyed.
	leftovers []fly.Machine
	// unknownCreates holds the create IDs of machines that may or may not exist.
	unknownCreates []string
	// volumes describes the volumes that were created, which a rollback keeps.
	volumes  []string
	warnings []string
}

type addedMachine struct {
	Addition
	machine fly.Machine
}

type updatedMachine struct {
	Update
	// before is the machine as it was read just before the update.
	before fly.Machine
}

func record[T any](j *journal, list *[]T, entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	*list = append(*list, entry)
}

func (j *journal) recordAdded(addition Addition, live fly.Machine) {
	record(j, &j.added, addedMachine{addition, live})
}

// recordUpdating comes before the update is sent, because a failure may leave it unknown whether it arrived.
func (j *journal) recordUpdating(update Update, before fly.Machine) {
	record(j, &j.updated, updatedMachine{update, before})
}

func (j *journal) recordMoved(live fly.Machine)        { record(j, &j.moved, live) }
func (j *journal) recordLeftover(live fly.Machine)     { record(j, &j.leftovers, live) }
func (j *journal) recordUnknownCreate(createID string) { record(j, &j.unknownCreates, createID) }

func (j *journal) recordVolume(description string) { record(j, &j.volumes, description) }

func (j *journal) warn(warning string) {
	if warning != "" {
		record(j, &j.warnings, warning)
	}
}

func (j *journal) addedMachines() []addedMachine {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.added)
}

func (j *journal) movedMachines() []fly.Machine {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.moved)
}
