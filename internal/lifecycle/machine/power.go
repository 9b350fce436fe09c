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
		err := t.write(ctx, send)
		if fly.IsWrongState(err) {
			if current, _ := t.read(ctx); current && inState() {
				return nil
			}
		}
		return err
	})
}

// sendStart starts the machine exactly once.
func (t *tracker) sendStart(ctx context.Context) error {
	exitedAbruptly := false
	start := func(ctx context.Context, ref fly.MachineRef) error {
		err := t.api.StartMachine(ctx, ref)
		if fly.IsAbruptExit(err) {
			exitedAbruptly = true
			return nil // The process has run, so this is no refusal.
		}
		return err
	}
	send := func() error { return t.changeState(ctx, start, t.hasBegun) }
	err := t.policy.DoAtMostOnce(ctx, send, func(ctx context.Context) (bool, error) {
		current, err := t.read(ctx)
		return current && t.hasBegun(), err
	})
	if err != nil {
		return err
	}
	t.startSent = true
	if exitedAbruptly {
		return t.awaitExitEvent(ctx)
	}
	return nil
}

// hasBegun reports whether the latest read shows any sign of the present boot.
func (t *tracker) hasBegun() bool {
	return t.hasStarted() || t.hasFinished() || t.machine.State.IsUp()
}

// awaitExitEvent waits until reads show how a process ended, after Fly has said that it did.
func (t *tracker) awaitExitEvent(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, t.policy.Windows.Busy)
	defer cancel()
	err := t.until(bounded, "to show how it exited", "", func() (bool, error) {
		return t.hasExited() || t.machine.State == fly.StateDestroyed, t.launchFailure()
	})
	if TimedOut(err) && ctx.Err() == nil {
		return t.asFailure(t.failure("exited just after its start, and Fly has not said how"))
	}
	return err
}

func (t *tracker) start(ctx context.Context, health Health) error {
	if t.machine.State == fly.StateStarted {
		return nil
	}
	t.ignorePastEvents()
	if err := t.sendStart(ctx); err != nil {
		return err
	}
	return t.awaitBoot(ctx, health)
}

// sendStop asks the machine to stop, and reports whether it was stopped already.
func (t *tracker) sendStop(ctx context.Context) (stopped bool, err error) {
	isStopped := func() bool { return t.machine.State.IsStopped() }
	if !isStopped() {
		err = t.changeState(ctx, t.api.StopMachine, isStopped)
	}
	return isStopped(), err
}

func (t *tracker) stop(ctx context.Context) error {
	if stopped, err := t.sendStop(ctx); stopped || err != nil {
		return err
	}
	return t.until(ctx, "to stop", fly.StateStopped, func() (bool, error) { return t.machine.State.IsStopped(), nil })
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

// MoveTo starts, stops or suspends a settled machine. It leaves one that is in that state alone, as it does for no state.
func (l *Leased) MoveTo(ctx context.Context, state fly.State, health Health) error {
	switch state {
	case fly.StateStarted:
		return l.start(ctx, health)
	case fly.StateStopped:
		return l.stop(ctx)
	case fly.StateSuspended:
		if l.machine.State != fly.StateSuspended {
			health.WaitFor = max(health.WaitFor, WaitStarted)
			if err := l.start(ctx, health); err != nil {
				return err
			}
		}
		return l.suspend(ctx)
	default:
		return nil
	}
}

// withLease runs work on a machine that is leased and not in the middle of a change.
func (m *Manager) withLease(ctx context.Context, app, id string, work func(*Leased, Health) error) (fly.Machine, error) {
	leased, err := m.Lease(ctx, app, id)
	if err != nil {
		return fly.Machine{}, err
	}
	defer leased.Release(ctx)
	if err = leased.awaitSettled(ctx); err == nil {
		err = work(leased, Health{WaitFor: WaitHealthy, InFleet: isInFleet(leased.machine)})
	}
	return leased.machine, err
}

// MoveTo starts, stops or suspends a machine, and waits until one that it starts is healthy.
func (m *Manager) MoveTo(ctx context.Context, app, id string, state fly.State) (fly.Machine, error) {
	return m.withLease(ctx, app, id, func(l *Leased, health Health) error { return l.MoveTo(ctx, state, health) })
}

// Restart reboots a machine once, or starts it if it is not running, and waits until it is healthy.
func (m *Manager) Restart(ctx context.Context, app, id string) (fly.Machine, error) {
	return m.withLease(ctx, app, id, func(l *Leased, health Health) error {
		if l.machine.State != fly.StateStarted {
			return l.start(ctx, health)
		}
		l.ignorePastEvents()
		err := m.policy.DoAtMostOnce(ctx, func() error { return l.write(ctx, m.api.RestartMachine) }, func(ctx context.Context) (bool, error) {
			_, err := l.read(ctx)
			return len(l.newEvents()) > 0, err
		})
		if err != nil {
			return err
		}
		// The version stays the same, so only a new start event tells this boot from the last.
		if err := l.until(ctx, "to restart", fly.StateSettled, func() (bool, error) { return l.hasStarted(), l.bootFailure() }); err != nil {
			return err
		}
		return l.awaitHealthy(ctx, health)
	})
}

// Uncordon puts the machine into the proxy's rotation.
func (l *Leased) Uncordon(ctx context.Context) error { return l.write(ctx, l.api.UncordonMachine) }

// Retire gives the machine the role RoleLeaving, and takes it out of the proxy's rotation.
func (l *Leased) Retire(ctx context.Context) error {
	// The role comes first, so that a cordoned machine is never taken for a member.
	err := l.setMetadata(ctx, RoleKey, string(RoleLeaving))
	if err == nil {
		err = l.policy.For(ctx, l.policy.WhileBusy, func() error { return l.write(ctx, l.api.CordonMachine) })
	}
	return fly.IgnoreGone(l.api.ConfirmGone(ctx, l.app, err))
}
