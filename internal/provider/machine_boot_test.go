package provider_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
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
			underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				w.MustFail(longWatch+withMachine(`image = "`+image+`"`), says, "fly logs", "marked the machine as tainted")
				wantSame(t, "the ID in state", w.Attr(machineM, "id"), sole(t, env.Fly.Machines(env.App)).ID)
				w.MustDo(withNginx(""), replacesMachine)
				wantSame(t, "state", soleMachine(t, env).State, "started")
			})
		})
	}
}

func TestMachineThatExitsWithZeroHasDoneItsJob(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(longWatch + withMachine(`image = "emulator/exit-0"`))
		w.MustDo(longWatch+withMachine("image = \"emulator/exit-0\"\nenv = { A = \"b\" }"), updatesMachine)
		machine := soleMachine(t, env)
		wantSame(t, "state", machine.State, "stopped")
		wantSame(t, "boots", machine.Boots, 1)
		wantSame(t, "env", machine.Env["A"], "b")
	})
}

func TestApplyWaitsForTheChecksOfTheNewVersion(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		_, err := w.Apply(t.Context(), env.Config(longWatch+withNginx(httpCheck)))
		env.Must(err)
		wantSame(t, "healthy when the apply ends", sole(t, env.Fly.Machines(env.App)).Healthy, true)

		sick := withMachine("image = \"emulator/unhealthy\"\n" + httpCheck + "timeouts {\nupdate = \"2s\"\n}")
		w.MustFail(sick, "Timed out waiting for machine", "to pass its checks", "check up is critical: ", "each apply tries it again")
		wantSame(t, "the image in state", w.Attr(machineM, "image"), "emulator/unhealthy")
		w.WantPlan(sick, updatesMachine)
		w.MustDo(withNginx(httpCheck), updatesMachine)
	})
}

func TestSlowMachineIsKeptByUntaint(t *testing.T) {
	env, w := startInProcess(t)
	sick := withMachine("image = \"emulator/unhealthy\"\n" + httpCheck + "timeouts {\ncreate = \"2s\"\n}")
	w.MustFail(sick, "check up is critical: ", "`terraform untaint` keeps it")
	w.Taint(machineM, false)
	w.WantPlan(sick, nil)
	soleMachine(t, env)
}

func TestWaitForEndsTheApplySooner(t *testing.T) {
	for _, waitFor := range []string{"started", "none"} {
		t.Run(waitFor, func(t *testing.T) {
			underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				config := withMachine("image = \"emulator/unhealthy\"\nwait_for = \"" + waitFor + "\"\n" + httpCheck)
				w.Must(config)
				w.MustDo(config[:len(config)-2]+"env = { A = \"b\" }\n}\n", updatesMachine)
				machine := soleMachine(t, env)
				wantSame(t, "machine", [2]string{machine.State, machine.Env["A"]}, [2]string{"started", "b"})
			})
		})
	}
}

func TestFixedImageStartsAMachineThatACrashingUpdateLeftStopped(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(withNginx(""))
		w.MustFail(longWatch+withMachine(`image = "emulator/crash"`), "crashed with exit code 1")
		wantSame(t, "state", soleMachine(t, env).State, "stopped")
		w.MustFail(longWatch+withMachine(`image = "emulator/crash"`), "crashed with exit code 1")
		w.MustDo(withNginx(""), updatesMachine)
		wantSame(t, "state", soleMachine(t, env).State, "started")
	})
}

func TestDesiredStateIsEnforced(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		desire := func(state, more string) string { return withNginx("desired_state = \"" + state + "\"\n" + more) }
		w.Must(desire("stopped", ""))
		wantSame(t, "boots", soleMachine(t, env).Boots, 0)
		for _, step := range [][2]string{{"suspended", ""}, {"suspended", `cmd = ["a"]`}, {"started", `cmd = ["a"]`}, {"stopped", `cmd = ["b"]`}, {"started", `cmd = ["c"]`}} {
			w.MustDo(desire(step[0], step[1]), updatesMachine)
			wantSame(t, "state", soleMachine(t, env).State, step[0])
		}
		env.Change(http.MethodPost, "/apps/$APP/machines/"+w.Attr(machineM, "id")+"/stop", "{}")
		w.MustDo(desire("started", `cmd = ["c"]`), updatesMachine)
		wantSame(t, "state", soleMachine(t, env).State, "started")
	})
}

func TestFinishedJobRunsAgainOnlyWhenItChanges(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		job := func(more string) string {
			return longWatch + withMachine("image = \"emulator/exit-0\"\nauto_destroy = true\nrestart = { policy = \"no\" }\n"+more)
		}
		w.Must(job(""))
		env.Fly.Settle()
		w.MustDo(job(""), nil)
		wantSame(t, "state", w.Attr(machineM, "state"), "destroyed")
		wantNoWrite(t, env, func() { w.MustDo(job(`wait_for = "healthy"`), updatesMachine) })
		w.MustDo(job(`cmd = ["again"]`), replacesMachine)
		wantSame(t, "runs", len(env.Fly.AllMachines(env.App)), 2)
		w.Must("")
	})
}

func TestDestroyStopsGentlyAndFreesTheName(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(withNginx(`name = "web"`))
		env.Fly.ResetRequests()
		w.Taint(machineM, true)
		w.MustDo(withNginx(`name = "web"`), replacesMachine)
		const machine = " /v1/apps/{app}/machines/{id}"
		wantSame(t, "the first writes", env.Writes()[:3], []string{"POST" + machine + "/lease", "POST" + machine + "/stop", "DELETE" + machine})
		wantSame(t, "leases", len(env.Fly.Leases()), 0)
	})
}

func TestAnotherHoldersLeaseIsWaitedOutOrNamed(t *testing.T) {
	env, w := startInProcess(t)
	w.Must(withNginx(""))
	id := w.Attr(machineM, "id")
	env.Must(env.Fly.HoldLease(env.App, id, "ci@example.com", time.Hour))
	w.MustFail(withNginx("cmd = [\"a\"]\ntimeouts {\nupdate = \"1s\"\n}"), "the lease on machine "+id, "held by ci@example.com")
	wantSame(t, "cmd in state", w.Attr(machineM, "cmd"), "")
	env.Must(env.Fly.HoldLease(env.App, id, "ci@example.com", 300*time.Millisecond))
	w.MustDo(withNginx(`cmd = ["a"]`), updatesMachine)
}

func TestMachineThatCannotBeCreatedSaysWhy(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.MustFail(justApp+inApp("fly_machine", "m", "region = \"amsterdam\"\nimage = \"nginx\""), "amsterdam", "fly platform regions", "fly-request-id")
		w.Must(withNginx(`name = "web"`))
		twins := withNginx(`name = "web"`) + inApp("fly_machine", "twin", "name = \"web\"\nregion = \"ams\"\nimage = \"nginx\"")
		w.MustFail(twins, "already exists", `id = "`+env.App+","+soleMachine(t, env).ID+`"`)
		w.WantPlan(twins, acctest.Actions{"fly_machine.twin": driver.Create})
	})
}
