package daytwo

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first sequence")
	sequences = flag.Uint64("sequences", 60, "how many sequences to run")
)

func TestDayTwoKeepsTheRules(t *testing.T) {
	// The runs make much garbage and keep little.
	former := debug.SetGCPercent(2000)
	t.Cleanup(func() { debug.SetGCPercent(former) })
	if testing.Short() {
		*sequences = min(*sequences, 8)
	}
	for seed := *firstSeed; seed < *firstSeed+*sequences; seed += uint64(sample.Stride()) { //nolint:gosec // G115: it is positive.
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := generate(seed)
				w := newWorld(t.Context(), s)
				defer w.close()
				if err := w.play(); err != nil {
					t.Errorf("seed %d breaks a rule: %v\n\n%s", seed, err, w.story())
				}
			})
		})
	}
}

// sequence is an app and what happens to it.
type sequence struct {
	Seed                 uint64
	Strategy             string
	Sleeps, OtherAnswers bool
	Steps                []step
}

// step is one apply, with the edits before it and what happens beside it.
type step struct {
	Image, Schedule string
	// Task counts the edits of the task that is in the deployment's workspace.
	Task int
	// CutAfter is when the apply gets Ctrl-C, or is killed if Kills is set. It is zero for neither.
	CutAfter  time.Duration
	Kills     bool
	FaultRate float64
	Events    []event
}

// event happens at a time that counts from the start of the apply. It may be before that.
type event struct {
	Kind eventKind
	At   time.Duration
}

type eventKind string

const (
	scheduleIsDue eventKind = "the schedule is due"
	restart       eventKind = "a restart from elsewhere"
	otherTask     eventKind = "a task from another workspace"
	oneSleeps     eventKind = "a machine falls asleep"
)

const crashing = "emulator/crash"

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func generate(seed uint64) sequence {
	random := rand.New(rand.NewPCG(seed, 0))
	within := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
	s := sequence{Seed: seed, Strategy: pick(random, "rolling", "rolling", "canary", "bluegreen"), Sleeps: random.IntN(3) == 0, OtherAnswers: random.IntN(3) == 0}
	next := step{Image: "app:1", Schedule: pick(random, "daily", "daily", "")}
	s.Steps = append(s.Steps, next)
	for range 5 {
		next = step{
			Image:    pick(random, "app:1", "app:2", "app:3", "app:4", "app:5", crashing),
			Schedule: pick(random, next.Schedule, next.Schedule, next.Schedule, "daily", "hourly", ""),
			Task:     next.Task + random.IntN(2),
		}
		switch random.IntN(6) {
		case 0, 1:
			next.CutAfter, next.Kills = within(50*time.Second), random.IntN(2) == 0
		case 2:
			next.FaultRate = 0.05
		}
		for range random.IntN(4) {
			kind := pick(random, scheduleIsDue, scheduleIsDue, restart, otherTask, oneSleeps)
			next.Events = append(next.Events, event{kind, within(20*time.Second) - lead})
		}
		s.Steps = append(s.Steps, next)
	}
	s.Steps = append(s.Steps, step{Image: "app:1", Schedule: next.Schedule, Task: next.Task})
	return s
}
