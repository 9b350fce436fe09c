package deploy

import (
	"context"
	"errors"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Destroy stops a machine gracefully, deletes it, and waits until it is destroyed.
func (d *Deployer) Destroy(ctx context.Context, app, id string) error {
	w, release, err := d.hold(ctx, app, id)
	switch {
	case errors.Is(err, ErrHostUnreachable):
		// Such a host can grant no lease and stop nothing.
	case errors.Is(err, fly.ErrAppGone):
		return nil
	case errors.Is(err, fly.ErrGone):
		return d.awaitEarlierDestroy(ctx, app, id)
	case err != nil:
		return err
	default:
		defer release()
		if err := w.stopBeforeDestroy(ctx); err != nil {
			return err
		}
	}
	return w.destroy(ctx)
}

func (w *watch) destroy(ctx context.Context) error {
	if err := w.command(ctx, w.client.DeleteMachine, func() bool { return w.machine.IsGone() }); err != nil {
		if err = fly.IgnoreGone(w.client.Confirm(ctx, w.app, err)); err != nil {
			return err
		}
	}
	return w.awaitDestroyed(ctx)
}

// stopBeforeDestroy gives the process the time that its config asks for. One
// that will not stop is deleted all the same.
func (w *watch) stopBeforeDestroy(ctx context.Context) error {
	if w.machine.State != fly.StateStarted {
		return nil
	}
	grace, _ := time.ParseDuration(w.machine.Config.Text("stop_config", "timeout"))
	stopCtx, cancel := context.WithTimeout(ctx, grace+2*w.timing.Patience)
	defer cancel()
	if err := w.stop(stopCtx); ctx.Err() != nil || fly.IsDenied(err) || fly.IsTransient(err) {
		return err
	}
	return nil
}

// awaitEarlierDestroy waits for a machine that is already on its way out to free its name.
func (d *Deployer) awaitEarlierDestroy(ctx context.Context, app, id string) error {
	w := d.watch(app, fly.Machine{ID: id})
	if _, err := w.look(ctx); err != nil {
		return err
	}
	return w.awaitDestroyed(ctx)
}

func (w *watch) awaitDestroyed(ctx context.Context) error {
	destroyed := func() (bool, error) { return w.machine.State == fly.StateDestroyed, nil }
	if done, _ := destroyed(); done {
		return nil
	}
	return w.until(ctx, "to be destroyed", fly.StateDestroyed, destroyed)
}
