package machine

import (
	"context"
	"errors"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Destroy stops a machine gracefully, deletes it, and waits until it is destroyed.
// It returns the machine as it found it, which is zero if that was gone.
func (m *Manager) Destroy(ctx context.Context, app, id string) (fly.Machine, error) {
	defer m.list.Invalidate(app)
	machine, err := m.Get(ctx, app, id)
	var leased *Leased
	if err == nil {
		leased, err = m.awaitLease(ctx, app, machine)
	}
	switch {
	case errors.Is(err, fly.ErrHostUnreachable):
		// An unreachable host can neither grant a lease nor stop the machine.
		return machine, m.track(app, machine).delete(ctx)
	case errors.Is(err, fly.ErrGone) && machine.ID != "" && machine.State != fly.StateDestroyed:
		// It is being destroyed already, and its name is free only once that is done.
		return machine, m.track(app, machine).awaitDestroyed(ctx)
	case err != nil:
		return machine, fly.IgnoreGone(err)
	}
	defer leased.Release(ctx)
	return machine, leased.Destroy(ctx)
}

// Destroy stops the machine gracefully, deletes it, and waits until it is destroyed.
func (l *Leased) Destroy(ctx context.Context) error {
	if err := l.stopBeforeDestroy(ctx); err != nil {
		return err
	}
	return l.delete(ctx)
}

// Delete destroys a machine that serves nobody, without stopping it first.
func (l *Leased) Delete(ctx context.Context) error { return l.delete(ctx) }

// Discard is Delete without the wait. The machine keeps its name until Fly has finished.
func (l *Leased) Discard(ctx context.Context) error {
	err := l.sendDelete(ctx)
	if err == nil {
		l.machine.State = fly.StateDestroyed
	}
	return err
}

func (t *tracker) delete(ctx context.Context) error {
	if err := t.sendDelete(ctx); err != nil {
		return err
	}
	return t.awaitDestroyed(ctx)
}

func (t *tracker) sendDelete(ctx context.Context) error {
	err := t.changeState(ctx, t.api.DeleteMachine, func() bool { return t.machine.IsGone() })
	return fly.IgnoreGone(t.api.ConfirmGone(ctx, t.app, err))
}

// stopBeforeDestroy gives the process the time to stop that its config asks for.
// It returns nil for a machine that will not stop, which is deleted anyway.
func (t *tracker) stopBeforeDestroy(ctx context.Context) error {
	stopCtx, cancel := context.WithTimeout(ctx, t.machine.Config.StopTimeout()+t.policy.Windows.Stop)
	defer cancel()
	err := t.stopIfRunning(stopCtx)
	if ctx.Err() != nil || fly.IsDenied(err) || fly.IsTransient(err) || errors.Is(err, ErrLeaseLost) {
		return err
	}
	return nil
}

// stopIfRunning also stops a machine that is starting, whose process would run by the time that a delete arrived.
func (t *tracker) stopIfRunning(ctx context.Context) error {
	err := t.untilFromNow(ctx, "to start", func() (bool, error) { return t.machine.State != fly.StateStarting, nil })
	if err != nil || t.machine.State != fly.StateStarted {
		return err
	}
	stopped, err := t.sendStop(ctx)
	// A long poll that succeeds saves a read.
	if !stopped && err == nil && t.api.WaitMachine(ctx, t.app, t.machine.ID, t.machine.InstanceID, fly.StateStopped) != nil {
		err = t.until(ctx, "to stop", fly.StateStopped, func() (bool, error) { return t.machine.State.IsStopped(), nil })
	}
	return err
}

func (t *tracker) awaitDestroyed(ctx context.Context) error {
	if t.machine.State == fly.StateDestroyed {
		return nil
	}
	// A long poll that succeeds saves a read, and so does one that finds the record pruned.
	if err := t.api.WaitMachine(ctx, t.app, t.machine.ID, t.machine.InstanceID, fly.StateDestroyed); err == nil || fly.IsNotFound(err) && t.hiddenUntil.IsZero() {
		t.machine.State = fly.StateDestroyed
		return nil
	}
	return t.until(ctx, "to be destroyed", fly.StateDestroyed, func() (bool, error) { return t.machine.State == fly.StateDestroyed, nil })
}
