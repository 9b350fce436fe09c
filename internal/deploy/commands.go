package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// This file runs the temporary machines: the release command, canaries and machine checks.

// runTemporary creates a temporary machine, and passes it to verify. If that fails, it destroys the machine. Otherwise the caller must.
func (r *run) runTemporary(ctx context.Context, m newMachine, verify func(*machine.Leased) error) (id string, err error) {
	leased, err := r.create(ctx, m)
	if err != nil {
		return "", err
	}
	id = leased.Machine().ID
	return id, r.verifyTemporary(ctx, id, func() error { return r.use(ctx, leased, verify) })
}

func (r *run) verifyTemporary(ctx context.Context, id string, verify func() error) error {
	r.journal.edit(func() { r.journal.temporary = append(r.journal.temporary, id) })
	err := verify()
	if err == nil || errors.Is(err, machine.ErrLeaseLost) {
		return err
	}
	r.leases.doom(id) // The deploy ends, so no other lease need take over.
	return errors.Join(err, r.cleanUp(ctx, id, r.destroyUnused))
}

// cleanUp destroys a temporary machine of this run, and goes on for a moment after ctx has ended.
func (r *run) cleanUp(ctx context.Context, id string, destroy func(context.Context, string) error) error {
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	ctx, cancelTimeout := context.WithTimeout(ctx, r.HealthTimeout+r.policy.Windows.Cleanup)
	defer cancelTimeout()
	if err := destroy(ctx, id); err != nil {
		return fmt.Errorf("removing the temporary machine: %w", err)
	}
	r.journal.edit(func() {
		r.journal.temporary = slices.DeleteFunc(r.journal.temporary, func(other string) bool { return other == id })
	})
	return nil
}

// cleanUpLater is cleanUp for a machine whose command has ended, so that the deploy need not wait. What it fails to remove stays in the journal.
func (r *run) cleanUpLater(ctx context.Context, id string) {
	r.cleanups.Go(func() { _ = r.cleanUp(ctx, id, r.destroyTemporary) })
}

// destroyTemporary destroys a temporary machine while the deploy goes on.
func (r *run) destroyTemporary(ctx context.Context, id string) error {
	if err := r.keepLockWithout(ctx, id); err != nil {
		return err
	}
	return r.destroyUnused(ctx, id)
}

// destroyOwnTemporaries destroys those that are left when the deploy ends.
func (r *run) destroyOwnTemporaries(ctx context.Context) error {
	return forAll(read(&r.journal, &r.journal.temporary), func(id string) error { return r.cleanUp(ctx, id, r.destroyUnused) })
}

// runReleaseCommand runs the release command to its end, once. Its machine then stays as the record of that, until dropCommandRecord.
func (r *run) runReleaseCommand(ctx context.Context, step plan.ReleaseStep) (err error) {
	awaitExit := func(leased *machine.Leased) error { return leased.AwaitExit(ctx, r.ReleaseTimeout) }
	var id string
	if step.Running != nil {
		id = step.Running.ID
		r.logf(ctx, "%s: waiting for the release command that an earlier run began in %s", r.Fleet.Name, step.Running)
		err = r.verifyTemporary(ctx, id, func() error { return r.withLease(ctx, id, awaitExit) })
	} else if err = r.awaitFlyctlsReleaseCommand(ctx); err == nil {
		config := r.Configs.ReleaseCommand(r.plan.Image, r.largestOfDefaultGroup())
		machine.ForgetHistory(config)
		r.markVersion(config, "")
		// The exclusive name lets only one run at a time have a release machine.
		name := r.nameFor(r.Fleet.Name, string(machine.RoleRelease), true)
		id, err = r.runTemporary(ctx, newMachine{name: name, region: step.Region, config: config, role: machine.RoleRelease, isExclusive: true}, awaitExit)
	}
	if err == nil {
		r.journal.edit(func() { r.journal.commandRecord, r.journal.learnt.HasReleased = id, true })
	}
	return err
}

// dropCommandRecord follows a member's boot with the new release, after which that member is the record.
func (r *run) dropCommandRecord(ctx context.Context) {
	var id string
	r.journal.edit(func() { id, r.journal.commandRecord = r.journal.commandRecord, "" })
	if id != "" {
		r.cleanUpLater(ctx, id)
	}
}

func (r *run) largestOfDefaultGroup() (largest fly.Config) {
	for _, m := range r.snapshot.ByGroup(r.Spec.DefaultGroup)[r.Spec.DefaultGroup] {
		if live := r.seen(m.ID); live.IsReachable() && (largest == nil || live.Config.Guest().MemoryMB > largest.Guest().MemoryMB) {
			largest = live.PinnedConfig()
		}
	}
	return largest
}

// awaitFlyctlsReleaseCommand waits for one that fly deploy began, which holds no lease that would have kept this run out.
func (r *run) awaitFlyctlsReleaseCommand(ctx context.Context) error {
	running := func(observed Observed) int {
		return slices.IndexFunc(observed.Others, func(live fly.Machine) bool {
			return live.ProcessGroup() == fly.ReleaseCommandGroup && live.IsReachable() && !live.State.IsStopped()
		})
	}
	if running(r.observed) < 0 {
		return nil
	}
	ctx, cancel := retry.WithOptionalTimeout(ctx, r.ReleaseTimeout)
	defer cancel()
	return r.policy.Until(ctx, "the release command of a fly deploy to finish", func() (bool, string, error) {
		now, err := r.observeMachines(ctx, r.Fleet, nil)
		if i := running(now); err == nil && i >= 0 {
			return false, nameOf(now.Others[i]) + " is running; if it is stuck, destroy it with `fly machine destroy --force`", nil
		}
		return true, "", err
	})
}

// runCanary proves a group's new config on one more machine, which takes no traffic.
func (r *run) runCanary(ctx context.Context, group plan.GroupPlan) error {
	if group.Canary == nil {
		return nil
	}
	canary := newMachine{name: r.nameFor(group.Name, string(machine.RoleCanary), false), region: group.Canary.Region, role: machine.RoleCanary}
	canary.config = r.createdConfig(*group.Canary, canary.name)
	canary.config.DeleteMetadata(machine.UndoKey)
	canary.config.SkipDNSRegistration()
	id, err := r.runTemporary(ctx, canary, func(leased *machine.Leased) error {
		if err := leased.AwaitCreated(ctx, fly.StateStarted, r.health()); err != nil {
			return err
		}
		return r.runMachineChecks(ctx, group.Name, leased.Machine())
	})
	if err != nil {
		return err
	}
	return r.cleanUp(ctx, id, r.destroyTemporary)
}

// runMachineChecks tests a healthy machine with commands that each run in a temporary machine beside it.
func (r *run) runMachineChecks(ctx context.Context, group string, tested fly.Machine) error {
	return forAll(r.Configs.MachineChecks(group), func(check fly.Config) error {
		m := newMachine{name: r.nameFor(group, string(machine.RoleCheck), false), region: tested.Region, config: machineCheckConfig(check, tested), role: machine.RoleCheck}
		r.Fleet.mark(m.config, "")
		m.config.SetOrDeleteMetadata(machine.FleetKey, r.Record.FleetID)
		id, err := r.runTemporary(ctx, m, func(leased *machine.Leased) error { return leased.AwaitExit(ctx, r.HealthTimeout) })
		if err != nil {
			return fmt.Errorf("the machine check %q of %s failed: %w", strings.Join(check.Command("cmd"), " "), nameOf(tested), err)
		}
		r.cleanUpLater(ctx, id)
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
