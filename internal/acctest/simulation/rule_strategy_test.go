package simulation

import (
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// checkNothingNeedless checks that the run left alone each member that it had no reason to touch.
func checkNothingNeedless(r *run) error {
	if len(r.result.Actions) == 0 && r.did(change.isMoreThanALease) {
		return errors.New("it changed a machine, with an empty plan")
	}
	if r.tearsDown() || r.step.Command == destroy {
		return nil
	}
	for _, g := range r.config.groups() {
		members := r.before.fleet.members(g.Name)
		movesAll := r.config.Strategy == blueGreen && r.before.fleet.of(g.Name).any(r.mayRestart)
		surplus := members.byRegion()
		wanted, isKnown := r.wantedCounts(g)
		for _, m := range members {
			wasPlanned := r.isStale && r.planned.get(m.MachineID).exists() && r.mayRestart(r.planned.get(m.MachineID))
			if movesAll || wasPlanned || r.mayRestart(m) {
				continue
			}
			if r.did(func(c change) bool { return c.updates() && c.now.MachineID == m.MachineID }) {
				return fmt.Errorf("it restarted %s, which needed nothing", m)
			}
			if r.after.fleet.get(m.MachineID).exists() || !isKnown || m.Data != "" || r.world.model.isUnfinished() {
				continue
			}
			if surplus[m.Region]--; surplus[m.Region] < wanted[m.Region] && !r.hasTakenOver(g) {
				return fmt.Errorf("it destroyed %s, which was not surplus", m)
			}
		}
	}
	return r.checkEachIsUpdatedOnce()
}

func (r *run) hasTakenOver(g group) bool {
	return r.before.fleet.of(g.Name).any(func(m machine) bool { return m.Standby && !m.isAtRest() })
}

func (r *run) checkEachIsUpdatedOnce() error {
	updates := map[string]int{}
	for _, c := range r.changes {
		if c.by != r || !c.updates() || !deployedCalmly(r) || c.now.Standby || r.troubles.hasBadHost {
			continue
		}
		updates[c.now.MachineID]++
		if updates[c.now.MachineID] > 1 || !r.after.fleet.get(c.now.MachineID).exists() {
			return fmt.Errorf("it restarted %s for nothing", c.now)
		}
	}
	return nil
}

// checkStrategy checks the promises that set the strategies apart.
func checkStrategy(r *run) error {
	if r.action() != driver.Update || r.isDisturbed.Load() {
		return nil
	}
	for _, g := range r.config.groups() {
		if err := r.checkStrategyOf(g); err != nil {
			return fmt.Errorf("in %s, %w", g.Name, err)
		}
	}
	return r.checkRemovedGroupsGoLast()
}

func (r *run) checkStrategyOf(g group) error {
	members := r.before.fleet.members(g.Name)
	isSound := !r.troubles.hasBadHost && !r.world.model.isUnfinished() && !r.hasTakenOver(g)
	healthy := members.where(func(m machine) bool { return m.Healthy })
	restarted := healthy.where(func(m machine) bool {
		return r.did(func(c change) bool { return c.updates() && c.now.MachineID == m.MachineID })
	})
	isDoomed := isBad(r.config.Image) && r.enforcesImage()
	// As under flyctl, a deployment's first machine goes alone. A machine group begins with its whole budget.
	goFirst := 1
	if !isDeployment(r.world.Shape) {
		goFirst = r.config.budget(len(members))
	}
	switch {
	case !isSound:
	case r.config.Strategy == blueGreen && len(restarted) > 0:
		return fmt.Errorf("blue-green restarted %v in place", restarted)
	case r.config.Strategy == canary && isDoomed && len(restarted) > 0:
		return fmt.Errorf("a bad image got past the canary to %v", restarted)
	case r.config.Strategy == rolling && isDoomed && len(restarted) > goFirst && !r.isStirred.Load():
		return fmt.Errorf("a bad image took down %v, and only %d should go first", restarted, goFirst)
	case r.config.Strategy != blueGreen && deployedCalmly(r):
		if err := r.checkUpdatesAreInPlace(g); err != nil {
			return err
		}
	}
	return r.replay(func(c change, f fleet) error {
		if c.by != r || c.now.group != g.Name {
			return nil
		}
		return r.checkTrials(c, f.of(g.Name))
	})
}

// checkUpdatesAreInPlace checks that a run makes no more machines than a group lacks.
func (r *run) checkUpdatesAreInPlace(g group) error {
	before, after := r.before.fleet.members(g.Name), r.after.fleet.members(g.Name)
	if g.Mount.Source != "" || before.any(func(m machine) bool { return m.Data != "" || !m.CanServe && m.purpose != toRest }) {
		return nil
	}
	had := before.byRegion()
	made := after.where(func(m machine) bool { return m.createdBy == r }).byRegion()
	for region, has := range after.byRegion() {
		if made[region] > max(0, has-had[region]) {
			return fmt.Errorf("it replaced a member in %s, which it could have updated", region)
		}
	}
	return nil
}

// checkTrials checks that no machine on trial takes traffic too soon, and that a canary comes before the members.
func (r *run) checkTrials(c change, group fleet) error {
	if c.was.isOnTrial && c.now.isMember() {
		unproved := group.where(func(m machine) bool { return m.createdBy == r && m.hasBooted && !m.wasHealthy })
		if len(unproved) > 0 {
			return fmt.Errorf("it let %s take traffic before %v were healthy", c.now, unproved)
		}
		if r.config.MachineCheck == fails && c.now.takesTraffic() && c.now.createdBy == r {
			return fmt.Errorf("it let %s take traffic, and the machine check fails", c.now)
		}
	}
	isForward := c.updates() && c.was.isMember() && c.was.Healthy && c.was.writtenBy != r && r.isOutdated(r.before.fleet.get(c.now.MachineID))
	if r.config.Strategy != canary || !isForward || r.world.model.isUnfinished() {
		return nil
	}
	passed := slices.ContainsFunc(r.changes, func(trial change) bool {
		m := trial.now
		return m.createdBy == r && m.group == c.now.group && m.Healthy && m.Time.Before(c.now.Time)
	})
	if !passed {
		return fmt.Errorf("it restarted %s before a canary had passed", c.now)
	}
	return nil
}

// checkRemovedGroupsGoLast checks that a group that has left the file serves until the others are done.
func (r *run) checkRemovedGroupsGoLast() error {
	var removed *machine
	for _, c := range r.changes {
		_, isWanted := r.config.groupNamed(c.now.group)
		switch {
		case c.by != r || c.now.isCommand || c.now.Standby:
		case !isWanted && c.was.isMember() && c.was.Data == "" && c.disrupts():
			removed = &c.now
		case isWanted && removed != nil && (c.creates() || c.updates()):
			return fmt.Errorf("it removed %s before it had deployed %s", removed, c.now)
		}
	}
	return nil
}

// checkMachineChecks checks that each new config that the web runs has passed the machine check.
func checkMachineChecks(r *run) error {
	checks := slices.DeleteFunc(slices.Clone(r.commands), func(c emulator.Command) bool { return !c.IsCheck })
	if len(r.seconds()) > 0 {
		return nil
	}
	if r.config.MachineCheck == "" || r.step.Command == destroy {
		if len(checks) > 0 && !r.world.model.isUnfinished() {
			return errors.New("it ran a machine check, and the file has none")
		}
		return nil
	}
	// As under flyctl, the strategy that waits for nothing runs none.
	if !deployedCalmly(r) || r.config.Strategy == immediate || r.startsAfresh() || r.world.model.isUnfinished() {
		return nil
	}
	members := r.before.fleet.members(r.config.Web.Name)
	isSuperseded := func(m machine) bool {
		return r.isOutdated(m) && !m.Unreachable && !r.after.fleet.get(m.MachineID).exists()
	}
	for _, live := range r.world.fly.Machines(app) {
		m := r.after.fleet.get(live.ID)
		former := members.get(live.ID)
		isUpdated := former.exists() && r.isOutdated(former)
		isSuccessor := !former.exists() && len(members) > 0 && members.count(isSuperseded) == len(members)
		hasPassed := slices.ContainsFunc(checks, func(c emulator.Command) bool {
			return c.Succeeded && c.Env["FLY_TEST_MACHINE_IP"] == live.PrivateIP && c.ImageDigest == m.ImageDigest
		})
		if m.isMember() && m.takesTraffic() && m.writtenBy == r && m.hasBooted && (isUpdated || isSuccessor) && !hasPassed {
			return fmt.Errorf("%s has not passed the machine check", m)
		}
	}
	return nil
}
