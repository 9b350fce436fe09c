package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// VolumeTrail is what was known of a volume when it was last seen. When Fly
// moves a machine to another host it gives the machine's volume a new ID, and
// says so nowhere; the trail helps to tell that from a deletion.
type VolumeTrail struct {
	Machine string `json:"machine,omitempty"`
	// Siblings are the other volumes of the same name, which cannot be its successor.
	Siblings []string `json:"siblings,omitempty"`
}

// TrackVolume reads a volume, following it to its new ID if Fly has moved it.
// It gives fly.ErrGone only when no volume could be its successor.
func (d *Deployer) TrackVolume(ctx context.Context, app, id, name string, trail VolumeTrail) (fly.Volume, VolumeTrail, error) {
	volume, err := d.GetVolume(ctx, app, id)
	gone := errors.Is(err, fly.ErrGone)
	if errors.Is(err, fly.ErrAppGone) || err != nil && !gone {
		return volume, trail, err
	}
	all, err := d.client.ListVolumes(ctx, app)
	if err != nil {
		return volume, trail, err
	}
	if volume.Name != "" {
		name = volume.Name
	}
	namesakes := slices.DeleteFunc(all, func(other fly.Volume) bool { return other.ID == id || !strings.EqualFold(other.Name, name) })
	if gone {
		if volume, err = d.successor(ctx, app, id, namesakes, trail); err != nil {
			return volume, trail, err
		}
	}
	trail = VolumeTrail{Machine: volume.AttachedMachineID}
	for _, other := range namesakes {
		// A copy that is still filling may be the start of this very volume's move.
		if other.ID != volume.ID && other.State == "created" {
			trail.Siblings = append(trail.Siblings, other.ID)
		}
	}
	return volume, trail, nil
}

func (d *Deployer) successor(ctx context.Context, app, id string, namesakes []fly.Volume, trail VolumeTrail) (fly.Volume, error) {
	var unexplained []fly.Volume
	othersGone, movedHere := false, false
	for _, candidate := range namesakes {
		if candidate.IsGone() {
			othersGone = true
			continue
		}
		origin, err := d.originOf(ctx, app, candidate)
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
	// moved is set for a volume that is younger than its machine. Only Fly can attach one so.
	moved bool
	// formerVolumes are the other volumes that its machine has had.
	formerVolumes []string
}

func (d *Deployer) originOf(ctx context.Context, app string, volume fly.Volume) (origin volumeOrigin, err error) {
	if volume.AttachedMachineID == "" {
		return origin, nil
	}
	machine, err := d.client.GetMachine(ctx, app, volume.AttachedMachineID)
	if fly.IsNotFound(err) {
		return origin, nil
	} else if err != nil {
		return origin, err
	}
	machineMade, machineErr := time.Parse(time.RFC3339, machine.CreatedAt)
	volumeMade, volumeErr := time.Parse(time.RFC3339, volume.CreatedAt)
	origin.moved = machineErr == nil && volumeErr == nil && volumeMade.After(machineMade)

	history, err := d.client.MachineHistory(ctx, app, machine.ID)
	if err != nil && !fly.IsNotFound(err) {
		return origin, err
	}
	for _, config := range history {
		if former := config.Mount().Text("volume"); former != "" && former != volume.ID {
			origin.formerVolumes = append(origin.formerVolumes, former)
		}
	}
	return origin, nil
}
