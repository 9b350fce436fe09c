package machine_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

const (
	plainService  = `services = [{ internal_port = 80, ports = [{ port = 80, handlers = ["http"] }] }]` + "\n"
	sleepyService = `services = [{ internal_port = 80, autostop = "stop", autostart = true, ports = [{ port = 80, handlers = ["http"] }] }]` + "\n"
)

func withImage(image, more string) string {
	return acctest.AppWithMachine("image = \"" + image + "\"\n" + more)
}

func wantHealthyOn(t *testing.T, env *acctest.Env, image string) {
	t.Helper()
	machine := env.OnlyMachine()
	if role := machine.Metadata[lifecycle.RoleKey]; !machine.Healthy || machine.ImageDigest != env.Fly.ImageDigest(image) || role != "" {
		t.Fatalf("the machine is %s on %s, healthy %t, role %q; want it healthy on %s", machine.State, machine.Image, machine.Healthy, role, image)
	}
}

func TestServerThatExitsWithZeroHasFailed(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]string{"service": plainService, "check": httpCheck} {
		t.Run(name, func(t *testing.T) {
			acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				exits := longWatch + withImage("emulator/exit-0", server)
				w.MustFail(exits, "exited with code 0", "marked the machine as tainted")
				w.MustDo(withImage("nginx", server), acctest.ReplacesMachine)
				w.MustFail(exits, "exited with code 0", "each apply tries it again")
				acctest.WantEqual(t, "state", env.OnlyMachine().State, "stopped")
				w.MustDo(withImage("nginx", server), acctest.UpdatesMachine)
				wantHealthyOn(t, env, "nginx")
			})
		})
	}
}

// The proxy leaves a machine alone while an update holds its lease, so only a create meets this.
func TestNewServerThatTheProxyStopsIsStartedAgain(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		const image = "nginx:1"
		// The check reports only once the proxy has stopped the machine.
		env.Fly.SilenceCheck("up", true)
		var stopped atomic.Bool
		env.Fly.SetFaults(func(emulator.Request) *emulator.Fault {
			for _, machine := range env.Fly.Machines(env.App) {
				if machine.ImageDigest == env.Fly.ImageDigest(image) && machine.State == "started" && !stopped.Swap(true) {
					if err := env.Fly.Autostop(env.App, machine.ID); err != nil {
						t.Error(err)
					}
					env.Fly.SilenceCheck("up", false)
				}
			}
			return nil
		})
		w.Must(withImage(image, sleepyService+httpCheck))
		wantHealthyOn(t, env, image)
		acctest.WantEqual(t, "boots", env.OnlyMachine().Boots, 2)
	})
}

func TestSleepingMachineIsBootedToProveANewConfig(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(withImage("nginx:1", sleepyService))
		sleep := func() {
			if machine := env.OnlyMachine(); machine.State == "started" {
				env.Must(env.Fly.Autostop(env.App, machine.ID))
			}
			acctest.WantEqual(t, "state", env.OnlyMachine().State, "stopped")
		}
		sleep()
		acctest.WantEqual(t, "warnings", len(w.Must(withImage("nginx:2", sleepyService)).Warnings), 0)
		acctest.WantEqual(t, "boots", env.OnlyMachine().Boots, 2)
		sleep()
		w.MustFail(longWatch+withImage("emulator/crash", sleepyService), "crashed with exit code 1")
		w.Must(withImage("nginx:2", sleepyService))
		wantHealthyOn(t, env, "nginx:2")
	})
}

func TestStoppedMachineThatTheProxyWouldNotWakeGetsAWarning(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(withImage("nginx:1", plainService))
	env.Change(http.MethodPost, "/apps/$APP/machines/"+env.OnlyMachine().ID+"/stop", "")
	warnings := w.Must(withImage("nginx:2", plainService)).Warnings
	acctest.WantEqual(t, "boots", env.OnlyMachine().Boots, 1)
	acctest.WantText(t, strings.Join(warnings, "\n"), "has not been seen to work")
}

func TestMachineWhoseUpdateWasKilledIsBootedByTheNextApply(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]string{"same config": "nginx:2", "former config": "nginx:1", "third config": "nginx:3"} {
		t.Run(name, func(t *testing.T) {
			acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				w.Must(withImage("nginx:1", httpCheck))
				killed := w.ApplyUntil(withImage("nginx:2", httpCheck), acctest.Interruption{Killed: true, At: func(emulator.Request) bool {
					return env.Fly.Machines(env.App)[0].ImageDigest == env.Fly.ImageDigest("nginx:2")
				}})
				acctest.WantEqual(t, "killed", killed, true)
				env.ExpireLeases()
				// It now looks like a machine that somebody has stopped on purpose.
				env.Change(http.MethodPost, "/apps/$APP/machines/"+env.OnlyMachine().ID+"/stop", "")
				w.Must(withImage(next, httpCheck))
				wantHealthyOn(t, env, next)
			})
		})
	}
}

func TestUpdateThatFlyTakesBackLeavesTheFormerConfigInState(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	const limit = `timeouts { update = "10s" }`
	w.Must(withImage("nginx", limit))
	before := env.OnlyMachine()
	w.MustFail(withImage("emulator/unpullable", limit), "taken back by Fly", "can pull the image emulator/unpullable")
	acctest.WantEqual(t, "the machine", env.OnlyMachine(), before)
	acctest.WantEqual(t, "the image in state", w.Attr(acctest.MachineAddress, "image"), "nginx")
	acctest.WantEqual(t, "the version in state", w.Attr(acctest.MachineAddress, "instance_id"), before.InstanceID)
	w.WantPlan(withImage("nginx", limit), nil)
}

func TestApplyOutlastsAnEarlierUpdateThatFlyTakesBack(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(withImage("nginx:1", ""))
	env.Fly.SetPullTime(time.Second)
	isWait := func(request emulator.Request) bool { return strings.HasSuffix(request.Path, "/wait") }
	w.ApplyUntil(withImage("emulator/unpullable", ""), acctest.Interruption{At: isWait})
	w.Must(withImage("nginx:2", ""))
	acctest.WantEqual(t, "the image", env.OnlyMachine().ImageDigest, env.Fly.ImageDigest("nginx:2"))
}

func TestSlowPullOnAStoppedMachineIsWaitedOut(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(withImage("nginx:1", ""))
	env.Change(http.MethodPost, "/apps/$APP/machines/"+env.OnlyMachine().ID+"/stop", "")
	env.Fly.SetPullTime(5 * env.Timing.LongPoll / 2)
	_, err := w.Apply(t.Context(), env.Config(withImage("nginx:2", "")))
	env.Must(err)
	acctest.WantEqual(t, "the state when the apply ends", acctest.Only(t, env.Fly.Machines(env.App)).State, "stopped")
	acctest.WantEqual(t, "the state in state", w.Attr(acctest.MachineAddress, "state"), "stopped")
}

func TestDisabledHostIsReportedAsAFullOne(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	env.Timing.Windows.FullHost = 200 * time.Millisecond
	w.Must(withImage("nginx:1", ""))
	before := env.OnlyMachine()
	env.Must(env.Fly.SetHostDisabled(env.App, before.ID, true))
	_, err := w.Apply(t.Context(), env.Config(withImage("nginx:2", "")))
	if err == nil || strings.Contains(err.Error(), "not known whether") {
		t.Fatalf("want a definite refusal, got: %v", err)
	}
	acctest.WantText(t, err.Error(), "temporarily disabled", "-replace")
	acctest.WantEqual(t, "the machine", env.OnlyMachine(), before)
	w.WantPlan(withImage("nginx:1", ""), nil)
}

func TestBootThatFailedIsVerifiedByTheNextApply(t *testing.T) {
	t.Parallel()
	const quick = "timeouts {\n create = \"400ms\"\n update = \"400ms\"\n}\n"
	unhealthy := func(more string) string { return withImage("emulator/unhealthy", httpCheck+quick+more) }
	for name, fail := range map[string]func(*acctest.Env, *acctest.InProcess){
		"started by desired_state": func(_ *acctest.Env, w *acctest.InProcess) {
			w.Must(withImage("emulator/unhealthy", httpCheck+`desired_state = "stopped"`))
			w.MustFail(unhealthy(`desired_state = "started"`), "to pass its checks")
		},
		"booted to be suspended": func(_ *acctest.Env, w *acctest.InProcess) {
			w.Must(withImage("nginx", httpCheck+`desired_state = "suspended"`))
			w.MustFail(unhealthy(`desired_state = "suspended"`), "to pass its checks")
			w.MustFail(unhealthy(`desired_state = "suspended"`), "to pass its checks")
		},
		"untainted": func(_ *acctest.Env, w *acctest.InProcess) {
			w.Must(acctest.AppOnly)
			w.MustFail(unhealthy(""), "to pass its checks")
			w.Taint("fly_machine.m", false)
		},
		"imported after a kill": func(env *acctest.Env, w *acctest.InProcess) {
			w.Must(acctest.AppOnly)
			w.MustFail(unhealthy(""), "to pass its checks")
			delete(w.State, "fly_machine.m")
			w.MustImport("fly_machine.m", "$APP,"+env.OnlyMachine().ID)
		},
	} {
		t.Run(name, func(t *testing.T) {
			acctest.OnVirtualClock(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				fail(env, w)
				w.MustFail(unhealthy(`desired_state = "started"`), "to pass its checks")
				w.Must(withImage("nginx", httpCheck+`desired_state = "started"`))
				wantHealthyOn(t, env, "nginx")
			})
		})
	}
}

func TestRolloutStopsAMachineAgainThatFailedToStart(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	const rollout = "rollout = { group = \"g\" }\n"
	w.Must(withImage("emulator/unhealthy", httpCheck+rollout+`desired_state = "stopped"`))
	w.MustFail(withImage("emulator/unhealthy", httpCheck+rollout+"desired_state = \"started\"\ntimeouts { update = \"1s\" }"), "rolled back")
	acctest.WantEqual(t, "state", env.OnlyMachine().State, "stopped")
}

func TestMachineThatAlwaysRestartsIsAServer(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	w.MustFail(longWatch+withImage("emulator/exit-0", `restart = { policy = "always" }`), "exited with code 0")
}

func TestUpdateOfAFinishedJobWarnsThatItWasNotTried(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	w.Must(longWatch + withImage("emulator/exit-0", ""))
	acctest.WantText(t, strings.Join(w.Must(withImage("nginx", "")).Warnings, " "), "has not been seen to work")
}
