package machine

import (
	"context"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func webSpec(config fly.Config) Spec {
	return Spec{App: "shop", CreateID: "c1", Request: fly.MachineRequest{Name: "web", Region: "ams", Config: config}}
}

func TestCreate(t *testing.T) {
	const create = "Create c1 ams"
	web, once, twice := fly.Machine{ID: "m1", Name: "web"}, fake.Times(1, create), fake.Times(2, create)
	fake.Cases{
		"a refusal is final":       {Script: fake.Script{"Create": {fake.ErrRefused}}, Err: fake.ErrRefused, Writes: once},
		"a full region is final":   {Script: fake.Script{"Create": {fake.ErrRegionFull}}, Err: fake.ErrRegionFull, Writes: once},
		"the app is new":           {Script: fake.Script{"Create": {fake.ErrNotFound, web}}, Want: "m1", Writes: twice},
		"the image is new":         {Script: fake.Script{"Create": {fake.ErrImageUnknown, web}}, Want: "m1", Writes: twice},
		"a volume is still in use": {Script: fake.Script{"Create": {fake.ErrVolumeInUse, web}}, Want: "m1", Writes: twice},
		"after a lost reply its create ID finds a job that has ended": {
			Script: fake.Script{"Create": {fake.ErrReplyLost}, "ListWithDeleted c1": {[]fly.Machine{{ID: "m1", State: fly.StateDestroyed}}}},
			Want:   "m1", Writes: once,
		},
		"a clone of the machine is not the lost result": {
			Script: fake.Script{"Create": {fake.ErrReplyLost}, "ListWithDeleted c1": {[]fly.Machine{
				{ID: "clone", CreatedAt: "2026-03-01T12:00:05Z"}, {ID: "m1", CreatedAt: "2026-03-01T12:00:00Z"},
			}}},
			Want: "m1", Writes: once,
		},
		"a lost request is repeated with the same create ID": {
			Script: fake.Script{"Create": {fake.ErrReplyLost, web}, "ListWithDeleted c1": {nil}}, Want: "m1", Writes: twice, Waits: policy.Lag.Write,
		},
		"a machine with its name is not adopted": {
			Script:  fake.Script{"Create": {fake.ErrNameTaken}, "List": {[]fly.Machine{{ID: "m0", Name: "db"}, web}}},
			ErrText: "(m1) already exists", Writes: once,
		},
		"the holder of its name cannot be found": {
			Script: fake.Script{"Create": {fake.ErrNameTaken}, "List": {nil}}, Err: fake.ErrNameTaken, Writes: once,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		machine, err := newManager(api).Create(ctx, webSpec(fly.Config{"image": "nginx"}))
		return machine.ID, err
	})
}

func TestCreateLeavesTheCallersConfigAlone(t *testing.T) {
	api := fake.New(t, fake.Script{"ListVolumes": {[]fly.Volume{data("vol_1", "ams", "")}}, "Create": {nil}})
	config := mounting("data")
	if _, err := newManager(api).Create(t.Context(), webSpec(config)); err != nil || !config.Equal(mounting("data")) {
		t.Errorf("got the config %v and the error %v", config, err)
	}
}
