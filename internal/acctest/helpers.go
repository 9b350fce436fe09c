package acctest

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// StartInProcess marks a test as parallel, and returns a default emulator and an empty workspace.
func StartInProcess(t *testing.T) (*Env, *InProcess) {
	t.Parallel()
	env := Emulated(t, emulator.Options{})
	return env, env.InProcess()
}

// BothAnswersInProcess is BothAnswers for a test that uses the in-process driver.
func BothAnswersInProcess(t *testing.T, test func(*testing.T, *Env, *InProcess)) {
	BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := Emulated(t, options)
		test(t, env, env.InProcess())
	})
}

// Only returns the one item of a list, and fails the test if there are more or fewer.
func Only[T any](t testing.TB, items []T) T {
	t.Helper()
	if len(items) != 1 {
		t.Fatalf("want exactly one, got %+v", items)
	}
	return items[0]
}

// WantEqual fails the test unless got and want are deeply equal.
func WantEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// WantNoWrites calls apply, and fails the test if that writes to the API.
func (e *Env) WantNoWrites(apply func()) {
	e.t.Helper()
	e.Fly.ResetRequests()
	apply()
	WantEqual(e.t, "writes", e.Writes(), nil)
}

// OnlyMachine lets the emulator settle, and returns the app's only machine.
func (e *Env) OnlyMachine() emulator.Machine {
	e.t.Helper()
	e.Fly.Settle()
	return Only(e.t, e.Fly.Machines(e.App))
}

// MachineConfig returns the config that the emulator holds for the app's only machine.
func (e *Env) MachineConfig() (config fly.Object) {
	e.t.Helper()
	e.Must(json.Unmarshal(e.OnlyMachine().Config, &config))
	return config
}

// EditMachineConfig sets top-level keys in the config of the app's only machine, as flyctl would.
func (e *Env) EditMachineConfig(jsonByKey map[string]string) {
	e.t.Helper()
	e.Must(e.Fly.EditMachineConfig(e.App, e.OnlyMachine().ID, func(config map[string]json.RawMessage) {
		for key, text := range jsonByKey {
			config[key] = json.RawMessage(text)
		}
	}))
}
