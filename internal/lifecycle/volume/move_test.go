package volume_test

import (
	"context"
	"reflect"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
)

// A machine that is older than its volume has been moved. The volumes of these tests are from June 2025.
var (
	movedMachine = fly.Machine{ID: "m1", CreatedAt: "2025-01-01T00:00:00Z"}
	newMachine   = fly.Machine{ID: "m1", CreatedAt: "2025-12-01T00:00:00Z"}
)

// afterLoss is the script of an app that has lost vol_1 and holds the given volumes.
// machine is the only machine, and it mounted formerVolume before, unless that is "".
func afterLoss(machine fly.Machine, formerVolume string, volumes ...fly.Volume) fake.Script {
	return fake.Script{
		"Get": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrGone}, "List": {volumes}, "GetMachine m1": {machine},
		"History m1": {[]fly.Config{{"mounts": []any{map[string]any{"volume": formerVolume}}}}},
	}
}

func followWith(trail volume.Trail) func(context.Context, *fake.API) (any, error) {
	return func(ctx context.Context, api *fake.API) (any, error) {
		found, _, err := newManager(api).Follow(ctx, "shop", "vol_1", "data", trail)
		return found.ID, err
	}
}

func TestFollowAVolumeThatWasAttached(t *testing.T) {
	fake.Cases{
		"its machine's history names it":   {Script: afterLoss(newMachine, "vol_1", data("vol_2", "m1")), Want: "vol_2"},
		"its machine has a younger volume": {Script: afterLoss(movedMachine, "", data("vol_free", ""), data("vol_2", "m1")), Want: "vol_2"},
		"only a known sibling is left":     {Script: afterLoss(newMachine, "", data("vol_sibling", "")), Err: fly.ErrGone},
		"only other names are left":        {Script: afterLoss(newMachine, "", fly.Volume{ID: "vol_2", Name: "logs"}), Err: fly.ErrGone},
		"a stranger may hold its data":     {Script: afterLoss(newMachine, "", data("vol_2", "")), ErrText: "vol_2"},
		"its app is gone":                  {Script: fake.Script{"Get": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrAppGone}}, Err: fly.ErrAppGone},
		"a failed list is no proof of absence": {
			Script: fake.Script{"Get": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrGone}, "List": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable,
		},
	}.Run(t, followWith(volume.Trail{Machine: "m1", Siblings: []string{"vol_sibling"}}))
}

func TestFollowAVolumeWithoutATrail(t *testing.T) {
	moved := data("vol_2", "m1")
	fake.Cases{
		"the only candidate was moved":          {Script: afterLoss(movedMachine, "", moved), Want: "vol_2"},
		"the only candidate was not moved":      {Script: afterLoss(newMachine, "", moved), ErrText: "vol_2"},
		"the candidate succeeds another volume": {Script: afterLoss(movedMachine, "vol_other", moved), Err: fly.ErrGone},
		"there are two candidates":              {Script: afterLoss(movedMachine, "", data("vol_3", ""), moved), ErrText: "vol_3"},
		"another volume is gone too":            {Script: afterLoss(movedMachine, "", inState(data("vol_3", ""), "pending_destroy"), moved), ErrText: "vol_2"},
	}.Run(t, followWith(volume.Trail{}))
}

func TestTrailLeavesOutACopyThatIsStillHydrating(t *testing.T) {
	own := data("vol_1", "m1")
	api := fake.New(t, fake.Script{"Get": {own}, "List": {[]fly.Volume{own, data("vol_2", ""), inState(data("vol_3", ""), fly.VolumeHydrating)}}})
	_, trail, err := newManager(api).Follow(t.Context(), "shop", "vol_1", "", volume.Trail{Siblings: []string{"vol_old"}})
	if want := (volume.Trail{Machine: "m1", Siblings: []string{"vol_2"}}); err != nil || !reflect.DeepEqual(trail, want) {
		t.Errorf("got %+v and the error %v, want %+v", trail, err, want)
	}
}
