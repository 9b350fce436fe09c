package volume

import (
	"context"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Snapshot takes one snapshot and waits until it is complete.
func (m *Manager) Snapshot(ctx context.Context, app, id string) (fly.Snapshot, error) {
	before, err := m.api.ListSnapshots(ctx, app, id)
	if err != nil {
		return fly.Snapshot{}, err
	}
	// A snapshot that is under way counts as the new one, because Fly refuses a second beside it.
	before = slices.DeleteFunc(before, func(old fly.Snapshot) bool {
		return old.Status != fly.SnapshotCreated && old.Status != fly.SnapshotFailed
	})
	findNew := func(ctx context.Context) (fly.Snapshot, bool, error) {
		now, err := m.api.ListSnapshots(ctx, app, id)
		for _, snapshot := range now {
			if !slices.ContainsFunc(before, func(old fly.Snapshot) bool { return old.ID == snapshot.ID }) {
				return snapshot, true, nil
			}
		}
		return fly.Snapshot{}, false, err
	}
	snapshot, _, err := retry.AtMostOnce(ctx, m.policy, retry.Write[fly.Snapshot]{
		Send: func() (fly.Snapshot, error) { return fly.Snapshot{}, m.api.CreateSnapshot(ctx, app, id) },
		Find: findNew,
	})
	if err != nil && !fly.MessageContains(err, "already scheduled") {
		return snapshot, err
	}
	err = m.policy.Until(ctx, "the snapshot to complete", func() (done bool, status string, err error) {
		if snapshot, _, err = findNew(ctx); snapshot.Status == fly.SnapshotFailed {
			err = fmt.Errorf("snapshot %s failed", snapshot.ID)
		}
		return snapshot.Status == fly.SnapshotCreated, fmt.Sprintf("status %q", snapshot.Status), err
	})
	return snapshot, err
}
