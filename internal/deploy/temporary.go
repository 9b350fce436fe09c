package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	switch err = verify(leased); {
	case errors.Is(err, machine.ErrLeaseLost):
		return err
	case err == nil && addition.Role != machine.RoleCanary && len(e.observed.Members) > 0:
		// Its command has ended, so the deploy need not wait. In an empty fleet it must, because addFirst goes by the leases that are held.
		e.cleanups.Go(func() { _ = e.removeTemporary(ctx, leased) }) // What it fails to remove is in the journal, and is tried again.
		return nil
	}
	return errors.Join(err, e.removeTemporary(ctx, leased))
}

func (e *executor) removeTemporary(ctx context.Context, leased *machine.Leased) error {
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	ctx, cancelTimeout := context.WithTimeout(ctx, e.spec.HealthTimeout+e.policy.Windows.Cleanup)
	defer cancelTimeout()
	if err := e.destroy(ctx, leased.Machine(), false); err != nil {
		e.journal.recordLeftover(leased.Machine())
		return fmt.Errorf("removing the temporary machine: %w", err)
	}
	return nil
}

// runRelease runs the release command to its end, once.
func (e *executor) runRelease(ctx context.Context) error {
	if err := e.awaitFlyctlsRelease(ctx); err != nil {
		return err
	}
	return e.withTemporary(ctx, *e.plan.Release, func(leased *machine.Leased) error { return leased.AwaitExit(ctx, e.spec.Release.Timeout) })
}

// awaitFlyctlsRelease waits for a release command that fly deploy began, which holds no lease that would have kept this run out.
func (e *executor) awaitFlyctlsRelease(ctx context.Context) error {
	running := func(observed Observed) int {
		return slices.IndexFunc(observed.Others, func(live fly.Machine) bool {
			return live.ProcessGroup() == fly.ReleaseCommandGroup && live.IsReachable() && !live.State.IsStopped()
		})
	}
	if running(e.observed) < 0 {
		return nil
	}
	ctx, cancel := retry.WithOptionalTimeout(ctx, e.spec.Release.Timeout)
	defer cancel()
	return e.policy.Until(ctx, "the release command of a fly deploy to finish", func() (bool, string, error) {
		now, err := e.Observe(ctx, e.withHeld())
		if i := running(now); err == nil && i >= 0 {
			return false, nameOf(now.Others[i]) + " is running; if it is stuck, destroy it with `fly machine destroy --force`", nil
		}
		return true, "", err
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
	return e.withTemporary(ctx, canary, func(leased *machine.Leased) error {
		if err := leased.AwaitCreated(ctx, fly.StateStarted, e.health()); err != nil {
			return err
		}
		return e.runMachineChecks(ctx, group.Group.MachineChecks, leased.Machine())
	})
}

// runMachineChecks tests a healthy machine with commands that each run in a temporary machine beside it.
func (e *executor) runMachineChecks(ctx context.Context, checks []fly.Config, tested fly.Machine) error {
	return forAll(checks, func(check fly.Config) error {
		addition := Addition{Slot: Slot{Group: e.fleet.GroupOf(tested), Region: tested.Region}, Config: machineCheckConfig(check, tested), Role: machine.RoleCheck}
		err := e.withTemporary(ctx, addition, func(leased *machine.Leased) error { return leased.AwaitExit(ctx, e.spec.HealthTimeout) })
		if err != nil {
			return fmt.Errorf("the machine check %q of %s failed: %w", strings.Join(check.Command("cmd"), " "), nameOf(tested), err)
		}
		return nil
	})
}

// machineCheckConfig completes a check's config with what it takes from the machine that it tests.
func machineCheckConfig(check fly.Config, tested fly.Machine) fly.Config {
	config := check.Clone()
	config.SetImage(cmp.Or(check.Image(), tested.PinnedConfig().Image()))
	if len(check.Command("entrypoint")) == 0 {
		config.SetCommand("entrypoint", tested.Config.Command("entrypoint"))
	}
	own := check.Env()
	for name, value := range tested.Config.Env() {
		if _, isSet := own[name]; !isSet {
			config.SetEnv(name, value)
		}
	}
	config.SetEnv("FLY_TEST_MACHINE_IP", tested.PrivateIP)
	return config
}
