package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// mayTakeTraffic reports whether the proxy may be sending requests to a machine, or may still have some under way.
func mayTakeTraffic(live fly.Machine) bool {
	neverJoined := live.Cordoned && kindOf(live) != plan.Member && kindOf(live) != plan.Leaving
	// One that is starting may have been woken for a request.
	return live.IsReachable() && live.State.IsUp() && live.Config.HasServices() && !neverJoined
}

// awaitSuccessors makes sure that the new machines are still up before the old ones go.
func (r *run) awaitSuccessors(ctx context.Context) error {
	leaving, added := r.leaving(), r.journal.addedMachines()
	if len(leaving) == 0 || len(added) == 0 {
		return nil
	}
	if slices.ContainsFunc(leaving, func(m plan.Machine) bool { return m.Status == plan.Asleep || mayTakeTraffic(r.seen(m.ID)) }) {
		if err := fly.Sleep(ctx, r.policy.Drain); err != nil {
			return &retry.WaitError{For: "the proxy to find the new machines", Cause: err}
		}
	}
	var since time.Time
	return r.policy.Until(ctx, "the new machines to be healthy", func() (bool, string, error) {
		machines, err := r.list(ctx)
		if err != nil {
			return false, "", err
		}
		for _, addition := range added {
			was := r.seen(addition.id)
			live, exists := machines[addition.id]
			condition := machine.ConditionOf(live, time.Now())
			hasStopped := condition == machine.Idle && !live.Config.WakesOnRequest() && !machine.IsJob(live.Config, true)
			// Without checks, a machine looks healthy between two crashes.
			isFailing := condition == machine.Down || hasStopped || machine.HasJustExited(live, time.Now())
			switch {
			case addition.Boot == plan.StaysStopped, !isFailing, !exists && was.Config.AutoDestroy():
				continue
			case !exists:
				return false, "", fmt.Errorf("the new machine %s is gone", nameOf(was))
			case since.IsZero():
				since = time.Now()
			}
			status := fmt.Sprintf("%s is no longer healthy (%s)", nameOf(was), machine.Describe(live))
			if time.Since(since) >= r.HealthTimeout {
				return false, "", errors.New(status)
			}
			return false, status, nil
		}
		return true, "", nil
	})
}

// remove destroys machines. It marks all of them before it stops any, so that a later run knows what each is owed.
// If others go on serving, drains must be set, and those that take traffic are drained first.
func (r *run) remove(ctx context.Context, machines []plan.Machine, drains bool) error {
	if len(machines) == 0 {
		return nil
	}
	if err := r.checkLock(ctx); err != nil {
		return err
	}
	r.journal.edit(func() { r.journal.isRemoving = true })
	var isDraining atomic.Bool
	err := forAll(machines, func(m plan.Machine) error {
		r.leases.doom(m.ID)
		return ignoreLost(r.withLeaseIfReachable(ctx, m.ID, func(leased *machine.Leased) error {
			drained, err := r.retire(ctx, leased, m, drains)
			if drained {
				isDraining.Store(true)
			}
			return err
		}))
	})
	if err != nil {
		return err
	}
	if isDraining.Load() {
		if err := fly.Sleep(ctx, r.policy.Drain); err != nil {
			return &retry.WaitError{For: "the old machines to drain", Cause: err}
		}
	}
	return forAll(machines, func(m plan.Machine) error { return r.destroy(ctx, m.ID, (*machine.Leased).Destroy) })
}

// retire marks a machine as leaving and, if it is to be drained, takes it out of the proxy's rotation.
func (r *run) retire(ctx context.Context, leased *machine.Leased, m plan.Machine, drains bool) (isDraining bool, err error) {
	if err = leased.Refresh(ctx); err == nil && drains {
		err = r.awaitEndOfRun(ctx, leased, m)
	}
	if err != nil {
		return false, err
	}
	live := leased.Machine()
	if sizes := r.formerSizes(); len(sizes) > 0 && kindOf(live) == plan.Member {
		note, exists := readUndoNote(live)
		if !exists || note.Since != r.Record.Generation {
			// Whatever the machine differs in is still somebody else's change.
			note = undoNote{Since: r.Record.Generation, KeepsApplied: true}
		}
		note.Sizes = sizes
		if err := leased.SetMetadata(ctx, machine.UndoKey, note.String()); err != nil {
			return false, err
		}
	}
	if drains && mayTakeTraffic(live) {
		r.logf(ctx, "%s: draining %s", r.Fleet.Name, nameOf(live))
		return true, leased.Retire(ctx)
	}
	// One that is stopped already is owed no boot.
	if kindOf(live) == plan.Member && machine.ShouldRun(live, time.Now()) {
		return false, leased.SetMetadata(ctx, machine.RoleKey, string(machine.RoleLeaving))
	}
	return false, nil
}

func (r *run) withLeaseIfReachable(ctx context.Context, id string, step func(*machine.Leased) error) error {
	if !r.seen(id).IsReachable() && !r.leases.holds(id) {
		return fly.ErrHostUnreachable
	}
	return r.withLease(ctx, id, step)
}

// ignoreLost returns nil for the error of a machine that is gone or whose host is, which needs no more than a delete.
func ignoreLost(err error) error {
	if errors.Is(err, fly.ErrHostUnreachable) {
		return nil
	}
	return fly.IgnoreGone(err)
}

// destroyUnused destroys a machine that serves nobody, without stopping it first.
func (r *run) destroyUnused(ctx context.Context, id string) error {
	return r.destroy(ctx, id, (*machine.Leased).Delete)
}

func (r *run) destroy(ctx context.Context, id string, how func(*machine.Leased, context.Context) error) error {
	live := r.seen(id)
	if live.ID == "" {
		return nil // This run has destroyed it already.
	}
	r.logf(ctx, "%s: destroying %s", r.Fleet.Name, nameOf(live))
	r.leases.doom(id)
	err := r.withLeaseIfReachable(ctx, id, func(leased *machine.Leased) error {
		if err := leased.Refresh(ctx); err != nil {
			return err
		}
		return how(leased, ctx)
	})
	if err != nil && ignoreLost(err) == nil {
		_, err = r.machines.Destroy(ctx, r.Fleet.App, id)
	}
	if err != nil {
		return fmt.Errorf("destroying %s: %w", nameOf(live), err)
	}
	r.leases.forget(ctx, id)
	return nil
}
