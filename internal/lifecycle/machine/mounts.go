package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

var errNoSuchVolume = errors.New("no such volume")

// predecessors remembers the machines that this run destroyed, by the IDs of their volumes.
type predecessors struct {
	mu       sync.Mutex
	byVolume map[string]predecessor
}

type predecessor struct {
	name string
	// region is the one in the machine's configuration, which Fly may have moved it out of.
	region string
}

// RecordPredecessor notes the volume of a machine that this run has destroyed, so that
// the machine that replaces it takes the same volume, in whatever region that now is.
func (m *Manager) RecordPredecessor(machine fly.Machine, configuredRegion string) {
	if volume := machine.Config.Mount().Volume; volume != "" {
		m.predecessors.mu.Lock()
		defer m.predecessors.mu.Unlock()
		if m.predecessors.byVolume == nil {
			m.predecessors.byVolume = map[string]predecessor{}
		}
		m.predecessors.byVolume[volume] = predecessor{name: machine.Name, region: configuredRegion}
	}
}

// How closely a volume's last machine matches a new one. The closest sorts first.
const (
	sameNameAndRegion = iota
	sameRegion
	noPredecessor
)

func (p *predecessors) rank(spec Spec, volume fly.Volume) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch last, ok := p.byVolume[volume.ID]; {
	case !ok || last.region != spec.Request.Region:
		return noPredecessor
	case last.name == spec.Request.Name:
		return sameNameAndRegion
	}
	return sameRegion
}

// resolveVolume finds a mount's volume, given by ID or by name. Of several with
// the name it takes the predecessor's, or else one that no machine holds.
func (m *Manager) resolveVolume(ctx context.Context, spec Spec, wanted string) (fly.Volume, error) {
	app, regions := spec.App, spec.Request.Region
	volumes, err := m.api.ListVolumes(ctx, app)
	if err != nil {
		return fly.Volume{}, err
	}
	candidates := slices.DeleteFunc(volumes, func(volume fly.Volume) bool {
		// Only Fly knows which regions an alias covers, and it refuses a volume outside them.
		near := fly.RegionListHas(regions, volume.Region) || fly.RegionListHasAlias(regions)
		named := strings.EqualFold(volume.Name, wanted) && (near || m.predecessors.rank(spec, volume) != noPredecessor)
		return volume.IsGone() || volume.ID != wanted && !named
	})
	if len(candidates) == 0 && fly.LooksLikeVolumeID(wanted) {
		return fly.Volume{}, fmt.Errorf("%w: the app has no volume with the ID %s; a volume that Fly moved to another host has a new one (`fly volumes list -a %s`)", errNoSuchVolume, wanted, app)
	} else if len(candidates) == 0 {
		return fly.Volume{}, fmt.Errorf("%w: the app has none named %q in the region %s; create it there, or give its ID", errNoSuchVolume, wanted, regions)
	}
	// Within one rank a free volume, whose machine ID is empty, comes first.
	slices.SortStableFunc(candidates, func(a, b fly.Volume) int {
		return cmp.Or(m.predecessors.rank(spec, a)-m.predecessors.rank(spec, b), cmp.Compare(a.AttachedMachineID, b.AttachedMachineID))
	})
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
