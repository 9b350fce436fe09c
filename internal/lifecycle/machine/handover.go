package machine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Handover says how the machine that replaces another finds the same volume.
type Handover struct {
	// Region is the one in the old machine's configuration, which Fly may have moved it out of.
	Region string
	// KeepsName is set if the new machine has the old one's name.
	KeepsName bool
	// VolumeName is set if the new machine mounts by this name, and does not have the old machine's name.
	VolumeName string
	// ConfigHash, if it is set, is the one in the Spec of the new machine. No other machine then gets the volume.
	ConfigHash string
	// UnnamedMount is the name by which the old machine mounts its volume, if the machine has no name of the user's.
	UnnamedMount string
}

// predecessor is the destroyed machine that last mounted a volume.
type predecessor struct {
	name, region string
	// forAnyName is set if a machine of another name may be its successor.
	forAnyName bool
	// successorHash is the ConfigHash of the Handover.
	successorHash string
}

// ErrHandoverBusy is returned in place of a destroy after which two new machines could swap volumes.
var ErrHandoverBusy = errors.New("this apply already replaces another machine that mounts a volume of the same name, " +
	"and the two new machines could swap volumes")

// ErrSuccessorCameFirst is returned in place of a destroy that may leave the machine's volume unused.
var ErrSuccessorCameFirst = errors.New("this apply has already created a machine on another volume of the same name, which may be the one that replaces it")

// DestroyAndHandOver is Destroy for a machine that may have a successor, which then takes the
// same volume, in whatever region that now is. If only the order of events can tell a successor
// which volume is its own, one run hands over only one volume of that name.
func (m *Manager) DestroyAndHandOver(ctx context.Context, app, id string, handover Handover) error {
	if handover.UnnamedMount != "" && m.mountedAfresh.Get(app, handover.UnnamedMount).Load() {
		return ErrSuccessorCameFirst
	}
	if handover.VolumeName != "" && m.handingOver.Get(app, handover.Region, handover.VolumeName).Swap(true) {
		return ErrHandoverBusy
	}
	machine, err := m.Destroy(ctx, app, id)
	if volume := machine.Config.Mount().Volume; volume != "" {
		m.predecessors.Get(volume).Store(&predecessor{
			name: machine.Name, region: handover.Region, forAnyName: !handover.KeepsName, successorHash: handover.ConfigHash,
		})
	}
	return err
}

// How well a volume suits a new machine, going by the machine that mounted it last. The best sorts first.
const (
	ownByName = iota
	handedOver
	noPredecessor
	anothersVolume
)

// rank returns one of the constants above. destroyed holds the app's destroyed machines, newest first, if they were listed.
func (m *Manager) rank(spec Spec, volume fly.Volume, destroyed []fly.Machine) int {
	last := m.predecessors.Get(volume.ID).Load()
	if last == nil {
		i := slices.IndexFunc(destroyed, func(machine fly.Machine) bool { return machine.Config.Mount().Volume == volume.ID })
		if i < 0 {
			return noPredecessor
		}
		last = &predecessor{name: destroyed[i].Name, region: destroyed[i].Region}
	}
	switch {
	case last.name == spec.Request.Name && (last.region == spec.Request.Region || fly.RegionListMayCover(spec.Request.Region, volume.Region)):
		return ownByName
	case last.forAnyName && last.region == spec.Request.Region:
		return handedOver
	}
	return anothersVolume
}

// isKeptForAnother reports whether a volume waits for the successor of its machine, and this machine is not that.
func (m *Manager) isKeptForAnother(spec Spec, volume fly.Volume) bool {
	last := m.predecessors.Get(volume.ID).Load()
	return last != nil && last.successorHash != "" && last.successorHash != spec.ConfigHash
}

// destroyedOf returns the destroyed machines of a list, newest first. They tell whose
// volume is whose when the destroy and the create happen in different runs.
func destroyedOf(machines []fly.Machine) []fly.Machine {
	machines = slices.DeleteFunc(machines, func(machine fly.Machine) bool { return !machine.IsGone() })
	slices.Reverse(machines)
	slices.SortStableFunc(machines, func(a, b fly.Machine) int { return strings.Compare(b.CreatedAt, a.CreatedAt) })
	return machines
}

// endHandover records that a new machine has mounted a volume.
func (m *Manager) endHandover(volume string) { m.predecessors.Get(volume).Store(nil) }
