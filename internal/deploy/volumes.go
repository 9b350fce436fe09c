package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// maxFullHosts is how many new volumes of one group may land on a full host before the deploy gives up.
const maxFullHosts = 3

// prepareVolume makes or extends the volume of a new member, and returns the step with its ID.
func (r *run) prepareVolume(ctx context.Context, create plan.Create) (plan.Create, error) {
	if create.ExtendToGB > 0 {
		_, err := r.extend(ctx, create.Volume, create.ExtendToGB)
		return create, err
	}
	if create.NewVolume == nil {
		return create, nil
	}
	request, config := *create.NewVolume, r.createdConfig(create, "")
	request.ComputeImage, request.Compute = config.Image(), new(config.Guest())
	r.logf(ctx, "%s: creating the volume %s in %s", r.Fleet.Name, request.Name, request.Region)
	created, err := r.volumes.Create(ctx, r.Fleet.App, request)
	if err != nil {
		return create, fmt.Errorf("adding a volume in %s: %w", request.Region, err)
	}
	r.journal.edit(func() {
		r.journal.volumes = append(r.journal.volumes, madeVolume{Volume: created.Object, group: create.Group, key: create.Key, warning: created.Warning})
	})
	create.Volume = created.Object.ID
	return create, nil
}

// giveUpVolume follows a host's refusal of the first machine for a volume that this run has just made. Nothing has
// mounted it, and every later try would meet the same host. So it is deleted, and the planner is asked for another.
func (r *run) giveUpVolume(ctx context.Context, create plan.Create, refusal error) error {
	for _, made := range r.journal.madeVolumes() {
		if made.ID == create.Volume && made.warning != "" {
			return refusal // It may be somebody else's.
		}
	}
	r.logf(ctx, "%s: deleting the unused volume %s, because %v", r.Fleet.Name, create.Volume, refusal)
	// No later run could know that the volume is unused, so this goes on for a moment after Ctrl-C.
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	if err := r.volumes.Delete(ctx, r.Fleet.App, create.Volume); err != nil {
		return errors.Join(refusal, fmt.Errorf("deleting the unused volume %s: %w", create.Volume, err))
	}
	if r.journal.recordFullHost(create.Group, create.Volume) >= maxFullHosts {
		return refusal
	}
	r.halt()
	return nil
}

func (r *run) extend(ctx context.Context, id string, sizeGB int64) (needsRestart bool, err error) {
	r.logf(ctx, "%s: extending the volume %s to %d GB", r.Fleet.Name, id, sizeGB)
	if needsRestart, err = r.volumes.Extend(ctx, r.Fleet.App, id, sizeGB); err != nil {
		return false, fmt.Errorf("extending the volume %s: %w", id, err)
	}
	r.journal.recordVolumeChange(id, func(volume *fly.Volume) { volume.SizeGB = sizeGB })
	return needsRestart, nil
}

func (r *run) setBackups(ctx context.Context, id string, backups fly.VolumeBackups) error {
	if err := r.volumes.SetBackups(ctx, r.Fleet.App, id, backups); err != nil {
		return fmt.Errorf("changing the backups of the volume %s: %w", id, err)
	}
	r.journal.recordVolumeChange(id, func(volume *fly.Volume) {
		if backups.SnapshotRetention != nil {
			volume.SnapshotRetention = *backups.SnapshotRetention
		}
		if backups.AutoBackupEnabled != nil {
			volume.AutoBackupEnabled = *backups.AutoBackupEnabled
		}
	})
	return nil
}

// followMoves gives each volume of a list its new ID and region, if Fly has moved its machine since that was as in former.
func followMoves(volumes []fly.Volume, former map[string]fly.Machine, machines []fly.Machine) {
	moved := map[string]fly.Machine{}
	for _, live := range machines {
		if id := live.MountedVolumeID(); id != "" && id != former[live.ID].MountedVolumeID() {
			moved[former[live.ID].MountedVolumeID()] = live
		}
	}
	for i, volume := range volumes {
		if live, isMoved := moved[volume.ID]; isMoved {
			volumes[i].ID, volumes[i].Region = live.MountedVolumeID(), live.Region
		}
	}
}
