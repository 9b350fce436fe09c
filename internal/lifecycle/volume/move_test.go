package volume_test

import (
	"context"
	"reflect"
	"testing"
	"time"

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

func isChanged(fly.Volume) bool { return false }

func followWith(trail volume.Trail) func(context.Context, *fake.API) (any, error) {
	return func(ctx context.Context, api *fake.API) (any, error) {
		found, _, err := newManager(api).Follow(ctx, "shop", "vol_1", "data", trail, isChanged)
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
		"its app is gone":                  {Script: fake.Script{"List": {fake.ErrNotFound}, "Get": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrAppGone}}, Err: fly.ErrAppGone},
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

func createdOn(day int, v fly.Volume) fly.Volume {
	v.CreatedAt = june(day).Format(time.RFC3339)
	return v
}

func june(day int) time.Time { return time.Date(2025, time.June, day, 0, 0, 0, 0, time.UTC) }

func TestTrailEndsBeforeACopyThatIsStillHydrating(t *testing.T) {
	own, hydrating := data("vol_1", "m1"), createdOn(3, inState(data("vol_3", ""), fly.VolumeHydrating))
	api := fake.New(t, fake.Script{"Get": {own}, "List": {[]fly.Volume{own, createdOn(4, data("vol_4", "")), createdOn(2, data("vol_2", "")), hydrating}}})
	_, trail, err := newManager(api).Follow(t.Context(), "shop", "vol_1", "", volume.Trail{Siblings: []string{"vol_old"}}, isChanged)
	if want := (volume.Trail{Machine: "m1", NewestSibling: june(2), SiblingsThen: 1}); err != nil || !reflect.DeepEqual(trail, want) {
		t.Errorf("got %+v and the error %v, want %+v", trail, err, want)
	}
}

func TestFollowTellsSiblingsByTheirAge(t *testing.T) {
	older, newest := createdOn(1, data("vol_2", "")), createdOn(2, data("vol_3", ""))
	fake.Cases{
		"all were there before":           {Script: afterLoss(newMachine, "", older, newest), Err: fly.ErrGone},
		"one is younger":                  {Script: afterLoss(newMachine, "", older, newest, createdOn(3, data("vol_4", ""))), ErrText: "one of: vol_4"},
		"one more has the very same date": {Script: afterLoss(newMachine, "", older, newest, createdOn(2, data("vol_4", ""))), ErrText: "vol_4"},
	}.Run(t, followWith(volume.Trail{Machine: "m1", NewestSibling: june(2), SiblingsThen: 1}))
}
