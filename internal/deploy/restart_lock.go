package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// lockDeployment waits until no other run is at work on the app's deployment, since each would use the whole budget.
// It returns the lease of a machine that is running, which a deploy or another restart then finds. It is nil if none runs.
func (r restart) lockDeployment(ctx context.Context) (*machine.Leased, error) {
	// The pauses are random, so that two runs which have seen each other do not meet again.
	for pauses := r.policy.NewBackoff(); ; {
		lock, err := r.tryToLock(ctx)
		if !errors.As(err, new(*machine.HeldError)) && !errors.Is(err, errAnchorIsGone) {
			return lock, err
		}
		if stop := fly.Sleep(ctx, min(pauses.NextBackOff(), r.policy.LeaseTTL)); stop != nil {
			return nil, &retry.WaitError{For: "another run to finish", LastSeen: err.Error(), Cause: stop}
		}
	}
}

var errAnchorIsGone = errors.New("a machine has gone")

func (r restart) tryToLock(ctx context.Context) (*machine.Leased, error) {
	observed, err := r.observeMachines(ctx, Deployment(r.app), nil)
	machines := slices.DeleteFunc(observed.Machines, func(live fly.Machine) bool { return !live.IsReachable() })
	slices.SortFunc(machines, func(a, b fly.Machine) int { return strings.Compare(a.ID, b.ID) })
	anchor := slices.IndexFunc(machines, func(live fly.Machine) bool {
		return live.State == fly.StateStarted && !live.Config.IsScheduled() && !machine.IsOneOff(live)
	})
	if err != nil {
		return nil, err
	}

	var lock *machine.Leased
	if anchor >= 0 {
		if lock, err = r.machines.TryLease(ctx, r.app, machines[anchor]); errors.Is(err, fly.ErrGone) {
			return nil, errAnchorIsGone
		} else if err != nil {
			return nil, err
		}
		machines = slices.Delete(machines, anchor, anchor+1)
	}
	// A check counts only once this run can be seen too.
	err = forAllUpTo(leaseParallelism, machines, func(live fly.Machine) error { return r.machines.RequireUnleased(ctx, r.app, live.ID) })
	if err != nil && lock != nil {
		lock.Release(ctx)
		return nil, err
	}
	return lock, err
}
