package acctest

import (
	"errors"
	"maps"
	"testing"
	"testing/synctest"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Actions maps addresses to what a plan does to them.
type Actions = map[string]driver.Action

// InProcess is a workspace of the in-process driver. A run takes milliseconds, and needs no CLI.
type InProcess struct {
	*driver.Workspace
	env *Env
}

// InProcess returns an empty workspace.
func (e *Env) InProcess() *InProcess {
	return &InProcess{Workspace: &driver.Workspace{NewProvider: e.NewProvider}, env: e}
}

// Must applies a configuration, and fails the test unless the plan is empty afterwards.
func (w *InProcess) Must(config string) driver.Result {
	w.env.t.Helper()
	result, err := w.Apply(w.env.t.Context(), w.env.Config(config))
	w.env.Must(err)
	w.WantPlan(config, nil)
	return result
}

// MustDo is like Must, and also fails the test unless the apply has exactly the given actions.
func (w *InProcess) MustDo(config string, want Actions) driver.Result {
	w.env.t.Helper()
	result := w.Must(config)
	if !maps.Equal(result.Actions, want) {
		w.env.t.Fatalf("applied %v, want %v", result.Actions, want)
	}
	return result
}

// WantPlan fails the test unless the plan has exactly the given actions.
func (w *InProcess) WantPlan(config string, want Actions) driver.Result {
	w.env.t.Helper()
	result, err := w.Plan(w.env.t.Context(), w.env.Config(config))
	w.env.Must(err)
	if !maps.Equal(result.Actions, want) {
		w.env.t.Fatalf("planned %v, want %v", result.Actions, want)
	}
	return result
}

// MustFail applies a configuration, and fails the test unless the apply returns an error that contains all the texts.
func (w *InProcess) MustFail(config string, texts ...string) {
	w.env.t.Helper()
	_, err := w.Apply(w.env.t.Context(), w.env.Config(config))
	w.wantError(err, texts)
}

// MustRefuse is like MustFail, but the error must come from the plan.
func (w *InProcess) MustRefuse(config string, texts ...string) {
	w.env.t.Helper()
	_, err := w.Plan(w.env.t.Context(), w.env.Config(config))
	w.wantError(err, texts)
}

func (w *InProcess) wantError(err error, texts []string) {
	w.env.t.Helper()
	if err == nil || errors.Is(err, driver.ErrProtocol) || errors.Is(err, driver.ErrUnsupported) {
		w.env.t.Fatalf("want an error with %q, got: %v", texts, err)
	}
	WantText(w.env.t, err.Error(), texts...)
}

// MustDestroy runs terraform destroy with a configuration, and fails the test unless that succeeds.
func (w *InProcess) MustDestroy(config string) driver.Result {
	w.env.t.Helper()
	result, err := w.Destroy(w.env.t.Context(), w.env.Config(config))
	w.env.Must(err)
	return result
}

// MustImport imports an object. $APP in the ID stands for the test's app.
func (w *InProcess) MustImport(address, id string) {
	w.env.t.Helper()
	w.env.Must(w.Import(w.env.t.Context(), w.env.Config(""), address, w.env.expand(id)))
}

// Taint sets or clears a resource's tainted mark, as terraform taint and untaint do.
// It is not the same as -replace: when a tainted resource is replaced, the provider's
// plan and delete do not receive its private state. For -replace, use ApplyReplacing.
func (w *InProcess) Taint(address string, tainted bool) {
	w.env.t.Helper()
	object, ok := w.State[address]
	if !ok {
		w.env.t.Fatalf("%s is not in state", address)
	}
	object.Tainted = tainted
	w.State[address] = object
}

// OnVirtualClock is for a test whose result depends on where a timeout falls, which a busy machine would change.
func OnVirtualClock(t *testing.T, test func(*testing.T, *Env, *InProcess)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		env := Emulated(t, emulator.Options{InMemory: true})
		test(t, env, env.InProcess())
	})
}
