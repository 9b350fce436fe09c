package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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

// rollBack undoes a failed deploy, as far as the spec asks for, and says what is left.
func (e *executor) rollBack(ctx context.Context, cause error) Result {
	result := e.undo(ctx, cause)
	if e.spec.Reboot && ctx.Err() == nil && (result.Outcome != Unchanged || errors.As(cause, new(*machine.BootError))) {
		result.Aftermath = strings.TrimSpace(result.Aftermath + " " + secretsNote)
	}
	if len(e.journal.volumes) > 0 {
		result.Aftermath = strings.TrimSpace(result.Aftermath + " These new volumes were kept, and the next deploy uses them: " + strings.Join(e.journal.volumes, ", ") + ".")
	}
	return result
}

// undo gets the deploy's timeout afresh.
func (e *executor) undo(ctx context.Context, cause error) Result {
	switch {
	case ctx.Err() != nil:
		return Result{Outcome: Unfinished, Aftermath: "The deploy was interrupted, and the next apply completes it."}
	case errors.Is(cause, machine.ErrLeaseLost):
		return Result{Outcome: Unfinished, Aftermath: "Nothing was rolled back, because somebody else is changing these machines. Plan again once they have finished."}
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	e.halted, e.halt = context.WithCancel(context.WithoutCancel(ctx))
	defer e.halt()

	var err error
	if e.spec.RollBack && len(e.journal.updated) > 0 {
		// The members come back first, while the machines that were added may still be serving.
		e.logf(ctx, "%s: rolling back", e.fleet.Name)
		err = e.inEachGroup(ctx, e.restoreMembers)
	}
	kept, removeErr := e.removeAdded(ctx, !e.spec.RollBack || err != nil)
	switch err = errors.Join(err, removeErr); {
	case err != nil:
		return Result{Outcome: Unfinished, Aftermath: fmt.Sprintf("The rollback failed too, and stopped there: %v.\n\n%sThe next apply takes up from here.", err, e.describeMembers(ctx))}
	case !e.spec.RollBack && len(e.journal.updated)+kept > 0:
		return Result{Outcome: Unfinished, Aftermath: "Since rollback is off, the machines stay as they are."}
	case slices.ContainsFunc(e.journal.updated, e.isStillUnhealthy):
		return Result{Outcome: Unfinished, Aftermath: interruptedNote}
	case len(e.journal.added) > 0 && len(e.observed.Members) == 0:
		return Result{Outcome: RolledBack, Aftermath: "The deploy was rolled back, and the machines that it had created are gone."}
	case len(e.journal.updated)+len(e.journal.added) > 0:
		return Result{Outcome: RolledBack, Aftermath: "The deploy was rolled back, so the machines are back on their former config."}
	}
	return Result{Outcome: Unchanged}
}

// isStillUnhealthy reports whether a member failed on a config that an earlier run gave it.
func (e *executor) isStillUnhealthy(updated updatedMachine) bool {
	return hadAlready(updated.before, updated.Config) && isAwaitingHealth(e.leased(updated.before.ID).Machine())
}

// restoreMembers gives a group's updated members their former config and digest, within the same budget.
func (e *executor) restoreMembers(ctx context.Context, group *GroupPlan) error {
	var restores, last []Update
	for _, updated := range slices.Backward(e.journal.updated) {
		if updated.Group != group.Group.Name {
			continue
		}
		before, now := updated.before, time.Now()
		restore := Update{Slot: updated.Slot, Machine: before, Config: before.PinnedConfig(), Run: machine.ShouldRun(before, now), Disrupts: updated.Disrupts}
		restore.Run = restore.Run && (updated.Run || before.State == fly.StateStarted) || updated.Run && !updated.PutBackToSleep
		restore.PutBackToSleep = !restore.Run && updated.PutBackToSleep
		if leased := e.leased(before.ID); !leased.WasChanged() || hadAlready(before, updated.Config) {
			continue
		}
		// One that was down on its former config is the likeliest to fail, and would then stop the rollback.
		if machine.ConditionOf(before, now) == machine.Down {
			last = append(last, restore)
		} else {
			restores = append(restores, restore)
		}
	}
	return e.withinBudget(ctx, group, append(restores, last...), false, func(ctx context.Context, _ *GroupPlan, restore Update, admitted admission) error {
		if err := e.updateInPlace(ctx, restore, admitted, false); err != nil {
			return fmt.Errorf("restoring %s: %w", restore.Machine.Name, err)
		}
		return nil
	})
}

// removeAdded destroys the machines that the deploy created. With keepMembers it
// destroys only the temporary ones, and returns how many others there are.
func (e *executor) removeAdded(ctx context.Context, keepMembers bool) (kept int, err error) {
	doomed := slices.Clone(e.journal.leftovers)
	keepOrDoom := func(live fly.Machine) {
		if keepMembers && isMember(live) {
			kept++
		} else {
			doomed = append(doomed, live)
		}
	}
	for _, added := range e.journal.added {
		keepOrDoom(added.machine)
	}
	for _, createID := range e.journal.unknownCreates {
		live, found, findErr := e.machines.FindByCreateID(ctx, e.fleet.App, createID)
		if err = errors.Join(err, findErr); found {
			keepOrDoom(live)
		}
	}
	if len(doomed) > 0 {
		if lockErr := e.checkLock(ctx); lockErr != nil {
			return kept, errors.Join(err, lockErr)
		}
	}
	return kept, errors.Join(err, e.destroyAll(ctx, doomed))
}

// describeMembers says which member has which config after a rollback that failed.
func (e *executor) describeMembers(ctx context.Context) string {
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	now, err := e.Observe(ctx, e.withHeld())
	if err != nil {
		return ""
	}
	var lines []string
	for _, live := range now.Members {
		config := "the new config"
		if was, existed := find(e.observed.Members, live.ID); existed && was.PinnedConfig().EqualExceptMetadata(live.PinnedConfig()) {
			config = "the former config"
		}
		lines = append(lines, fmt.Sprintf("  %s has %s: image %s; %s", nameOf(live), config, live.Config.Image(), machine.Describe(live)))
	}
	if rest := len(lines) - maxMachinesNamed; rest > 0 {
		lines = append(lines[:maxMachinesNamed], "  and "+fly.Count(rest, "more machine"))
	}
	return strings.Join(lines, "\n") + "\n\n"
}
