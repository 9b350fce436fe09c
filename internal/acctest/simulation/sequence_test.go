package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
)

// subjectKind is what deploys the fleet.
type subjectKind string

const (
	machineGroup subjectKind = "fly_machine_group"
	rollout      subjectKind = "rollout"
	// deployment has a second group, with volumes or a standby.
	deployment subjectKind = "fly_deployment"
)

// shape is what stays the same throughout a sequence.
type shape struct {
	Subject                            subjectKind
	OtherAnswers, Checks, Autostop     bool
	Volumes, Standby, SlowPull, Limits bool
}

// wanted is a configuration.
type wanted struct {
	Image, Secret, Env, Label string
	// Regions is the scale of the group web, and Workers that of a deployment's second group.
	Regions           map[string]int
	Workers           int
	Strategy          plan.Strategy
	MaxUnavailable    int
	RollBack, Release bool
	// Unscaled is the group that a deployment's scale omits, and MachineCheck is the command of its machine check.
	Unscaled, MachineCheck string
}

var regions = []string{"ams", "iad"}

type eventKind string

const (
	crash       eventKind = "crash"
	breakImage  eventKind = "break the running image, and crash"
	stopByUser  eventKind = "stop"
	autostop    eventKind = "autostop"
	autostopAll eventKind = "autostop all"
	autostart   eventKind = "autostart"
	fillHost    eventKind = "fill the host"
	disableHost eventKind = "disable the host"
	loseHost    eventKind = "lose the host"
	migrate     eventKind = "migrate"
	flyUpdate   eventKind = "fly machine update"
	outage      eventKind = "API outage"
	secondRun   eventKind = "second run"

	flyDeploy    eventKind = "fly deploy"
	flyBlueGreen eventKind = "fly deploy --strategy bluegreen"
	flyScale     eventKind = "fly scale count"
	flySecrets   eventKind = "fly secrets set"
)

// appCommands are the commands of flyctl that work on a whole app. They run between applies.
var appCommands = []eventKind{flyDeploy, flyBlueGreen, flyScale, flySecrets}

// event is something that happens before or during an apply.
type event struct {
	Kind eventKind
	// Machine picks the machine, modulo the number that there are.
	Machine int
	// After is the time from the start of the apply. Zero is before it.
	After time.Duration
}

// step is one apply.
type step struct {
	Wanted wanted
	Events []event
	// FaultRate is the share of requests that fail.
	FaultRate float64
	// KillAt is the number of the request at which the run is killed, or interrupted if Interrupt is set.
	KillAt    int
	Interrupt bool
}

// sequence is a fleet, the applies that it goes through, and the good configuration that it ends on.
type sequence struct {
	Seed         uint64
	Shape        shape
	First, Final wanted
	Steps        []step
}

func (s sequence) String() string {
	lines := []string{fmt.Sprintf("seed %d: %+v", s.Seed, s.Shape), fmt.Sprintf("create %+v", s.First)}
	for _, step := range s.Steps {
		lines = append(lines, fmt.Sprintf("apply %+v", step))
	}
	return strings.Join(append(lines, fmt.Sprintf("end the faults, and apply %+v", s.Final)), "\n")
}

type generator struct {
	*rand.Rand
	shape shape
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func generate(seed uint64) sequence {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.shape = shape{
		Subject:      pick(g, machineGroup, machineGroup, rollout, deployment, deployment, deployment, deployment, deployment),
		OtherAnswers: g.oneIn(2), Checks: !g.oneIn(3), Autostop: g.oneIn(3), SlowPull: g.oneIn(8), Limits: g.oneIn(4),
	}
	if g.shape.Subject != machineGroup {
		g.shape.Volumes = g.oneIn(2)
		g.shape.Standby = g.shape.Subject == deployment && !g.shape.Volumes
	}
	s := sequence{Seed: seed, Shape: g.shape, First: wanted{Image: "app:1", Secret: "one", Env: "1", Label: "1", Regions: map[string]int{"ams": 1 + g.IntN(4)}, Workers: 1 + g.IntN(2)}}
	s.First = g.withSettings(s.First)
	current := s.First
	if g.shape.Subject == deployment && g.oneIn(3) {
		// The group either gets flyctl's first machines, or keeps the counts of the first apply.
		if current.Unscaled = pick(g, web, web, worker); g.oneIn(2) {
			s.First.Unscaled = current.Unscaled
		}
	}
	for range 1 + g.IntN(3) {
		current = g.change(current)
		s.Steps = append(s.Steps, g.step(current))
	}
	s.Final = current
	if isBad(current.Image) || g.oneIn(3) {
		s.Final.Image = pick(g, "app:1", "app:2", "app:9")
	}
	if isBad(current.Secret) {
		s.Final.Secret = pick(g, "one", "nine")
	}
	if current.MachineCheck == failingCheck {
		s.Final.MachineCheck = passingCheck
	}
	return s
}

const passingCheck, failingCheck = "true", "false"

func isBad(value string) bool { return strings.HasPrefix(value, "emulator/") }

func (g generator) withSettings(w wanted) wanted {
	w.Strategy, w.MaxUnavailable, w.RollBack, w.Release = plan.Rolling, pick(g, 1, 1, 2), true, false
	if g.shape.Subject == rollout {
		return w
	}
	w.RollBack, w.Release = !g.oneIn(5), g.oneIn(3)
	if w.MachineCheck = ""; g.shape.Subject == deployment && g.oneIn(5) {
		w.MachineCheck = passingCheck
	}
	if w.Strategy = pick(g, plan.Rolling, plan.Rolling, plan.Immediate); !g.shape.Volumes {
		w.Strategy = pick(g, plan.Rolling, plan.Rolling, plan.Canary, plan.BlueGreen, plan.Immediate)
	}
	return w
}

func (g generator) change(w wanted) wanted {
	bad := []string{"emulator/crash", "emulator/exit-0", "emulator/oom"}
	if g.shape.Checks {
		// Without checks, nothing can tell such a machine from a healthy one.
		bad = append(bad, "emulator/unhealthy")
	}
	if w = g.withSettings(w); w.MachineCheck != "" && g.oneIn(4) {
		w.MachineCheck = failingCheck
	}
	for range 1 + g.IntN(2) {
		switch g.IntN(9) {
		case 0, 1:
			w.Image = pick(g, "app:1", "app:2", "app:3")
		case 2, 3:
			w.Image = pick(g, append(bad, "emulator/unpullable")...)
		case 4:
			w.Secret = pick(g, "one", "two")
		case 5:
			w.Secret = pick(g, bad...)
		case 6:
			w.Env = pick(g, "1", "2", "3")
		case 7:
			w.Label = pick(g, "1", "2", "3")
		case 8:
			// A rollout does not gate creates and destroys.
			if g.shape.Subject != rollout {
				w.Regions, w.Workers = maps.Clone(w.Regions), g.IntN(3)
				w.Regions[pick(g, regions...)] = g.IntN(4)
			}
		}
	}
	return w
}

func (g generator) step(w wanted) step {
	s := step{Wanted: w}
	kinds := []eventKind{crash, crash, breakImage, stopByUser, fillHost, disableHost, loseHost, migrate, flyUpdate, outage}
	if g.shape.Autostop {
		kinds = append(kinds, autostop, autostop, autostopAll, autostopAll, autostopAll, autostart, autostart)
	}
	if g.shape.Subject != rollout {
		// The machines of a rollout are separate resources, which only Terraform's lock on state keeps to one run.
		kinds = append(kinds, secondRun, secondRun)
	}
	for range g.IntN(3) {
		e := event{Kind: pick(g, kinds...), Machine: g.IntN(12)}
		if e.Kind == outage || e.Kind == secondRun || g.oneIn(2) {
			e.After = time.Millisecond * time.Duration(1+g.IntN(pick(g, 3000, 15000, 40000)))
		}
		s.Events = append(s.Events, e)
	}
	if g.shape.Subject == deployment && g.oneIn(5) {
		s.Events = append(s.Events, event{Kind: pick(g, appCommands...), Machine: g.IntN(12)})
	}
	if g.oneIn(4) {
		s.FaultRate = pick(g, 0.03, 0.15)
	}
	if g.oneIn(4) {
		s.KillAt, s.Interrupt = 1+g.IntN(pick(g, 30, 100)), g.oneIn(4)
	}
	return s
}

// simpler returns the sequences that differ from s by one thing less.
func (s sequence) simpler() []sequence {
	var all []sequence
	edit := func(change func(*sequence)) {
		candidate := s
		candidate.Steps = slices.Clone(s.Steps)
		if change(&candidate); candidate.String() != s.String() {
			all = append(all, candidate)
		}
	}
	for i, step := range s.Steps {
		edit(func(c *sequence) { c.Steps = slices.Delete(c.Steps, i, i+1) })
		for j := range step.Events {
			edit(func(c *sequence) { c.Steps[i].Events = slices.Delete(slices.Clone(step.Events), j, j+1) })
		}
		edit(func(c *sequence) { c.Steps[i].FaultRate = 0 })
		edit(func(c *sequence) { c.Steps[i].KillAt = 0 })
		edit(func(c *sequence) { c.Steps[i].Wanted.Release = false })
		edit(func(c *sequence) { c.Steps[i].Wanted.MachineCheck = "" })
	}
	edit(func(c *sequence) { c.Shape.OtherAnswers = false })
	edit(func(c *sequence) { c.Shape.SlowPull = false })
	edit(func(c *sequence) { c.Shape.Limits = false })
	return all
}
