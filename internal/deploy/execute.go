package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// takeSteps carries out the part of the plan that a rollback can undo. Each phase ends in all groups before the next begins.
func (r *run) takeSteps(ctx context.Context) error {
	if err := forAll(r.plan.Leftovers, func(m plan.Machine) error { return r.destroyTemporary(ctx, m.ID) }); err != nil {
		return fmt.Errorf("removing what an earlier deploy left: %w", err)
	}
	if r.plan.Release != nil {
		if err := r.runReleaseCommand(ctx, *r.plan.Release); err != nil {
			return fmt.Errorf("release_command failed, and no machine was changed: %w", err)
		}
	}
	if err := r.inEachGroup(ctx, r.runCanary); err != nil {
		return fmt.Errorf("the canary failed, and no machine was changed: %w", err)
	}
	r.journal.edit(func() { r.journal.learnt.HasTestedCanaries = true })
	first, err := r.addFirst(ctx)
	if err != nil {
		return err
	}
	addOthers := func(ctx context.Context, group plan.GroupPlan) error { return r.addMembers(ctx, group, first) }
	// A new standby comes before the update that makes a member of the old one, after which nothing would show that the group had one.
	for _, phase := range []func(context.Context, plan.GroupPlan) error{addOthers, r.admitJoining, r.addStandby, r.updateMembers, r.updateStandbys} {
		if err := r.inEachGroup(ctx, phase); err != nil {
			return err
		}
	}
	return r.step(func() error { return r.concludeFirst(ctx, first) })
}

// conclude carries out the rest of the plan, once the deploy can no longer fail.
func (r *run) conclude(ctx context.Context) error {
	if err := r.remove(ctx, r.leaving(), true); err != nil {
		return err
	}
	if err := r.destroyOwnTemporaries(ctx); err != nil {
		return err
	}
	for _, group := range r.plan.Groups {
		for _, id := range group.SetBackups {
			if err := r.setBackups(ctx, id, group.Backups); err != nil {
				return err
			}
		}
	}
	// The members that proved the config have held the lock until now.
	return forAll(r.journal.updatedMachines(), func(updated updatedMachine) error {
		if live := r.seen(updated.before.ID); updated.Boot != plan.Proves || !mustBePutToSleep(live) {
			return nil
		}
		return r.withLease(ctx, updated.before.ID, func(leased *machine.Leased) error { return putBackToSleep(ctx, leased) })
	})
}

// leaving returns the machines that go last.
func (r *run) leaving() []plan.Machine {
	leaving := slices.Clone(r.plan.LateLeftovers)
	for _, group := range r.plan.Groups {
		leaving = append(leaving, group.Remove...)
	}
	return leaving
}

// inEachGroup runs a phase in all groups side by side.
func (r *run) inEachGroup(ctx context.Context, phase func(context.Context, plan.GroupPlan) error) error {
	var running sync.WaitGroup
	var failed failures
	for _, group := range r.plan.Groups {
		running.Go(func() { failed.add(r.step(func() error { return phase(ctx, group) })) })
	}
	running.Wait()
	return failed.err()
}

// step runs work unless the deploy has halted, and halts it if work fails.
func (r *run) step(work func() error) error { return haltingStep(r.halted, r.halt, work) }

func haltingStep(halted context.Context, halt func(), work func() error) error {
	if halted.Err() != nil {
		return nil //nolint:nilerr // The step that failed reports the error.
	}
	err := work()
	if err != nil {
		halt()
	}
	return err
}

func (r *run) health() machine.Health {
	return machine.Health{WaitFor: machine.WaitHealthy, Timeout: r.HealthTimeout, InFleet: true}
}

// mustBePutToSleep reports whether a machine that was booted only to prove its config would go on running.
func mustBePutToSleep(live fly.Machine) bool {
	return live.State == fly.StateStarted && !live.Config.Autostops()
}

func putBackToSleep(ctx context.Context, leased *machine.Leased) error {
	if !mustBePutToSleep(leased.Machine()) {
		return nil
	}
	return leased.MoveTo(ctx, fly.StateStopped, machine.Health{})
}
