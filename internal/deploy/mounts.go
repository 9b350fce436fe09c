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

// resolveVolume turns a mount's volume, an ID or a name, into the ID to send.
// Of several volumes with the name it takes one that no machine holds.
func (d *Deployer) resolveVolume(ctx context.Context, app, regions, wanted string) (string, error) {
	volumes, err := d.client.ListVolumes(ctx, app)
	if err != nil {
		return "", err
	}
	candidates := slices.DeleteFunc(volumes, func(volume fly.Volume) bool {
		named := strings.EqualFold(volume.Name, wanted) && RegionListHas(regions, volume.Region)
		return volume.IsGone() || volume.ID != wanted && !named
	})
	if len(candidates) == 0 {
		if fly.LooksLikeVolumeID(wanted) {
			return "", fmt.Errorf("%w: the app has no volume with the ID %s; a volume that Fly moved to another host has a new one (`fly volumes list -a %s`)", errNoSuchVolume, wanted, app)
		}
		return "", fmt.Errorf("%w: the app has none named %q in the region %s; create it there, or give its ID", errNoSuchVolume, wanted, regions)
	}
	if i := slices.IndexFunc(candidates, func(volume fly.Volume) bool { return volume.AttachedMachineID == "" && volume.IsReachable() }); i >= 0 {
		volume := candidates[i]
		if !volume.IsMountable() {
			_, err = d.AwaitVolume(ctx, app, volume)
		}
		return volume.ID, err
	}
	var stranded error
	for _, volume := range candidates {
		if err = d.requireDetaching(ctx, app, volume); err != nil {
			continue
		}
		if volume.IsReachable() {
			return volume.ID, nil
		}
		stranded = fmt.Errorf("volume %s cannot be mounted: %w", volume.ID, ErrHostUnreachable)
	}
	return "", cmp.Or(stranded, err)
}

// RegionListHas reports whether a region, or a priority list such as "iad,dfw", names a code.
func RegionListHas(regions, code string) bool {
	return slices.ContainsFunc(strings.Split(regions, ","), func(region string) bool { return strings.TrimSpace(region) == code })
}
