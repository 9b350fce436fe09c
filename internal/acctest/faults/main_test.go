// Package faults_test tests the provider's guarantees when Fly, the network, the token or the run itself fails.
package faults_test

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestMain(m *testing.M) {
	// The runs allocate a lot of short-lived memory, so collecting less often saves a third of the time.
	debug.SetGCPercent(800)
	debug.SetMemoryLimit(1 << 30)
	os.Exit(acctest.Main(m))
}

const (
	createMachine = "POST /v1/apps/{app}/machines"
	updateMachine = "POST /v1/apps/{app}/machines/{id}"
	startMachine  = "POST /v1/apps/{app}/machines/{id}/start"
	awaitMachine  = "GET /v1/apps/{app}/machines/{id}/wait"
	takeLease     = "POST /v1/apps/{app}/machines/{id}/lease"
	createVolume  = "POST /v1/apps/{app}/volumes"
)

// The provider blocks that the tests use. Each unanswered request delays a run by request_timeout.
const (
	// settings has a timeout so long that a slow reply is never mistaken for a missing one.
	settings = `provider "fly" {
  crash_watch     = "1ms"
  request_timeout = "2m"
}
`
	// shortTimeoutSettings can time out on a slow reply when the test machine is busy, so it allows extra retries.
	shortTimeoutSettings = `provider "fly" {
  crash_watch     = "1ms"
  request_timeout = "1s"
  max_retries     = 20
}
`
)

func settingsFor(fault emulator.Fault) string {
	if fault.Kind == emulator.FaultNoAnswer {
		return shortTimeoutSettings
	}
	return settings
}

// newFly starts an emulator. The provider gets short pauses and long time limits, so that a busy test
// machine does not exceed a limit, and a lease that was not released is still there to be detected.
func newFly(t *testing.T, options emulator.Options) *acctest.Env {
	env := acctest.Emulated(t, options)
	env.App = "shop" // The name is the same in every run, so that runs can share a responseCache.
	defaults := fly.DefaultTiming()
	env.Timing.Poll, env.Timing.RefusalBackoffMax, env.Timing.LeaseTTL = 25*time.Millisecond, 100*time.Millisecond, time.Minute
	env.Timing.Windows, env.Timing.OptionalLookup, env.Timing.ListCacheTTL = defaults.Windows, defaults.OptionalLookup, defaults.ListCacheTTL
	return env
}

// withApp is like newFly, but the app $APP already exists.
func withApp(t *testing.T, options emulator.Options) *acctest.Env {
	env := newFly(t, options)
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	return env
}

func otherAnswers() emulator.Options {
	return emulator.Options{Quirks: emulator.OtherAnswers(), PageSize: 2}
}

// runAll runs a subtest for each case. They mostly sleep, so more run at once than -parallel allows.
func runAll[Case fmt.Stringer](t *testing.T, cases []Case, test func(*testing.T, Case)) {
	var running errgroup.Group
	running.SetLimit(48)
	for _, each := range cases {
		awaitIdleCore()
		running.Go(func() error {
			t.Run(each.String(), func(t *testing.T) { test(t, each) })
			return nil
		})
	}
	_ = running.Wait() // Failures go to t.
}

// awaitIdleCore waits until a CPU is free. Otherwise the runs would
// starve each other, and time out without any fault.
func awaitIdleCore() {
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	for {
		time.Sleep(time.Millisecond)
		if metrics.Read(runnable); runnable[0].Value.Uint64() <= uint64(runtime.GOMAXPROCS(0)) { //nolint:gosec // G115: GOMAXPROCS is positive.
			return
		}
	}
}

// target identifies a request as the nth one to a route. Its overall position would not do, because
// the number of polls before it varies.
type target struct {
	route string
	nth   int
}

// injectFault makes one request fail, and returns a channel that is closed when that request arrives.
func injectFault(env *acctest.Env, at target, fault emulator.Fault) <-chan struct{} {
	var mu sync.Mutex
	injected, seen := make(chan struct{}), 0
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		mu.Lock()
		defer mu.Unlock()
		if request.Route != at.route {
			return nil
		}
		if seen++; seen != at.nth {
			return nil
		}
		close(injected)
		return &fault
	})
	return injected
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// allFaults returns every kind of fault, before and after the request's effect.
func allFaults() []emulator.Fault {
	var faults []emulator.Fault
	for _, kind := range emulator.FaultKinds() {
		faults = append(faults, emulator.Fault{Kind: kind})
		if kind != emulator.Fault429 {
			faults = append(faults, emulator.Fault{Kind: kind, AfterEffect: true})
		}
	}
	return faults
}
