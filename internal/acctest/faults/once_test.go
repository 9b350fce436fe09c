package faults_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAShortJobRunsOnceThoughTheReplyToItsStartIsLost(t *testing.T) {
	t.Parallel()
	job := func(state string) string {
		return scenario.InApp("fly_machine", "job", "region = \"ams\"\nimage = \"emulator/exit-0\"\ndesired_state = %q", state)
	}
	runAll(t, sample.Of(t, allFaults()), func(t *testing.T, fault emulator.Fault) {
		env := withApp(t, emulator.Options{})
		w := env.InProcess()
		apply(t, env, w, settings+job("stopped"))
		injected := injectFault(env, target{startMachine, 1}, fault)
		apply(t, env, w, settingsFor(fault)+job("started"))
		env.Fly.Settle()
		if boots := env.Fly.Machines(env.App)[0].Boots; boots != 1 || !isClosed(injected) {
			t.Errorf("the job ran %d times; the fault struck: %t", boots, isClosed(injected))
		}
	})
}

func TestAnAppThatStaysHiddenAfterALostReplyIsStillOurs(t *testing.T) {
	t.Parallel()
	// The new app stays invisible for much longer than the provider searches for it before it retries the create.
	env := newFly(t, emulator.Options{BootTime: time.Second})
	env.Timing.Lag = acctest.Faster(env.Timing.Lag, 100)
	injectFault(env, target{"POST /v1/apps", 1}, emulator.Fault{Kind: emulator.Fault504, AfterEffect: true})
	env.InProcess().Must(settings + scenario.Blockf("fly_app", "app", `name = "$APP"`))
}

// outageFrom lets a route's first request take effect, and fails it and all after it.
func outageFrom(env *acctest.Env, route string) {
	var began atomic.Bool
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if first := request.Route == route && began.CompareAndSwap(false, true); began.Load() {
			return &emulator.Fault{Kind: emulator.Fault503, AfterEffect: first}
		}
		return nil
	})
}

func TestAMachineInDoubtIsFoundByTheNextApply(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	outage := env.Timing.Windows.Outage
	w, config := env.InProcess(), settings+scenario.Machine("web", "")
	outageFrom(env, createMachine)
	env.Timing.Windows.Outage = 50 * time.Millisecond
	w.MustFail(config, "not known whether", "in state as tainted")

	env.Fly.SetFaults(nil)
	env.Timing.Windows.Outage = outage
	w.MustDo(config, acctest.Actions{"fly_machine.web": "replace"})
	wantAllTracked(t, env, trackedBy(w))
}

func TestAVolumeInDoubtIsReportedAndNotAskedForAgain(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	env.Timing.Windows.Outage = 50 * time.Millisecond
	outageFrom(env, createVolume)
	env.InProcess().MustFail(settings+scenario.Volume("data", 1, ""), "not known whether", "look for it with flyctl, and import it")
	if writes := env.Writes(); !slices.Equal(writes, []string{createVolume}) {
		t.Errorf("sent %q, want one create", writes)
	}
}

func TestAGarbledRefusalIsAskedForAgain(t *testing.T) {
	t.Parallel()
	env := newFly(t, emulator.Options{})
	// The first read of a new app is the 404 that says its name is free.
	injectFault(env, target{"GET /v1/apps/{app}", 1}, emulator.Fault{Kind: emulator.FaultMalformed, AfterEffect: true})
	env.InProcess().Must(settings + scenario.Blockf("fly_app", "app", `name = "$APP"`))
}
