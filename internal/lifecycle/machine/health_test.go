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
