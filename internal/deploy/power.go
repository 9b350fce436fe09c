package deploy

import (
	"context"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// whileBusy is patience for an object that is still finishing something else.
func (d *Deployer) whileBusy(err error) time.Duration {
	if fly.IsWrongState(err) {
		return d.timing.Patience
	}
	return d.whileImageOrHostLags(err)
}

// command sends a change of state. A refusal counts for nothing once the
// machine is where it should be, as after a repeat whose first try did arrive.
func (w *watch) command(ctx context.Context, send func(context.Context, fly.MachineRef) error, arrived func() bool) error {
	return w.insist(ctx, w.whileBusy, func() error {
		err := send(ctx, w.ref())
		if fly.IsWrongState(err) {
			if current, _ := w.look(ctx); current && arrived() {
				return nil
			}
		}
		return err
	})
}

func (w *watch) sendStart(ctx context.Context) error {
	began := func() bool {
		_, ran := w.startEvent()
		return ran || w.hasFinished() || w.machine.State == fly.StateStarting || w.machine.State == fly.StateStarted
	}
	_, _, err := onceOnly[struct{}]{
		window: w.timing.Settle,
		send:   func() (struct{}, error) { return struct{}{}, w.command(ctx, w.client.StartMachine, began) },
		find: func(ctx context.Context) (struct{}, bool, error) {
			current, err := w.look(ctx)
			return struct{}{}, current && began(), err
		},
	}.run(ctx, w.Deployer)
	return err
}

func (w *watch) start(ctx context.Context, waitFor WaitFor) error {
	if w.machine.State == fly.StateStarted {
		return nil
	}
	w.markEvents()
	if err := w.sendStart(ctx); err != nil {
		return err
	}
	return w.awaitBoot(ctx, waitFor)
}

// IsStopped reports a state in which nothing runs and no memory is kept. A
// machine that was never started may rest in created.
func IsStopped(state fly.State) bool {
	return state == fly.StateStopped || state == fly.StateCreated || state == fly.StateFailed || state == fly.StateDestroyed
}

func (w *watch) stop(ctx context.Context) error {
	stopped := func() bool { return IsStopped(w.machine.State) }
	if stopped() {
		return nil
	}
	if err := w.command(ctx, w.client.StopMachine, stopped); err != nil {
		return err
	}
	return w.until(ctx, "to stop", fly.StateStopped, func() (bool, error) { return stopped(), nil })
}

func (w *watch) suspend(ctx context.Context) error {
	suspended := func() bool { return w.machine.State == fly.StateSuspended }
	if suspended() {
		return nil
	}
	if w.machine.State != fly.StateStarted {
		return w.failure(fmt.Sprintf("is %s, and only a started machine can be suspended", w.machine.State))
	}
	if err := w.command(ctx, w.client.SuspendMachine, suspended); err != nil {
		return err
	}
	return w.until(ctx, "to suspend", fly.StateSuspended, func() (bool, error) { return suspended(), w.bootFailure() })
}

// reach takes a settled machine to the goal's state, if it has one.
func (w *watch) reach(ctx context.Context, goal Goal) error {
	switch goal.State {
	case fly.StateStarted:
		return w.start(ctx, goal.WaitFor)
	case fly.StateStopped:
		return w.stop(ctx)
	case fly.StateSuspended:
		if w.machine.State != fly.StateSuspended {
			if err := w.start(ctx, max(goal.WaitFor, WaitStarted)); err != nil {
				return err
			}
		}
		return w.suspend(ctx)
	}
	return nil
}

// withSettled runs work on a machine that is leased and not in the middle of a change.
func (d *Deployer) withSettled(ctx context.Context, app, id string, work func(*watch) error) (fly.Machine, error) {
	w, release, err := d.hold(ctx, app, id)
	if err != nil {
		return fly.Machine{}, err
	}
	defer release()
	if err = w.awaitSettled(ctx); err == nil {
		err = work(w)
	}
	return w.machine, err
}

// Reach starts, stops or suspends a machine. One that is already there is left alone.
func (d *Deployer) Reach(ctx context.Context, app, id string, goal Goal) (fly.Machine, error) {
	return d.withSettled(ctx, app, id, func(w *watch) error { return w.reach(ctx, goal) })
}

// Restart reboots a machine once, or starts it if it is not running, and waits until it is healthy.
func (d *Deployer) Restart(ctx context.Context, app, id string) (fly.Machine, error) {
	return d.withSettled(ctx, app, id, func(w *watch) error {
		if w.machine.State != fly.StateStarted {
			return w.start(ctx, WaitHealthy)
		}
		w.markEvents()
		_, _, err := onceOnly[struct{}]{
			window: d.timing.Settle,
			send:   func() (struct{}, error) { return struct{}{}, d.client.RestartMachine(ctx, w.ref()) },
			find: func(ctx context.Context) (struct{}, bool, error) {
				_, err := w.look(ctx)
				return struct{}{}, len(w.freshEvents()) > 0, err
			},
		}.run(ctx, d)
		if err != nil {
			return err
		}
		// The version stays the same, so only a new start event tells this boot from the last.
		err = w.until(ctx, "to restart", fly.StateSettled, func() (bool, error) {
			_, restarted := w.startEvent()
			return restarted, w.bootFailure()
		})
		if err != nil {
			return err
		}
		return w.awaitHealth(ctx)
	})
}
