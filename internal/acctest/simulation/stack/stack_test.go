package stack

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var (
	firstSeed   = flag.Uint64("first-seed", 1, "the seed of the first sequence")
	sequences   = flag.Uint64("sequences", 120, "how many sequences to run")
	maxFailures = flag.Int64("max-failures", 1, "how many failures to report before stopping")
)

// shortSequences is enough for the race detector, which makes each sequence much slower.
const shortSequences = 8

func TestAStackKeepsItsDataAndItsPasswords(t *testing.T) {
	// The runs make much garbage and keep little.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	if testing.Short() {
		*sequences = min(*sequences, shortSequences)
	}
	var started atomic.Uint64
	var broken, successes, failures atomic.Int64
	work := func(t *testing.T) {
		t.Parallel()
		for n := started.Add(1); n <= *sequences && broken.Load() < *maxFailures; n = started.Add(1) {
			seed := *firstSeed + n - 1
			var w *world
			var err error
			synctest.Test(t, func(t *testing.T) { w, err = play(t.Context(), seed) })
			successes.Add(int64(w.successes))
			failures.Add(int64(w.failures))
			if err != nil {
				broken.Add(1)
				t.Errorf("seed %d breaks a rule: %v\n%s", seed, err, strings.Join(w.story, "\n"))
			}
		}
	}
	t.Run("workers", func(t *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint(worker), work)
		}
	})
	t.Logf("%d applies succeeded, and %d failed", successes.Load(), failures.Load())
	if *sequences >= 100 && !t.Failed() && (failures.Load()*10 < successes.Load() || successes.Load() < failures.Load()) {
		t.Error("the sequences must hold many applies that succeed and many that fail, or they prove little")
	}
}
