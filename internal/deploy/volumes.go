package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// CreateVolume creates exactly one volume. Call AwaitVolume before mounting it.
func (d *Deployer) CreateVolume(ctx context.Context, app string, request fly.VolumeRequest) (Created[fly.Volume], error) {
	return anonymous[fly.Volume]{
		app: app, kind: "volume",
		list: func(ctx context.Context) ([]fly.Volume, error) { return d.client.ListVolumes(ctx, app) },
		id:   func(volume fly.Volume) string { return volume.ID },
		requested: func(volume fly.Volume) bool {
			sized := volume.SizeGB == request.SizeGB || request.SourceVolumeID != "" // a fork may take its source's size
			return !volume.IsGone() && volume.Name == request.Name && volume.Region == request.Region && sized &&
				volume.AttachedMachineID == "" &&
				unsetOr(request.Encrypted, volume.Encrypted) &&
				unsetOr(request.SnapshotRetention, volume.SnapshotRetention) &&
				unsetOr(request.AutoBackupEnabled, volume.AutoBackupEnabled)
		},
		send: func() (fly.Volume, error) { return d.client.CreateVolume(ctx, app, request) },
	}.create(ctx, d)
}

func unsetOr[T comparable](requested *T, actual T) bool {
	return requested == nil || *requested == actual
}

// GetVolume reads a live volume, or gives fly.ErrGone.
func (d *Deployer) GetVolume(ctx context.Context, app, id string) (fly.Volume, error) {
	volume, err := d.client.GetVolume(ctx, app, id)
	if err != nil {
		return volume, d.client.Confirm(ctx, app, err)
	}
	if volume.IsGone() {
		return volume, fly.ErrGone
	}
	return volume, nil
}

// AwaitVolume waits until a volume can be mounted, and gives what it last saw.
func (d *Deployer) AwaitVolume(ctx context.Context, app string, volume fly.Volume) (fly.Volume, error) {
	err := d.poll(ctx, "volume "+volume.ID+" to be ready", d.timing.Poll, func() (bool, string, error) {
		var now fly.Volume
		err := d.insist(ctx, d.whileAppIsNew, func() (err error) {
			now, err = d.client.GetVolume(ctx, app, volume.ID)
			return err
		})
		if err != nil {
			return false, "", err
		}
		if volume = now; volume.IsGone() {
			return false, "", fmt.Errorf("volume %s ended in the state %s", volume.ID, volume.State)
		}
		return volume.IsMountable(), "state " + volume.State, nil
	})
	return volume, err
}

// ExtendVolume grows a volume to at least a size, and tells whether its machine must restart to see that.
func (d *Deployer) ExtendVolume(ctx context.Context, app, id string, sizeGB int64) (needsRestart bool, err error) {
	volume, err := d.GetVolume(ctx, app, id)
	if err != nil || volume.SizeGB >= sizeGB {
		return false, err
	}
	if !volume.IsReachable() {
		return false, ErrHostUnreachable
	}
	needsRestart, _, err = onceOnly[bool]{
		window: d.timing.Settle,
		send: func() (needsRestart bool, err error) {
			err = d.insist(ctx, d.whileBusy, func() error {
				needsRestart, err = d.client.ExtendVolume(ctx, app, id, sizeGB)
				return err
			})
			return needsRestart, err
		},
		find: func(ctx context.Context) (needsRestart, found bool, err error) {
			now, err := d.GetVolume(ctx, app, id)
			// With the reply lost, the safe guess is that an attached machine must restart.
			return now.AttachedMachineID != "", err == nil && now.SizeGB >= sizeGB, err
		},
	}.run(ctx, d)
	return needsRestart, err
}

// DeleteVolume deletes a volume. It waits for a machine that is going away to let go of it.
func (d *Deployer) DeleteVolume(ctx context.Context, app, id string) error {
	err := d.insist(ctx, d.whileDetaching, func() error {
		volume, err := d.GetVolume(ctx, app, id)
		if err != nil {
			return err
		}
		if err := d.requireDetaching(ctx, app, volume); err != nil {
			return err
		}
		err = d.client.DeleteVolume(ctx, app, id)
		if fly.IsTransient(err) && !volume.IsReachable() {
			return fmt.Errorf("%w: %w", ErrHostUnreachable, err)
		}
		if err == nil || fly.IsTransient(err) {
			return err
		}
		// A repeat of a delete that did happen is refused, with a status that is not documented.
		if _, lookErr := d.GetVolume(ctx, app, id); errors.Is(lookErr, fly.ErrGone) {
			return nil
		}
		return err
	})
	return fly.IgnoreGone(err)
}

// attachedError reports a volume that a live machine holds.
type attachedError struct {
	volume  string
	machine fly.Machine
}

func (e *attachedError) Error() string {
	return fmt.Sprintf("volume %s is mounted by machine %s (%s, %s); destroy that machine first", e.volume, e.machine.ID, e.machine.Name, e.machine.State)
}

// requireDetaching passes for a volume that is free, or whose machine is destroyed or about to be.
func (d *Deployer) requireDetaching(ctx context.Context, app string, volume fly.Volume) error {
	if volume.AttachedMachineID == "" {
		return nil
	}
	machine, err := d.client.GetMachine(ctx, app, volume.AttachedMachineID)
	switch {
	case fly.IsNotFound(err), err == nil && machine.IsGone():
		return nil
	case err != nil:
		return err
	}
	return &attachedError{volume: volume.ID, machine: machine}
}

// whileDetaching is patience for a volume that stays attached after its machine
// has gone. A live machine gets less: Terraform may be destroying it right now,
// when the two are tied only by the volume's name.
func (d *Deployer) whileDetaching(err error) time.Duration {
	if _, attached := errors.AsType[*attachedError](err); attached {
		return d.timing.Patience
	}
	if fly.IsVolumeInUse(err) {
		return 4 * d.timing.Patience
	}
	return 0
}

// SnapshotVolume takes one snapshot and waits until it is complete.
func (d *Deployer) SnapshotVolume(ctx context.Context, app, id string) (fly.Snapshot, error) {
	before, err := d.client.ListSnapshots(ctx, app, id)
	if err != nil {
		return fly.Snapshot{}, err
	}
	// One that is already under way serves as well, and Fly refuses a second beside it.
	before = slices.DeleteFunc(before, func(old fly.Snapshot) bool { return old.Status != "created" && old.Status != "failed" })
	newest := func(ctx context.Context) (fly.Snapshot, bool, error) {
		now, err := d.client.ListSnapshots(ctx, app, id)
		for _, snapshot := range now {
			if !slices.ContainsFunc(before, func(old fly.Snapshot) bool { return old.ID == snapshot.ID }) {
				return snapshot, true, nil
			}
		}
		return fly.Snapshot{}, false, err
	}
	snapshot, _, err := onceOnly[fly.Snapshot]{
		window: d.timing.Settle, find: newest,
		send: func() (fly.Snapshot, error) { return fly.Snapshot{}, d.client.CreateSnapshot(ctx, app, id) },
	}.run(ctx, d)
	if err != nil && !fly.Says(err, "already scheduled") {
		return snapshot, err
	}
	err = d.poll(ctx, "the snapshot to complete", d.timing.Poll, func() (done bool, saw string, err error) {
		if snapshot, _, err = newest(ctx); snapshot.Status == "failed" {
			err = fmt.Errorf("snapshot %s failed", snapshot.ID)
		}
		return snapshot.Status == "created", fmt.Sprintf("status %q", snapshot.Status), err
	})
	return snapshot, err
}
