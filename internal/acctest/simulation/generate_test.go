package simulation

import (
	"math/rand/v2"
	"slices"
	"time"
)

// choices bounds the number that an edit or an event picks by. It has many divisors.
const choices = 720

// generator makes one sequence. Each sequence draws on only some of the kinds of edit and event, so that
// those meet each other often.
type generator struct {
	*rand.Rand
	shape  shape
	edits  []*editKind
	events []*eventKind
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func generate(seed uint64) sequence {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.shape = g.newShape()
	for _, kind := range editKinds {
		if kind.suits(g.shape) && (kind.isCommon || g.oneIn(2)) {
			g.edits = append(g.edits, slices.Repeat([]*editKind{kind}, kind.weight)...)
		}
	}
	for len(g.events) == 0 {
		for _, kind := range eventKinds {
			if kind.suits(g.shape) && (kind.isCommon || g.oneIn(3)) {
				g.events = append(g.events, slices.Repeat([]*eventKind{kind}, kind.weight)...)
			}
		}
	}

	s := sequence{Seed: seed, Shape: g.shape, First: g.firstConfig(), Steps: []step{{Command: apply}}}
	if g.shape.Subject != rollout && g.oneIn(8) {
		s.Steps[0].Cut, s.Steps[0].Kills = g.moment(), g.oneIn(3)
	}
	for range 4 + g.IntN(4) {
		s.Steps = append(s.Steps, g.stepAfter(s.Steps[len(s.Steps)-1]))
	}
	return g.withHabits(s)
}

func (g *generator) newShape() shape {
	s := shape{
		Subject:       pick(g, deployment, deployment, deployment, deployment, deployment, deployment, machineGroup, machineGroup, rollout),
		Autostop:      pick(g, "off", "off", "off", "stop", "stop", "suspend"),
		HasChecks:     !g.oneIn(3),
		OtherAnswers:  g.oneIn(3),
		HasSlowPulls:  g.oneIn(16),
		HasRateLimits: g.oneIn(8),
	}
	if s.Subject == rollout {
		s.Store = pick(g, "", web)
		return s
	}
	s.CreatesBeforeDestroy = g.oneIn(6)
	s.IgnoresImage = g.oneIn(8)
	if s.Subject == machineGroup {
		return s
	}
	s.IgnoresFile = s.IgnoresImage && g.oneIn(2)
	s.Store = pick(g, "", "", web, worker)
	s.HasWorker = s.Store == worker || !g.oneIn(3)
	s.NoHA = g.oneIn(8)
	if g.oneIn(5) {
		s.Unscaled = web
		if s.HasWorker {
			s.Unscaled = pick(g, web, worker)
		}
	}
	return s
}

func (g *generator) firstConfig() config {
	c := config{
		Image: "app:1", Secret: "one", Env: "1", Label: "1", PrimaryRegion: "ams", RollsBack: true,
		Strategy:       rolling,
		MaxUnavailable: pick(g, 1.0, 1, 2),
		Web:            group{Role: web, Name: "web", Regions: counts{"ams": pick(g, 1, 2, 2, 3, 3, 4)}},
	}
	if g.shape.Subject == rollout {
		return c
	}
	if g.oneIn(4) {
		c.Web.Regions["iad"] = 1
	}
	c.Strategy = pick(g, strategiesFor(g.shape)...)
	c.Release = pick(g, "", "migrate")
	c.RollsBack = !g.oneIn(8)
	if g.shape.Subject == machineGroup {
		return c
	}
	c.MachineCheck = pick(g, "", "", "", passes)
	c.MaxUnavailable = pick(g, maxUnavailables...)
	if g.shape.HasWorker {
		c.Worker = group{Role: worker, Name: "worker", Regions: counts{"ams": pick(g, 1, 1, 2)}}
	}
	if g.shape.Store != "" {
		c.group(g.shape.Store).Mount = mount{Source: "data", InitialGB: pick(g, 1, 2)}
	}
	if g.shape.Unscaled != "" {
		// Otherwise it is omitted from the second apply on, and keeps its counts.
		c.group(g.shape.Unscaled).IsUnscaled = g.oneIn(2)
	}
	return c
}

func (g *generator) moment() *moment {
	at := &moment{Write: 1 + g.IntN(pick(g, 3, 6, 14))}
	if g.oneIn(2) {
		at.Delay = time.Duration(g.IntN(4000)) * time.Millisecond
	}
	return at
}

func (g *generator) stepAfter(former step) step {
	s := step{Command: apply, Repairs: !g.oneIn(3)}
	mayHaveFailed := former.Cut != nil || slices.ContainsFunc(former.Edits, func(e edit) bool { return e.Kind.mayFail })
	edits := pick(g, 0, 1, 1, 1, 2, 2, 3)
	if mayHaveFailed {
		s.Reverts = g.oneIn(2)
		s.Insists = !s.Reverts && g.oneIn(5)
		edits = pick(g, 0, 0, 0, 1)
	}
	for range edits {
		s.Edits = append(s.Edits, edit{Kind: pick(g, g.edits...), Choice: g.IntN(choices)})
	}
	for range pick(g, 0, 0, 1, 1, 1, 2, 3) {
		s.Events = append(s.Events, g.event())
	}
	if g.shape.Subject != rollout && g.oneIn(7) {
		s.Command = pick(g, replace, taint, reimport, destroy)
	}

	switch {
	case s.Command == destroy && !g.oneIn(4), edits > 0 && g.oneIn(4):
		s.Cut, s.Kills = g.moment(), g.oneIn(2)
	case g.oneIn(10):
		s.FaultRate = pick(g, 0.03, 0.15)
	}
	return s
}

func (g *generator) event() event {
	e := event{Kind: pick(g, g.events...), Choice: g.IntN(choices)}
	switch {
	case e.Kind.timing == duringRuns, e.Kind.timing == anyTime && g.oneIn(4):
		e.At = g.moment()
	case e.Kind.timing != duringRuns && g.oneIn(10):
		e.At = &moment{}
	}
	return e
}
