package deploy

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// watch follows one machine through an operation.
type watch struct {
	*Deployer
	app string
	// machine is what was last seen.
	machine fly.Machine
	// lease is nil when the operation holds none.
	lease *lease
	// replaced is the version that an update is replacing. Reads may still show it.
	replaced string
	// seen is the newest event from before the operation.
	seen fly.Event
	// newUntil is when a 404 stops meaning that a new machine is not visible yet.
	newUntil time.Time
}

func (d *Deployer) watch(app string, machine fly.Machine) *watch {
	return &watch{Deployer: d, app: app, machine: machine}
}

func (w *watch) ref() fly.MachineRef {
	ref := fly.MachineRef{App: w.app, ID: w.machine.ID}
	if w.lease != nil {
		ref.Nonce = w.lease.nonce()
	}
	return ref
}

// markEvents makes all that has happened so far history.
func (w *watch) markEvents() {
	if len(w.machine.Events) > 0 {
		w.seen = w.machine.Events[0]
	}
}

// freshEvents are the events of the present boot, newest first.
func (w *watch) freshEvents() []fly.Event {
	for i, event := range w.machine.Events {
		if event.Timestamp < w.seen.Timestamp || event.ID == w.seen.ID && event.Timestamp == w.seen.Timestamp {
			return w.machine.Events[:i]
		}
		if event.Type == "launch" {
			return w.machine.Events[:i+1]
		}
	}
	return w.machine.Events
}

// look reads the machine. current is false for a read that lags behind the operation.
func (w *watch) look(ctx context.Context) (current bool, err error) {
	machine, err := w.client.GetMachine(ctx, w.app, w.machine.ID)
	if fly.IsNotFound(err) && time.Now().Before(w.newUntil) {
		return false, nil
	}
	if err = w.client.Confirm(ctx, w.app, err); errors.Is(err, fly.ErrGone) {
		w.machine.State = fly.StateDestroyed // and its record pruned
		return true, nil
	}
	if err != nil || w.replaced != "" && machine.InstanceID == w.replaced {
		return false, err
	}
	w.machine, w.newUntil = machine, time.Time{}
	return true, nil
}

// until waits for done. While the machine is changing state it uses Fly's long
// poll for hint; with no hint, it looks at intervals.
func (w *watch) until(ctx context.Context, what string, hint fly.State, done func() (bool, error)) error {
	err := w.poll(ctx, "machine "+w.machine.ID+" "+what, w.timing.Poll, func() (bool, string, error) {
		if hint != "" {
			// The poll only saves requests. Whatever it answers, the read decides.
			err := w.client.WaitMachine(ctx, w.app, w.machine.ID, w.machine.InstanceID, hint)
			if fly.HasStatus(err, http.StatusBadRequest) {
				hint = ""
			}
		}
		current, err := w.look(ctx)
		if err != nil || !current {
			return false, w.describe(), err
		}
		finished, err := done()
		return finished, w.describe(), err
	})
	// The first long poll can use up all the time.
	if wait, ended := errors.AsType[*WaitError](err); ended && wait.LastSaw == "" {
		wait.LastSaw = w.describe()
	}
	return err
}

func (w *watch) describe() string {
	facts := []string{"state " + string(w.machine.State)}
	if !w.machine.IsReachable() {
		facts = append(facts, "its host is unreachable")
	}
	results := w.machine.CheckResults()
	for _, check := range results {
		if !check.Passing() {
			facts = append(facts, check.Summary())
		}
	}
	if len(results) == 0 && w.machine.Config.CheckCount() > 0 && w.machine.State == fly.StateStarted {
		facts = append(facts, "no check has reported yet")
	}
	return strings.Join(facts, "; ")
}

func isResting(state fly.State) bool {
	switch state {
	case fly.StateCreated, fly.StateStarted, fly.StateStopped, fly.StateSuspended, fly.StateFailed, fly.StateDestroyed:
		return true
	}
	return false
}

// awaitSettled waits out whatever the machine is in the middle of. One that
// reads created may be at rest or pulling its image, and only Fly's wait can tell.
func (w *watch) awaitSettled(ctx context.Context) error {
	if isResting(w.machine.State) && w.machine.State != fly.StateCreated {
		return nil
	}
	return w.until(ctx, "to settle", fly.StateSettled, func() (bool, error) { return isResting(w.machine.State), nil })
}

// awaitRest waits for a version that is not meant to boot to be ready.
func (w *watch) awaitRest(ctx context.Context) error {
	return w.until(ctx, "to be prepared", fly.StateSettled, func() (bool, error) {
		return isResting(w.machine.State), w.launchFailure()
	})
}
