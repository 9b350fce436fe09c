package acctest

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// StartCLI marks a test as parallel, and returns a default emulator and a workspace of a real CLI.
func StartCLI(t *testing.T) (*Env, *CLI) {
	t.Parallel()
	env := Emulated(t, emulator.Options{})
	return env, env.CLI()
}

// KnownAtApply returns terraform_data.d, whose output is the HCL expression value. In a plan
// in which revision changes, the output is unknown even if the value stays the same.
func KnownAtApply(value string, revision int) string {
	return fmt.Sprintf("resource \"terraform_data\" \"d\" {\ninput = %s\ntriggers_replace = %d\n}\n", value, revision)
}

// WantNoText fails the test if the text has any of the parts. It ignores how a CLI wraps lines.
func WantNoText(t testing.TB, text string, parts ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(strings.ReplaceAll(text, "│", " ")), " ")
	for _, part := range parts {
		if strings.Contains(flat, part) {
			t.Fatalf("want no %q in:\n%s", part, text)
		}
	}
}

// WantWarning fails the test unless the plan succeeds, and its warnings have all the texts.
func (w *InProcess) WantWarning(config string, texts ...string) {
	w.env.t.Helper()
	WantText(w.env.t, strings.Join(w.warnings(config), "\n"), texts...)
}

// WantNoWarning fails the test unless the plan succeeds without a warning.
func (w *InProcess) WantNoWarning(config string) {
	w.env.t.Helper()
	WantEqual(w.env.t, "warnings", w.warnings(config), nil)
}

func (w *InProcess) warnings(config string) []string {
	w.env.t.Helper()
	result, err := w.Plan(w.env.t.Context(), w.env.Config(config))
	w.env.Must(err)
	return result.Warnings
}

// WhileFailing calls run while every request of a route gets a server error. It fails the test if there was no such request.
func (e *Env) WhileFailing(route string, run func()) {
	e.t.Helper()
	var asked atomic.Bool
	e.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route != route {
			return nil
		}
		asked.Store(true)
		return &emulator.Fault{Kind: emulator.Fault500}
	})
	defer e.Fly.SetFaults(nil)
	run()
	WantEqual(e.t, "requested "+route, asked.Load(), true)
}
