package faults_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// leastServing holds, for each phase that deploys several machines, how many must serve throughout.
var leastServing = map[string]int{
	"group/rolling": 1, "group/blue-green": 2, "group/canary": 1, "rollout/update": 1, "deployment/image": 1, "deployment/scale": 3,
}

// transition is one phase of a scenario. It starts from a single apply of the previous phase, which is
// cheaper than applying all the earlier phases.
type transition struct {
	name          string
	makesApp      bool
	from, to      string
	options       emulator.Options
	responseCache *responseCache

	// saved, once record has set it, takes the place of that apply.
	saved *savedStart
	// The requests that a run without faults sent, and the objects that it left.
	requests []emulator.Request
	baseline snapshot
}

func (s *transition) String() string { return s.name }

func (s *transition) setUp(t *testing.T) (*acctest.Env, *acctest.InProcess) {
	var env *acctest.Env
	switch {
	case s.saved != nil:
		env = s.saved.restore(t)
	case s.makesApp:
		env = newFly(t, s.options)
	default:
		env = withApp(t, s.options)
	}
	w := s.responseCache.workspace(env)
	if s.name == "rollout/update" {
		w.Parallelism = 2 // The machines must compete for their turn.
	}
	if s.saved != nil {
		w.State = maps.Clone(s.saved.state)
	} else if s.from != "" {
		apply(t, env, w, settings+s.from)
	}
	env.Fly.Settle()
	env.Fly.ResetTimeline(env.App)
	env.Fly.ResetRequests()
	return env, w
}

func transitions(t *testing.T) []*transition {
	var all []*transition
	shared := &responseCache{}
	for _, life := range scenario.Lives(t) {
		from := life.Start
		for _, phase := range life.Phases {
			all = append(all, &transition{
				name: life.Name + "/" + phase.Name, makesApp: life.MakesApp, from: from, to: phase.Config, options: life.Options, responseCache: shared,
			})
			from = phase.Config
		}
	}
	return all
}

// record runs each transition without faults. If it can save the start, it runs the transition again from
// there, and checks that the provider makes the same calls and leaves the same objects.
func record(t *testing.T, transitions []*transition) []*transition {
	runAll(t, transitions, func(t *testing.T, s *transition) {
		env, w := s.setUp(t)
		// A saved start lacks the destroyed machines, which are a task's record.
		if !strings.Contains(s.from+s.to, "fly_task") {
			s.saved = saveStart(env, w)
		}
		s.recordRun(t, env, w)
		if s.saved == nil {
			return
		}
		calls, objects := callsOf(s.requests), s.baseline.objects
		env, w = s.setUp(t)
		s.recordRun(t, env, w)
		wantSame(t, "the calls after a saved start", callsOf(s.requests), calls)
		wantSame(t, "after a saved start, Fly holds", s.baseline.objects, objects)
	})
	if t.Failed() {
		t.FailNow()
	}
	return transitions
}

func (s *transition) recordRun(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
	wantDeployed := watchDeployment(t, env, s)
	apply(t, env, w, settings+s.to)
	wantDeployed()
	s.requests, s.baseline = env.Fly.Requests(), takeSnapshot(env)
	wantAllTracked(t, env, trackedBy(w))
}

// faultCase is a transition with one fault.
type faultCase struct {
	*transition
	at    target
	fault emulator.Fault
}

func (c faultCase) String() string {
	route := strings.NewReplacer("/v1/apps/{app}", "app", "/v1/", "", "/", ".", "{", "", "}", "", " ", "-").Replace(c.at.route)
	return fmt.Sprintf("%s/%s-%d/%s", c.name, route, c.at.nth, c.fault)
}

// faultCasesOf pairs each recorded request with every fault or, unless all is
// set, each write and a third of the reads with one, chosen by a fixed seed. For a write
// it chooses a fault that loses the reply, because those are harder to handle.
func faultCasesOf(transitions []*transition, all bool) (cases []faultCase, requests int) {
	random := rand.New(rand.NewPCG(1, 0))
	lostReplies := slices.DeleteFunc(allFaults(), func(fault emulator.Fault) bool { return !fault.AfterEffect })
	for _, s := range transitions {
		seen := map[string]int{}
		for _, request := range s.requests {
			seen[request.Route]++
			faults := allFaults()
			if !all {
				if request.IsWrite() {
					faults = lostReplies
				} else if random.IntN(3) > 0 {
					continue
				}
				faults = []emulator.Fault{faults[random.IntN(len(faults))]}
			}
			for _, fault := range faults {
				cases = append(cases, faultCase{s, target{request.Route, seen[request.Route]}, fault})
			}
		}
		requests += len(s.requests)
	}
	return cases, requests
}

// TestEverySingleFault injects a fault into a sample of each scenario's requests in turn. With
// FLY_ACC_FAULTS=all, it injects every kind of fault into each request.
func TestEverySingleFault(t *testing.T) {
	t.Parallel()
	cases, requests := faultCasesOf(record(t, sample.Of(t, transitions(t))), os.Getenv("FLY_ACC_FAULTS") == "all")
	var counts runCounts
	var mu sync.Mutex
	missed := map[string]int{}
	runAll(t, cases, func(t *testing.T, c faultCase) {
		env, w := c.setUp(t)
		wantDeployed, injected := watchDeployment(t, env, c.transition), injectFault(env, c.at, c.fault)
		if applyWithFaults(t, env, w, settingsFor(c.fault)+c.to, c.baseline, &counts) {
			wantSame(t, "the machines' boots", takeSnapshot(env).boots, c.baseline.boots)
		}
		wantDeployed()
		if want, deploys := leastServing[c.name]; deploys {
			if lowest := env.Fly.Timeline(env.App).Lowest(); lowest < want {
				t.Errorf("only %d machines served at one point, want at least %d", lowest, want)
			}
		}
		counts.addRun(env)
		if !isClosed(injected) {
			mu.Lock()
			defer mu.Unlock()
			missed[c.at.route]++
		}
	})
	t.Logf("%d requests, %d runs, %d faults struck, %d runs needed a second apply; polls and repeats that did not recur: %v",
		requests, counts.runs.Load(), counts.faults.Load(), counts.secondApplies.Load(), missed)
	if counts.faults.Load() < counts.runs.Load()*3/4 {
		t.Error("too few runs met their fault to prove anything")
	}
	if counts.secondApplies.Load() > 0 {
		t.Error("the docs promise that one fault fails an apply only if it loses a bucket's keys")
	}
}
