package machine

import (
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestACommandThatDiesOfASignalHasFailed(t *testing.T) {
	simulate(t, emulator.Options{}, nil, func(w world) {
		config := fly.Config{"image": "rails"}
		config.SetEnv("RELEASE_COMMAND", "1")
		config.RunOnce([]string{"sleep", "600"})
		leased := orPanic(w.CreateLeased(w.ctx, Spec{App: appName, CreateID: "c1", Request: fly.MachineRequest{Name: "release", Config: config}}))
		defer leased.Release(w.ctx)
		id := leased.Machine().ID
		time.AfterFunc(10*time.Second, func() { w.wantError(w.fly.KillMachine(appName, id, 9), "") })
		w.wantError(leased.AwaitExit(w.ctx, time.Minute), "was killed by signal 9")
	})
}

func TestAMachineWhoseLaunchFailsIsNoSuccess(t *testing.T) {
	for name, state := range map[string]fly.State{"to run": fly.StateStarted, "to stay stopped": fly.StateStopped} {
		t.Run(name, func(t *testing.T) {
			simulate(t, emulator.Options{}, nil, func(w world) {
				w.fly.FailNextLaunches(1)
				request := fly.MachineRequest{Name: "web", Config: fly.Config{"image": "nginx"}, SkipLaunch: state == fly.StateStopped}
				_, err := w.create(request, state)
				w.wantError(err, "was destroyed while")
			})
		})
	}
}
