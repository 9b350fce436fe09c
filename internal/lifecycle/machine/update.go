package machine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Change describes an update of a machine.
type Change struct {
	// Edit changes the live config, in which the image is pinned to the running digest.
	Edit func(config fly.Config)
	// Reboot makes a new version even if the config stays the same, as new secrets need.
	Reboot            bool
	MinSecretsVersion int64
	Goal              Goal
	// AwaitingHealth tells that an earlier update did not get the machine running. It
	// is then not taken for one that was stopped on purpose.
	AwaitingHealth bool
	// RollBack puts the former config back if the new version fails.
	RollBack bool
	// Timeout bounds the update, and a rollback after it.
	Timeout time.Duration

	// MarkUntilHealthy leaves RoleKey on the machine until it is healthy, for the run after a killed one to find.
	MarkUntilHealthy bool
	// Deadline, if set, ends the update sooner. It does not bound the rollback.
	Deadline time.Time
	// OnSent is told of the new version as soon as Fly has taken it.
	OnSent func(fly.Machine)
	// OnFailure is told of a failure before the rollback begins.
	OnFailure func()
}

// Outcome tells what an update did, whether or not it failed.
type Outcome struct {
	// Machine is what was last seen. Its ID is empty if that is nothing.
	Machine fly.Machine
	// Former is the machine as it was found.
	Former fly.Machine
	// Applied tells that Fly holds the new config.
	Applied bool
	// AwaitingHealth tells that the machine should be running well, and was not seen to.
	AwaitingHealth bool
}

// Update changes a machine under its lease, and reboots it only if it must.
func (m *Manager) Update(ctx context.Context, app, id string, change Change) (Outcome, error) {
	limit := change.Timeout
	if !change.Deadline.IsZero() {
		limit = min(limit, time.Until(change.Deadline))
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	outcome := Outcome{AwaitingHealth: change.AwaitingHealth}
	machine, err := m.withLease(bounded, app, id, func(t *tracker) error {
		outcome.Former = t.machine
		err := t.update(bounded, change, &outcome)
		if err == nil {
			if !IsMidRollout(t.machine) {
				return nil
			}
			return m.ClearRole(bounded, app, id)
		}
		if !change.RollBack || !outcome.Applied || ctx.Err() != nil {
			return err
		}
		if change.OnFailure != nil {
			change.OnFailure()
		}
		return errors.Join(err, t.rollBack(ctx, change, &outcome))
	})
	outcome.Machine = machine
	return outcome, err
}

func (t *tracker) update(ctx context.Context, change Change, outcome *Outcome) error {
	live := t.machine.PinnedConfig()
	config := live.Clone()
	change.Edit(config)
	run := shouldRun(t.machine, config, change)

	if change.Reboot || !live.EqualExceptMetadata(config) || run && needsNewVersion(t.machine, change) {
		if change.MarkUntilHealthy && run {
			SetRole(config, RoleAwaitingHealth)
		}
		err := t.sendVersion(ctx, config, run, change.MinSecretsVersion)
		if err != nil {
			outcome.AwaitingHealth = outcome.AwaitingHealth || run && errors.Is(err, retry.ErrOutcomeUnknown)
			return err
		}
		outcome.Applied, outcome.AwaitingHealth = true, run
		if change.OnSent != nil {
			change.OnSent(t.machine)
		}
		if err := t.awaitVersion(ctx, run, change.Goal.WaitFor); err != nil {
			return err
		}
		outcome.AwaitingHealth = false
		if run {
			return nil
		}
		return t.moveTo(ctx, change.Goal)
	}

	if err := t.writeMetadata(ctx, config); err != nil {
		return err
	}
	outcome.Applied = true
	if run && change.AwaitingHealth && change.Goal.WaitFor == WaitHealthy {
		t.ignorePastEvents()
		if err := t.awaitHealth(ctx); err != nil {
			return err
		}
	}
	outcome.AwaitingHealth = false
	return t.moveTo(ctx, change.Goal)
}

func shouldRun(machine fly.Machine, config fly.Config, change Change) bool {
	if change.Goal.State != "" {
		return change.Goal.State == fly.StateStarted
	}
	if config.IsStandby() && !machine.Config.IsStandby() {
		return false
	}
	return change.AwaitingHealth || machine.State == fly.StateStarted || machine.State == fly.StateFailed
}

// needsNewVersion reports a machine that a mere start would not bring up.
func needsNewVersion(machine fly.Machine, change Change) bool {
	return machine.State == fly.StateFailed || change.AwaitingHealth && machine.State != fly.StateStarted
}

// sendVersion gives the machine a new version exactly once. Under our lease,
// any new version is the one that we sent.
func (t *tracker) sendVersion(ctx context.Context, config fly.Config, run bool, minSecretsVersion int64) error {
	t.ignorePastEvents()
	former := t.machine.InstanceID
	request := fly.MachineRequest{
		Config: config, Region: t.machine.Region, SkipLaunch: !run,
		MinSecretsVersion: minSecretsVersion, CurrentVersion: former,
	}
	machine, _, err := retry.AtMostOnce(ctx, t.policy, retry.Write[fly.Machine]{
		Send: func() (machine fly.Machine, err error) {
			err = t.policy.For(ctx, t.policy.WhileImageOrHostLags, func() error {
				machine, err = t.api.UpdateMachine(ctx, t.ref(), request)
				return err
			})
			return machine, err
		},
		Find: func(ctx context.Context) (fly.Machine, bool, error) {
			machine, err := t.api.GetMachine(ctx, t.app, t.machine.ID)
			return machine, err == nil && machine.InstanceID != former, err
		},
	})
	if err != nil {
		return err
	}
	if t.machine = machine; machine.InstanceID != former {
		t.replaced = former
	}
	return nil
}

func (t *tracker) awaitVersion(ctx context.Context, run bool, waitFor WaitFor) error {
	if run {
		return t.awaitBoot(ctx, waitFor)
	}
	return t.awaitRest(ctx)
}

// rollBack restores the former config, pinned to its digest. Its error says how that went.
func (t *tracker) rollBack(ctx context.Context, change Change, outcome *Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, change.Timeout)
	defer cancel()
	former := outcome.Former.PinnedConfig()
	run := shouldRun(outcome.Former, former, Change{AwaitingHealth: change.AwaitingHealth})
	_, err := t.read(ctx)
	if err == nil {
		err = t.policy.For(ctx, t.policy.WhileBusy, func() error { return t.sendVersion(ctx, former, run, change.MinSecretsVersion) })
	}
	if err != nil {
		return fmt.Errorf("its former config could not be put back: %w", err)
	}
	outcome.Applied = false
	if err := t.awaitVersion(ctx, run, WaitHealthy); err != nil {
		return fmt.Errorf("its former config is back, but: %w", err)
	}
	outcome.AwaitingHealth = false
	return fmt.Errorf("machine %s is back on its former config", t.machine.ID)
}
