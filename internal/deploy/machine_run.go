package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// MachineRun is one run's hold on a machine that is a resource by itself: its lease and, in a rollout, its turn.
type MachineRun struct {
	*Deployer
	app    string
	leased *machine.Leased
	// rollout is nil for a machine outside any rollout.
	rollout  *Rollout
	timeout  time.Duration
	deadline time.Time
}

// MachineSpec is what one machine should be.
type MachineSpec struct {
	Config fly.Config
	// State is started, stopped or suspended. If it is empty, a machine that is stopped on purpose stays so.
	State   fly.State
	WaitFor machine.WaitFor
	// Reboot makes a new version even if the config stays the same, as new secrets need.
	Reboot            bool
	MinSecretsVersion int64
	// AwaitingHealth is set if an earlier update was not seen to work.
	AwaitingHealth bool
}

// MachineResult tells what an update did, whether or not it failed.
type MachineResult struct {
	// Machine is what was last read.
	Machine fly.Machine
	// Applied is set if Fly holds the new config.
	Applied bool
	// AwaitingHealth is set if the machine should be healthy, and was not seen to be.
	AwaitingHealth bool
	// Aftermath says in words what a rollback did.
	Aftermath string
	// IsUnproved is set if the machine has a new config, is stopped, and has not tried it.
	IsUnproved bool
}

// LockMachine waits for a machine's turn in its rollout, if it has one, and leases it. timeout
// begins with the turn, and bounds the rest of this and the update. The caller must call Unlock.
func (d *Deployer) LockMachine(ctx context.Context, app, id string, rollout *Rollout, timeout time.Duration) (*MachineRun, error) {
	for {
		admitted := admission{reserved: true}
		var err error
		if rollout != nil {
			if admitted, err = d.awaitTurn(ctx, app, id, *rollout); err != nil {
				return nil, err
			}
		}
		r := &MachineRun{Deployer: d, app: app, rollout: rollout, timeout: timeout, deadline: time.Now().Add(timeout)}
		if err = r.lease(ctx, id); err == nil && !admitted.mustAskAgain(r.Machine()) {
			return r, nil
		}
		if err != nil {
			r.failRollout(id)
		}
		if r.unlock(ctx, id); err != nil {
			return nil, err
		}
	}
}

func (r *MachineRun) lease(ctx context.Context, id string) (err error) {
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	if r.leased, err = r.machines.Lease(ctx, r.app, id); err != nil {
		return err
	}
	if err = r.leased.Observe(ctx, r.leased.Machine()); err != nil {
		return err
	}
	return r.leased.AwaitSettled(ctx, machine.Health{})
}

// Machine returns the machine as it was last read.
func (r *MachineRun) Machine() fly.Machine { return r.leased.Machine() }

// Unlock releases the lease and the turn, even if ctx has ended.
func (r *MachineRun) Unlock(ctx context.Context) { r.unlock(ctx, r.Machine().ID) }

func (r *MachineRun) unlock(ctx context.Context, id string) {
	if r.leased != nil {
		r.leased.Release(ctx)
	}
	if r.rollout != nil {
		r.rolloutState().budget.release(id)
	}
}

func (r *MachineRun) rolloutState() *rolloutState { return r.rollouts.Get(r.app, r.rollout.Group) }

func (r *MachineRun) failRollout(name string) {
	if r.rollout != nil {
		r.rolloutState().fail(name)
	}
}

// Update changes the machine, and reboots it only if it must. In a rollout, a failure
// is rolled back, and stops every machine whose turn has not come.
func (r *MachineRun) Update(ctx context.Context, spec MachineSpec) (MachineResult, error) {
	bounded, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	before := r.Machine()
	spec.Reboot = spec.Reboot && (spec.MinSecretsVersion == 0 || machine.MinSecretsVersionOf(before) != spec.MinSecretsVersion)
	change, boot, isUnproved := r.planChange(before, spec)
	proof := boot == plan.Proves
	result := MachineResult{AwaitingHealth: spec.AwaitingHealth}
	reboots := change.NeedsNewVersion(before, time.Now())

	r.logf(ctx, "updating %s", nameOf(before))
	err := r.leased.Send(bounded, change)
	if err == nil {
		err = r.leased.Verify(bounded, change)
		result.Applied = !errors.Is(err, machine.ErrReverted)
	}
	if err == nil {
		result.AwaitingHealth, result.IsUnproved = false, isUnproved
		if r.rollout != nil && reboots && change.Run {
			r.rolloutState().recordProof(spec.Config)
		}
		if proof {
			err = putBackToSleep(bounded, r.leased)
		} else if spec.State != fly.StateStarted {
			err = r.leased.MoveTo(bounded, spec.State, change.Health)
		}
	} else if (reboots || before.State != fly.StateStarted) && change.Run && (result.Applied || errors.Is(err, retry.ErrOutcomeUnknown)) {
		result.AwaitingHealth = true
	}
	if err != nil {
		r.failRollout(nameOf(before))
	}
	if err != nil && r.rollout != nil && result.Applied && ctx.Err() == nil && !errors.Is(err, machine.ErrLeaseLost) {
		r.rollBack(ctx, before, change, proof, &result)
	}
	if err != nil && spec.Reboot && ctx.Err() == nil && r.leased.WasChanged() {
		result.Aftermath = strings.TrimSpace(result.Aftermath + " " + secretsNote)
	}
	result.Machine = r.Machine()
	return result, err
}

// planChange asks the planner whether the machine boots.
func (r *MachineRun) planChange(live fly.Machine, spec MachineSpec) (change machine.Change, boot plan.Boot, isUnproved bool) {
	change = machine.Change{
		Config: spec.Config.Clone(), Reboot: spec.Reboot, MinSecretsVersion: spec.MinSecretsVersion,
		AwaitingHealth: spec.AwaitingHealth, Health: machine.Health{WaitFor: spec.WaitFor},
	}
	if change.Config.DeleteMetadata(machine.RolloutKey); r.rollout != nil {
		change.Config.SetMetadata(machine.RolloutKey, r.rollout.Group)
	}
	if spec.State == fly.StateSuspended {
		change.Health.WaitFor = max(spec.WaitFor, machine.WaitStarted)
	}
	described := describeMachine(live, "", time.Now())
	described.AwaitsHealth = described.AwaitsHealth || spec.AwaitingHealth || live.State == fly.StateFailed
	isProved := r.rollout != nil && r.rolloutState().isProved(spec.Config)
	boot, isUnproved = plan.ForMachine(described, live.State == fly.StateSuspended, plan.MachineSpec{
		Restarts:       change.NeedsNewVersion(live, time.Now()),
		Wakes:          spec.Config.WakesOnRequest(),
		BecomesStandby: spec.Config.IsStandby() && !live.Config.IsStandby(),
		State:          spec.State,
		NeedsProof:     spec.WaitFor == machine.WaitHealthy && !isProved,
	})
	change.Run = boot != plan.StaysStopped
	if change.NeedsNewVersion(live, time.Now()) {
		machine.RecordMinSecretsVersion(change.Config, spec.MinSecretsVersion)
	}
	return change, boot, isUnproved
}

// rollBack restores the former config, pinned to its digest. It gets the update's timeout afresh.
func (r *MachineRun) rollBack(ctx context.Context, before fly.Machine, failed machine.Change, proof bool, result *MachineResult) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	if hadAlready(before, failed.Config) {
		result.Aftermath = interruptedNote
		return
	}
	r.logf(ctx, "rolling back %s", nameOf(before))
	restore := machine.Change{Config: before.PinnedConfig(), MinSecretsVersion: failed.MinSecretsVersion, Health: machine.Health{WaitFor: machine.WaitHealthy}}
	restore.Config.SetMetadata(machine.RolloutKey, r.rollout.Group)
	restore.Run = !proof && (failed.AwaitingHealth || machine.ShouldRun(before, time.Now()))
	// With the same config, as after new secrets, only a new version can bring the machine back.
	restore.Reboot = restore.Run && failed.Reboot
	err := r.leased.Refresh(ctx)
	if err == nil {
		err = r.leased.Send(ctx, restore)
	}
	if err != nil {
		result.Aftermath = fmt.Sprintf("Its former config could not be put back: %v.", err)
		return
	}
	result.Applied = false
	if err = r.leased.Verify(ctx, restore); err == nil && !restore.Run && r.Machine().State == fly.StateStarted && before.State != fly.StateStarted {
		err = r.leased.MoveTo(ctx, fly.StateStopped, machine.Health{})
	}
	if err != nil {
		result.Applied = errors.Is(err, machine.ErrReverted)
		result.Aftermath = fmt.Sprintf("The rollback failed too: %v. The next apply boots the machine again.", err)
		return
	}
	result.AwaitingHealth, result.Aftermath = false, fmt.Sprintf("The update was rolled back, so machine %s is back on its former config.", before.ID)
}
