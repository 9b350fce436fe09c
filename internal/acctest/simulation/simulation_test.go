package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var (
	firstSeed   = flag.Uint64("first-seed", 1, "the seed of the first sequence")
	sequences   = flag.Uint64("sequences", 500, "how many sequences to run")
	maxFailures = flag.Int64("max-failures", 1, "how many failures to report before stopping")
	onlySubject = flag.String("subject", "", "skip the sequences of every other subject, such as all but fly_deployment")
	shrinks     = flag.Bool("shrink", true, "make a sequence that fails as short as possible")
)

// shortSequences is enough for the race detector, which makes each sequence much slower.
const shortSequences = 25

// triesPerCandidate allows for goroutines whose order the seed does not fix.
const triesPerCandidate = 2

func TestDeploysKeepTheRules(t *testing.T) {
	// The runs make much garbage and keep little.
	defer debug.SetGCPercent(debug.SetGCPercent(2000))
	if testing.Short() {
		*sequences = min(*sequences, shortSequences)
	}
	var all tally
	t.Run("workers", func(t *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				all.work(t)
			})
		}
	})
	t.Logf("%d sequences, whose runs ended so: %v", all.played, all.endings)
	if t.Failed() || all.played < 300 || *onlySubject != "" {
		return
	}
	for _, each := range []ending{succeeded, failed, refused, interrupted, killed} {
		if all.endings[each]*100 < all.played {
			t.Errorf("too few runs ended as %q, so the sequences prove little", each)
		}
	}
}

// tally hands out the seeds, and adds up the results.
type tally struct {
	started  atomic.Uint64
	failures atomic.Int64

	mu      sync.Mutex
	played  int
	endings map[ending]int
}

func (a *tally) work(t *testing.T) {
	for n := a.started.Add(1); n <= *sequences && a.failures.Load() < *maxFailures; n = a.started.Add(1) {
		s := generate(*firstSeed + n - 1)
		if *onlySubject != "" && s.Shape.Subject != subject(*onlySubject) {
			continue
		}
		result := simulate(t, s)
		a.add(result)
		if result.violation == nil {
			continue
		}
		a.failures.Add(1)
		if *shrinks {
			s, result = shrink(t, s, result)
		}
		t.Errorf("seed %d breaks %v\n\n%s\n\n%s", s.Seed, result.violation, s, result.story)
	}
}

func (a *tally) add(result result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.endings == nil {
		a.endings = map[ending]int{}
	}
	a.played++
	for _, each := range result.endings {
		a.endings[each]++
	}
}

func simulate(t *testing.T, s sequence) (result result) {
	synctest.Test(t, func(t *testing.T) { result = play(t.Context(), s) })
	return result
}

// shrink removes things from a sequence for as long as it breaks the same rule.
func shrink(t *testing.T, s sequence, failure result) (sequence, result) {
	s.Steps = s.Steps[:failure.steps]
	for _, candidate := range s.simpler() {
		for range triesPerCandidate {
			result := simulate(t, candidate)
			if result.violation != nil && result.violation.rule == failure.violation.rule {
				return shrink(t, candidate, result)
			}
		}
	}
	return s, failure
}
