package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// ErrReverted marks an update that Fly accepted and then took back. The machine has its former version.
var ErrReverted = errors.New("the update was taken back by Fly, and the machine is back on its former config")

// tracker follows one machine through an operation. It is not safe for concurrent use.
type tracker struct {
	api        API
	policy     retry.Policy
	crashWatch time.Duration
	app        string
	// secretWrites is the app's.
	secretWrites *secretWrites

	// machine is the latest read that was not out of date.
	machine fly.Machine
	// lease is nil when the operation holds none.
	lease *lease
	// replaced holds the versions that updates have replaced, oldest first. Reads may still show them.
	replaced []string
	// lastPastEvent is the newest event from before the operation.
	lastPastEvent fly.Event
	// hiddenUntil is when a 404 stops meaning that a new machine is not visible yet.
	hiddenUntil time.Time
	// settled is set if the latest long poll found the machine at rest.
	settled bool
	// answersSettled is set once the API has been seen to answer a wait for "settled".
	answersSettled bool
	// startSent is set once Fly has taken a start for the present boot. Reads may not show it yet.
	startSent bool
	// pruned is set once Fly has no record of the machine.
	pruned bool
}

func (m *Manager) track(app string, machine fly.Machine) *tracker {
	return &tracker{api: m.api, policy: m.policy, crashWatch: m.crashWatch, app: app, secretWrites: m.secretWrites.Get(app), machine: machine}
}

// trackNew is track for a machine that was just created, which reads may not show yet.
func (m *Manager) trackNew(app string, machine fly.Machine) *tracker {
	t := m.track(app, machine)
	t.hiddenUntil = m.HiddenUntil()
	return t
}

func (t *tracker) ref() fly.MachineRef {
	if t.lease != nil {
		return t.lease.ref()
	}
	return fly.MachineRef{App: t.app, ID: t.machine.ID}
}

// write sends a call that changes the machine, unless its lease has been lost.
func (t *tracker) write(ctx context.Context, send func(context.Context, fly.MachineRef) error) error {
	if t.lease == nil {
		return send(ctx, t.ref())
	}
	if err := t.lease.check(ctx); err != nil {
		return err
	}
	err := send(ctx, t.ref())
	if fly.IsLeaseHeld(err) {
		// The holder is somebody else, or a renewal of ours that has not returned yet.
		if renewErr := t.lease.renew(ctx); errors.Is(renewErr, ErrLeaseLost) {
			return renewErr
		}
	}
	return err
}

// ignorePastEvents begins a new boot. It records the newest event, so that newEvents returns only later ones.
func (t *tracker) ignorePastEvents() {
	t.startSent = false
	if len(t.machine.Events) > 0 {
		t.lastPastEvent = t.machine.Events[0]
	}
}

// newEvents returns the events of the present boot, newest first.
func (t *tracker) newEvents() []fly.Event {
	if t.machine.State.IsUpdating() {
		return nil // They are the former version's.
	}
	for i, event := range t.machine.Events {
		if event.Timestamp < t.lastPastEvent.Timestamp || event.ID == t.lastPastEvent.ID && event.Timestamp == t.lastPastEvent.Timestamp {
			return t.machine.Events[:i]
		}
		if event.Type == fly.EventLaunch {
			return t.machine.Events[:i+1]
		}
	}
	return t.machine.Events
}

// read reads the machine. current is false if the reply lags behind the operation, and is ignored.
func (t *tracker) read(ctx context.Context) (current bool, err error) {
	if t.lease != nil && t.lease.lostError() != nil {
		return false, t.lease.lostError()
	}
	machine, err := t.api.GetMachine(ctx, t.app, t.machine.ID)
	if fly.IsNotFound(err) && time.Now().Before(t.hiddenUntil) {
		return false, nil
	}
	if err = t.api.ConfirmGone(ctx, t.app, err); errors.Is(err, fly.ErrGone) {
		t.machine.State, t.pruned = fly.StateDestroyed, true
		return true, nil
	}
	switch {
	case err != nil:
		return false, err
	case slices.Contains(t.replaced, machine.InstanceID):
		return false, t.checkReverted(ctx, machine)
	case t.lease != nil && machine.InstanceID != t.machine.InstanceID && machine.IsReachable():
		// Under our lease only Fly can make a version, as it does when it moves a machine to another host.
		if t.lease.hasLapsed() || !hasConfig(machine, t.machine.Config) {
			return false, fmt.Errorf("%w: somebody else has changed machine %s", ErrLeaseLost, machine.ID)
		}
	}
	t.machine, t.hiddenUntil = machine, time.Time{}
	return true, nil
}

// hasConfig reports whether a machine has a config, as far as can be told despite what Fly adds to it.
func hasConfig(machine fly.Machine, config fly.Config) bool {
	return (config.Image() == "" || fly.ImageSatisfies(machine.Config.Image(), config.Image())) && maps.Equal(machine.Config.Env(), config.Env())
}

// checkReverted follows a read that shows a replaced version. Either the read lags, or
// Fly has taken the update back, which only a wait for the new version can tell.
func (t *tracker) checkReverted(ctx context.Context, former fly.Machine) error {
	last := len(t.replaced) - 1
	if former.InstanceID != t.replaced[last] {
		return nil
	}
	failed, err := t.api.HasVersionFailed(ctx, t.app, t.machine.ID, t.machine.InstanceID)
	if !failed {
		return err
	}
	if former, err = t.api.GetMachine(ctx, t.app, t.machine.ID); err != nil || former.InstanceID != t.replaced[last] {
		return err
	}
	image := t.machine.Config.Image()
	t.replaced[last], t.machine = t.machine.InstanceID, former
	return fmt.Errorf("%w; check that Fly can pull the image %s", ErrReverted, image)
}

// until reads the machine until done reports true. Before each read it uses Fly's
// long poll to wait for the state hint. With no hint, it reads at intervals.
func (t *tracker) until(ctx context.Context, what string, hint fly.State, done func() (bool, error)) error {
	return t.poll(ctx, what, func() (bool, error) {
		if hint != "" {
			err := t.longPoll(ctx, hint)
			if fly.HasStatus(err, http.StatusBadRequest) {
				hint = ""
			}
			t.settled = err == nil
		}
		current, err := t.read(ctx)
		if err != nil || !current {
			return false, err
		}
		return done()
	})
}

// untilFromNow is until with no long poll, and first tries done on the latest read.
func (t *tracker) untilFromNow(ctx context.Context, what string, done func() (bool, error)) error {
	first := true
	return t.poll(ctx, what, func() (bool, error) {
		if !first {
			if current, err := t.read(ctx); err != nil || !current {
				return false, err
			}
		}
		first = false
		return done()
	})
}

func (t *tracker) poll(ctx context.Context, what string, check func() (bool, error)) error {
	err := t.policy.Until(ctx, "machine "+t.machine.ID+" "+what, func() (bool, string, error) {
		done, err := check()
		return done, Describe(t.machine), err
	})
	// The first long poll can use up all the time.
	if wait, ended := errors.AsType[*retry.WaitError](err); ended && wait.LastSeen == "" {
		wait.LastSeen = Describe(t.machine)
	}
	return t.asFailure(err)
}

// Describe returns a machine's state, and each check that does not pass.
func Describe(machine fly.Machine) string {
	facts := []string{"state " + string(machine.State)}
	if !machine.IsReachable() {
		facts = append(facts, "its host is unreachable")
	}
	results, silent := machine.CheckResults(), machine.Config.CheckNames()
	for _, check := range results {
		silent = slices.DeleteFunc(silent, func(name string) bool { return name == check.Name })
		if !check.Passing() {
			facts = append(facts, check.Summary())
		}
	}
	if machine.State == fly.StateStarted && len(results) < machine.Config.CheckCount() {
		facts = append(facts, "no result yet from the check "+strings.Join(silent, ", "))
	}
	return strings.Join(facts, "; ")
}
