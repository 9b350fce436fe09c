package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var (
	firstSeed   = flag.Uint64("first-seed", 1, "the seed of the first sequence")
	sequences   = flag.Uint64("sequences", 300, "how many sequences to run")
	maxFailures = flag.Int64("max-failures", 1, "how many failures to report before stopping")
	onlySubject = flag.String("subject", "", "skip the sequences of every other subject, such as all but fly_deployment")
)

// shortSequences is enough for the race detector, which makes each sequence much slower.
const shortSequences = 40

// triesPerCandidate allows for goroutines whose order the seed does not fix.
const triesPerCandidate = 2

func TestDeploysKeepTheRules(t *testing.T) {
	// The runs make much garbage and keep little.
	defer debug.SetGCPercent(debug.SetGCPercent(2000))
	if testing.Short() {
		*sequences = min(*sequences, shortSequences)
	}
	var started atomic.Uint64
	var played, failures, applies, succeeded atomic.Int64
	t.Run("workers", func(t *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				for n := started.Add(1); n <= *sequences && failures.Load() < *maxFailures; n = started.Add(1) {
					s := generate(*firstSeed + n - 1)
					if *onlySubject != "" && s.Shape.Subject != subjectKind(*onlySubject) {
						continue
					}
					played.Add(1)
					result := simulate(t, s)
					applies.Add(result.applies)
					succeeded.Add(result.succeeded)
					if result.broken != nil {
						failures.Add(1)
						s, result = shrink(t, s, result)
						t.Errorf("sequence %d breaks %v\n\n%s\n\n%s", n, result.broken, s, result.log)
					}
				}
			})
		}
	})
	t.Logf("%d sequences with %d applies under faults, of which %d succeeded", played.Load(), applies.Load(), succeeded.Load())
	if share := float64(succeeded.Load()) / float64(applies.Load()); played.Load() >= 100 && !t.Failed() && (share < 0.2 || share > 0.8) {
		t.Error("the sequences must hold many applies that succeed and many that fail, or they prove little")
	}
}

func simulate(t *testing.T, s sequence) (result result) {
	synctest.Test(t, func(t *testing.T) { result = play(t.Context(), s) })
	return result
}

// shrink removes things from a sequence for as long as it breaks the same rule.
func shrink(t *testing.T, s sequence, failed result) (sequence, result) {
	for _, candidate := range s.simpler() {
		for range triesPerCandidate {
			if result := simulate(t, candidate); result.broken != nil && result.broken.rule == failed.broken.rule {
				return shrink(t, candidate, result)
			}
		}
	}
	return s, failed
}
