package machine

import (
	"context"
	"errors"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Destroy stops a machine gracefully, deletes it, and waits until it is destroyed.
func (m *Manager) Destroy(ctx context.Context, app, id string) error {
	t, release, err := m.readLeased(ctx, app, id)
	switch {
	case errors.Is(err, fly.ErrHostUnreachable):
		// An unreachable host can neither grant a lease nor stop the machine.
	case errors.Is(err, fly.ErrAppGone):
		return nil
	case errors.Is(err, fly.ErrGone):
		return m.awaitEarlierDestroy(ctx, app, id)
	case err != nil:
		return err
	default:
		defer release()
		if err := t.stopBeforeDestroy(ctx); err != nil {
			return err
		}
	}
	return t.destroy(ctx)
}

// DestroyTemporary destroys a machine that serves nobody, so it takes no lease and does not stop it first.
func (m *Manager) DestroyTemporary(ctx context.Context, app string, machine fly.Machine) error {
	return m.track(app, machine).destroy(ctx)
}

func (t *tracker) destroy(ctx context.Context) error {
	if err := t.changeState(ctx, t.api.DeleteMachine, func() bool { return t.machine.IsGone() }); err != nil {
		if err = fly.IgnoreGone(t.api.ConfirmGone(ctx, t.app, err)); err != nil {
			return err
		}
	}
	return t.awaitDestroyed(ctx)
}

// stopBeforeDestroy gives the process the time to stop that its config asks for.
// It returns nil for a machine that will not stop, which is deleted anyway.
func (t *tracker) stopBeforeDestroy(ctx context.Context) error {
	if t.machine.State != fly.StateStarted {
		return nil
	}
	stopCtx, cancel := context.WithTimeout(ctx, t.machine.Config.StopTimeout()+t.policy.Windows.Stop)
	defer cancel()
	if err := t.stop(stopCtx); ctx.Err() != nil || fly.IsDenied(err) || fly.IsTransient(err) {
		return err
	}
	return nil
}

// awaitEarlierDestroy waits until a machine that is already being destroyed has freed its name.
func (m *Manager) awaitEarlierDestroy(ctx context.Context, app, id string) error {
	t := m.track(app, fly.Machine{ID: id})
	if _, err := t.read(ctx); err != nil {
		return err
	}
	return t.awaitDestroyed(ctx)
}

func (t *tracker) awaitDestroyed(ctx context.Context) error {
	destroyed := func() (bool, error) { return t.machine.State == fly.StateDestroyed, nil }
	if done, _ := destroyed(); done {
		return nil
	}
	return t.until(ctx, "to be destroyed", fly.StateDestroyed, destroyed)
}
