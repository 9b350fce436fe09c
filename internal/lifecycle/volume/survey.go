package volume

import (
	"context"
	"errors"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Interest names the volumes that a decision rests on, so that what a list says of them is checked.
type Interest struct{ IDs, Names []string }

// IsEmpty reports whether no volume is of interest.
func (i Interest) IsEmpty() bool { return len(i.IDs)+len(i.Names) == 0 }

// Survey lists the volumes that are not deleted, oldest first. A list can lag behind a create and a delete.
// So it lists again if a name of interest is missing, and reads each volume of interest that is missing or free.
func (m *Manager) Survey(ctx context.Context, app string, interest Interest) ([]fly.Volume, error) {
	volumes, err := m.api.ListVolumes(ctx, app)
	lacksName := slices.ContainsFunc(interest.Names, func(name string) bool {
		return !slices.ContainsFunc(volumes, func(volume fly.Volume) bool { return volume.Name == name })
	})
	if err == nil && lacksName {
		volumes, err = m.api.ListVolumes(ctx, app)
	}
	if err != nil {
		return nil, m.api.ConfirmAppGone(ctx, app, err)
	}
	listed := map[string]bool{}
	for i, volume := range volumes {
		listed[volume.ID] = true
		if volume.IsGone() || volume.AttachedMachineID != "" || !slices.Contains(interest.Names, volume.Name) {
			continue
		}
		if now, err := m.Get(ctx, app, volume.ID); err == nil || now.IsGone() {
			volumes[i] = now
		} else if !errors.Is(err, fly.ErrGone) && volume.IsReachable() {
			return nil, err
		}
	}
	for _, id := range interest.IDs {
		if listed[id] {
			continue
		}
		listed[id] = true
		if volume, err := m.Get(ctx, app, id); err == nil {
			volumes = append(volumes, volume)
		} else if !errors.Is(err, fly.ErrGone) {
			return nil, err
		}
	}
	volumes = slices.DeleteFunc(volumes, fly.Volume.IsGone)
	slices.SortStableFunc(volumes, func(a, b fly.Volume) int { return a.Created().Compare(b.Created()) })
	return volumes, nil
}

// ClearStaleAttachments empties AttachedMachineID where a volume of interest only seems attached, because its
// machine was destroyed a moment ago. isLive reports whether a machine is known to exist.
func (m *Manager) ClearStaleAttachments(ctx context.Context, app string, volumes []fly.Volume, interest Interest, isLive func(id string) bool) error {
	for i, volume := range volumes {
		isOfInterest := slices.Contains(interest.IDs, volume.ID) || slices.Contains(interest.Names, volume.Name)
		if !isOfInterest || isLive(volume.AttachedMachineID) {
			continue
		}
		if err := m.RequireUnmounted(ctx, app, volume); err == nil {
			volumes[i].AttachedMachineID = ""
		} else if !IsMounted(err) {
			return err
		}
	}
	return nil
}
