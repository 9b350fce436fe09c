package simulation

import (
	"context"
	"errors"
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

// ending is how a run ended.
type ending string

const (
	succeeded ending = "succeeded"
	failed    ending = "failed"
	// refused is a failure that changed no machine.
	refused     ending = "refused"
	interrupted ending = "interrupted"
	killed      ending = "killed"
)

const secretsAddress = "fly_secrets.all"

// run is one command of Terraform, with a token and a network connection of its own.
type run struct {
	world  *world
	token  string
	config config
	step   step
	// isSecond is set for a run that somebody starts beside another, from a copy of the state.
	isSecond bool
	// stateBefore is the state that it began with.
	stateBefore map[string]driver.Object

	cancel context.CancelFunc
	done   chan struct{}
	// others counts what is waiting for a moment of the run, or is happening beside it.
	others            sync.WaitGroup
	providers, writes atomic.Int64
	isCut             atomic.Bool
	// isStirred is set if any event met it, and isDisturbed if one did that is not harmless.
	isStirred, isDisturbed atomic.Bool
	// isStale is set if an event came between its plan and its apply.
	isStale bool

	plans sync.Map

	mu sync.Mutex
	// lists holds the times at which it asked for a list of machines that was then answered.
	lists []time.Time
	// phases holds each kind of change that it has asked for.
	phases []string

	// The rest is for the judge.
	began, ended time.Time
	result       driver.Result
	err          error
	// before and after are the app as the run found and left it, and changes is all that happened in between.
	before, after view
	// planned is the fleet as the plan found it, which differs from before if the run is stale.
	planned  fleet
	changes  []change
	commands []emulator.Command
	troubles troubles
}

// view is the app at one time.
type view struct {
	fleet   fleet
	volumes []emulator.Volume
}

func (r *run) String() string { return strings.TrimSuffix(r.token, ".") }

func (r *run) isKilled() bool { return r.isCut.Load() && r.step.Kills }

func (r *run) ending() ending {
	switch {
	case r.err == nil:
		return succeeded
	case r.isKilled():
		return killed
	case r.isCut.Load():
		return interrupted
	case slices.ContainsFunc(r.changes, func(c change) bool { return c.by == r && c.isMoreThanALease() }):
		return failed
	}
	return refused
}

// isHindered reports whether anything kept the run from doing as it wished.
func (r *run) isHindered() bool {
	return r.isCut.Load() || r.step.FaultRate > 0 || r.isDisturbed.Load()
}

// meetsFaults reports whether some of the run's requests fail, so that it may lose its leases.
func (r *run) meetsFaults() bool {
	return r.step.FaultRate > 0 || r.world.outageEnds.Load().After(r.began)
}

// isCalm reports whether the run had the fleet to itself, from its plan to its end.
func (r *run) isCalm() bool { return !r.isHindered() && !r.isStirred.Load() && !r.isStale }

// action returns what the plan does to the fleet's resource.
func (r *run) action() driver.Action {
	if r.err == nil || r.providers.Load() > 1 || r.step.Command == destroy || !ofFleet(r) {
		return r.result.Actions[r.world.Shape.address()]
	}
	// The plan has failed. This is what it was to do.
	switch _, isInState := r.stateBefore[r.world.Shape.address()]; {
	case !isInState:
		return driver.Create
	case r.step.Command == replace || r.isTainted() || r.renamesResource():
		return driver.Replace
	}
	return ""
}

func (r *run) isTainted() bool { return r.stateBefore[r.world.Shape.address()].Tainted }

// startsAfresh reports whether the plan makes the fleet anew.
func (r *run) startsAfresh() bool { return r.action() == driver.Create || r.action() == driver.Replace }

// tearsDown reports whether the plan destroys the fleet that there is.
func (r *run) tearsDown() bool { return r.action() == driver.Delete || r.action() == driver.Replace }

// destroysDeposed reports whether a machine goes with a resource that an earlier run has replaced, under create_before_destroy.
func (r *run) destroysDeposed(m machine) bool {
	_, isWanted := r.config.groupNamed(m.group)
	isOwnCommand := m.isCommand && isDeployment(r.world.Shape)
	return !isWanted && !isOwnCommand && r.hasDeposed()
}

func (r *run) hasDeposed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.result.Actions)), func(address string) bool {
		return strings.Contains(address, "(deposed")
	})
}

// meetsFleet reports whether the run is to create a fleet where one exists.
func (r *run) meetsFleet() bool {
	s := r.world.Shape
	createsFirst := r.action() == driver.Create || s.CreatesBeforeDestroy && r.action() == driver.Replace
	if !createsFirst {
		return false
	}
	return r.hasDeposed() || slices.ContainsFunc(r.before.fleet, func(m machine) bool {
		return m.exists() && (s.Subject == deployment || m.group == r.config.Web.Name || m.isCommand)
	})
}

func (r *run) warns(text string) bool {
	return slices.ContainsFunc(r.result.PlanWarnings, func(warning string) bool { return strings.Contains(warning, text) })
}

// bystander returns a connection for a command that changes nothing.
func (w *world) bystander() *run { return &run{world: w, token: "bystander."} }

func (w *world) newRun(s step, c config, isSecond bool) *run {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := &run{world: w, token: fmt.Sprintf("run-%d.", len(w.runs)+1), config: c.clone(), step: s, isSecond: isSecond, done: make(chan struct{})}
	w.runs = append(w.runs, r)
	return r
}

func (w *world) view() view {
	w.observe()
	return view{slices.Clone(w.fleet), w.fly.Volumes(app)}
}

func (r *run) begin() {
	time.Sleep(tick)
	r.before, r.began = r.world.view(), time.Now()
	r.world.model.catchUp(r.world)
	r.world.model.slots.dropLost(r)
}

// execute runs Terraform. A killed run writes no state.
func (r *run) execute(workspace *driver.Workspace) {
	w := r.world
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(w.ctx)
	defer r.cancel()
	w.logf("%s begins: %s %s", r, r.step.Command, r.config)
	workspace.NewProvider = r.newProvider
	text := w.Shape.hcl(r.config)
	switch r.step.Command {
	case destroy:
		r.result, r.err = workspace.Destroy(ctx, text)
	case replace:
		r.result, r.err = workspace.ApplyReplacing(ctx, text, w.Shape.address())
	default:
		r.result, r.err = workspace.Apply(ctx, text)
	}
	close(r.done)
	if r.isKilled() {
		workspace.State, r.err = maps.Clone(r.stateBefore), errors.New("killed")
	}
	r.ended = time.Now()
	w.logf("%s ends: %v\n\tplan: %v %q\n\twarnings: %q", r, r.err, r.result.Actions, r.result.PlannedAttr(w.Shape.address(), "change_summary"), r.result.Warnings)
}

// runBeside applies the same configuration, or one with another image, while the latest run is going on.
func (w *world) runBeside(choice int) {
	first := w.latest()
	if _, isInState := first.stateBefore[w.Shape.address()]; !isInState || !first.onlyUpdates() {
		return
	}
	c := first.config
	if choice%2 == 0 && ownsImage(w.Shape) {
		c.Image = "app:5"
	}
	second := w.newRun(step{Command: apply}, c, true)
	second.stateBefore, second.began = first.stateBefore, time.Now()
	second.execute(&driver.Workspace{Parallelism: 10, State: maps.Clone(first.stateBefore)})
}

// onlyUpdates reports, before there is a plan, whether the run will leave the fleet's resource in place.
func (r *run) onlyUpdates() bool {
	return r.step.Command == apply && !r.isTainted() && !r.renamesResource()
}

// renamesResource reports whether the run gives a machine group another name, which replaces it.
func (r *run) renamesResource() bool {
	name := r.world.groupNameIn(r.stateBefore)
	return name != "" && name != r.config.Web.Name
}

// groupNameIn returns the name of the machine group in a state, or "".
func (w *world) groupNameIn(state map[string]driver.Object) string {
	if w.Shape.Subject != machineGroup {
		return ""
	}
	return (&driver.Workspace{State: state}).Attr(w.Shape.address(), "name")
}

// runAndJudge runs a step's command on the draft, judges it, and brings the model up to date.
func (w *world) runAndJudge(s step) (*run, *violation) {
	switch s.Command {
	case taint:
		w.setTainted(true)
	case reimport:
		if _, isInState := w.workspace.State[w.Shape.address()]; isInState {
			w.importFleet(w.groupNameIn(w.workspace.State))
		}
	default:
	}
	r := w.newRun(s, w.draft, false)
	r.stateBefore = maps.Clone(w.workspace.State)
	if w.Shape.Subject == machineGroup && (r.renamesResource() || w.model.applied == nil && len(w.runs) > 1) {
		// A kill would leave a group that no state knows, under a name that the user may never write again.
		r.step.Kills = false
	}
	if s.FaultRate > 0 {
		w.fly.SetFaults(emulator.Storm(w.Seed, s.FaultRate))
	}
	r.begin()
	r.planned = r.before.fleet
	r.execute(w.workspace)
	r.others.Wait()
	w.fly.SetFaults(nil)

	if w.Shape.IgnoresFile && w.model.lacksFile && !r.startsAfresh() {
		r.followRecoveredFile()
	}
	r.after = w.view()
	r.troubles = w.troubles.troubles
	r.changes = w.changes[len(w.changes)-countSince(w.changes, r.began):]
	r.commands = slices.DeleteFunc(w.fly.Commands(app), func(c emulator.Command) bool { return c.Started.Before(r.began) })
	broken := r.judge()
	w.model.noteRun(r)

	time.Sleep(max(time.Until(*w.outageEnds.Load()), latency))
	wroteSecrets := r.result.Actions[secretsAddress] == driver.Update && w.Shape.OtherAnswers
	if r.isKilled() && (wroteSecrets || r.step.Command == destroy && !r.after.fleet.any(machine.exists)) {
		// It may have changed or removed the secrets, which no refresh can see while Fly's list lags.
		time.Sleep(secretsLag)
	}
	if r.step.Cut != nil && (r.step.Cut.Write+r.step.Cut.Phase)%2 == 0 || r.isStirred.Load() {
		w.fly.Settle()
	}
	return r, broken
}

// followRecoveredFile drops the settings that the file in the plan lacks. Under ignore_changes Terraform never shows
// the user's file to the provider, which deploys by the one that the import has recovered from a release.
func (r *run) followRecoveredFile() {
	shown := r.result.PlannedAttr(r.world.Shape.address(), "config")
	if !strings.Contains(shown, string(r.config.Strategy)) {
		r.config.Strategy = rolling
	}
	if !strings.Contains(shown, "max_unavailable") {
		r.config.MaxUnavailable = 0
	}
	if !strings.Contains(shown, "machine_checks") {
		r.config.MachineCheck = ""
	}
}

func countSince(changes []change, since time.Time) (n int) {
	for n < len(changes) && !changes[len(changes)-1-n].now.Time.Before(since) {
		n++
	}
	return n
}

// replay calls visit after each change during the run, with the fleet as it then was, until that returns an error.
func (r *run) replay(visit func(c change, f fleet) error) error {
	f := slices.Clone(r.before.fleet)
	for _, c := range r.changes {
		f.put(c.now)
		if err := visit(c, f); err != nil {
			return err
		}
	}
	return nil
}

// did reports whether the run made a change that passes a test.
func (r *run) did(test func(change) bool) bool {
	return slices.ContainsFunc(r.changes, func(c change) bool { return c.by == r && test(c) })
}
