package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// updateMembers updates the members that must be healthy afterwards and then, once the config has been proved, those that stay stopped.
func (r *run) updateMembers(ctx context.Context, group plan.GroupPlan) error {
	running := turns{members: stayingIn(group), limit: group.MaxUnavailable, halted: r.halted, halt: r.halt}
	for _, added := range r.journal.addedMachines() {
		if added.Group == group.Name && added.Watches == nil {
			running.members = append(running.members, added.id)
		}
	}
	stopped := running
	running.firstGoesAlone = group.FirstGoesAlone
	for _, update := range group.Update {
		next := turn{candidate: candidate{id: update.Machine.ID, staysIdle: update.Boot == plan.StaysStopped}, disrupts: update.Disrupts}
		next.alwaysWaits = update.Machine.Status == plan.Running && !update.Restarts && update.ExtendToGB == 0
		next.work = func(admitted admission) error { return r.update(ctx, group.Name, update, admitted) }
		if next.staysIdle {
			stopped.all = append(stopped.all, next)
		} else {
			running.all = append(running.all, next)
		}
	}
	if err := r.takeTurns(ctx, running); err != nil {
		return err
	}
	return r.takeTurns(ctx, stopped)
}

// stayingIn returns the IDs of the members that a group keeps, standbys aside.
func stayingIn(group plan.GroupPlan) (ids []string) {
	for _, m := range group.Keep {
		ids = append(ids, m.ID)
	}
	for _, update := range group.Update {
		ids = append(ids, update.Machine.ID)
	}
	return ids
}

func (r *run) updateStandbys(ctx context.Context, group plan.GroupPlan) error {
	return forAll(group.UpdateStandbys, func(update plan.Update) error {
		return r.step(func() error { return r.update(ctx, group.Name, update, admission{reserved: true, budget: &budget{}}) })
	})
}

// update carries out one update. If the member's host refuses it, and no volume ties it there, the planner is asked again.
func (r *run) update(ctx context.Context, group string, update plan.Update, admitted admission) (err error) {
	id := update.Machine.ID
	onlyRelabels := !update.Restarts && update.ExtendToGB == 0 && update.Machine.CanServe() && update.Machine.Kind == plan.Member
	if onlyRelabels && isLeasedOnlyInTurn(r.seen(id)) && !r.leases.holds(id) {
		err = r.relabel(ctx, group, update)
	} else {
		err = r.withLease(ctx, id, func(leased *machine.Leased) error { return r.updateLeased(ctx, leased, group, update, admitted) })
	}
	switch {
	case err == nil:
		admitted.budget.finish(r.seen(id))
		r.logf(ctx, "%s: %s is updated, and is %s", r.Fleet.Name, update.Machine, r.seen(id).State)
	case (fly.IsHostFull(err) || errors.Is(err, fly.ErrHostUnreachable)) && update.Machine.Volume == "":
		r.logf(ctx, "%s: %s must move to another host, because %v", r.Fleet.Name, update.Machine, err)
		r.journal.recordStuck(id)
		r.halt()
	default:
		return fmt.Errorf("updating %s: %w", update.Machine.Name, err)
	}
	return nil
}

// relabel changes only the metadata of a member that Fly's proxy may have to wake meanwhile.
func (r *run) relabel(ctx context.Context, group string, update plan.Update) error {
	live, err := r.machines.Get(ctx, r.Fleet.App, update.Machine.ID)
	if err == nil && !live.IsReachable() {
		err = fly.ErrHostUnreachable
	}
	if err != nil {
		return err
	}
	config := r.updatedConfig(group, live, update)
	r.recordUpdate(updatedMachine{Update: update, group: group, before: live, sent: config})
	live, err = r.machines.Relabel(ctx, r.Fleet.App, live, config, r.health())
	r.leases.update(live)
	return err
}

func (r *run) recordUpdate(updated updatedMachine) {
	r.journal.edit(func() { r.journal.updated = append(r.journal.updated, updated) })
}

// updateLeased sends one update and verifies it.
func (r *run) updateLeased(ctx context.Context, leased *machine.Leased, group string, update plan.Update, admitted admission) error {
	if err := r.readBetweenRuns(ctx, leased, update); err != nil {
		return err
	}
	readAt, config := time.Now(), r.updatedConfig(group, leased.Machine(), update)
	resolved, err := r.images.pin(ctx, config)
	if err != nil {
		return err
	}
	defer resolved(fly.Machine{})
	if time.Since(readAt) >= r.policy.Poll {
		// Another machine took long to resolve the image.
		if err := r.readBetweenRuns(ctx, leased, update); err != nil {
			return err
		}
	}
	live := leased.Machine()
	if r.halted.Err() != nil {
		return nil // The step that failed reports the error.
	}
	if admitted.mustAskAgain(live) {
		return errMustAskAgain
	}
	change := r.changeOf(live, config, update.Boot != plan.StaysStopped)
	change.Reboot = update.Reboots
	if err := r.prepare(ctx, leased, update, &change); err != nil {
		return err
	}

	r.logf(ctx, "%s: updating %s", r.Fleet.Name, nameOf(live))
	err = r.send(ctx, leased, change)
	if leased.WasChanged() || hadAlready(live, config) {
		r.recordUpdate(updatedMachine{Update: update, group: group, before: live, sent: config})
	}
	if sent := leased.Machine(); err == nil {
		// The former digest may come from a reply that lags, so it counts only once the update has worked.
		if sent.ImageRef.Digest != "" && sent.ImageRef.Digest != live.ImageRef.Digest {
			resolved(sent)
		}
		err = leased.AwaitResult(ctx, change)
	}
	if err == nil && update.Restarts {
		r.dropCommandRecord(ctx)
	}
	// The role stays until the checks have passed, so that the run after a kill repeats them.
	if err == nil && update.IsTested && isAwaitingHealth(leased.Machine()) {
		resolved(leased.Machine())
		err = r.runMachineChecks(ctx, group, leased.Machine())
	}
	if err == nil {
		admitted.budget.expectRelease()
		err = leased.Conclude(ctx, change)
	}
	if err != nil {
		r.halt() // This comes before the next machine gets to resolve the image.
		return err
	}
	resolved(leased.Machine())
	return nil
}

// send sends a change, with the latest secrets if it makes a new version.
func (r *run) send(ctx context.Context, leased *machine.Leased, change machine.Change) (err error) {
	if change.NeedsNewVersion(leased.Machine(), time.Now()) {
		change.Config = change.Config.Clone()
		if change.MinSecretsVersion, err = r.giveSecrets(ctx, change.Config); err != nil {
			return err
		}
	}
	return leased.Send(ctx, change)
}

func (r *run) changeOf(live fly.Machine, config fly.Config, mustRun bool) machine.Change {
	return machine.Change{
		Config: config, Health: r.health(),
		// The proxy may have woken a member that was asleep.
		Run:            mustRun || live.State == fly.StateStarted,
		AwaitingHealth: mustRun && machine.ConditionOf(live, time.Now()) == machine.Down,
	}
}

// prepare does what must come before an update: it takes back a member that was leaving, and extends the volume.
func (r *run) prepare(ctx context.Context, leased *machine.Leased, update plan.Update, change *machine.Change) error {
	live := leased.Machine()
	// The role goes afterwards, so that a cordoned machine is never taken for a member.
	if machine.RoleOf(live) == machine.RoleLeaving && live.Cordoned {
		if err := leased.Uncordon(ctx); err != nil {
			return err
		}
	}
	if update.ExtendToGB == 0 {
		return nil
	}
	// Only the reply tells whether the machine must restart, and a kill would lose that.
	if live.State == fly.StateStarted {
		if err := leased.SetMetadata(ctx, machine.RestartOwedKey, "true"); err != nil {
			return err
		}
	}
	needsRestart, err := r.extend(ctx, live.MountedVolumeID(), update.ExtendToGB)
	change.Reboot = change.Reboot || needsRestart
	return err
}

// readBetweenRuns is readSettled, and waits for the end of a scheduled run that an update would interrupt.
func (r *run) readBetweenRuns(ctx context.Context, leased *machine.Leased, update plan.Update) error {
	if err := r.readSettled(ctx, leased); err != nil || !update.Restarts && update.ExtendToGB == 0 {
		return err
	}
	return r.awaitEndOfRun(ctx, leased, update.Machine)
}

// awaitEndOfRun does not wait for the first run, which a deploy has begun and has not seen to work.
func (r *run) awaitEndOfRun(ctx context.Context, leased *machine.Leased, m plan.Machine) error {
	if live := leased.Machine(); !m.IsScheduled || isAwaitingHealth(live) {
		return nil
	} else if isRunningJob(live) {
		r.logf(ctx, "%s: waiting for the scheduled run of %s to end", r.Fleet.Name, nameOf(live))
	}
	return leased.AwaitEndOfRun(ctx)
}

func (r *run) readSettled(ctx context.Context, leased *machine.Leased) error {
	if err := leased.Refresh(ctx); err != nil {
		return err
	}
	return leased.AwaitSettled(ctx, r.health())
}
