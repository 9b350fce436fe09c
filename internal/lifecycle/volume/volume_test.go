package volume_test

import (
	"context"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestCreateAfterALostReplyTakesOnlyAMatchingVolume(t *testing.T) {
	cases := fake.Cases{}
	for difference, change := range map[string]func(*fly.Volume){
		"name":       func(v *fly.Volume) { v.Name = "logs" },
		"region":     func(v *fly.Volume) { v.Region = "iad" },
		"size":       func(v *fly.Volume) { v.SizeGB = 2 },
		"encryption": func(v *fly.Volume) { v.Encrypted = true },
		"attachment": func(v *fly.Volume) { v.AttachedMachineID = "m1" },
		"state":      func(v *fly.Volume) { v.State = "pending_destroy" },
	} {
		other := data("vol_other", "")
		change(&other)
		cases["beside one of another "+difference] = fake.Case{
			Script: fake.Script{"List": {nil, []fly.Volume{other, data("vol_1", "")}}, "Create": {fake.ErrReplyLost}},
			Want:   "vol_1", Writes: []string{"Create"},
		}
	}
	cases.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := newManager(api).Create(ctx, "shop", fly.VolumeRequest{Name: "data", Region: "ams", SizeGB: 1, Encrypted: new(false)})
		return created.Object.ID, err
	})
}

func TestListConfirmed(t *testing.T) {
	live, stale := data("vol_1", ""), data("vol_2", "")
	listed := []fly.Volume{live, stale, inState(data("vol_3", ""), "pending_destroy")}
	fake.Cases{
		"the list lags behind a delete": {
			Script: fake.Script{"List": {listed}, "Get vol_1": {live}, "Get vol_2": {inState(stale, "pending_destroy")}}, Want: []fly.Volume{live},
		},
		"a failed read is no proof of absence": {Script: fake.Script{"List": {listed}, "Get": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).ListConfirmed(ctx, "shop")
	})
}

func TestAwaitMountable(t *testing.T) {
	creating := inState(data("vol_1", ""), "creating")
	fake.Cases{
		"a hydrating volume can be mounted": {
			Script: fake.Script{"Get": {fake.ErrNotFound, creating, inState(creating, fly.VolumeHydrating)}}, Want: fly.VolumeHydrating, Waits: policy.Poll,
		},
		"a deleted volume ends the wait": {Script: fake.Script{"Get": {inState(creating, "destroyed")}}, ErrText: "destroyed"},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		now, err := newManager(api).AwaitMountable(ctx, "shop", creating)
		return now.State, err
	})
}

func TestExtendReportsWhetherARestartIsNeeded(t *testing.T) {
	small, once := data("vol_1", "m1"), []string{"Extend 5"}
	unreachable := small
	unreachable.HostStatus = "unreachable"
	fake.Cases{
		"the volume is large enough": {Script: fake.Script{"Get": {fly.Volume{SizeGB: 5}}}, Want: false},
		"its host is unreachable":    {Script: fake.Script{"Get": {unreachable}}, Err: fly.ErrHostUnreachable},
		"it is busy at first":        {Script: fake.Script{"Get": {small}, "Extend": {fake.ErrBusy, true}}, Want: true, Writes: fake.Times(2, "Extend 5")},
		"the reply for an attached volume is lost": {
			Script: fake.Script{"Get": {small, small, fly.Volume{SizeGB: 5, AttachedMachineID: "m1"}}, "Extend": {fake.ErrReplyLost}},
			Want:   true, Writes: once, Waits: policy.Poll,
		},
		"the reply for a free volume is lost": {
			Script: fake.Script{"Get": {small, fly.Volume{SizeGB: 5}}, "Extend": {fake.ErrReplyLost}}, Want: false, Writes: once,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Extend(ctx, "shop", "vol_1", 5)
	})
}

func TestDelete(t *testing.T) {
	free, attached, once := data("vol_1", ""), data("vol_1", "m1"), []string{"Delete"}
	running := fly.Machine{ID: "m1", State: fly.StateStarted}
	fake.Cases{
		"it is gone already":      {Script: fake.Script{"Get": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrGone}}},
		"a 404 alone is no proof": {Script: fake.Script{"Get": {fake.ErrNotFound}, "ConfirmGone": {fake.ErrForbidden}}, Err: fake.ErrForbidden},
		"a live machine keeps it": {
			Script: fake.Script{"Get": {attached}, "GetMachine m1": {running}}, ErrText: "mounted by machine m1", Waits: policy.Windows.MountedVolume,
		},
		"its machine is being destroyed": {
			Script: fake.Script{"Get": {attached}, "GetMachine m1": {running, fly.Machine{State: fly.StateDestroying}}, "Delete": {fake.ErrVolumeInUse, nil}},
			Writes: fake.Times(2, "Delete"),
		},
		"a refused delete did happen": {Script: fake.Script{"Get": {free, inState(free, "pending_destroy")}, "Delete": {fake.ErrRefused}}, Writes: once},
		"a refused delete did not":    {Script: fake.Script{"Get": {free}, "Delete": {fake.ErrRefused}}, Err: fake.ErrRefused, Writes: once},
		"an unreachable host explains a failure": {
			Script: fake.Script{"Get": {fly.Volume{HostStatus: "unreachable"}}, "Delete": {fake.ErrUnavailable}}, Err: fly.ErrHostUnreachable, Writes: once,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Delete(ctx, "shop", "vol_1")
	})
}
