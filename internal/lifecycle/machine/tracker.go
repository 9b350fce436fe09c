package machine

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// tracker follows one machine through an operation.
type tracker struct {
	*Manager
	app string
	// machine is what was last seen.
	machine fly.Machine
	// lease is nil when the operation holds none.
	lease *lease
	// replaced is the version that an update is replacing. Reads may still show it.
	replaced string
	// seen is the newest event from before the operation.
	seen fly.Event
	// hiddenUntil is when a 404 stops meaning that a new machine is not visible yet.
	hiddenUntil time.Time
}

func (m *Manager) track(app string, machine fly.Machine) *tracker {
	return &tracker{Manager: m, app: app, machine: machine}
}

// trackNew is track for a machine that was just created, which reads may not show yet.
func (m *Manager) trackNew(app string, machine fly.Machine) *tracker {
	t := m.track(app, machine)
	t.hiddenUntil = time.Now().Add(m.policy.Windows.NewMachine)
	return t
}

func (t *tracker) ref() fly.MachineRef {
	ref := fly.MachineRef{App: t.app, ID: t.machine.ID}
	if t.lease != nil {
		ref.Nonce = t.lease.nonce()
	}
	return ref
}

// ignorePastEvents records the newest event, so that newEvents returns only later ones.
func (t *tracker) ignorePastEvents() {
	if len(t.machine.Events) > 0 {
		t.seen = t.machine.Events[0]
	}
}

// newEvents are the events of the present boot, newest first.
func (t *tracker) newEvents() []fly.Event {
	for i, event := range t.machine.Events {
		if event.Timestamp < t.seen.Timestamp || event.ID == t.seen.ID && event.Timestamp == t.seen.Timestamp {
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
	machine, err := t.api.GetMachine(ctx, t.app, t.machine.ID)
	if fly.IsNotFound(err) && time.Now().Before(t.hiddenUntil) {
		return false, nil
	}
	if err = t.api.ConfirmGone(ctx, t.app, err); errors.Is(err, fly.ErrGone) {
		t.machine.State = fly.StateDestroyed // Fly has pruned its record.
		return true, nil
	}
	if err != nil || t.replaced != "" && machine.InstanceID == t.replaced {
		return false, err
	}
	t.machine, t.hiddenUntil = machine, time.Time{}
	return true, nil
}

// until reads the machine until done reports true. Before each read it uses Fly's
// long poll to wait for the state hint. With no hint, it reads at intervals.
func (t *tracker) until(ctx context.Context, what string, hint fly.State, done func() (bool, error)) error {
	err := t.policy.Until(ctx, "machine "+t.machine.ID+" "+what, func() (bool, string, error) {
		if hint != "" {
			// The poll only saves requests. Whatever it answers, the read decides.
			err := t.api.WaitMachine(ctx, t.app, t.machine.ID, t.machine.InstanceID, hint)
			if fly.HasStatus(err, http.StatusBadRequest) {
				hint = ""
			}
		}
		current, err := t.read(ctx)
		if err != nil || !current {
			return false, t.describe(), err
		}
		finished, err := done()
		return finished, t.describe(), err
	})
	// The first long poll can use up all the time.
	if wait, ended := errors.AsType[*retry.WaitError](err); ended && wait.LastSeen == "" {
		wait.LastSeen = t.describe()
	}
	return err
}

func (t *tracker) describe() string {
	facts := []string{"state " + string(t.machine.State)}
	if !t.machine.IsReachable() {
		facts = append(facts, "its host is unreachable")
	}
	results := t.machine.CheckResults()
	for _, check := range results {
		if !check.Passing() {
			facts = append(facts, check.Summary())
		}
	}
	if len(results) == 0 && t.machine.Config.CheckCount() > 0 && t.machine.State == fly.StateStarted {
		facts = append(facts, "no check has reported yet")
	}
	return strings.Join(facts, "; ")
}

// awaitSettled waits out whatever the machine is in the middle of. One that
// reads created may be at rest or pulling its image, and only Fly's wait can tell.
func (t *tracker) awaitSettled(ctx context.Context) error {
	if t.machine.State.IsResting() && t.machine.State != fly.StateCreated {
		return nil
	}
	return t.until(ctx, "to settle", fly.StateSettled, func() (bool, error) { return t.machine.State.IsResting(), nil })
}

// awaitRest waits for a version that is not meant to boot to be ready.
func (t *tracker) awaitRest(ctx context.Context) error {
	return t.until(ctx, "to be prepared", fly.StateSettled, func() (bool, error) {
		return t.machine.State.IsResting(), t.launchFailure()
	})
}
