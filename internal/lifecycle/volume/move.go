package volume

import (
	"cmp"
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
	// NewestSibling is when the newest other volume of the same name was created, and SiblingsThen is how many
	// were created at that very time. Those volumes and the older ones cannot be its successor.
	NewestSibling time.Time `json:"newest_sibling,omitzero"`
	SiblingsThen  int       `json:"siblings_then,omitempty"`
	// Siblings holds the IDs of such volumes, in state from a release that listed them all.
	Siblings []string `json:"siblings,omitempty"`
}

func trailOf(volume fly.Volume, all []fly.Volume) Trail {
	trail, siblings := Trail{Machine: volume.AttachedMachineID}, namesakes(volume, all)
	slices.SortStableFunc(siblings, func(a, b fly.Volume) int { return a.Created().Compare(b.Created()) })
	for _, sibling := range siblings {
		// A copy that is still hydrating may be the start of this volume's own move.
		if sibling.State != fly.VolumeCreated && !sibling.IsGone() {
			break
		}
		if !sibling.Created().Equal(trail.NewestSibling) {
			trail.NewestSibling, trail.SiblingsThen = sibling.Created(), 0
		}
		trail.SiblingsThen++
	}
	return trail
}

// hasSibling reports whether a volume was there already when the trail was made.
func (t Trail) hasSibling(volume fly.Volume, sameName []fly.Volume) bool {
	if volume.Created().IsZero() || t.NewestSibling.IsZero() {
		return slices.Contains(t.Siblings, volume.ID)
	}
	if !volume.Created().Equal(t.NewestSibling) {
		return volume.Created().Before(t.NewestSibling)
	}
	createdThen := 0
	for _, other := range sameName {
		if other.Created().Equal(t.NewestSibling) {
			createdThen++
		}
	}
	return createdThen <= t.SiblingsThen
}

// namesakes returns the other volumes that have a volume's name.
func namesakes(volume fly.Volume, all []fly.Volume) []fly.Volume {
	return slices.DeleteFunc(slices.Clone(all), func(other fly.Volume) bool {
		return other.ID == volume.ID || !strings.EqualFold(other.Name, volume.Name)
	})
}

// A list can show a volume that was deleted a moment ago, so in an app with only a few, each is read too.
const maxVolumesReadSingly = 3

// Follow reads a volume, following it to its new ID if Fly has moved it. It returns fly.ErrGone only when
// no volume could be its successor. The app's shared list serves for a volume for which isUnchanged reports true.
func (m *Manager) Follow(ctx context.Context, app, id, name string, trail Trail, isUnchanged func(fly.Volume) bool) (fly.Volume, Trail, error) {
	all, listed := m.list.Get(ctx, app)
	i := slices.IndexFunc(all, func(volume fly.Volume) bool { return volume.ID == id && !volume.IsGone() })
	if i >= 0 && len(all) > maxVolumesReadSingly && all[i].IsReachable() && isUnchanged(all[i]) {
		return all[i], trailOf(all[i], all), nil
	}
	volume, err := m.Get(ctx, app, id)
	gone := errors.Is(err, fly.ErrGone)
	if errors.Is(err, fly.ErrAppGone) || err != nil && !gone {
		return volume, trail, err
	}
	if gone || !listed {
		if all, err = m.api.ListVolumes(ctx, app); err != nil {
			return volume, trail, err
		}
	}
	if gone {
		lost := fly.Volume{ID: id, Name: cmp.Or(volume.Name, name)}
		if volume, err = m.successor(ctx, app, id, namesakes(lost, all), trail); errors.Is(err, fly.ErrGone) {
			// Absence from one list is no proof that there is no successor.
			if all, err = m.api.ListVolumes(ctx, app); err == nil {
				volume, err = m.successor(ctx, app, id, namesakes(lost, all), trail)
			}
		}
		if err != nil {
			return volume, trail, err
		}
	}
	return volume, trailOf(volume, all), nil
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
		case len(origin.formerVolumes) == 0 && !trail.hasSibling(candidate, sameName):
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
	origin.moved = machineErr == nil && volume.Created().After(machineMade)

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
