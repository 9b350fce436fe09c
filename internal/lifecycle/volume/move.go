package volume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Trail is what was known of a volume when it was last read. When Fly moves a machine
// to another host, it gives the machine's volume a new ID and records that nowhere.
// The trail helps to tell such a move from a deletion. It is kept in private state.
type Trail struct {
	Machine string `json:"machine,omitempty"`
	// Siblings are the other volumes of the same name, which cannot be its successor.
	Siblings []string `json:"siblings,omitempty"`
}

// Follow reads a volume, following it to its new ID if Fly has moved it.
// It returns fly.ErrGone only when no volume could be its successor.
func (m *Manager) Follow(ctx context.Context, app, id, name string, trail Trail) (fly.Volume, Trail, error) {
	volume, err := m.Get(ctx, app, id)
	gone := errors.Is(err, fly.ErrGone)
	if errors.Is(err, fly.ErrAppGone) || err != nil && !gone {
		return volume, trail, err
	}
	all, err := m.api.ListVolumes(ctx, app)
	if err != nil {
		return volume, trail, err
	}
	if volume.Name != "" {
		name = volume.Name
	}
	sameName := slices.DeleteFunc(all, func(other fly.Volume) bool { return other.ID == id || !strings.EqualFold(other.Name, name) })
	if gone {
		if volume, err = m.successor(ctx, app, id, sameName, trail); err != nil {
			return volume, trail, err
		}
	}
	trail = Trail{Machine: volume.AttachedMachineID}
	for _, other := range sameName {
		// A copy that is still hydrating may be the start of this volume's own move.
		if other.ID != volume.ID && other.State == fly.VolumeCreated {
			trail.Siblings = append(trail.Siblings, other.ID)
		}
	}
	return volume, trail, nil
}

// successor finds the volume that took the place of one that is gone. It returns
// fly.ErrGone if there is none, and an error that names the candidates if it cannot tell.
func (m *Manager) successor(ctx context.Context, app, id string, sameName []fly.Volume, trail Trail) (fly.Volume, error) {
	var unexplained []fly.Volume
	othersGone, movedHere := false, false
	for _, candidate := range sameName {
		if candidate.IsGone() {
			othersGone = true
			continue
		}
		origin, err := m.originOf(ctx, app, candidate)
		switch {
		case err != nil:
			return fly.Volume{}, err
		case slices.Contains(origin.formerVolumes, id), origin.moved && candidate.AttachedMachineID == trail.Machine:
			return candidate, nil
		case len(origin.formerVolumes) == 0 && !slices.Contains(trail.Siblings, candidate.ID):
			unexplained, movedHere = append(unexplained, candidate), origin.moved
		}
	}
	switch {
	case len(unexplained) == 0:
		return fly.Volume{}, fly.ErrGone
	case len(unexplained) == 1 && movedHere && !othersGone && trail.Machine == "":
		return unexplained[0], nil
	}
	names := make([]string, len(unexplained))
	for i, candidate := range unexplained {
		names[i] = fmt.Sprintf("%s (%s, created %s)", candidate.ID, candidate.Region, candidate.CreatedAt)
	}
	return fly.Volume{}, fmt.Errorf("it was deleted, or Fly moved its data to one of: %s. "+
		"Run `terraform state rm` on this resource; then import the volume that holds the data, or apply to create an empty one",
		strings.Join(names, ", "))
}

type volumeOrigin struct {
	// moved is set for a volume that is younger than its machine. Only a move by Fly causes that.
	moved bool
	// formerVolumes are the other volumes that its machine has had.
	formerVolumes []string
}

func (m *Manager) originOf(ctx context.Context, app string, volume fly.Volume) (origin volumeOrigin, err error) {
	if volume.AttachedMachineID == "" {
		return origin, nil
	}
	machine, err := m.api.GetMachine(ctx, app, volume.AttachedMachineID)
	if fly.IsNotFound(err) {
		return origin, nil
	} else if err != nil {
		return origin, err
	}
	machineMade, machineErr := time.Parse(time.RFC3339, machine.CreatedAt)
	volumeMade, volumeErr := time.Parse(time.RFC3339, volume.CreatedAt)
	origin.moved = machineErr == nil && volumeErr == nil && volumeMade.After(machineMade)

	history, err := m.api.MachineHistory(ctx, app, machine.ID)
	if err != nil && !fly.IsNotFound(err) {
		return origin, err
	}
	for _, config := range history {
		if former := config.Mount().Volume; former != "" && former != volume.ID {
			origin.formerVolumes = append(origin.formerVolumes, former)
		}
	}
	return origin, nil
}
