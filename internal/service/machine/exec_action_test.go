package machine_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccExecWaitsForALease(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.14.0", "").Configure(acctest.AppWithNginx("") + `
action "fly_machine_exec" "it" {
  config {
    app        = fly_app.a.name
    machine_id = fly_machine.m.id
    command    = ["true"]
  }
}`).Apply()
	id := env.OnlyMachine().ID
	// The lease begins with the first try, however long the CLI takes to get there.
	var leased atomic.Bool
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.HasSuffix(request.Route, "/exec") && !leased.Swap(true) {
			if err := env.Fly.HoldLease(env.App, id, "someone@example.com", 2*time.Second); err != nil {
				t.Error(err)
			}
		}
		return nil
	})
	acctest.WantText(t, cli.Apply("-invoke=action.fly_machine_exec.it"), "Exit code 0")
	var statuses []int
	for _, request := range env.Fly.Requests() {
		if strings.HasSuffix(request.Route, "/exec") {
			statuses = append(statuses, request.Status)
		}
	}
	acctest.WantEqual(t, "the first answer", statuses[0], http.StatusConflict)
	acctest.WantEqual(t, "the first try that ran", slices.Index(statuses, http.StatusOK), len(statuses)-1)
}

func TestAccExecShowsOutputOnlyWhereThatIsSafe(t *testing.T) {
	_, cli := acctest.StartCLI(t)
	const invoke = "-invoke=action.fly_machine_exec.it"
	config := acctest.AppWithNginx(`env = { PIN = "4815162342" }`) + `
action "fly_machine_exec" "it" {
  config {
    app        = fly_app.a.name
    machine_id = fly_machine.m.id
    command    = ["echo", "the-output", "4815162342"]
  }
}
`
	cli.Needs("1.14.0", "").Configure(config).Apply()
	acctest.WantText(t, cli.Apply(invoke), "the-output [redacted]")

	config += acctest.InApp("fly_secrets", "s", `values = { KEY = "a-secret" }`)
	cli.Configure(config).Apply()
	output := cli.Apply(invoke)
	acctest.WantText(t, output, "Exit code 0", "has secrets", "failure_log_lines")
	acctest.WantNoText(t, output, "the-output 4815162342", "the-output [redacted]")

	cli.Configure(config + `provider "fly" { failure_log_lines = 20 }`)
	acctest.WantText(t, cli.Apply(invoke), "the-output [redacted]")
}
