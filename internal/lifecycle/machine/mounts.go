package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

var errNoSuchVolume = errors.New("no such volume")

// resolveVolume finds a mount's volume, given by ID or by name. Of several with
// the name it takes the predecessor's, or else one that no machine holds.
func (m *Manager) resolveVolume(ctx context.Context, spec Spec, wanted string) (fly.Volume, error) {
	app, regions := spec.App, spec.Request.Region
	volumes, err := m.api.ListVolumes(ctx, app)
	if err != nil {
		return fly.Volume{}, err
	}
	candidates := slices.DeleteFunc(volumes, func(volume fly.Volume) bool {
		named := strings.EqualFold(volume.Name, wanted) && (fly.RegionListMayCover(spec.Request.Region, volume.Region) || m.rank(spec, volume, nil) < noPredecessor)
		return volume.IsGone() || volume.ID != wanted && (!named || m.isKeptForAnother(spec, volume))
	})
	if len(candidates) == 0 && fly.LooksLikeVolumeID(wanted) {
		return fly.Volume{}, fmt.Errorf("%w: the app has no volume with the ID %s; a volume that Fly moved to another host has a new one (`fly volumes list -a %s`)", errNoSuchVolume, wanted, app)
	} else if len(candidates) == 0 {
		return fly.Volume{}, fmt.Errorf("%w: the app has none named %q in the region %s; create it there, or give its ID", errNoSuchVolume, wanted, regions)
	}
	var destroyed []fly.Machine
	if len(candidates) > 1 {
		machines, err := m.api.ListMachines(ctx, app, fly.MachineFilter{IncludeDeleted: true})
		if err != nil {
			return fly.Volume{}, err
		}
		// Fly's refusal of the name cannot be relied on. The namesake may go before the create arrives, which would then succeed on another's volume.
		for _, machine := range machines {
			if machine.Name == spec.Request.Name && !machine.IsGone() && m.predecessors.Get(machine.Config.Mount().Volume).Load() == nil {
				return fly.Volume{}, nameTakenBy(app, machine)
			}
		}
		destroyed = destroyedOf(machines)
	}
	ranks := map[string]int{}
	for _, volume := range candidates {
		ranks[volume.ID] = m.rank(spec, volume, destroyed)
	}
	// Within one rank a free volume, whose machine ID is empty, comes first.
	slices.SortStableFunc(candidates, func(a, b fly.Volume) int {
		return cmp.Or(ranks[a.ID]-ranks[b.ID], cmp.Compare(a.AttachedMachineID, b.AttachedMachineID))
	})
	best := candidates[0]
	isDetaching := slices.ContainsFunc(destroyed, func(machine fly.Machine) bool { return machine.ID == best.AttachedMachineID })
	if ranks[best.ID] < noPredecessor && (isDetaching || m.predecessors.Get(best.ID).Load() != nil) {
		candidates = candidates[:1] // If its own volume cannot be mounted, another must not take its place.
	}
	return m.firstAvailable(ctx, app, candidates)
}

func (m *Manager) firstAvailable(ctx context.Context, app string, candidates []fly.Volume) (fly.Volume, error) {
	var unreachable, held error
	for _, volume := range candidates {
		switch err := m.volumes.RequireUnmounted(ctx, app, volume); {
		case fly.IsTransient(err):
			return volume, err // It may be the right one, so another must not be taken in its place.
		case err != nil:
			held = err
		case !volume.IsReachable():
			unreachable = fmt.Errorf("volume %s cannot be mounted: %w", volume.ID, fly.ErrHostUnreachable)
		case volume.IsMountable():
			return volume, nil
		default:
			return m.volumes.AwaitMountable(ctx, app, volume)
		}
	}
	return fly.Volume{}, cmp.Or(unreachable, held)
}
