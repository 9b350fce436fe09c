package faults_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func isLeaseRefresh(request emulator.Request) bool {
	return request.Route == takeLease && request.Header.Get("Fly-Machine-Lease-Nonce") != ""
}

// duringAnUpdate runs check while an update holds the lease and watches its machine, and then interrupts it.
func duringAnUpdate(t *testing.T, faults func(emulator.Request) *emulator.Fault, check func(env *acctest.Env, id string)) {
	env := withApp(t, emulator.Options{})
	w := env.InProcess()
	apply(t, env, w, settings+scenario.Machine("web", ""))
	id := w.Attr("fly_machine.web", "id")

	env.Timing.LeaseTTL, env.Timing.Poll = 2*time.Second, 200*time.Millisecond
	env.Fly.SetFaults(faults)
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan struct{})
	defer func() {
		interrupt()
		<-ended
	}()
	go func() {
		defer close(ended)
		const longTimeoutSettings = "provider \"fly\" {\ncrash_watch = \"1h\"\nrequest_timeout = \"1h\"\n}\n"
		_, _ = w.Apply(ctx, env.Config(longTimeoutSettings+scenario.Machine("web", `env = { V = "2" }`))) // Only the interrupt ends it.
	}()
	eventually(t, "the update", func() bool { return env.Fly.Machines(env.App)[0].Env["V"] == "2" })
	check(env, id)
}

// eventually waits for done to report true. Its timeout is much longer than any condition here needs,
// and much shorter than the delay that the faults would cause.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestALeaseIsRefreshedAgainAfterAnyFault(t *testing.T) {
	t.Parallel()
	runAll(t, sample.Of(t, allFaults()), func(t *testing.T, fault emulator.Fault) {
		var refreshes atomic.Int32
		duringAnUpdate(t, func(request emulator.Request) *emulator.Fault {
			if isLeaseRefresh(request) && refreshes.Add(1) == 1 {
				return &fault
			}
			return nil
		}, func(env *acctest.Env, _ string) {
			eventually(t, "another refresh", func() bool { return refreshes.Load() > 1 && len(env.Fly.Leases()) == 1 })
		})
	})
}

func TestALeaseThatRanOutIsTakenAgain(t *testing.T) {
	t.Parallel()
	duringAnUpdate(t, nil, func(env *acctest.Env, id string) {
		env.Must(env.Fly.HoldLease(env.App, id, "", 0))
		eventually(t, "a new lease", func() bool { return len(env.Fly.Leases()) == 1 })
	})
}

func TestALeaseThatOutlastsTheDeadlineNamesItsHolder(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	w := env.InProcess()
	apply(t, env, w, settings+scenario.Machine("web", ""))
	env.Must(env.Fly.HoldLease(env.App, w.Attr("fly_machine.web", "id"), "ada@example.com", time.Hour))
	w.MustFail(settings+scenario.Machine("web", "env = { V = \"2\" }\ntimeouts { update = \"5s\" }"), "waiting for the lease", "ada@example.com")
	w.WantPlan(settings+scenario.Machine("web", ""), nil)
}
