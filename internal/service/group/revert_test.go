package group_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// countWith counts the machines whose config has a text.
func (s *site) countWith(text string) int {
	return len(slices.DeleteFunc(s.machines(), func(machine emulator.Machine) bool { return !strings.Contains(string(machine.Config), text) }))
}

func TestAccRevertAfterCtrlCTakesBackANewCommand(t *testing.T) {
	s := parallelSite(t).useCLI()
	s.start(web(v1, "ams = 3"))
	s.cli.Configure(web(v1, "ams = 3", `cmd = ["bin/other"]`))
	s.cli.CtrlC(func(request emulator.Request) bool { return request.Route == updateRoute }, "apply", "-auto-approve")
	acctest.WantEqual(t, "machines with the command after Ctrl-C", s.countWith("bin/other"), 1)

	s.mustApply(web(v1, "ams = 3"))
	acctest.WantEqual(t, "machines with the command", s.countWith("bin/other"), 0)
	s.wantAbleToServe(3, v1)
}

func TestRevertTakesBackWhatAnInterruptedApplyAdded(t *testing.T) {
	t.Parallel()
	additions := map[string]struct{ argument, trace string }{
		"cmd":      {`cmd = ["bin/other"]`, "bin/other"},
		"size":     {"memory = 2048", `"memory_mb":2048`},
		"metadata": {"metadata = { added = \"yes\" }\nenv = { A = \"1\" }", `"added"`},
	}
	for name, addition := range additions {
		each(t, []string{name + " and Ctrl-C", name + " and a kill"}, func(t *testing.T, way string) {
			s := newSite(t, emulator.Options{})
			s.start(web(v1, "ams = 3"))
			var updates atomic.Int64
			isSecondUpdate := func(request emulator.Request) bool { return request.Route == updateRoute && updates.Add(1) == 2 }
			interruption := acctest.Interruption{Killed: strings.HasSuffix(way, "kill"), At: isSecondUpdate}
			s.tf.ApplyUntil(web(v1, "ams = 3", addition.argument), interruption)
			s.ExpireLeases()
			acctest.WantEqual(t, "a machine has it after the interruption", s.countWith(addition.trace) > 0, true)

			s.tf.Must(web(v1, "ams = 3"))
			acctest.WantEqual(t, "machines that have it", s.countWith(addition.trace), 0)
			s.wantAbleToServe(3, v1)
		})
	}
}

func TestRollbackDrainsTheNewMembersThatTookTraffic(t *testing.T) {
	s := parallelSite(t)
	s.Timing.Drain = 300 * time.Millisecond
	s.start(fleet("rolling", 2, v1, service))
	s.onNth(updateRoute, 2, func() { s.Fly.BreakImage(v2, "emulator/crash") })
	s.tf.MustFail(fleet("rolling", 3, v2, service), "rolled back")
	s.wantAbleToServe(2, v1)
	s.WantDrained(s.Fly.AllMachines(s.App)[2].ID)
}
