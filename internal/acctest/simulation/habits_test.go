package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// habit is a way of working that ties several steps together, which steps that are drawn one by one would seldom do.
type habit struct {
	// oneIn is how rare it is among the sequences that it suits.
	oneIn int
	suits func(shape) bool
	// change rewrites some of the steps after the first, and append returns more.
	change func(g *generator, steps []step)
	append func(g *generator) []step
}

var habits = []habit{
	{oneIn: 4, suits: isFleet, change: sizeByHand},
	{oneIn: 5, suits: anyShape, change: retryAFailure},
	{oneIn: 10, suits: isFleet, change: deployTogether},
	{oneIn: 6, suits: ownsImage, change: editWithABadImage},
	{oneIn: 3, suits: shape.sleeps, change: editWhileAsleep},
	{oneIn: 3, suits: anyShape, change: interruptAndRevert},
	{oneIn: 10, suits: isFleet, change: scaleToZeroAndBack},
	{oneIn: 8, suits: func(s shape) bool { return isFleetWithFile(s) && neverSuspends(s) }, change: failHalfway},
	{oneIn: 4, suits: func(s shape) bool { return isFleet(s) && neverSuspends(s) }, change: editWhileOneIsDown},
	{oneIn: 3, suits: func(s shape) bool { return hasStore(s) && neverSuspends(s) }, change: shrinkWhileOneIsDown},
	{oneIn: 4, suits: isFleetWithFile, change: interruptTwiceAndRevert},
	{oneIn: 9, suits: isFleet, append: cutEachPhase},
	{oneIn: 16, suits: func(s shape) bool { return isFleet(s) && neverSuspends(s) }, append: crashInEachPhase},
}

// withHabits applies some habits to a sequence. Each draws its own numbers, so that a new one changes few sequences.
func (g *generator) withHabits(s sequence) sequence {
	for i, each := range habits {
		g.Rand = rand.New(rand.NewPCG(s.Seed, uint64(i)+1))
		switch {
		case !each.suits(g.shape) || !g.oneIn(each.oneIn):
		case each.append != nil:
			// The steps that it follows are few, to keep the sequence short.
			s.Steps = append(s.Steps[:2], each.append(g)...)
		default:
			each.change(g, s.Steps[1:])
		}
	}
	return s
}

// sizeByHand gives every machine a size that the configuration omits, so that any machine which loses it stands out.
func sizeByHand(_ *generator, steps []step) {
	steps[0].Events = slices.Insert(steps[0].Events, 0, event{Kind: resizeAll})
}

var resizeAll = &eventKind{name: "fly scale memory", timing: betweenRuns, happen: func(w *world, _ int) {
	for i := range w.fly.Machines(app) {
		eventNamed("fly machine update --vm-memory").happen(w, i)
	}
}}

// retryAFailure cuts off a run that is bound to fail, before it can clean up, and then runs it again unchanged.
func retryAFailure(g *generator, steps []step) {
	kinds := slices.DeleteFunc(slices.Clone(editKinds), func(kind *editKind) bool { return !kind.mayFail || !kind.suits(g.shape) })
	i := g.IntN(len(steps) - 1)
	steps[i] = step{
		Command: apply, Repairs: true, Edits: []edit{{Kind: pick(g, kinds...), Choice: g.IntN(choices)}},
		Cut: &moment{Write: pick(g, 1, 1, 2, 3), Delay: time.Duration(g.IntN(3000)) * time.Millisecond}, Kills: !g.oneIn(4),
	}
	steps[i+1] = step{Command: apply, Insists: true}
}

// deployTogether starts a second run while the first has most of its work before it.
func deployTogether(g *generator, steps []step) {
	at := &moment{Write: 1 + g.IntN(4), Delay: time.Duration(g.IntN(4000)) * time.Millisecond}
	events := []event{{Kind: eventNamed("a second run"), Choice: g.IntN(choices), At: at}}
	if g.shape.sleeps() {
		// The two runs then find different machines awake.
		request := event{Kind: eventNamed("a request"), Choice: g.IntN(choices), At: &moment{Write: at.Write}}
		events = append(events, event{Kind: eventNamed("all fall asleep")}, request)
	}
	steps[g.IntN(len(steps))] = step{Command: apply, Repairs: true, Edits: []edit{g.anyRelease()}, Events: events}
}

// anyRelease is an edit that gives every machine a new version.
func (g *generator) anyRelease() edit {
	if ownsImage(g.shape) {
		return edit{Kind: editNamed("image"), Choice: g.IntN(choices)}
	}
	return edit{Kind: editNamed("secret"), Choice: g.IntN(choices)}
}

// anyEdit draws on all the kinds that should change the fleet, so that a habit meets the rare ones too.
func (g *generator) anyEdit() edit {
	kinds := slices.DeleteFunc(slices.Clone(editKinds), func(kind *editKind) bool { return kind.mayFail || kind.changesNoMachine || !kind.suits(g.shape) })
	return edit{Kind: pick(g, kinds...), Choice: g.IntN(choices)}
}

// editWithABadImage makes a rollback undo more than an image.
func editWithABadImage(g *generator, steps []step) {
	s := &steps[g.IntN(len(steps))]
	*s = step{Command: apply, Repairs: true, Events: s.Events, Edits: []edit{g.anyEdit(), {Kind: editNamed("bad image"), Choice: g.IntN(choices)}}}
}

func editWhileAsleep(g *generator, steps []step) {
	steps[g.IntN(len(steps))] = step{Command: apply, Repairs: true, Events: []event{{Kind: eventNamed("all fall asleep")}}, Edits: []edit{g.anyEdit()}}
}

// interruptAndRevert takes back one edit that has reached some machines.
func interruptAndRevert(g *generator, steps []step) {
	i := g.IntN(len(steps) - 1)
	before := slices.DeleteFunc(slices.Clone(steps[i].Events), func(e event) bool { return e.At != nil })
	at := &moment{Write: 1 + g.IntN(5), Delay: time.Duration(g.IntN(3000)) * time.Millisecond}
	steps[i] = step{Command: apply, Repairs: true, Events: before, Edits: []edit{g.anyEdit()}, Cut: at, Kills: g.oneIn(2)}
	steps[i+1] = step{Command: apply, Reverts: true}
}

// interruptTwiceAndRevert gives one argument two values in turn, neither of which is applied to the end.
func interruptTwiceAndRevert(g *generator, steps []step) {
	i := g.IntN(len(steps) - 2)
	first := g.anyEdit()
	if g.oneIn(2) {
		first.Kind = editNamed(pick(g, "memory", "command"))
	}
	at := &moment{Write: 1 + g.IntN(3), Delay: time.Duration(g.IntN(3000)) * time.Millisecond}
	steps[i] = step{Command: apply, Repairs: true, Edits: []edit{first}, Cut: at, Kills: g.oneIn(2)}
	// The choice keeps the group, and picks the second of the other values.
	steps[i+1] = step{Command: apply, Edits: []edit{{Kind: first.Kind, Choice: first.Choice%2 + 2}}, Cut: at, Kills: g.oneIn(2)}
	steps[i+2] = step{Command: apply, Reverts: true}
}

// phases is how many kinds of request the longest deploys send to machines.
const phases = 7

// anyStrategy changes the strategy in half of the cases, in favour of the one with the most phases.
func (g *generator) anyStrategy() []edit {
	if !ownsFile(g.shape) || g.shape.Store != "" || g.oneIn(2) {
		return nil
	}
	return []edit{{Kind: toBlueGreen}}
}

var toBlueGreen = &editKind{name: "blue-green", change: func(_ *world, c *config, _ int) { c.Strategy = blueGreen }}

// cutEachPhase ends one kind of run at each boundary between two of its phases in turn, since that is where the order of records matters.
func cutEachPhase(g *generator) []step {
	steps := []step{{Command: apply, Repairs: true, Edits: g.anyStrategy()}}
	kills, reverts, kind := !g.oneIn(4), g.oneIn(2), g.IntN(5)
	for phase := 2; phase <= phases; phase++ {
		cut := step{Command: apply, Edits: []edit{g.anyRelease()}, Cut: &moment{Phase: phase}, Kills: kills}
		switch {
		case kind == 0 && phase <= 4:
			cut.Command, cut.Edits = destroy, nil
		case kind == 1:
			cut.Edits = append(cut.Edits, edit{Kind: scaleAll, Choice: 1 + phase%2*2})
		}
		if g.shape.sleeps() && g.oneIn(2) {
			cut.Events = []event{{Kind: eventNamed("all fall asleep")}}
		}
		steps = append(steps, cut, step{Command: apply, Reverts: reverts != g.oneIn(4)})
	}
	return steps
}

// crashInEachPhase lets a new version pass its first checks, and fail at each later point of a deploy in turn.
func crashInEachPhase(g *generator) []step {
	steps := []step{{Command: apply, Repairs: true, Edits: g.anyStrategy()}}
	for phase := 2; phase <= phases-2; phase++ {
		crash := event{Kind: newestCrashes, At: &moment{Phase: phase}}
		steps = append(steps, step{Command: apply, Repairs: true, Edits: []edit{g.anyRelease()}, Events: []event{crash}})
	}
	return steps
}

var newestCrashes = &eventKind{name: "the newest machine crashes for good", happen: func(w *world, _ int) {
	if machines := w.fly.Machines(app); len(machines) > 0 {
		w.breakImage(machines[len(machines)-1], 1)
	}
}}

var oneGoesDown = &eventKind{name: "a machine crashes, and its image recovers later", happen: onMachine(func(w *world, m emulator.Machine, _ int) {
	w.breakImage(m, 1)
	w.fly.Settle()
	w.mendImages()
})}

// editWhileOneIsDown makes the planner choose between members that differ in health.
func editWhileOneIsDown(g *generator, steps []step) {
	down := event{Kind: oneGoesDown, Choice: g.IntN(choices)}
	steps[g.IntN(len(steps))] = step{Command: apply, Repairs: true, Events: []event{down}, Edits: []edit{g.anyEdit()}}
}

// shrinkWhileOneIsDown makes it choose between health and data.
func shrinkWhileOneIsDown(g *generator, steps []step) {
	i := g.IntN(len(steps) - 1)
	down := event{Kind: oneGoesDown, Choice: g.IntN(choices)}
	steps[i] = step{Command: apply, Repairs: true, Edits: []edit{{Kind: scaleAll, Choice: 2 + g.IntN(2)}}}
	steps[i+1] = step{Command: apply, Events: []event{down}, Edits: []edit{{Kind: scaleAll, Choice: 1}}}
}

// failHalfway breaks the image once new members may be serving, so that the rollback has healthy machines to take back.
func failHalfway(g *generator, steps []step) {
	edits := []edit{{Kind: scaleAll, Choice: 3 + g.IntN(2)}, {Kind: editNamed("env"), Choice: g.IntN(choices)}}
	breaks := event{Kind: breaksNextBoots, At: &moment{Write: 4 + g.IntN(8)}}
	steps[g.IntN(len(steps))] = step{Command: apply, Repairs: true, Edits: edits, Events: []event{breaks}}
}

var breaksNextBoots = &eventKind{name: "the image breaks for later boots", happen: onMachine(func(w *world, m emulator.Machine, _ int) {
	w.breakImage(m, 2)
})}

// scaleToZeroAndBack leaves state as the only record of what the fleet was.
func scaleToZeroAndBack(g *generator, steps []step) {
	i := g.IntN(len(steps) - 1)
	steps[i] = step{Command: apply, Repairs: true, Edits: []edit{{Kind: scaleAll}}}
	steps[i+1] = step{Command: apply, Events: append(steps[i+1].Events, event{Kind: eventNamed("the tag moves")}), Edits: []edit{{Kind: scaleAll, Choice: 1 + g.IntN(2)}}}
}

var scaleAll = &editKind{name: "every scale", change: func(_ *world, c *config, count int) {
	for _, g := range c.groups() {
		each := c.group(g.Role)
		each.Regions, each.Mount.IDs = counts{"ams": count}, nil
	}
}}

func editNamed(name string) *editKind {
	return editKinds[slices.IndexFunc(editKinds, func(kind *editKind) bool { return kind.name == name })]
}

func eventNamed(name string) *eventKind {
	return eventKinds[slices.IndexFunc(eventKinds, func(kind *eventKind) bool { return kind.name == name })]
}
