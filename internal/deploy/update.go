package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Change describes an update of a machine.
type Change struct {
	// Edit changes the live config, in which the image is pinned to the running digest.
	Edit func(config fly.Config)
	// Reboot makes a new version even if the config stays the same, as new secrets need.
	Reboot            bool
	MinSecretsVersion int64
	Goal              Goal
	// Unproven tells that an earlier update did not get the machine running. It
	// is then not taken for one that was stopped on purpose.
	Unproven bool
	// RollBack puts the former config back if the new version fails.
	RollBack bool
	// Timeout bounds the update, and a rollback after it.
	Timeout time.Duration

	// marks leaves RoleKey on the machine until it is healthy, for the run after a killed one to find.
	marks bool
	// deadline, if set, ends the update sooner. It does not bound the rollback.
	deadline time.Time
	// onSent is told of the new version as soon as Fly has taken it.
	onSent func(fly.Machine)
	// onFailure is told of a failure before the rollback begins.
	onFailure func()
}

// Outcome tells what an update did, whether or not it failed.
type Outcome struct {
	// Machine is what was last seen. Its ID is empty if that is nothing.
	Machine fly.Machine
	// Former is the machine as it was found.
	Former fly.Machine
	// Applied tells that Fly holds the new config.
	Applied bool
	// Unproven tells that the machine should be running well, and was not seen to.
	Unproven bool
}

// Update changes a machine under its lease, and reboots it only if it must.
func (d *Deployer) Update(ctx context.Context, app, id string, change Change) (Outcome, error) {
	limit := change.Timeout
	if !change.deadline.IsZero() {
		limit = min(limit, time.Until(change.deadline))
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	outcome := Outcome{Unproven: change.Unproven}
	machine, err := d.withSettled(bounded, app, id, func(w *watch) error {
		outcome.Former = w.machine
		err := w.update(bounded, change, &outcome)
		if err == nil {
			return w.clearMark(bounded)
		}
		if !change.RollBack || !outcome.Applied || ctx.Err() != nil {
			return err
		}
		if change.onFailure != nil {
			change.onFailure()
		}
		return errors.Join(err, w.rollBack(ctx, change, &outcome))
	})
	outcome.Machine = machine
	return outcome, err
}

func (w *watch) update(ctx context.Context, change Change, outcome *Outcome) error {
	live := w.machine.PinnedConfig()
	config := live.Clone()
	change.Edit(config)
	run := shouldRun(w.machine, config, change)

	if change.Reboot || !sameButForMetadata(live, config) || run && needsNewVersion(w.machine, change) {
		if change.marks && run {
			config.Set(roleUnproven, "metadata", RoleKey)
		}
		err := w.sendVersion(ctx, config, run, change.MinSecretsVersion)
		if err != nil {
			outcome.Unproven = outcome.Unproven || run && errors.Is(err, ErrInDoubt)
			return err
		}
		outcome.Applied, outcome.Unproven = true, run
		if change.onSent != nil {
			change.onSent(w.machine)
		}
		if err := w.awaitVersion(ctx, run, change.Goal.WaitFor); err != nil {
			return err
		}
		outcome.Unproven = false
		if run {
			return nil
		}
		return w.reach(ctx, change.Goal)
	}

	if err := w.writeMetadata(ctx, config); err != nil {
		return err
	}
	outcome.Applied = true
	if run && change.Unproven && change.Goal.WaitFor == WaitHealthy {
		w.markEvents()
		if err := w.awaitHealth(ctx); err != nil {
			return err
		}
	}
	outcome.Unproven = false
	return w.reach(ctx, change.Goal)
}

func shouldRun(machine fly.Machine, config fly.Config, change Change) bool {
	if change.Goal.State != "" {
		return change.Goal.State == fly.StateStarted
	}
	if config.IsStandby() && !machine.Config.IsStandby() {
		return false
	}
	return change.Unproven || machine.State == fly.StateStarted || machine.State == fly.StateFailed
}

// needsNewVersion reports a machine that a mere start would not bring up.
func needsNewVersion(machine fly.Machine, change Change) bool {
	return machine.State == fly.StateFailed || change.Unproven && machine.State != fly.StateStarted
}

func sameButForMetadata(a, b fly.Config) bool {
	a, b = a.Clone(), b.Clone()
	delete(a, "metadata")
	delete(b, "metadata")
	return a.Equal(b)
}

func (w *watch) writeMetadata(ctx context.Context, config fly.Config) error {
	have, want := w.machine.Config.Strings("metadata"), config.Strings("metadata")
	for key, value := range want {
		if old, ok := have[key]; !ok || old != value {
			if err := w.client.SetMetadata(ctx, w.ref(), key, value); err != nil {
				return err
			}
		}
	}
	for key := range have {
		if _, keep := want[key]; !keep {
			if err := w.removeMetadata(ctx, w.ref(), key); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeMetadata succeeds for a key that is gone already, as after a repeat.
func (d *Deployer) removeMetadata(ctx context.Context, ref fly.MachineRef, key string) error {
	if err := d.client.DeleteMetadata(ctx, ref, key); !fly.IsNotFound(err) {
		return err
	}
	return nil
}

// sendVersion gives the machine a new version exactly once. Under our lease,
// any new version is the one that we sent.
func (w *watch) sendVersion(ctx context.Context, config fly.Config, run bool, minSecretsVersion int64) error {
	w.markEvents()
	former := w.machine.InstanceID
	request := fly.MachineRequest{
		Config: config, Region: w.machine.Region, SkipLaunch: !run,
		MinSecretsVersion: minSecretsVersion, CurrentVersion: former,
	}
	machine, _, err := onceOnly[fly.Machine]{
		window: w.timing.Settle,
		send: func() (machine fly.Machine, err error) {
			err = w.insist(ctx, w.whileImageOrHostLags, func() error {
				machine, err = w.client.UpdateMachine(ctx, w.ref(), request)
				return err
			})
			return machine, err
		},
		find: func(ctx context.Context) (fly.Machine, bool, error) {
			machine, err := w.client.GetMachine(ctx, w.app, w.machine.ID)
			return machine, err == nil && machine.InstanceID != former, err
		},
	}.run(ctx, w.Deployer)
	if err != nil {
		return err
	}
	if w.machine = machine; machine.InstanceID != former {
		w.replaced = former
	}
	return nil
}

func (w *watch) awaitVersion(ctx context.Context, run bool, waitFor WaitFor) error {
	if run {
		return w.awaitBoot(ctx, waitFor)
	}
	return w.awaitRest(ctx)
}

// rollBack restores the former config, pinned to its digest. Its error says how that went.
func (w *watch) rollBack(ctx context.Context, change Change, outcome *Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, change.Timeout)
	defer cancel()
	former := outcome.Former.PinnedConfig()
	run := shouldRun(outcome.Former, former, Change{Unproven: change.Unproven})
	_, err := w.look(ctx)
	if err == nil {
		err = w.insist(ctx, w.whileBusy, func() error { return w.sendVersion(ctx, former, run, change.MinSecretsVersion) })
	}
	if err != nil {
		return fmt.Errorf("its former config could not be put back: %w", err)
	}
	outcome.Applied = false
	if err := w.awaitVersion(ctx, run, WaitHealthy); err != nil {
		return fmt.Errorf("its former config is back, but: %w", err)
	}
	outcome.Unproven = false
	return fmt.Errorf("machine %s is back on its former config", w.machine.ID)
}
