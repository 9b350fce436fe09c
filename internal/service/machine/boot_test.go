package machine_test

import (
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	// An hour's watch would time the test out, so these failures are seen as soon as they show.
	longWatch = `provider "fly" { crash_watch = "1h" }` + "\n"
	httpCheck = `checks = { up = { type = "http", port = 80, path = "/" } }` + "\n"
)

func TestMachineThatFailsToBootIsTainted(t *testing.T) {
	for image, says := range map[string]string{
		"emulator/unpullable": "ended in the state failed",
		"emulator/crash":      "crashed with exit code 1",
		"emulator/oom":        "ran out of memory",
	} {
		t.Run(image, func(t *testing.T) {
			acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				w.MustFail(longWatch+acctest.AppWithMachine(`image = "`+image+`"`), says, "fly logs", "marked the machine as tainted")
				acctest.WantEqual(t, "the ID in state", w.Attr(acctest.MachineAddress, "id"), acctest.Only(t, env.Fly.Machines(env.App)).ID)
				w.MustDo(acctest.AppWithNginx(""), acctest.ReplacesMachine)
				acctest.WantEqual(t, "state", env.OnlyMachine().State, "started")
			})
		})
	}
}

func TestMachineThatExitsWithZeroHasDoneItsJob(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(longWatch + acctest.AppWithMachine(`image = "emulator/exit-0"`))
		w.MustDo(longWatch+acctest.AppWithMachine("image = \"emulator/exit-0\"\nenv = { A = \"b\" }"), acctest.UpdatesMachine)
		machine := env.OnlyMachine()
		acctest.WantEqual(t, "state", machine.State, "stopped")
		acctest.WantEqual(t, "boots", machine.Boots, 1)
		acctest.WantEqual(t, "env", machine.Env["A"], "b")
	})
}

func TestApplyWaitsForTheChecksOfTheNewVersion(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		_, err := w.Apply(t.Context(), env.Config(longWatch+acctest.AppWithNginx(httpCheck)))
		env.Must(err)
		acctest.WantEqual(t, "healthy when the apply ends", acctest.Only(t, env.Fly.Machines(env.App)).Healthy, true)

		sick := acctest.AppWithMachine("image = \"emulator/unhealthy\"\n" + httpCheck + "timeouts {\nupdate = \"2s\"\n}")
		w.MustFail(sick, "Timed out waiting for machine", "to pass its checks", "check up is critical", "each apply tries it again")
		acctest.WantEqual(t, "the image in state", w.Attr(acctest.MachineAddress, "image"), "emulator/unhealthy")
		w.WantPlan(sick, acctest.UpdatesMachine)
		w.MustDo(acctest.AppWithNginx(httpCheck), acctest.UpdatesMachine)
	})
}

func TestSlowMachineIsKeptByUntaint(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	sick := acctest.AppWithMachine("image = \"emulator/unhealthy\"\n" + httpCheck + "timeouts {\ncreate = \"2s\"\n}")
	w.MustFail(sick, "check up is critical", "`terraform untaint` keeps it")
	w.Taint(acctest.MachineAddress, false)
	w.WantPlan(sick, acctest.UpdatesMachine) // It stays, and must still be seen healthy.
	env.OnlyMachine()
}

func TestWaitForEndsTheApplySooner(t *testing.T) {
	for _, waitFor := range []string{"started", "none"} {
		t.Run(waitFor, func(t *testing.T) {
			acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				config := acctest.AppWithMachine("image = \"emulator/unhealthy\"\nwait_for = \"" + waitFor + "\"\n" + httpCheck)
				w.Must(config)
				w.MustDo(config[:len(config)-2]+"env = { A = \"b\" }\n}\n", acctest.UpdatesMachine)
				machine := env.OnlyMachine()
				acctest.WantEqual(t, "machine", [2]string{machine.State, machine.Env["A"]}, [2]string{"started", "b"})
			})
		})
	}
}

// If the 404 of a new machine were taken for its end, a refresh would plan a duplicate, and a destroy would leave an orphan.
func TestNewMachineThatReadsDoNotShowYetIsNotLost(t *testing.T) {
	start := func(t *testing.T) (*acctest.Env, *acctest.InProcess) {
		t.Parallel()
		env := acctest.Emulated(t, emulator.Options{BootTime: time.Second, Quirks: emulator.Quirks{NewMachineHidden: true}})
		env.Timing.Windows.NewMachine = time.Minute
		return env, env.InProcess()
	}
	// The list may lag too, so what a run knows from state must be enough.
	hideAndBreakTheList := func(t *testing.T, env *acctest.Env) {
		env.Must(env.Fly.HideMachine(env.App, acctest.Only(t, env.Fly.Machines(env.App)).ID, 2))
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if request.Route != "GET /v1/apps/{app}/machines" {
				return nil
			}
			return &emulator.Fault{Kind: emulator.Fault500}
		})
	}
	interruptCreate := func(t *testing.T, w *acctest.InProcess) {
		interrupted := w.ApplyUntil(acctest.AppWithNginx(""), acctest.Interruption{At: func(request emulator.Request) bool {
			return request.Route == "POST /v1/apps/{app}/machines"
		}})
		acctest.WantEqual(t, "interrupted", interrupted, true)
	}
	t.Run("a plan with no wait for its boot", func(t *testing.T) {
		_, w := start(t)
		config := acctest.AppWithNginx(`wait_for = "none"`)
		w.Must(config)
		w.WantPlan(config, acctest.Actions{})
	})
	t.Run("a plan after Ctrl-C", func(t *testing.T) {
		env, w := start(t)
		interruptCreate(t, w)
		hideAndBreakTheList(t, env)
		w.WantPlan(acctest.AppWithNginx(""), acctest.ReplacesMachine)
	})
	t.Run("a destroy with no refresh after Ctrl-C", func(t *testing.T) {
		env, w := start(t)
		interruptCreate(t, w)
		w.SkipRefresh = true
		hideAndBreakTheList(t, env)
		w.Must(acctest.AppOnly)
		acctest.WantEqual(t, "machines", len(env.Fly.Machines(env.App)), 0)
	})
}

func TestMachineThatOnlyTheListShowsIsNotLost(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx(""))
	id := env.OnlyMachine().ID
	hide := func() { env.Must(env.Fly.HideMachine(env.App, id, 2)) }

	delete(w.State, acctest.MachineAddress)
	hide()
	w.MustImport(acctest.MachineAddress, "$APP,"+id)
	hide()
	w.WantPlan(acctest.AppWithNginx(""), nil)

	w.SkipRefresh = true
	hide()
	w.Must(acctest.AppWithNginx(`cmd = ["a"]`))
	acctest.WantEqual(t, "the updated machine", env.OnlyMachine().ID, id)
	hide()
	w.Must(acctest.AppOnly)
	acctest.WantEqual(t, "machines", len(env.Fly.Machines(env.App)), 0)
}

func TestMachineThatOnlyTheListEverShowsFailsTheRun(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx(""))
	id := env.OnlyMachine().ID
	env.Timing.Windows.NewMachine = 10 * time.Millisecond
	env.Must(env.Fly.HideMachine(env.App, id, math.MaxInt))
	for _, w.SkipRefresh = range []bool{false, true} {
		w.MustFail(acctest.AppOnly, "its app lists it")
		acctest.WantEqual(t, "the machine in state", w.Attr(acctest.MachineAddress, "id"), id)
	}
}

func TestFixedImageStartsAMachineThatACrashingUpdateLeftStopped(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(acctest.AppWithNginx(""))
		w.MustFail(longWatch+acctest.AppWithMachine(`image = "emulator/crash"`), "crashed with exit code 1")
		acctest.WantEqual(t, "state", env.OnlyMachine().State, "stopped")
		w.MustFail(longWatch+acctest.AppWithMachine(`image = "emulator/crash"`), "crashed with exit code 1")
		w.MustDo(acctest.AppWithNginx(""), acctest.UpdatesMachine)
		acctest.WantEqual(t, "state", env.OnlyMachine().State, "started")
	})
}

func TestDesiredStateIsEnforced(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		desire := func(state, more string) string {
			return acctest.AppWithNginx("desired_state = \"" + state + "\"\n" + more)
		}
		w.Must(desire("stopped", ""))
		acctest.WantEqual(t, "boots", env.OnlyMachine().Boots, 0)
		for _, step := range [][2]string{{"suspended", ""}, {"suspended", `cmd = ["a"]`}, {"started", `cmd = ["a"]`}, {"stopped", `cmd = ["b"]`}, {"started", `cmd = ["c"]`}} {
			w.MustDo(desire(step[0], step[1]), acctest.UpdatesMachine)
			acctest.WantEqual(t, "state", env.OnlyMachine().State, step[0])
		}
		env.Change(http.MethodPost, "/apps/$APP/machines/"+w.Attr(acctest.MachineAddress, "id")+"/stop", "{}")
		w.MustDo(desire("started", `cmd = ["c"]`), acctest.UpdatesMachine)
		acctest.WantEqual(t, "state", env.OnlyMachine().State, "started")
	})
}

func TestFinishedJobRunsAgainOnlyWhenItChanges(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		job := func(more string) string {
			return longWatch + acctest.AppWithMachine("image = \"emulator/exit-0\"\nauto_destroy = true\nrestart = { policy = \"no\" }\n"+more)
		}
		w.Must(job(""))
		env.Fly.Settle()
		w.MustDo(job(""), nil)
		acctest.WantEqual(t, "state", w.Attr(acctest.MachineAddress, "state"), "destroyed")
		env.WantNoWrites(func() { w.MustDo(job(`wait_for = "healthy"`), acctest.UpdatesMachine) })
		w.MustDo(job(`cmd = ["again"]`), acctest.ReplacesMachine)
		acctest.WantEqual(t, "runs", len(env.Fly.AllMachines(env.App)), 2)
		w.Must("")
	})
}

func TestDestroyStopsGentlyAndFreesTheName(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(acctest.AppWithNginx(`name = "web"`))
		env.Fly.ResetRequests()
		w.Taint(acctest.MachineAddress, true)
		w.MustDo(acctest.AppWithNginx(`name = "web"`), acctest.ReplacesMachine)
		const machine = " /v1/apps/{app}/machines/{id}"
		acctest.WantEqual(t, "the first writes", env.Writes()[:3], []string{"POST" + machine + "/lease", "POST" + machine + "/stop", "DELETE" + machine})
		acctest.WantEqual(t, "leases", len(env.Fly.Leases()), 0)
	})
}

func TestAnotherHoldersLeaseIsWaitedOutOrNamed(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx(""))
	id := w.Attr(acctest.MachineAddress, "id")
	env.Must(env.Fly.HoldLease(env.App, id, "ci@example.com", time.Hour))
	w.MustFail(acctest.AppWithNginx("cmd = [\"a\"]\ntimeouts {\nupdate = \"1s\"\n}"), "the lease on machine "+id, "held by ci@example.com")
	acctest.WantEqual(t, "cmd in state", w.Attr(acctest.MachineAddress, "cmd"), "")
	env.Must(env.Fly.HoldLease(env.App, id, "ci@example.com", 300*time.Millisecond))
	w.MustDo(acctest.AppWithNginx(`cmd = ["a"]`), acctest.UpdatesMachine)
}

func TestMachineThatCannotBeCreatedSaysWhy(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(_ *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.MustFail(acctest.AppOnly+acctest.InApp("fly_machine", "m", "region = \"amsterdam\"\nimage = \"nginx\""), "amsterdam", "fly platform regions", "fly-request-id")
		w.Must(acctest.AppWithNginx(`name = "web"`))
		twins := acctest.AppWithNginx(`name = "web"`) + acctest.InApp("fly_machine", "twin", "name = \"web\"\nregion = \"ams\"\nimage = \"nginx\"")
		w.MustFail(twins, "already exists", `id = "`+env.App+","+env.OnlyMachine().ID+`"`)
		w.WantPlan(twins, acctest.Actions{"fly_machine.twin": driver.Create})
	})
}
