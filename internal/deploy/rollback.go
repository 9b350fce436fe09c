package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// maxMachinesNamed bounds a list of machines in a message.
const maxMachinesNamed = 20

// These say why a rollback cannot help.
const (
	secretsNote     = "Secrets belong to the app, and do not roll back. If a new value is the cause, put the old one back and apply."
	interruptedNote = "An earlier apply had already set this config, so there is no other to roll back to. Fix or revert the configuration, and apply."
)

// hadAlready reports whether an earlier run gave a machine this config, and did not see it healthy.
func hadAlready(before fly.Machine, config fly.Config) bool {
	return isAwaitingHealth(before) && before.PinnedConfig().EqualExceptMetadata(config)
}

// rollBack undoes a failed deploy, as far as the request asks for, and says what is left.
func (r *run) rollBack(ctx context.Context, cause error) (Outcome, string) {
	outcome, aftermath := r.undo(ctx, cause)
	notes := []string{aftermath}
	hasNewSecrets := r.Spec.HasNewSecrets || slices.ContainsFunc(r.snapshot.Members(), r.snapshot.LacksSecrets)
	if hasNewSecrets && ctx.Err() == nil && (outcome != Unchanged || errors.As(cause, new(*machine.BootError))) {
		notes = append(notes, secretsNote)
	}
	var volumes []string
	for _, made := range r.journal.madeVolumes() {
		volumes = append(volumes, made.ID+" ("+made.Region+")")
	}
	if len(volumes) > 0 {
		notes = append(notes, "These new volumes were kept, and the next deploy uses them: "+strings.Join(volumes, ", ")+".")
	}
	return outcome, strings.TrimSpace(strings.Join(notes, " "))
}

// undo gets the deploy's timeout afresh.
func (r *run) undo(ctx context.Context, cause error) (Outcome, string) {
	switch {
	case ctx.Err() != nil:
		return Unfinished, "The deploy was interrupted. The next apply completes it, or undoes it if you revert the configuration."
	case errors.Is(cause, machine.ErrLeaseLost):
		return Unfinished, "Nothing was rolled back, because somebody else is changing these machines. Plan again once they have finished."
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()

	// The members come back first, while the machines that were added may still be serving.
	updated := r.journal.updatedMachines()
	failedGroups, err := r.restoreGroups(ctx, updated)
	kept, removeErr := r.removeAdded(ctx, func(group string) bool { return !r.RollBack || failedGroups[group] })
	added := len(r.journal.addedMachines())
	switch err = errors.Join(err, removeErr); {
	case err != nil:
		return Unfinished, fmt.Sprintf("The rollback failed too, and stopped there: %v.\n\n%sThe next apply takes up from here.", err, r.describeMembers(ctx))
	case !r.RollBack && len(updated)+kept > 0:
		return Unfinished, "Since rollback is off, the machines stay as they are."
	case slices.ContainsFunc(updated, r.isStillUnhealthy):
		return Unfinished, interruptedNote
	case added > 0 && len(r.leases.all()) == 0:
		return RolledBack, "The deploy was rolled back, and the machines that it had created are gone."
	case len(updated)+added > 0:
		return RolledBack, "The deploy was rolled back, so the machines are back on their former config."
	}
	return Unchanged, ""
}

// isStillUnhealthy reports whether a member failed on a config that an earlier run gave it.
func (r *run) isStillUnhealthy(updated updatedMachine) bool {
	return hadAlready(updated.before, updated.sent) && isAwaitingHealth(r.seen(updated.before.ID))
}

// restoreGroups rolls each group back by itself, and returns those for which that failed.
func (r *run) restoreGroups(ctx context.Context, updated []updatedMachine) (failedGroups map[string]bool, err error) {
	if !r.RollBack || len(updated) == 0 {
		return nil, nil
	}
	r.logf(ctx, "%s: rolling back", r.Fleet.Name)
	errs := make([]error, len(r.plan.Groups))
	var running sync.WaitGroup
	for i, group := range r.plan.Groups {
		own := slices.DeleteFunc(slices.Clone(updated), func(each updatedMachine) bool { return each.group != group.Name })
		running.Go(func() { errs[i] = r.restoreMembers(ctx, group, own) })
	}
	running.Wait()
	failedGroups = map[string]bool{}
	var failed failures
	for i, group := range r.plan.Groups {
		failedGroups[group.Name] = errs[i] != nil
		failed.add(errs[i])
	}
	return failedGroups, failed.err()
}

// restoreMembers gives a group's updated members their former config and digest, within the same budget.
func (r *run) restoreMembers(ctx context.Context, group plan.GroupPlan, updated []updatedMachine) error {
	halted, halt := context.WithCancel(context.WithoutCancel(ctx))
	defer halt()
	// A member that an earlier run left unproved, and that looks healthy, would use up the budget for good: a rollback proves only its own.
	members := slices.DeleteFunc(stayingIn(group), func(id string) bool { return isAwaitingHealth(r.seen(id)) && !wasDown(r.seen(id)) })
	restores := turns{members: members, limit: group.RollbackLimit(), halted: halted, halt: halt}
	var last []turn
	isListed := map[string]bool{}
	for _, each := range updated {
		id := each.before.ID
		// Only a machine's first update tells how it was.
		if isListed[id] || hadAlready(each.before, each.sent) {
			continue
		}
		isListed[id] = true
		next := turn{candidate: candidate{id: id, staysIdle: !each.Machine.IsStandby && !mustRunAgain(each)}, disrupts: each.Disrupts}
		next.work = func(admitted admission) error {
			if err := r.withLease(ctx, id, func(leased *machine.Leased) error { return r.restore(ctx, leased, each, admitted) }); err != nil {
				return fmt.Errorf("restoring %s: %w", each.before.Name, err)
			}
			return nil
		}
		if !slices.Contains(restores.members, id) && next.disrupts {
			restores.members = append(restores.members, id)
		}
		// One that was down on its former config would use up the budget of the others.
		if wasDown(each.before) {
			last = append(last, next)
		} else {
			restores.all = append(restores.all, next)
		}
	}
	slices.Reverse(restores.all)
	restores.all = append(restores.all, last...)
	return r.takeTurns(ctx, restores)
}

func wasDown(before fly.Machine) bool { return machine.ConditionOf(before, time.Now()) == machine.Down }

// staysDown reports whether an update failed only because a machine that was down before it is not healthy now either.
func staysDown(ctx context.Context, before fly.Machine, err error) bool {
	return wasDown(before) && (errors.As(err, new(*machine.BootError)) || machine.TimedOut(err) && ctx.Err() == nil)
}

// mustRunAgain reports whether a member was running before its update, or should have been.
func mustRunAgain(updated updatedMachine) bool {
	before := updated.before
	return before.State == fly.StateStarted || updated.Boot != plan.StaysStopped && (wasDown(before) || kindOf(before) == plan.Leaving)
}

func (r *run) restore(ctx context.Context, leased *machine.Leased, updated updatedMachine, admitted admission) error {
	if err := r.readBetweenRuns(ctx, leased, updated.Update); err != nil {
		return err
	}
	live := leased.Machine()
	if admitted.mustAskAgain(live) {
		return errMustAskAgain
	}
	r.logf(ctx, "%s: restoring %s", r.Fleet.Name, nameOf(live))
	change := r.changeOf(live, updated.before.PinnedConfig(), mustRunAgain(updated))
	if updated.Boot != plan.StaysStopped && !mustRunAgain(updated) {
		change.Run = false // Only this deploy has started it.
		change.Reboot = live.State == fly.StateStarted
	}
	err := r.send(ctx, leased, change)
	if err == nil {
		err = leased.Verify(ctx, change)
	}
	if !staysDown(ctx, updated.before, err) || isAwaitingHealth(updated.before) {
		return err
	}
	// It has its former config, on which it was failing already.
	return leased.Unmark(ctx)
}

// removeAdded removes the machines that the deploy created, and the record of its release command. It keeps the members of
// the groups for which keeps reports true, and returns how many those are.
func (r *run) removeAdded(ctx context.Context, keeps func(group string) bool) (kept int, err error) {
	var ids []string
	for _, added := range r.journal.addedMachines() {
		ids = append(ids, added.id)
	}
	for _, createID := range read(&r.journal, &r.journal.unknownCreates) {
		live, found, findErr := r.machines.FindByCreateID(ctx, r.Fleet.App, createID)
		if err = errors.Join(err, findErr); found && !live.IsGone() {
			r.leases.update(live)
			ids = append(ids, live.ID)
		}
	}
	var doomed []plan.Machine
	for _, id := range ids {
		live := r.seen(id)
		if m := describeMachine(live, r.Fleet.groupOf(live), time.Now()); m.Kind == plan.Member && keeps(m.Group) {
			kept++
		} else if live.ID != "" {
			doomed = append(doomed, m)
		}
	}
	for _, m := range r.plan.LateLeftovers {
		if m.Kind == plan.ReleaseCommand {
			doomed = append(doomed, m)
		}
	}
	if removeErr := r.remove(ctx, doomed, true); removeErr != nil {
		return kept, errors.Join(err, removeErr)
	}
	return kept, errors.Join(err, r.destroyOwnTemporaries(ctx))
}

// describeMembers says which member has which config after a rollback that failed.
func (r *run) describeMembers(ctx context.Context) string {
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	now, err := r.observeMachines(ctx, r.Fleet, r.leases.known())
	if err != nil {
		return ""
	}
	former := byID(r.observed.Machines)
	for _, updated := range slices.Backward(r.journal.updatedMachines()) {
		former[updated.before.ID] = updated.before
	}
	var lines []string
	for _, live := range now.Members() {
		config := "the new config"
		if was, existed := former[live.ID]; existed && was.PinnedConfig().EqualExceptMetadata(live.PinnedConfig()) {
			config = "the former config"
		}
		lines = append(lines, fmt.Sprintf("  %s has %s: image %s; %s", nameOf(live), config, live.Config.Image(), machine.Describe(live)))
	}
	if rest := len(lines) - maxMachinesNamed; rest > 0 {
		lines = append(lines[:maxMachinesNamed], "  and "+fly.Count(rest, "more machine"))
	}
	return strings.Join(lines, "\n") + "\n\n"
}
