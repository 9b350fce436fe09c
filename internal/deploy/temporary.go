package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// withTemporary creates a temporary machine, passes it to verify, and destroys it whatever happens.
func (e *executor) withTemporary(ctx context.Context, addition Addition, verify func(*machine.Leased) error) error {
	// The exclusive name lets only one run at a time have a release machine.
	leased, err := e.create(ctx, addition, addition.Role == machine.RoleRelease)
	if err != nil {
		return err
	}
	err = verify(leased)

	cleanupCtx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	cleanupCtx, cancelTimeout := context.WithTimeout(cleanupCtx, e.spec.HealthTimeout+e.policy.Windows.Cleanup)
	defer cancelTimeout()
	if errors.Is(err, machine.ErrLeaseLost) {
		return err
	}
	if removeErr := e.destroy(cleanupCtx, leased.Machine(), false); removeErr != nil {
		e.journal.recordLeftover(leased.Machine())
		err = errors.Join(err, fmt.Errorf("removing the temporary machine: %w", removeErr))
	}
	return err
}

// runRelease runs the release command to its end, once.
func (e *executor) runRelease(ctx context.Context) error {
	return e.withTemporary(ctx, *e.plan.Release, func(leased *machine.Leased) error {
		if timeout := e.spec.Release.Timeout; timeout > 0 {
			bounded, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			return leased.AwaitExit(bounded)
		}
		return leased.AwaitExit(ctx)
	})
}

// runCanary proves a group's new config on one more machine, which takes no traffic.
func (e *executor) runCanary(ctx context.Context, group *GroupPlan) error {
	if group.Canary == nil {
		return nil
	}
	canary := *group.Canary
	canary.Config = canary.Config.Clone()
	canary.Config.SkipDNSRegistration()
	return e.withTemporary(ctx, canary, func(leased *machine.Leased) error { return leased.AwaitCreated(ctx, fly.StateStarted, e.health()) })
}
