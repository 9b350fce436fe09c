package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// errMustAskAgain is returned for a machine that was admitted as not serving, and is serving.
var errMustAskAgain = errors.New("the machine has begun to serve")

// updater updates one machine that the budget has admitted.
type updater func(ctx context.Context, group *GroupPlan, update Update, admitted admission) error

func (e *executor) updateMembers(ctx context.Context, group *GroupPlan) error {
	if err := e.withinBudget(ctx, group, group.Update, group.Group.FirstGoesAlone, e.update); err != nil {
		return err
	}
	return e.withinBudget(ctx, group, group.UpdateIdle, false, e.update)
}

// withinBudget runs updates so that no more than the group's MaxUnavailable members are down at once.
func (e *executor) withinBudget(ctx context.Context, group *GroupPlan, updates []Update, firstGoesAlone bool, run updater) error {
	var running errgroup.Group
	var failed failures
	var budget budget
	if e.isUntouched() {
		// The list that the lock has read serves for as long as any other would.
		budget.members, budget.readAt = e.membersOf(group), e.observed.Time
	}
	limit := max(1, group.Group.MaxUnavailable)
	if e.spec.Strategy != Immediate {
		running.SetLimit(max(limit, parallelism))
	}
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	defer context.AfterFunc(e.halted, stopWaiting)() //nolint:contextcheck // halted only signals a failure.
	admit := func(updates ...Update) (admission, error) {
		request := budgetRequest{limit: limit, patience: e.spec.HealthTimeout, read: func(ctx context.Context) ([]fly.Machine, error) { return e.readMembers(ctx, group) }}
		for _, update := range updates {
			request.candidates = append(request.candidates, candidate{id: update.Machine.ID, staysIdle: !update.Run})
		}
		return budget.admit(waiting, e.policy, request)
	}
	begin := func(update Update, admitted admission) {
		running.Go(func() error {
			// This comes after the step has halted the deploy, so that a failure lets no other machine in.
			defer budget.release(update.Machine.ID)
			failed.add(e.step(func() error {
				for {
					err := run(ctx, group, update, admitted)
					if !errors.Is(err, errMustAskAgain) {
						return err
					}
					budget.release(update.Machine.ID)
					if admitted, err = admit(update); err != nil {
						return e.step(func() error { return err })
					}
				}
			}))
			return nil
		})
	}

	var pending []Update
	for _, update := range updates {
		if update.Disrupts && e.spec.Strategy != Immediate {
			pending = append(pending, update)
		} else {
			begin(update, admission{reserved: true, budget: &budget})
		}
	}
	for len(pending) > 0 && e.halted.Err() == nil {
		admitted, err := admit(pending...)
		if err != nil {
			failed.add(e.step(func() error { return err }))
			break
		}
		begin(pending[admitted.index], admitted)
		pending = slices.Delete(pending, admitted.index, admitted.index+1)
		if firstGoesAlone && limit > 1 {
			_, firstGoesAlone = running.Wait(), false
		}
	}
	_ = running.Wait() // The errors are in failed.
	return failed.err()
}

// isUntouched reports whether the deploy has not added or updated any member yet.
func (e *executor) isUntouched() bool {
	e.journal.mu.Lock()
	defer e.journal.mu.Unlock()
	return len(e.journal.added)+len(e.journal.updated) == 0
}

// readMembers returns the members that count against a group's budget, as they are now.
func (e *executor) readMembers(ctx context.Context, group *GroupPlan) ([]fly.Machine, error) {
	if err := e.checkLock(ctx); err != nil {
		return nil, err
	}
	members, fleet := e.membersOf(group), e.fleet
	fleet.Known = nil
	for _, live := range members {
		fleet.Known = append(fleet.Known, live.ID)
	}
	now, err := e.Observe(ctx, fleet)
	current := make([]fly.Machine, 0, len(members))
	for _, was := range members {
		live, exists := find(now.all(), was.ID)
		if !exists {
			live, live.State = was, fly.StateDestroyed
		}
		if exists || !was.Config.AutoDestroy() {
			current = append(current, live)
		}
	}
	return current, err
}

// update gives a member its new config. If its host has no room for that, and it has no volume, it gets a successor on another host.
func (e *executor) update(ctx context.Context, group *GroupPlan, update Update, admitted admission) error {
	err := e.updateInPlace(ctx, update, admitted, true)
	if (fly.IsHostFull(err) || errors.Is(err, fly.ErrHostUnreachable)) && update.Volume == "" {
		e.logf(ctx, "%s: moving %s to another host, because %v", e.fleet.Name, nameOf(update.Machine), err)
		successor := Addition{Slot: update.Slot, Config: update.Config.Clone(), Replaces: []string{update.Machine.ID}, MachineChecks: update.MachineChecks}
		if !update.Config.IsStandby() {
			// The member that moves may be all that shows these to be surplus.
			successor.Replaces = append(successor.Replaces, group.leavingIn(update.Region)...)
		}
		if successor.Config.DeleteMetadata(machine.RoleKey); update.Run {
			successor.Role = machine.RoleAwaitingHealth
		}
		if err = e.add(ctx, group.Group, successor, false); err == nil {
			e.journal.recordMoved(update.Machine)
		}
	}
	if err != nil {
		return fmt.Errorf("updating %s: %w", update.Machine.Name, err)
	}
	return nil
}

// updateInPlace sends one update and verifies it. If forward is set, it records the update for a rollback.
func (e *executor) updateInPlace(ctx context.Context, update Update, admitted admission, forward bool) error {
	config, leased := update.Config.Clone(), e.leased(update.Machine.ID)
	if err := e.readSettled(ctx, leased); err != nil {
		return err
	}
	resolved := func(fly.Machine) {}
	if forward {
		readAt := time.Now()
		var err error
		if resolved, err = e.images.pin(ctx, config); err != nil {
			return err
		}
		defer resolved(fly.Machine{})
		if time.Since(readAt) >= e.policy.Poll {
			// Another machine took long to resolve the image.
			if err := e.readSettled(ctx, leased); err != nil {
				return err
			}
		}
	}
	live := leased.Machine()
	if e.halted.Err() != nil {
		return nil // The step that failed reports the error.
	}
	if admitted.mustAskAgain(live) {
		return errMustAskAgain
	}
	if forward {
		keepOthersMetadata(config, update.Machine.Config, live.Config)
	}
	change := machine.Change{
		Config: config, Reboot: update.Reboot, MinSecretsVersion: e.spec.MinSecretsVersion, Health: e.health(),
		// The proxy may have woken a member that was asleep.
		Run:            update.Run || live.State == fly.StateStarted,
		AwaitingHealth: update.Run && machine.ConditionOf(live, time.Now()) == machine.Down,
	}
	if forward {
		e.journal.recordUpdating(update, live)
	}
	e.logf(ctx, "%s: updating %s", e.fleet.Name, nameOf(live))
	err := leased.Send(ctx, change)
	if sent := leased.Machine(); err == nil {
		// The former digest may come from a reply that lags, so it counts only once the update has worked.
		if sent.ImageRef.Digest != "" && sent.ImageRef.Digest != live.ImageRef.Digest {
			resolved(sent)
		}
		err = leased.AwaitResult(ctx, change)
	}
	// The role stays until the checks have passed, so that the run after a kill repeats them.
	if err == nil && isAwaitingHealth(leased.Machine()) {
		resolved(leased.Machine())
		err = e.runMachineChecks(ctx, update.MachineChecks, leased.Machine())
	}
	if err == nil {
		admitted.budget.expectRelease()
		err = leased.Conclude(ctx, change)
	}
	if err == nil && update.PutBackToSleep {
		err = putBackToSleep(ctx, leased)
	}
	if err != nil {
		if !fly.IsHostFull(err) {
			e.halt() // This comes before the next machine gets to resolve the image.
		}
		return err
	}
	resolved(leased.Machine())
	admitted.budget.finish(leased.Machine())
	e.logf(ctx, "%s: %s is updated, and is %s", e.fleet.Name, nameOf(live), leased.Machine().State)
	return nil
}

func (e *executor) readSettled(ctx context.Context, leased *machine.Leased) error {
	if err := leased.Refresh(ctx); err != nil {
		return err
	}
	return leased.AwaitSettled(ctx, e.health())
}

// putBackToSleep stops a machine that was booted only to prove its config, unless the proxy will do that.
func putBackToSleep(ctx context.Context, leased *machine.Leased) error {
	if leased.Machine().Config.Autostops() {
		return nil
	}
	return leased.MoveTo(ctx, fly.StateStopped, machine.Health{})
}

// keepOthersMetadata copies into wanted the metadata that has changed between two reads. A lease does not block such writes.
func keepOthersMetadata(wanted, before, now fly.Config) {
	was, is := before.Metadata(), now.Metadata()
	maps.DeleteFunc(is, func(key, value string) bool { return was[key] == value })
	for key, value := range is {
		if wanted.MetadataValue(key) == was[key] {
			wanted.SetMetadata(key, value)
		}
	}
}
