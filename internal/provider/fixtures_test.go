package provider_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	justApp = `
resource "fly_app" "a" { name = "$APP" }
`
	machineM = "fly_machine.m"
	volumeV  = "fly_volume.v"
)

var (
	updatesMachine  = acctest.Actions{machineM: driver.Update}
	replacesMachine = acctest.Actions{machineM: driver.Replace}
)

// inApp is a resource of the test's app, with the given arguments.
func inApp(typeName, name, arguments string) string {
	return fmt.Sprintf("resource %q %q {\napp = fly_app.a.name\n%s\n}\n", typeName, name, arguments)
}

// withMachine is an app and the machine m in ams.
func withMachine(arguments string) string {
	return justApp + inApp("fly_machine", "m", "region = \"ams\"\n"+arguments)
}

func withNginx(arguments string) string { return withMachine("image = \"nginx\"\n" + arguments) }

// startInProcess begins a parallel test on the usual emulator.
func startInProcess(t *testing.T) (*acctest.Env, *acctest.InProcess) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	return env, env.InProcess()
}

// underBothAnswers runs an in-process test under each answer to the open questions about Fly.
func underBothAnswers(t *testing.T, test func(*testing.T, *acctest.Env, *acctest.InProcess)) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := acctest.Emulated(t, options)
		test(t, env, env.InProcess())
	})
}

func sole[T any](t *testing.T, items []T) T {
	t.Helper()
	if len(items) != 1 {
		t.Fatalf("want exactly one, got %+v", items)
	}
	return items[0]
}

func soleMachine(t *testing.T, env *acctest.Env) emulator.Machine {
	t.Helper()
	env.Fly.Settle()
	return sole(t, env.Fly.Machines(env.App))
}

func liveConfig(t *testing.T, env *acctest.Env) (config fly.Object) {
	t.Helper()
	env.Must(json.Unmarshal(soleMachine(t, env).Config, &config))
	return config
}

// editOutside sets top-level keys of the only machine's config, as flyctl would.
func editOutside(t *testing.T, env *acctest.Env, jsonByKey map[string]string) {
	t.Helper()
	env.Must(env.Fly.EditMachineConfig(env.App, soleMachine(t, env).ID, func(config map[string]json.RawMessage) {
		for key, text := range jsonByKey {
			config[key] = json.RawMessage(text)
		}
	}))
}

func wantSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// wantNoWrite runs an apply that must not write to the API.
func wantNoWrite(t *testing.T, env *acctest.Env, apply func()) {
	t.Helper()
	env.Fly.ResetRequests()
	apply()
	wantSame(t, "writes", env.Writes(), nil)
}
