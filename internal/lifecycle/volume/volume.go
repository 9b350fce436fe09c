// Package volume creates, extends, snapshots and deletes volumes, and follows them when Fly moves them.
package volume

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// API is the part of the client that this package uses.
type API interface {
	CreateVolume(ctx context.Context, app string, request fly.VolumeRequest) (fly.Volume, error)
	GetVolume(ctx context.Context, app, id string) (fly.Volume, error)
	ListVolumes(ctx context.Context, app string) ([]fly.Volume, error)
	SetVolumeBackups(ctx context.Context, app, id string, backups fly.VolumeBackups) error
	ExtendVolume(ctx context.Context, app, id string, sizeGB int64) (needsRestart bool, err error)
	DeleteVolume(ctx context.Context, app, id string) error
	ListSnapshots(ctx context.Context, app, id string) ([]fly.Snapshot, error)
	CreateSnapshot(ctx context.Context, app, id string) error
	GetMachine(ctx context.Context, app, id string) (fly.Machine, error)
	MachineHistory(ctx context.Context, app, id string) ([]fly.Config, error)
	ConfirmGone(ctx context.Context, app string, err error) error
	ConfirmAppGone(ctx context.Context, app string, err error) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
	// creating lets one create run in an app at a time.
	creating lifecycle.PerKey[lifecycle.Lock]
	list     lifecycle.ListCache[fly.Volume]
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager {
	return &Manager{api: api, policy: policy, list: lifecycle.ListCache[fly.Volume]{TTL: policy.ListCacheTTL, List: api.ListVolumes}}
}

// Create creates exactly one volume. Call AwaitMountable before mounting it.
func (m *Manager) Create(ctx context.Context, app string, request fly.VolumeRequest) (retry.Created[fly.Volume], error) {
	release, err := m.creating.Get(app).Acquire(ctx)
	if err != nil {
		return retry.Created[fly.Volume]{}, err
	}
	defer release()
	defer m.list.Invalidate(app)
	return retry.CreateByListDiff(ctx, m.policy, retry.ListDiff[fly.Volume]{
		List: func(ctx context.Context) ([]fly.Volume, error) { return m.api.ListVolumes(ctx, app) },
		Identify: func(volume fly.Volume) retry.Candidate {
			return retry.Candidate{What: "the volume " + volume.ID, ImportID: app + "," + volume.ID}
		},
		Matches: func(volume fly.Volume) bool {
			sameSize := volume.SizeGB == request.SizeGB || request.SourceVolumeID != "" // A fork may take its source's size.
			return !volume.IsGone() && volume.Name == request.Name && volume.Region == request.Region && sameSize &&
				volume.AttachedMachineID == "" &&
				unsetOrEqual(request.Encrypted, volume.Encrypted) &&
				unsetOrEqual(request.SnapshotRetention, volume.SnapshotRetention) &&
				unsetOrEqual(request.AutoBackupEnabled, volume.AutoBackupEnabled)
		},
		Send: func() (fly.Volume, error) { return m.api.CreateVolume(ctx, app, request) },
	})
}

func unsetOrEqual[T comparable](requested *T, actual T) bool {
	return requested == nil || *requested == actual
}

// Get reads a volume, or returns fly.ErrGone for one that was deleted.
func (m *Manager) Get(ctx context.Context, app, id string) (fly.Volume, error) {
	volume, err := m.api.GetVolume(ctx, app, id)
	if err != nil {
		return volume, m.api.ConfirmGone(ctx, app, err)
	}
	if volume.IsGone() {
		return volume, fly.ErrGone
	}
	return volume, nil
}

// ListConfirmed lists the volumes that are not deleted. It reads each one, because a list can lag behind a delete.
func (m *Manager) ListConfirmed(ctx context.Context, app string) ([]fly.Volume, error) {
	listed, err := m.api.ListVolumes(ctx, app)
	if err != nil {
		return nil, m.api.ConfirmAppGone(ctx, app, err)
	}
	var live []fly.Volume
	for _, volume := range listed {
		if volume.IsGone() {
			continue
		}
		if _, err := m.Get(ctx, app, volume.ID); err == nil {
			live = append(live, volume)
		} else if !errors.Is(err, fly.ErrGone) {
			return nil, err
		}
	}
	return live, nil
}

// AwaitMountable waits until a volume can be mounted. It returns the volume as last read, also with an error.
func (m *Manager) AwaitMountable(ctx context.Context, app string, volume fly.Volume) (fly.Volume, error) {
	err := m.policy.Until(ctx, "volume "+volume.ID+" to be ready", func() (bool, string, error) {
		var now fly.Volume
		err := m.policy.For(ctx, m.policy.WhileAppIsNew, func() (err error) {
			now, err = m.api.GetVolume(ctx, app, volume.ID)
			return err
		})
		if err != nil {
			return false, "", err
		}
		if volume = now; volume.IsGone() {
			return false, "", fmt.Errorf("volume %s ended in the state %s", volume.ID, volume.State)
		}
		return volume.IsMountable(), "state " + string(volume.State), nil
	})
	return volume, err
}

// SetBackups changes how a volume is backed up.
func (m *Manager) SetBackups(ctx context.Context, app, id string, backups fly.VolumeBackups) error {
	defer m.list.Invalidate(app)
	return m.api.SetVolumeBackups(ctx, app, id, backups)
}

// Extend grows a volume to at least a size, and reports whether its machine must restart to see the space.
func (m *Manager) Extend(ctx context.Context, app, id string, sizeGB int64) (needsRestart bool, err error) {
	defer m.list.Invalidate(app)
	volume, err := m.Get(ctx, app, id)
	if err != nil || volume.SizeGB >= sizeGB {
		return false, err
	}
	if !volume.IsReachable() {
		return false, fly.ErrHostUnreachable
	}
	needsRestart, _, err = retry.AtMostOnce(ctx, m.policy, retry.Write[bool]{
		Send: func() (needsRestart bool, err error) {
			err = m.policy.For(ctx, m.policy.WhileBusy, func() error {
				needsRestart, err = m.api.ExtendVolume(ctx, app, id, sizeGB)
				return err
			})
			return needsRestart, err
		},
		Find: func(ctx context.Context) (needsRestart, found bool, err error) {
			now, err := m.Get(ctx, app, id)
			// Only the lost reply said whether a restart is needed. The safe guess is that an attached machine needs one.
			return now.AttachedMachineID != "", err == nil && now.SizeGB >= sizeGB, err
		},
	})
	return needsRestart, err
}

// Delete deletes a volume. If its machine is being destroyed, it waits for the volume to be detached.
func (m *Manager) Delete(ctx context.Context, app, id string) error {
	defer m.list.Invalidate(app)
	err := m.policy.For(ctx, m.WhileDetaching, func() error {
		volume, err := m.Get(ctx, app, id)
		if err != nil {
			return err
		}
		if err := m.RequireUnmounted(ctx, app, volume); err != nil {
			return err
		}
		err = m.api.DeleteVolume(ctx, app, id)
		if fly.IsTransient(err) && !volume.IsReachable() {
			return fmt.Errorf("%w: %w", fly.ErrHostUnreachable, err)
		}
		if err == nil || fly.IsTransient(err) {
			return err
		}
		// Fly refuses the repeat of a delete that did happen, and does not document with which status.
		if _, readErr := m.Get(ctx, app, id); errors.Is(readErr, fly.ErrGone) {
			return nil
		}
		return err
	})
	return fly.IgnoreGone(err)
}
