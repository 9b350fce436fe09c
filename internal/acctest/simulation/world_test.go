package simulation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	app           = "shop"
	bootTime      = 2 * time.Second
	latency       = 80 * time.Millisecond
	healthTimeout = 30 * time.Second
	deployTimeout = 20 * time.Minute
	// outageLength is longer than a lease.
	outageLength = 22 * time.Second
	// secretsLag is longer than a list of secrets can be out of date.
	secretsLag = 10 * time.Second
	// tick keeps what happens one after another from sharing a time.
	tick = time.Millisecond
)

// world is the emulator, the user's workspace, and all that the judge knows.
type world struct {
	sequence
	ctx       context.Context
	fly       *emulator.Server
	workspace *driver.Workspace
	began     time.Time

	// draft is the configuration as the user has it now.
	draft config
	model model
	// fleet is the machines after the last of changes, which holds all that has been read of the emulator's history.
	fleet   fleet
	changes []change
	// imageNames holds the name of each digest, and dataOf the data of each volume, that the sequence has seen.
	imageNames, dataOf map[string]string

	troubles   sharedTroubles
	outageEnds atomic.Pointer[time.Time]

	mu   sync.Mutex
	runs []*run
	log  []string
}

// troubles is what is wrong with the platform.
type troubles struct {
	hasBadHost, hasBadVolumeHost bool
	brokenImages                 []string
}

type sharedTroubles struct {
	mu sync.Mutex
	troubles
}

func (s *sharedTroubles) change(change func(*troubles)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.troubles)
}

// result is what one sequence came to.
type result struct {
	violation *violation
	// steps is how many steps were begun.
	steps   int
	story   string
	endings []ending
}

// must is for the steps of the simulation itself, which cannot fail.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func newWorld(ctx context.Context, s sequence) *world {
	options := emulator.Options{InMemory: true, BootTime: bootTime, Latency: latency, RateLimits: s.Shape.HasRateLimits}
	if s.Shape.OtherAnswers {
		options.Quirks, options.PageSize = emulator.OtherAnswers(), 4
	}
	if s.Shape.HasSlowPulls {
		options.PullTime = healthTimeout + 10*time.Second
	}
	server, err := emulator.Start(options)
	must(err)
	_, err = server.SeedApp(emulator.App{Name: app})
	must(err)
	if s.Shape.Subject == rollout && s.Shape.Store != "" {
		for i := range s.First.Web.Regions.total() {
			_, err = server.SeedVolume(app, emulator.Volume{Name: fmt.Sprint("data", i), Region: "ams"})
			must(err)
		}
	}
	w := &world{
		sequence: s, ctx: ctx, fly: server, workspace: &driver.Workspace{Parallelism: 10}, began: time.Now(),
		draft: s.First.clone(), imageNames: map[string]string{}, dataOf: map[string]string{},
	}
	w.model.forgetFleet()
	w.outageEnds.Store(&w.began)
	for n := range 5 {
		image := fmt.Sprint("app:", n+1)
		w.imageNames[server.ImageDigest(image)] = image
	}
	for _, image := range append(s.Shape.badValues(), "emulator/unpullable") {
		w.imageNames[server.ImageDigest(image)] = image
	}
	return w
}

// play runs a sequence. It must be called inside a synctest bubble.
func play(ctx context.Context, s sequence) (result result) {
	w := newWorld(ctx, s)
	defer w.fly.Close()
	for _, each := range s.Steps {
		result.steps++
		if result.violation = w.take(each); result.violation != nil {
			break
		}
	}
	if result.violation == nil {
		result.violation = w.finish()
	}
	if result.violation != nil {
		result.story = w.story()
	}
	for _, r := range w.runs {
		result.endings = append(result.endings, r.ending())
	}
	return result
}

// take plays one step. If Terraform answers that the fleet exists already, the user adopts it and applies again.
func (w *world) take(s step) *violation {
	if s.Repairs {
		w.repair()
	}
	for _, e := range s.Events {
		if e.At == nil {
			w.happen(e)
			w.fly.Settle()
		}
	}
	w.edit(s)
	r, violation := w.runAndJudge(s)
	if violation != nil || r.err == nil || !r.meetsFleet() {
		return violation
	}
	w.adoptFleet()
	_, violation = w.runAndJudge(step{Command: apply})
	return violation
}

// finish ends all troubles. A sound configuration must then apply, once the user has settled any doubt about data.
func (w *world) finish() *violation {
	broken := w.take(step{Command: apply, Repairs: true})
	if broken != nil || w.latest().err == nil {
		return broken
	}
	if w.latest().lacksFile() {
		w.Shape.IgnoresFile = false
	}
	w.settleDoubts()
	broken = w.take(step{Command: apply})
	if broken == nil && w.latest().err != nil {
		return &violation{"liveness", "the last apply failed, with no trouble left and every doubt settled"}
	}
	return broken
}

func (w *world) latest() *run {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range slices.Backward(w.runs) {
		if !r.isSecond {
			return r
		}
	}
	return nil
}

func (w *world) happen(e event) {
	w.logf("%s (%d)", e.Kind.name, e.Choice)
	e.Kind.happen(w, e.Choice)
}

func (w *world) mendImages() {
	w.troubles.change(func(t *troubles) {
		for _, image := range t.brokenImages {
			w.fly.BreakImage(image, "")
		}
		t.brokenImages = nil
	})
}

func (w *world) repair() {
	w.fly.RepairHosts(app)
	w.fly.FillHostsOfNextVolumes(0)
	w.mendImages()
	w.troubles.change(func(t *troubles) { *t = troubles{} })
	w.fly.Settle()
	if w.Shape.Subject != rollout {
		return
	}
	// A rollout cannot revive a machine whose own resource has no change, so its owner does.
	w.observe()
	for _, m := range w.fleet {
		if m.isMember() && !m.Healthy && m.purpose != toRest && m.downBy == nil {
			w.fly.Do("POST", machinePath(m.MachineID)+"/restart", nil)
		}
	}
	w.fly.Settle()
}

// edit makes a step's changes to the configuration.
func (w *world) edit(s step) {
	w.observe()
	switch {
	case s.Reverts && w.model.applied != nil:
		w.draft = w.model.applied.clone()
	case !s.Insists:
		w.draft.mend()
		if latest := w.latest(); latest != nil && latest.ending() == refused && len(s.Edits) > 0 && w.model.applied != nil {
			// The user gives up an edit that was refused.
			w.draft = w.model.applied.clone()
			w.draft.mend()
		}
	}
	if w.Shape.Unscaled != "" && w.model.applied != nil && len(w.runs) == 1 {
		w.draft.group(w.Shape.Unscaled).IsUnscaled = true
	}
	for _, e := range s.Edits {
		e.Kind.change(w, &w.draft, e.Choice)
	}
}

// adoptFleet does what the error about a fleet that exists advises: it clears a taint, or imports.
func (w *world) adoptFleet() {
	address := w.Shape.address()
	if _, isInState := w.workspace.State[address]; isInState {
		w.logf("untaint")
		w.setTainted(false)
		// The machines under the former name go only once a rename that was cut off is finished.
		w.draft.Web.Name = cmp.Or(w.groupNameIn(w.workspace.State), w.draft.Web.Name)
	} else {
		w.importFleet(w.draft.Web.Name)
	}
}

func (w *world) setTainted(isTainted bool) {
	if object, isInState := w.workspace.State[w.Shape.address()]; isInState {
		object.Tainted = isTainted
		w.workspace.State[w.Shape.address()] = object
	}
}

// importFleet imports the fleet in place of what state has. If that fails, the user puts the state back.
func (w *world) importFleet(groupName string) {
	id := app
	if w.Shape.Subject == machineGroup {
		id += "," + groupName
	}
	saved := maps.Clone(w.workspace.State)
	delete(w.workspace.State, w.Shape.address())
	w.workspace.NewProvider = w.bystander().newProvider
	err := w.workspace.Import(w.ctx, w.Shape.hcl(w.draft), w.Shape.address(), id)
	w.logf("import ends: %v", err)
	if err != nil {
		w.workspace.State = saved
		return
	}
	w.observe()
	w.model.catchUp(w)
	w.model.noteImport(w.fleet)
}

func (w *world) logf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log, w.stamp(time.Now())+" "+fmt.Sprintf(format, args...))
}

func (w *world) stamp(at time.Time) string { return fmt.Sprintf("%09.3f", at.Sub(w.began).Seconds()) }

// story returns the log of the sequence, with the emulator's history merged in. Machines and data get short names.
func (w *world) story() string {
	w.observe()
	story := slices.Clone(w.log)
	for _, c := range w.changes {
		story = append(story, fmt.Sprintf("%s     %s", w.stamp(c.now.Time), c.describe(w)))
	}
	length := len(w.stamp(w.began))
	slices.SortStableFunc(story, func(a, b string) int { return strings.Compare(a[:length], b[:length]) })
	var names []string
	for _, m := range w.fleet {
		names = append(names, m.MachineID, m.String())
	}
	return strings.NewReplacer(names...).Replace(strings.Join(story, "\n"))
}
