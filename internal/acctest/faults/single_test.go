package faults_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// scene is one phase of a life. It starts from one apply of the phase before, which is cheaper than playing them all.
type scene struct {
	name     string
	makesApp bool
	from, to string
	memo     *memo

	// What a run without faults sent, and what it left.
	requests []emulator.Request
	clean    picture
}

func (s *scene) String() string { return s.name }

func (s *scene) stage(t *testing.T) (*acctest.Env, *acctest.InProcess) {
	start := withApp
	if s.makesApp {
		start = newFly
	}
	env := start(t, emulator.Options{})
	w := s.memo.workspace(env)
	if s.from != "" {
		apply(t, env, w, settings+s.from)
		env.Fly.Settle()
	}
	env.Fly.ResetRequests()
	return env, w
}

func scenes(t *testing.T) []*scene {
	var all []*scene
	shared := &memo{}
	for _, life := range lives(t) {
		from := ""
		for _, phase := range life.phases {
			all = append(all, &scene{name: life.name + "/" + phase.name, makesApp: life.makesApp, from: from, to: phase.config, memo: shared})
			from = phase.config
		}
	}
	return all
}

func record(t *testing.T, scenes []*scene) []*scene {
	runAll(t, scenes, func(t *testing.T, s *scene) {
		env, w := s.stage(t)
		apply(t, env, w, settings+s.to)
		s.requests, s.clean = env.Fly.Requests(), takePicture(env)
		wantAllTracked(t, env, trackedBy(w))
	})
	if t.Failed() {
		t.FailNow()
	}
	return scenes
}

// trial is a scene with one fault.
type trial struct {
	*scene
	at    target
	fault emulator.Fault
}

func (c trial) String() string {
	route := strings.NewReplacer("/v1/apps/{app}", "app", "/v1/", "", "/", ".", "{", "", "}", "", " ", "-").Replace(c.at.route)
	return fmt.Sprintf("%s/%s-%d/%s", c.name, route, c.at.nth, c.fault)
}

// trialsOf gives each recorded request every fault, or a seeded one. For a
// write that is one that loses the reply, which is the harder half.
func trialsOf(scenes []*scene, all bool) (trials []trial, requests int) {
	random := rand.New(rand.NewPCG(1, 0))
	lostReplies := slices.DeleteFunc(allFaults(), func(fault emulator.Fault) bool { return !fault.AfterEffect })
	for _, s := range scenes {
		seen := map[string]int{}
		for _, request := range s.requests {
			seen[request.Route]++
			faults := allFaults()
			if !all {
				if request.IsWrite() {
					faults = lostReplies
				}
				faults = []emulator.Fault{faults[random.IntN(len(faults))]}
			}
			for _, fault := range faults {
				trials = append(trials, trial{s, target{request.Route, seen[request.Route]}, fault})
			}
		}
		requests += len(s.requests)
	}
	return trials, requests
}

// TestEverySingleFault breaks each request of each life in turn. FLY_ACC_FAULTS=all does so in every way.
func TestEverySingleFault(t *testing.T) {
	t.Parallel()
	trials, requests := trialsOf(record(t, scenes(t)), os.Getenv("FLY_ACC_FAULTS") == "all")
	var counts tally
	var mu sync.Mutex
	missed := map[string]int{}
	runAll(t, trials, func(t *testing.T, c trial) {
		env, w := c.stage(t)
		struck := strike(env, c.at, c.fault)
		if survive(t, env, w, settingsFor(c.fault)+c.to, c.clean, &counts) {
			wantSame(t, "the machines' boots", takePicture(env).boots, c.clean.boots)
		}
		counts.addRun(env)
		if !isClosed(struck) {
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
		t.Error("the docs promise that one fault never fails an apply")
	}
}
