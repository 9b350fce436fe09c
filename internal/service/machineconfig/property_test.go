package machineconfig_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// TestMain fixes the seed. -rapid.seed=0 -rapid.checks=2000 searches further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "15", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// trial is one machine, in an app of its own emulator.
type trial struct {
	*rapid.T
	env       *acctest.Env
	workspace *driver.Workspace
}

func property(t *testing.T, holds func(*trial)) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		rapid.Check(t, func(r *rapid.T) {
			env := acctest.Emulated(t, options)
			defer env.Fly.Close()
			if _, err := env.Fly.SeedApp(emulator.App{Name: env.App}); err != nil {
				r.Fatal(err)
			}
			holds(&trial{T: r, env: env, workspace: env.InProcess().Workspace})
		})
	})
}

func (t *trial) draw() object {
	config, ok := machineConfig()(t.T).(object)
	if !ok {
		t.Fatal("the generated config is not an object")
	}
	return config
}

func (t *trial) apply(config object) {
	if _, err := t.workspace.Apply(t.Context(), t.env.Config(asHCL(config))); err != nil {
		t.Fatalf("%v\n%s", err, asHCL(config))
	}
	if action := t.plan(config); action != "" {
		t.Fatalf("the plan after an apply is %q:\n%s\nFly holds %s", action, asHCL(config), encode(t.live()))
	}
}

func (t *trial) plan(config object) driver.Action {
	result, err := t.workspace.Plan(t.Context(), t.env.Config(asHCL(config)))
	if err != nil {
		t.Fatalf("%v\n%s", err, asHCL(config))
	}
	return result.Actions["fly_machine.m"]
}

func (t *trial) machine() emulator.Machine { return t.env.Fly.Machines(t.env.App)[0] }

// live returns the machine's config, without the note that the provider keeps there for a revert.
func (t *trial) live() fly.Object {
	config := fly.Config(decode(string(t.machine().Config)))
	config.DeleteMetadata(machine.AddedFieldsKey)
	return config.JSON()
}

func (t *trial) wantLive(want fly.Object) {
	if got, want := encode(meaning(object(t.live()), "")), encode(meaning(object(want), "")); got != want {
		t.Fatalf("Fly holds\n%s\nand should hold\n%s", got, want)
	}
}

// setOutside fails for a config that Fly refuses.
func (t *trial) setOutside(config fly.Object) error {
	return t.env.Fly.EditMachineConfig(t.env.App, t.machine().ID, func(live map[string]json.RawMessage) {
		clear(live)
		for key, value := range config {
			live[key] = json.RawMessage(encode(value))
		}
	})
}

func TestAnyConfigUpdatesToAnyOtherWithNoDiff(t *testing.T) {
	property(t, func(t *trial) {
		first, second := t.draw(), t.draw()
		t.apply(first)
		t.wantLive(expected(first))
		id := t.machine().ID
		t.apply(second)
		t.wantLive(expected(second))
		if t.machine().ID != id {
			t.Fatal("the machine was replaced")
		}
	})
}

func TestAnyManagedValueChangedOutsideIsDrift(t *testing.T) {
	property(t, func(t *trial) {
		config := t.draw()
		t.apply(config)
		original := t.live()
		count := len(tamperings(original.Clone(), expected(config)))
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, count-1), 6, 6).Draw(t.T, "values") {
			tampered := original.Clone()
			tamperings(tampered, expected(config))[i]()
			if t.setOutside(tampered) == nil && t.plan(config) != driver.Update {
				t.Fatalf("no drift from\n%s\nto\n%s", encode(original), encode(tampered))
			}
		}
		t.apply(config)
		t.wantLive(expected(config))
	})
}

// tamperings gives one function for each value that want sets, which changes it in live.
func tamperings(live, want object) (changes []func()) {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		switch wanted := want[key].(type) {
		case object:
			if child, ok := live[key].(object); ok {
				changes = append(changes, tamperings(child, wanted)...)
			}
		case []any:
			items, _ := live[key].([]any)
			for i, item := range items {
				if child, ok := item.(object); ok {
					changes = append(changes, tamperings(child, wanted[i].(object))...) //nolint:forcetypeassert // The live list was made from the wanted one.
				}
			}
			if len(items) > 0 {
				changes = append(changes, func() { live[key] = items[1:] })
			}
		case bool:
			changes = append(changes, func() { live[key] = !wanted })
		default:
			// Without these Fly takes the default, which is what the generator sets.
			isDefault := key == "cpu_kind" || key == "cpus" && wanted == json.Number("1") || key == "protocol" && wanted == "tcp"
			if meaning(wanted, key) != nil && !isDefault {
				changes = append(changes, func() { delete(live, key) })
			}
		}
	}
	return changes
}

func TestUnmanagedAndUnknownFieldsSurviveAnyUpdate(t *testing.T) {
	property(t, func(t *trial) {
		first, second, flyctls := t.draw(), t.draw(), t.draw()
		unmanaged := rapid.SampledFrom([]string{"services", "checks", "files", "restart", "stop_config", "metrics", "statics", "dns"}).Draw(t.T, "unmanaged")
		first[unmanaged], second[unmanaged] = nil, nil
		t.apply(first)

		addTo := func(config fly.Object) fly.Object {
			config.Set(expected(flyctls)[unmanaged], unmanaged)
			config.Set("kept", "future_section", "key")
			config.Set("kept", "guest", "future_key")
			config.Set("kept", "metadata", "fly_release_id")
			config.Set("kept", "env", "PRIMARY_REGION")
			return config
		}
		if err := t.setOutside(addTo(t.live())); err != nil {
			t.Fatal(err)
		}
		if action := t.plan(first); action != "" {
			t.Fatalf("an unmanaged %s plans %q", unmanaged, action)
		}
		t.apply(second)
		t.wantLive(addTo(expected(second)))
	})
}
