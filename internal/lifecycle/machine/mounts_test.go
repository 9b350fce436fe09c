package machine

import (
	"context"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func mounting(volume string) fly.Config {
	return fly.Config{"mounts": []any{map[string]any{"volume": volume, "path": "/data"}}}
}

// data returns a volume named "data", which is attached to a machine unless that is "".
func data(id, region, machine string) fly.Volume {
	return fly.Volume{ID: id, Name: "data", Region: region, State: fly.VolumeCreated, AttachedMachineID: machine}
}

func createMounting(volume, region string) func(context.Context, *fake.API) (any, error) {
	return func(ctx context.Context, api *fake.API) (any, error) {
		spec := webSpec(mounting(volume))
		spec.Request.Region = region
		_, err := newManager(api).Create(ctx, spec)
		return nil, err
	}
}

func TestMountByName(t *testing.T) {
	free, held, takesFree := data("vol_free", "ams", ""), data("vol_held", "ams", "m0"), []string{"Create c1 ams vol_free"}
	deleted, creating := data("vol_deleted", "ams", ""), free
	deleted.State, creating.State = "pending_destroy", "creating"
	fake.Cases{
		"a free volume in the region is taken": {
			Script: fake.Script{"ListVolumes": {[]fly.Volume{held, deleted, data("vol_far", "syd", ""), free}}, "ListWithDeleted": {nil}, "Create": {nil}}, Writes: takesFree,
		},
		"a volume that is not ready is awaited": {
			Script: fake.Script{"ListVolumes": {[]fly.Volume{creating}}, "GetVolume": {creating, free}, "Create": {nil}}, Writes: takesFree, Waits: policy.Poll,
		},
		"the volume of a destroyed machine is free": {
			Script: fake.Script{"ListVolumes": {[]fly.Volume{held}}, "Get m0": {fly.Machine{State: fly.StateDestroyed}}, "Create": {nil}},
			Writes: []string{"Create c1 ams vol_held"},
		},
		"the volume of a live machine is not": {
			Script:  fake.Script{"ListVolumes": {[]fly.Volume{held}}, "Get m0": {fly.Machine{ID: "m0", State: fly.StateStopped}}},
			ErrText: "mounted by machine m0", Waits: policy.Windows.MountedVolume,
		},
	}.Run(t, createMounting("data", "ams"))
}

func TestMountByNameOfAnUnavailableVolume(t *testing.T) {
	unreachable := data("vol_1", "ams", "")
	unreachable.HostStatus = "unreachable"
	fake.Cases{
		"a new volume shows late in the list": {
			Script: fake.Script{"ListVolumes": {nil, []fly.Volume{data("vol_1", "ams", "")}}, "Create": {nil}}, Writes: []string{"Create c1 ams vol_1"},
		},
		"the region has none": {
			Script: fake.Script{"ListVolumes": {[]fly.Volume{data("vol_1", "syd", "")}}},
			Err:    errNoSuchVolume, ErrText: `none named "data" in the region ams`, Waits: policy.Lag.Volume,
		},
		"its host is unreachable": {Script: fake.Script{"ListVolumes": {[]fly.Volume{unreachable}}}, Err: fly.ErrHostUnreachable},
	}.Run(t, createMounting("data", "ams"))
}

func TestMountByIDTakesNoOtherVolume(t *testing.T) {
	const id = "vol_4m2k7v1zmp8l524y"
	other := data("vol_other", "ams", "")
	fake.Cases{
		"it exists": {Script: fake.Script{"ListVolumes": {[]fly.Volume{other, data(id, "ams", "")}}, "Create": {nil}}, Writes: []string{"Create c1 ams " + id}},
		"it does not": {
			Script: fake.Script{"ListVolumes": {[]fly.Volume{other}}}, Err: errNoSuchVolume, ErrText: "fly volumes list", Waits: policy.Lag.Volume,
		},
	}.Run(t, createMounting(id, "ams"))
}

func TestMountUnderARegionAliasLeavesTheRegionToFly(t *testing.T) {
	fake.Cases{"a volume in any region is offered": {
		Script: fake.Script{"ListVolumes": {[]fly.Volume{data("vol_1", "fra", "")}}, "Create": {nil}}, Writes: []string{"Create c1 eu vol_1"},
	}}.Run(t, createMounting("data", "eu"))
}

func TestReplacementTakesItsPredecessorsVolume(t *testing.T) {
	// The machine m0 was configured for ams, and Fly has moved it to fra. m1 had another name.
	volumes := []fly.Volume{data("vol_free", "ams", ""), data("vol_other", "ams", ""), data("vol_moved", "fra", "m0")}
	web, other := fly.Machine{Name: "web", Config: mounting("vol_moved")}, fly.Machine{Name: "other", Config: mounting("vol_other")}
	gone := fly.Machine{State: fly.StateDestroyed}
	createAfter := func(destroyed ...fly.Machine) func(context.Context, *fake.API) (any, error) {
		return func(ctx context.Context, api *fake.API) (any, error) {
			manager := newManager(api)
			for _, machine := range destroyed {
				manager.predecessors.Get(machine.Config.Mount().Volume).Store(&predecessor{name: machine.Name, region: "ams", forAnyName: true})
			}
			_, err := manager.Create(ctx, webSpec(mounting("data")))
			return nil, err
		}
	}
	fake.Cases{
		"that of the same name comes first, wherever it is": {
			Script: fake.Script{"Get m0": {gone}, "ListVolumes": {volumes}, "ListWithDeleted": {nil}, "Create": {nil}}, Writes: []string{"Create c1 fra vol_moved"},
		},
		"no other volume is taken during an outage": {
			Script: fake.Script{"Get m0": {fake.ErrNotSent}, "ListVolumes": {volumes}, "ListWithDeleted": {nil}}, Err: fake.ErrNotSent,
		},
	}.Run(t, createAfter(web, other))
	fake.Cases{"that of another name comes before a free one": {
		Script: fake.Script{"ListVolumes": {volumes}, "ListWithDeleted": {nil}, "Create": {nil}}, Writes: []string{"Create c1 ams vol_other"},
	}}.Run(t, createAfter(other))
}

func TestMachineFindsTheVolumeOfItsNameAfterAnotherRunDestroyedIt(t *testing.T) {
	volumes := []fly.Volume{data("vol_1", "ams", ""), data("vol_2", "ams", ""), data("vol_3", "ams", "")}
	destroyed := func(name, volume string) fly.Machine {
		return fly.Machine{Name: name, Region: "ams", State: fly.StateDestroyed, Config: mounting(volume)}
	}
	script := func(machines ...fly.Machine) fake.Script {
		return fake.Script{"ListVolumes": {volumes}, "ListWithDeleted": {machines}, "Create": {nil}}
	}
	fake.Cases{
		"its own comes first":     {Script: script(destroyed("other", "vol_1"), destroyed("web", "vol_3")), Writes: []string{"Create c1 ams vol_3"}},
		"another's comes last":    {Script: script(destroyed("other", "vol_1")), Writes: []string{"Create c1 ams vol_2"}},
		"the latest mount counts": {Script: script(destroyed("web", "vol_1"), destroyed("other", "vol_1")), Writes: []string{"Create c1 ams vol_2"}},
	}.Run(t, createMounting("data", "ams"))
}

func TestMachineTakesNoOtherVolumeWhileItsNamesakeIsBeingDestroyed(t *testing.T) {
	volumes := []fly.Volume{data("vol_free", "ams", ""), data("vol_own", "ams", "m0")}
	namesake := func(state fly.State) fly.Machine {
		return fly.Machine{ID: "m0", Name: "web", Region: "ams", State: state, Config: mounting("vol_own")}
	}
	fake.Cases{
		"it is still there": {Script: fake.Script{"ListVolumes": {volumes}, "ListWithDeleted": {[]fly.Machine{namesake(fly.StateStopped)}}}, ErrText: "a machine named web (m0)"},
		"one read still shows it": {
			Script: fake.Script{"ListVolumes": {volumes}, "ListWithDeleted": {[]fly.Machine{namesake(fly.StateDestroyed)}}, "Get m0": {namesake(fly.StateStopped), namesake(fly.StateDestroyed)}, "Create": {nil}},
			Writes: []string{"Create c1 ams vol_own"},
		},
	}.Run(t, createMounting("data", "ams"))
}
