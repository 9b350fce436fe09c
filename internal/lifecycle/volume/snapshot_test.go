package volume_test

import (
	"context"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestSnapshot(t *testing.T) {
	old := []fly.Snapshot{{ID: "vs_old", Status: fly.SnapshotCreated}, {ID: "vs_failed", Status: fly.SnapshotFailed}}
	withNew := func(status fly.SnapshotStatus) []fly.Snapshot {
		return append(slices.Clone(old), fly.Snapshot{ID: "vs_new", Status: status})
	}
	running, done, once := withNew("running"), withNew(fly.SnapshotCreated), []string{"CreateSnapshot"}
	fake.Cases{
		"it waits for the new one": {
			Script: fake.Script{"ListSnapshots": {old, old, running, done}, "CreateSnapshot": {nil}}, Want: "vs_new", Writes: once, Waits: 2 * policy.Poll,
		},
		"a lost reply takes no second one": {
			Script: fake.Script{"ListSnapshots": {old, running, done}, "CreateSnapshot": {fake.ErrReplyLost}}, Want: "vs_new", Writes: once,
		},
		"one that is under way counts": {
			Script: fake.Script{"ListSnapshots": {running, done}, "CreateSnapshot": {fake.Refusal("snapshot is already scheduled")}}, Want: "vs_new", Writes: once,
		},
		"a failed one is named": {
			Script: fake.Script{"ListSnapshots": {old, withNew(fly.SnapshotFailed)}, "CreateSnapshot": {nil}}, ErrText: "vs_new failed", Writes: once,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		snapshot, err := newManager(api).Snapshot(ctx, "shop", "vol_1")
		return snapshot.ID, err
	})
}
