package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// This file holds the rules about what must wait for what.

// checkRunsTakeTurns checks that a run which has begun its work has the fleet to itself until it has no lease left.
func checkRunsTakeTurns(r *run) error {
	if r.meetsFaults() || len(r.seconds()) == 0 {
		return nil
	}
	var working *run
	holders := map[string]*run{}
	return r.replay(func(c change, f fleet) error {
		if c.now.Leased && !c.was.Leased {
			holders[c.now.MachineID] = c.by
		}
		isHeld := func(m machine) bool {
			return m.exists() && m.Leased && !m.Unreachable && holders[m.MachineID] == working
		}
		if !f.any(isHeld) {
			working = nil
		}
		if c.by == nil || !c.disrupts() {
			return nil
		}
		if working != nil && working != c.by {
			return fmt.Errorf("%s changed %s at %s, while %s was at work", c.by, c.now, r.world.stamp(c.now.Time), working)
		}
		working = c.by
		return nil
	})
}

// checkLockIsHeld checks that a run holds some lease whenever it is between two changes, so that no other can get in.
func checkLockIsHeld(r *run) error {
	if r.isHindered() || r.action() != driver.Update || r.troubles.hasBadHost || r.hasDeposed() {
		return nil
	}
	var hasBegun bool
	var gap time.Time
	return r.replay(func(c change, f fleet) error {
		isWork := c.by == r && c.was.isMember() && (c.updates() || c.stops() || c.destroys())
		if isWork && !gap.IsZero() {
			return fmt.Errorf("it held no lease at %s, and went on to change %s", r.world.stamp(gap), c.now)
		}
		hasBegun = hasBegun || isWork
		if hasBegun && !f.any(func(m machine) bool { return m.exists() && m.Leased }) {
			gap = c.now.Time
		}
		return nil
	})
}

// checkOldOnesWait checks that no member which serves is removed in favour of a new machine that had crashed, or had only just joined.
func checkOldOnesWait(r *run) error {
	var removalsBegan time.Time
	return r.replay(func(c change, f fleet) error {
		isRemoval := c.by == r && c.takesOutOfService() && r.removes(c) && c.was.isMember() && c.was.createdBy != r && c.was.Data == ""
		if !isRemoval || r.action() != driver.Update || hasFailed(r) || !removalsBegan.IsZero() {
			return nil
		}
		removalsBegan = c.now.Time
		for _, m := range f.members(c.now.group) {
			if m.createdBy == r && !m.Healthy && m.crashedAt.After(r.began) && m.crashedAt.Before(r.lastWriteTo(m, removalsBegan)) && !r.after.fleet.get(m.MachineID).Healthy {
				return fmt.Errorf("it removed %s, although the new machine %s had crashed", c.now, m)
			}
			isJustIn := m.createdBy == r && m.Healthy && m.takesTraffic() && c.now.Time.Sub(m.changedAt) < drainTime
			if isJustIn && r.isCalm() && !r.world.Shape.OtherAnswers && c.was.takesTraffic() && c.now.Cordoned {
				return fmt.Errorf("it drained %s before the proxy had had time to find %s", c.now, m)
			}
		}
		return nil
	})
}

// lastWriteTo returns when the run last changed a machine before a given time.
func (r *run) lastWriteTo(m machine, before time.Time) (last time.Time) {
	for _, c := range r.changes {
		if c.by == r && c.now.MachineID == m.MachineID && c.isMoreThanALease() && c.now.Time.Before(before) {
			last = c.now.Time
		}
	}
	return last
}

// checkRolloutHalts checks that a bad image reaches no more machines of a rollout than take their turns together.
func checkRolloutHalts(r *run) error {
	if !isBad(r.config.Image) || r.isStirred.Load() || r.isStale {
		return nil
	}
	members := r.before.fleet.where(machine.isMember)
	reached := members.where(func(m machine) bool {
		return m.Healthy && r.did(func(c change) bool { return c.updates() && c.now.MachineID == m.MachineID })
	})
	if len(reached) > r.config.budget(len(members)) {
		return fmt.Errorf("a bad image took down %v, and the first failure should have stopped the rollout", reached)
	}
	return nil
}

// checkNewSetWaits checks that blue-green sends no request to a new machine until the whole new set has been proved.
func checkNewSetWaits(r *run) error {
	g := r.config.Web
	isForeseeable := !r.isStale && !r.troubles.hasBadHost && !r.world.model.isUnfinished()
	if r.config.Strategy != blueGreen || r.action() != driver.Update || !isForeseeable || !r.replacesAll(g) {
		return nil
	}
	// The successor of a sleeper stays asleep, and is not part of the proof even if a request wakes it later.
	newSet := r.after.fleet.where(func(m machine) bool {
		return m.createdBy == r && m.group == g.Name && !m.isCommand && m.hasBooted && !r.wasWoken(m)
	})
	return r.replay(func(c change, f fleet) error {
		if c.now.createdBy != r || !c.now.takesTraffic() || !c.now.CanServe {
			return nil
		}
		unproved := newSet.where(func(m machine) bool { return !f.get(m.MachineID).wasHealthy })
		switch {
		case len(unproved) > 0:
			return fmt.Errorf("%s took traffic before %v were healthy", c.now, unproved)
		case r.config.MachineCheck == fails:
			return fmt.Errorf("%s took traffic, and the machine check fails", c.now)
		}
		return nil
	})
}

func (r *run) wasWoken(m machine) bool {
	i := slices.IndexFunc(r.changes, func(c change) bool { return c.now.MachineID == m.MachineID && c.starts() })
	return i >= 0 && r.changes[i].now.Cause == emulator.CauseProxy
}

// replacesAll reports whether every member of a group is outdated, and one that can serve is in a region where the group stays.
func (r *run) replacesAll(g group) bool {
	members := r.before.fleet.members(g.Name)
	wanted, isKnown := r.wantedCounts(g)
	keepsItsPlace := func(m machine) bool { return m.CanServe && wanted[m.Region] > 0 }
	return isKnown && members.count(r.isOutdated) == len(members) && members.any(keepsItsPlace)
}

// checkFailedReleaseBlocks checks that no run deploys a release whose command has only ever failed, whichever run began it.
func checkFailedReleaseBlocks(r *run) error {
	m := r.world.model
	if m.applied == nil || m.isImported || r.config.Release == "" || r.config.SkipsRelease || r.action() != driver.Update {
		return nil
	}
	isDue := r.world.Shape.releaseBetween(*m.applied, r.config) == mustDo && len(m.shippedImages) == 0
	// An earlier run may have deployed it with no command.
	wasSkipped := slices.ContainsFunc(m.unfinished, func(former *run) bool { return former.config.SkipsRelease })
	tries := slices.DeleteFunc(r.world.fly.Commands(app), func(c emulator.Command) bool {
		return !c.IsRelease || !slices.Equal(c.Words, []string{r.config.Release})
	})
	hasSucceeded := slices.ContainsFunc(tries, func(c emulator.Command) bool { return c.Succeeded })
	if !isDue || wasSkipped || len(tries) == 0 || hasSucceeded {
		return nil
	}
	if r.did(func(c change) bool { return !c.now.isCommand && (c.creates() || c.updates()) }) {
		return fmt.Errorf("it deployed a release whose command %q has never succeeded", r.config.Release)
	}
	return nil
}
