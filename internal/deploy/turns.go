package deploy

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

// errMustAskAgain is returned for a machine that was admitted as not serving, and is serving.
var errMustAskAgain = errors.New("the machine has begun to serve")

// turn is the work on one member.
type turn struct {
	candidate
	// disrupts is false if the work leaves the member in service, and so need not wait.
	disrupts bool
	// alwaysWaits is set if it waits even under the strategy immediate, whose announced outage is only for restarts.
	alwaysWaits bool
	work        func(admission) error
}

// turns is work on the members of one group.
type turns struct {
	all []turn
	// members holds the IDs of those that count against the budget.
	members        []string
	limit          int
	firstGoesAlone bool
	// halted ends when halt is called, which a turn that fails does. No turn begins after that.
	halted context.Context
	halt   func()
}

// takeTurns works on members so that no more than the limit are unable to serve at once.
func (r *run) takeTurns(ctx context.Context, t turns) error {
	var running errgroup.Group
	var failed failures
	var budget budget
	if r.journal.isUntouched() {
		// The list that the lock has read serves for as long as any other would.
		budget.members, budget.readAt = r.pick(byID(r.observed.Machines), t.members), r.observed.Time
	}
	isImmediate := r.plan.Strategy == plan.Immediate
	if !isImmediate {
		running.SetLimit(max(t.limit, parallelism))
	}
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	defer context.AfterFunc(t.halted, stopWaiting)() //nolint:contextcheck // halted only signals a failure.
	step := func(work func() error) error { return haltingStep(t.halted, t.halt, work) }
	admit := func(pending ...turn) (admission, error) {
		request := budgetRequest{limit: t.limit, patience: r.HealthTimeout}
		request.read = func(ctx context.Context) ([]fly.Machine, error) {
			machines, err := r.list(ctx)
			return r.pick(machines, t.members), err
		}
		for _, each := range pending {
			request.candidates = append(request.candidates, each.candidate)
		}
		return budget.admit(waiting, r.policy, request)
	}
	begin := func(next turn, admitted admission) {
		running.Go(func() error {
			// This comes after the step has halted the deploy, so that a failure lets no other machine in.
			defer budget.release(next.id)
			failed.add(step(func() error {
				for {
					err := next.work(admitted)
					if !errors.Is(err, errMustAskAgain) {
						return err
					}
					budget.release(next.id)
					if admitted, err = admit(next); err != nil {
						return step(func() error { return err })
					}
				}
			}))
			return nil
		})
	}

	var pending []turn
	for _, next := range t.all {
		if next.disrupts && (!isImmediate || next.alwaysWaits) {
			pending = append(pending, next)
		} else {
			begin(next, admission{reserved: true, budget: &budget})
		}
	}
	// A member that is still being proved, or restarts under the strategy immediate, takes no turn, but is in the way of those that do.
	_ = running.Wait() // The errors are in failed.
	for goesAlone := t.firstGoesAlone && t.limit > 1; len(pending) > 0 && t.halted.Err() == nil; goesAlone = false {
		admitted, err := admit(pending...)
		if err != nil {
			failed.add(step(func() error { return err }))
			break
		}
		begin(pending[admitted.index], admitted)
		pending = slices.Delete(pending, admitted.index, admitted.index+1)
		if goesAlone {
			_ = running.Wait() // The errors are in failed.
		}
	}
	_ = running.Wait() // The errors are in failed.
	return failed.err()
}

// pick returns some machines of a list. One that is missing has the state destroyed, unless it was meant to destroy itself.
func (r *run) pick(machines map[string]fly.Machine, ids []string) (picked []fly.Machine) {
	for _, id := range ids {
		live, exists := machines[id]
		if !exists {
			live = r.seen(id)
			live.ID, live.State = id, fly.StateDestroyed
		}
		if exists || !live.Config.AutoDestroy() {
			picked = append(picked, live)
		}
	}
	return picked
}

// listing lets the groups of a deploy share one list of the fleet.
type listing struct {
	// reading guards the rest.
	reading  lifecycle.Lock
	began    time.Time
	machines map[string]fly.Machine
}

// list returns the fleet's machines by ID, from a read that began no earlier than the call. The caller must not change the result.
func (r *run) list(ctx context.Context) (map[string]fly.Machine, error) {
	asked := time.Now()
	unlock, err := r.listing.reading.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if r.listing.machines != nil && !r.listing.began.Before(asked) {
		return r.listing.machines, nil
	}
	if err := r.checkLock(ctx); err != nil {
		return nil, err
	}
	known := slices.DeleteFunc(r.leases.known(), func(id string) bool { return !r.leases.isExpected(id) })
	now, err := r.observeMachines(ctx, r.Fleet, known)
	if err != nil {
		return nil, err
	}
	r.listing.began, r.listing.machines = now.Time, byID(now.Machines)
	return r.listing.machines, nil
}
