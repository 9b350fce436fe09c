package deploy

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

// vacancy is a machine that this run destroyed, as its volume remembers it.
type vacancy struct {
	machineName string
	// region is as the machine was configured.
	region string
}

// NoteVacancy is for a machine that is about to be destroyed. It lets the one
// that replaces it take the same volume, in whatever region that now is.
func (d *Deployer) NoteVacancy(ctx context.Context, app, id, configuredRegion string) error {
	machine, err := d.GetMachine(ctx, app, id)
	if volume := machine.Config.Mount().Text("volume"); volume != "" {
		d.vacated.Store(volume, vacancy{machineName: machine.Name, region: configuredRegion})
	}
	return fly.IgnoreGone(err)
}

// How strong a new machine's claim on a volume is. The strongest sorts first.
const (
	claimByName = iota
	claimByRegion
	noClaim
)

func (d *Deployer) inheritance(launch Launch, volume fly.Volume) int {
	noted, _ := d.vacated.Load(volume.ID)
	switch left, ok := noted.(vacancy); {
	case !ok || left.region != launch.Request.Region:
		return noClaim
	case left.machineName == launch.Request.Name:
		return claimByName
	}
	return claimByRegion
}

// resolveVolume finds a mount's volume, given by ID or by name. Of several with
// the name it takes the predecessor's, or else one that no machine holds.
func (d *Deployer) resolveVolume(ctx context.Context, launch Launch, wanted string) (fly.Volume, error) {
	app, regions := launch.App, launch.Request.Region
	volumes, err := d.client.ListVolumes(ctx, app)
	if err != nil {
		return fly.Volume{}, err
	}
	candidates := slices.DeleteFunc(volumes, func(volume fly.Volume) bool {
		// Only Fly knows which regions an alias covers, and it refuses a volume outside them.
		near := RegionListHas(regions, volume.Region) || RegionListHasAlias(regions)
		named := strings.EqualFold(volume.Name, wanted) && (near || d.inheritance(launch, volume) != noClaim)
		return volume.IsGone() || volume.ID != wanted && !named
	})
	if len(candidates) == 0 && fly.LooksLikeVolumeID(wanted) {
		return fly.Volume{}, fmt.Errorf("%w: the app has no volume with the ID %s; a volume that Fly moved to another host has a new one (`fly volumes list -a %s`)", errNoSuchVolume, wanted, app)
	} else if len(candidates) == 0 {
		return fly.Volume{}, fmt.Errorf("%w: the app has none named %q in the region %s; create it there, or give its ID", errNoSuchVolume, wanted, regions)
	}
	// Among equal claims a free volume, whose machine ID is empty, comes first.
	slices.SortStableFunc(candidates, func(a, b fly.Volume) int {
		return cmp.Or(d.inheritance(launch, a)-d.inheritance(launch, b), cmp.Compare(a.AttachedMachineID, b.AttachedMachineID))
	})
	return d.firstAvailable(ctx, app, candidates)
}

func (d *Deployer) firstAvailable(ctx context.Context, app string, candidates []fly.Volume) (fly.Volume, error) {
	var stranded, held error
	for _, volume := range candidates {
		switch err := d.requireDetaching(ctx, app, volume); {
		case fly.IsTransient(err):
			return volume, err // It may be the right one, so another must not be taken in its place.
		case err != nil:
			held = err
		case !volume.IsReachable():
			stranded = fmt.Errorf("volume %s cannot be mounted: %w", volume.ID, ErrHostUnreachable)
		case volume.IsMountable():
			return volume, nil
		default:
			return d.AwaitVolume(ctx, app, volume)
		}
	}
	return fly.Volume{}, cmp.Or(stranded, held)
}

// RegionAliases are the names that stand for several regions.
func RegionAliases() []string { return []string{"any", "apac", "eu", "na", "sa", "us", "usa"} }

// RegionListHasAlias reports whether a region, or a priority list, holds an alias.
func RegionListHasAlias(regions string) bool {
	return slices.ContainsFunc(RegionAliases(), func(alias string) bool { return RegionListHas(regions, alias) })
}

// RegionListHas reports whether a region, or a priority list such as "iad,dfw", names a code.
func RegionListHas(regions, code string) bool {
	return slices.ContainsFunc(strings.Split(regions, ","), func(region string) bool { return strings.TrimSpace(region) == code })
}
