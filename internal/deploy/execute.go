package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// executor carries out one Plan.
type executor struct {
	*Run
	spec    Spec
	plan    Plan
	images  imagePins
	journal journal
	// cleanups counts the temporary machines that are being destroyed while the deploy goes on.
	cleanups sync.WaitGroup

	// halted ends at the first failure, after which no step begins. Steps that are under way finish.
	halted context.Context
	halt   context.CancelFunc
}

// Deploy brings the fleet to what spec wants. It adds machines before it removes any,
// and takes up where a deploy that was killed left off. If it fails, the error is the
// cause, and the Result tells what became of the fleet.
func (r *Run) Deploy(ctx context.Context, spec Spec) (Result, error) {
	bounded, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	plan, err := NewPlan(r.fleet, spec, r.observed)
	if err == nil && plan.needsVolumes() {
		if err = r.observeVolumes(bounded); err == nil {
			plan, err = NewPlan(r.fleet, spec, r.observed)
		}
	}
	if err != nil {
		return Result{}, err
	}
	e := &executor{Run: r, spec: spec, plan: plan}
	for image, digest := range e.plan.Digests {
		e.images.byImage.Get(image).digest = digest
	}
	e.halted, e.halt = context.WithCancel(context.WithoutCancel(ctx))
	defer e.halt()

	err = e.apply(bounded)
	if e.cleanups.Wait(); err != nil {
		r.logf(ctx, "%s: the deploy failed: %v", r.fleet.Name, err)
		return e.rollBack(ctx, err), err
	}
	if err := e.removeOld(bounded); err != nil {
		return Result{Outcome: Unfinished, Aftermath: "The new config is serving, and the next apply finishes removing the old machines."}, err
	}
	r.logf(ctx, "%s: the deploy is complete", r.fleet.Name)
	return Result{Outcome: Deployed, Members: e.members(), Warnings: e.warnings()}, nil
}

// apply takes every step that a rollback can undo. Each phase ends in all groups before the next begins.
func (e *executor) apply(ctx context.Context) error {
	if err := e.destroyAll(ctx, e.plan.Leftovers); err != nil {
		return fmt.Errorf("removing what an earlier deploy left: %w", err)
	}
	if e.plan.Release != nil {
		if err := e.runRelease(ctx); err != nil {
			return fmt.Errorf("release_command failed, and no machine was changed: %w", err)
		}
	}
	if err := e.inEachGroup(ctx, e.runCanary); err != nil {
		return fmt.Errorf("the canary failed, and no machine was changed: %w", err)
	}
	if err := e.addFirst(ctx); err != nil {
		return err
	}
	for _, phase := range []func(context.Context, *GroupPlan) error{e.addMembers, e.admitJoining, e.updateMembers, e.updateStandbys} {
		if err := e.inEachGroup(ctx, phase); err != nil {
			return err
		}
	}
	return e.awaitSuccessors(ctx)
}

// inEachGroup runs a phase in all groups side by side.
func (e *executor) inEachGroup(ctx context.Context, phase func(context.Context, *GroupPlan) error) error {
	var running sync.WaitGroup
	var failed failures
	for i := range e.plan.Groups {
		running.Go(func() { failed.add(e.step(func() error { return phase(ctx, &e.plan.Groups[i]) })) })
	}
	running.Wait()
	return failed.err()
}

// step runs work unless the deploy has halted, and halts it if work fails.
func (e *executor) step(work func() error) error {
	if e.halted.Err() != nil {
		return nil //nolint:nilerr // The step that failed reports the error.
	}
	err := work()
	if err != nil {
		e.halt()
	}
	return err
}

func (e *executor) health() machine.Health {
	return machine.Health{WaitFor: machine.WaitHealthy, Timeout: e.spec.HealthTimeout, InFleet: true}
}

// leaving returns the machines that go once the deploy can no longer fail.
func (e *executor) leaving() []fly.Machine {
	leaving := slices.Concat(e.plan.ServingLeftovers, e.journal.movedMachines())
	for _, group := range e.plan.Groups {
		leaving = append(leaving, group.Remove...)
	}
	return leaving
}

// servingOf returns the machines to which the proxy may be sending requests.
func servingOf(machines []fly.Machine) []fly.Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(live fly.Machine) bool {
		return !live.IsReachable() || live.State != fly.StateStarted || !live.Config.HasServices()
	})
}

// awaitSuccessors makes sure that the new machines are still up before the old ones go.
func (e *executor) awaitSuccessors(ctx context.Context) error {
	leaving, added := e.leaving(), e.journal.addedMachines()
	if len(leaving) == 0 || len(added) == 0 {
		return nil
	}
	if len(servingOf(leaving)) > 0 {
		if err := fly.Sleep(ctx, e.policy.Drain); err != nil {
			return &retry.WaitError{For: "the proxy to find the new machines", Cause: err}
		}
	}
	var since time.Time
	return e.policy.Until(ctx, "the new machines to be healthy", func() (bool, string, error) {
		now, err := e.Observe(ctx, e.withHeld())
		if err != nil {
			return false, "", err
		}
		for _, addition := range added {
			live, exists := find(now.Members, addition.machine.ID)
			condition := machine.ConditionOf(live, now.Time)
			stopped := condition == machine.Idle && !live.Config.Autostarts() && !machine.IsJob(live.Config, true)
			if addition.Role == machine.RoleNone || condition != machine.Down && !stopped || !exists && addition.Config.AutoDestroy() {
				continue
			}
			status := fmt.Sprintf("%s is no longer healthy (%s)", nameOf(addition.machine), machine.Describe(live))
			if !exists {
				return false, "", fmt.Errorf("the new machine %s is gone", nameOf(addition.machine))
			}
			if since.IsZero() {
				since = now.Time
			} else if now.Time.Sub(since) >= e.spec.HealthTimeout {
				return false, "", errors.New(status)
			}
			return false, status, nil
		}
		return true, "", nil
	})
}

// removeOld drains and destroys the machines that leave.
func (e *executor) removeOld(ctx context.Context) error {
	leaving := slices.Concat(e.leaving(), e.journal.leftovers)
	if len(leaving) == 0 {
		return nil
	}
	if err := e.checkLock(ctx); err != nil {
		return err
	}
	if serving := servingOf(leaving); len(serving) > 0 {
		err := forAll(serving, func(live fly.Machine) error {
			e.logf(ctx, "%s: draining %s", e.fleet.Name, nameOf(live))
			return e.leased(live.ID).Retire(ctx)
		})
		if err != nil {
			return err
		}
		if err := fly.Sleep(ctx, e.policy.Drain); err != nil {
			return &retry.WaitError{For: "the old machines to drain", Cause: err}
		}
	}
	return e.destroyAll(ctx, leaving)
}

// membersOf returns the members that a group will have, standbys aside, as they were planned or created.
func (e *executor) membersOf(group *GroupPlan) []fly.Machine {
	members := slices.Clone(group.Keep)
	for _, update := range slices.Concat(group.Update, group.UpdateIdle) {
		if _, moved := find(e.journal.movedMachines(), update.Machine.ID); !moved {
			members = append(members, update.Machine)
		}
	}
	for _, addition := range e.journal.addedMachines() {
		if addition.Group == group.Group.Name && !addition.Config.IsStandby() {
			members = append(members, addition.machine)
		}
	}
	return members
}

// members returns every member of the fleet after a deploy that worked, as it was last read.
func (e *executor) members() []fly.Machine {
	members := slices.Clone(e.observed.Members)
	for _, addition := range e.journal.addedMachines() {
		members = append(members, addition.machine)
	}
	leaving := e.leaving()
	members = slices.DeleteFunc(members, func(live fly.Machine) bool {
		_, left := find(leaving, live.ID)
		return left
	})
	for i, live := range members {
		if leased := e.leased(live.ID); leased != nil {
			members[i] = leased.Machine()
		}
	}
	sortMachines(members)
	return members
}

func (e *executor) warnings() (warnings []Warning) {
	for _, warning := range e.journal.warnings {
		warnings = append(warnings, Warning{"Check the new volume", warning})
	}
	for _, group := range e.plan.Groups {
		if group.Unproved {
			warnings = append(warnings, Warning{NotTried, fmt.Sprintf("Every member of %s is stopped, and Fly's proxy would not start one, "+
				"so the new config has not been seen to work. Start a member to try it.", group.Group.Name)})
		}
		if down := describeUnavailable(group.Keep, e.observed.Time); down != "" {
			warnings = append(warnings, Warning{"A member is not healthy", fmt.Sprintf("In %s, %s. It needed no change, so the deploy left it alone.", group.Group.Name, down)})
		}
	}
	return slices.Concat(warnings, e.guessedVolumes(), keptVolumes(e.leaving()))
}
