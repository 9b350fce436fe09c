package volume

import (
	"context"
	"errors"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// A fork can be mounted at once, and goes on reading from its source until it has all the data. Fly does not say which
// volume that is. So a delete waits for the forks in its app, and the create of a fork in another app waits for that fork.

// AwaitForks waits until no other volume of the app may still be reading from a volume. Call it before deleting one that has data.
func (m *Manager) AwaitForks(ctx context.Context, app, id string) error {
	err := m.policy.Until(ctx, "the app's forks to have all their data, since one may be of this volume", func() (bool, string, error) {
		volumes, err := m.api.ListVolumes(ctx, app)
		if err != nil {
			return false, "", m.api.ConfirmAppGone(ctx, app, err)
		}
		i := slices.IndexFunc(volumes, func(volume fly.Volume) bool { return volume.ID != id && volume.IsBeingForked() })
		if i < 0 {
			return true, "", nil
		}
		return false, "volume " + volumes[i].ID + " is in the state " + string(volumes[i].State), nil
	})
	return fly.IgnoreGone(err)
}

// AwaitForkFromAnotherApp waits until a new fork has all its data, unless its source is in the same app.
func (m *Manager) AwaitForkFromAnotherApp(ctx context.Context, app string, fork fly.Volume, sourceID string) error {
	if !fork.IsBeingForked() {
		return nil
	}
	if _, err := m.Get(ctx, app, sourceID); !errors.Is(err, fly.ErrGone) {
		return nil
	}
	return m.policy.Until(ctx, "volume "+fork.ID+" to have all its data", func() (bool, string, error) {
		now, err := m.Get(ctx, app, fork.ID)
		return !now.IsBeingForked(), "state " + string(now.State), err
	})
}
