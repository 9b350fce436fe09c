package machine

import (
	"context"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// changeState sends a start, stop, suspend or delete. It ignores a refusal if the
// machine is in the wanted state, as it is when an earlier try did arrive.
func (t *tracker) changeState(ctx context.Context, send func(context.Context, fly.MachineRef) error, inState func() bool) error {
	return t.policy.For(ctx, t.policy.WhileBusy, func() error {
		err := send(ctx, t.ref())
		if fly.IsWrongState(err) {
			if current, _ := t.read(ctx); current && inState() {
				return nil
			}
		}
		return err
	})
}

func (t *tracker) sendStart(ctx context.Context) error {
	began := func() bool {
		_, ran := t.startEvent()
		return ran || t.hasFinished() || t.machine.State == fly.StateStarting || t.machine.State == fly.StateStarted
	}
	return t.policy.DoAtMostOnce(ctx, func() error { return t.changeState(ctx, t.api.StartMachine, began) }, func(ctx context.Context) (bool, error) {
		current, err := t.read(ctx)
		return current && began(), err
	})
}

func (t *tracker) start(ctx context.Context, waitFor WaitFor) error {
	if t.machine.State == fly.StateStarted {
		return nil
	}
	t.ignorePastEvents()
	if err := t.sendStart(ctx); err != nil {
		return err
	}
	return t.awaitBoot(ctx, waitFor)
}

func (t *tracker) stop(ctx context.Context) error {
	stopped := func() bool { return t.machine.State.IsStopped() }
	if stopped() {
		return nil
	}
	if err := t.changeState(ctx, t.api.StopMachine, stopped); err != nil {
		return err
	}
	return t.until(ctx, "to stop", fly.StateStopped, func() (bool, error) { return stopped(), nil })
}

func (t *tracker) suspend(ctx context.Context) error {
	suspended := func() bool { return t.machine.State == fly.StateSuspended }
	if suspended() {
		return nil
	}
	if t.machine.State != fly.StateStarted {
		return t.failure(fmt.Sprintf("is %s, and only a started machine can be suspended", t.machine.State))
	}
	if err := t.changeState(ctx, t.api.SuspendMachine, suspended); err != nil {
		return err
	}
	return t.until(ctx, "to suspend", fly.StateSuspended, func() (bool, error) { return suspended(), t.bootFailure() })
}

// moveTo takes a settled machine to the goal's state, if it has one.
func (t *tracker) moveTo(ctx context.Context, goal Goal) error {
	switch goal.State {
	case fly.StateStarted:
		return t.start(ctx, goal.WaitFor)
	case fly.StateStopped:
		return t.stop(ctx)
	case fly.StateSuspended:
		if t.machine.State != fly.StateSuspended {
			if err := t.start(ctx, max(goal.WaitFor, WaitStarted)); err != nil {
				return err
			}
		}
		return t.suspend(ctx)
	default:
		return nil
	}
}

// withLease runs work on a machine that is leased and not in the middle of a change.
func (m *Manager) withLease(ctx context.Context, app, id string, work func(*tracker) error) (fly.Machine, error) {
	t, release, err := m.readLeased(ctx, app, id)
	if err != nil {
		return fly.Machine{}, err
	}
	defer release()
	if err = t.awaitSettled(ctx); err == nil {
		err = work(t)
	}
	return t.machine, err
}

// MoveTo starts, stops or suspends a machine. One that is already there is left alone.
func (m *Manager) MoveTo(ctx context.Context, app, id string, goal Goal) (fly.Machine, error) {
	return m.withLease(ctx, app, id, func(t *tracker) error { return t.moveTo(ctx, goal) })
}

// Restart reboots a machine once, or starts it if it is not running, and waits until it is healthy.
func (m *Manager) Restart(ctx context.Context, app, id string) (fly.Machine, error) {
	return m.withLease(ctx, app, id, func(t *tracker) error {
		if t.machine.State != fly.StateStarted {
			return t.start(ctx, WaitHealthy)
		}
		t.ignorePastEvents()
		err := m.policy.DoAtMostOnce(ctx, func() error { return m.api.RestartMachine(ctx, t.ref()) }, func(ctx context.Context) (bool, error) {
			_, err := t.read(ctx)
			return len(t.newEvents()) > 0, err
		})
		if err != nil {
			return err
		}
		// The version stays the same, so only a new start event tells this boot from the last.
		err = t.until(ctx, "to restart", fly.StateSettled, func() (bool, error) {
			_, restarted := t.startEvent()
			return restarted, t.bootFailure()
		})
		if err != nil {
			return err
		}
		return t.awaitHealth(ctx)
	})
}

// Uncordon puts a machine into the proxy's rotation.
func (m *Manager) Uncordon(ctx context.Context, app, id string) error {
	return m.api.UncordonMachine(ctx, fly.MachineRef{App: app, ID: id})
}

// Retire gives a machine the role RoleLeaving, and takes it out of the proxy's rotation.
func (m *Manager) Retire(ctx context.Context, app, id string) error {
	_, err := m.withLease(ctx, app, id, func(t *tracker) error {
		// The role comes first, so that a cordoned machine is never taken for a member.
		if err := m.api.SetMetadata(ctx, t.ref(), RoleKey, string(RoleLeaving)); err != nil {
			return err
		}
		return m.api.CordonMachine(ctx, t.ref())
	})
	return fly.IgnoreGone(err)
}
