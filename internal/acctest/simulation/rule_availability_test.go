package simulation

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

// drainTime is how long a machine must have been cordoned before it is stopped.
const drainTime = 9 * time.Second

// lockTime is how long a run may take to create a machine of its own, whose lease then holds the lock.
const lockTime = 4 * time.Second

const outageWarning, possibleOutageWarning = "will be down", "may be down"

// removes reports whether a change is part of removing a machine, and not of updating it.
func (r *run) removes(c change) bool {
	isGoing := !r.after.fleet.get(c.now.MachineID).exists() || c.now.Cordoned || r.err != nil && c.stops() && !c.was.isWakeable()
	return isGoing && (c.stops() || c.destroys() || c.now.Cordoned && !c.was.Cordoned)
}

// seemsDown reports whether nothing shows that a stopped machine would serve if the proxy woke it.
func (r *run) seemsDown(m machine) bool { return m.hasCrashed || r.mayBeUnproved(m) }

// brokeAsleep reports whether a sleeper has an image that broke during the run, after that had proved it. No sleeper shows that.
func (r *run) brokeAsleep(m machine) bool {
	return m.isMember() && m.isAtRest() && !m.Leased && !m.hasBooted && r.isDisturbed.Load() && slices.Contains(r.troubles.brokenImages, "app@"+m.ImageDigest)
}

// restartsDrained reports whether a change is the restart of a member that was cordoned until the moment before.
func (r *run) restartsDrained(c change) bool {
	return c.updates() && r.before.fleet.get(c.now.MachineID).Cordoned && c.was.writtenBy != r && c.now.Time.Sub(c.was.changedAt) < time.Second
}

// knownUntil returns the time up to which the run must know what has happened, when it acts at a given time.
func (r *run) knownUntil(at time.Time) (listed time.Time) {
	for _, each := range r.lists {
		if each.Before(at) && each.After(listed) {
			listed = each
		}
	}
	margin := time.Second
	if r.world.Shape.HasRateLimits {
		// That list may be another group's, while rate limits held back an update that was admitted earlier.
		margin += 2 * time.Second
	}
	if !r.world.Shape.HasChecks {
		// A boot that is about to crash looks healthy.
		margin += bootTime
	}
	return listed.Add(-margin)
}

// endsTurn reports whether Fly resets a machine's checks because the run writes metadata at the end of the machine's own turn.
func (r *run) endsTurn(c change) bool {
	return !c.disrupts() && c.was.Healthy && r.did(func(earlier change) bool {
		isWrite := earlier.disrupts() || !bytes.Equal(earlier.was.Config, earlier.now.Config)
		return earlier.now.MachineID == c.now.MachineID && earlier.now.Time.Before(c.now.Time) && isWrite
	})
}

// handsLockOver reports whether a sleeper is leased just before another is released. The lock needs a lease at all times.
func (r *run) handsLockOver(c change) bool {
	return !c.disrupts() && c.now.Leased && slices.ContainsFunc(r.changes, func(other change) bool {
		wait := other.now.Time.Sub(c.now.Time)
		isFreed := other.was.Leased && !other.now.Leased && !other.was.CanServe && (other.now.CanServe || r.brokeAsleep(other.now))
		return isFreed && other.now.group == c.now.group && other.now.MachineID != c.now.MachineID && wait >= 0 && wait <= 2*latency
	})
}

// takesLock reports whether a change is a short lease on a sleeper, while no other member or standby has one.
func (r *run) takesLock(c change, f fleet) bool {
	holdsLock := func(m machine) bool {
		isDeadRuns := m.lostTo != nil && m.lostTo != r && m.lostTo.isKilled()
		return (m.isMember() || m.isStandby()) && m.Leased && !m.Unreachable && !isDeadRuns
	}
	if c.disrupts() || c.was.Healthy || f.count(holdsLock) != 1 {
		return false
	}
	return slices.ContainsFunc(r.changes, func(later change) bool {
		held := later.now.Time.Sub(c.now.Time)
		return later.now.MachineID == c.now.MachineID && !later.now.Leased && held > 0 && held < lockTime
	})
}

// checkBudget looks at each moment at which the run made a member unable to serve.
func checkBudget(r *run) error {
	if r.tearsDown() {
		return nil
	}
	return r.replay(func(c change, f fleet) error {
		g, isWanted := r.config.groupNamed(c.now.group)
		if c.by != r || !c.takesOutOfService() || !isWanted || c.was.isCommand || c.was.Standby {
			return nil
		}
		isRemoval := r.removes(c)
		isLock := r.handsLockOver(c) || r.takesLock(c, f)
		if isLock || r.endsTurn(c) || r.seemsDown(c.was) || r.restartsDrained(c) || r.config.Strategy == immediate && !isRemoval {
			return nil
		}
		had := len(r.before.fleet.members(g.Name))
		wanted := had
		if regions, isKnown := r.wantedCounts(g); isKnown {
			wanted = regions.total()
		}
		allowed := r.config.budget(max(had, wanted))
		known := r.knownUntil(c.now.Time)
		var available, downAlready int
		for _, m := range f.of(g.Name) {
			isOurDoing := (m.lostTo == r || m.downBy == r) && !r.seemsDown(r.before.fleet.get(m.MachineID))
			switch {
			case m.CanServe, r.brokeAsleep(m):
				available++
			case !m.isMember() || isOurDoing:
			case m.purpose != toRun || m.changedAt.After(known):
				available++
			default:
				downAlready++
			}
		}
		if isRemoval && g.Mount.Source == "" && c.was.Data == "" && r.err == nil && r.isCalm() {
			// New machines come before old ones go.
			allowed = f.of(g.Name).count(func(m machine) bool { return m.isMember() && m.Leased && m.isAtRest() && m.lostTo == r && !m.Cordoned })
		}
		if isRemoval {
			// The members that others have brought down are no reason to keep one that is surplus.
			allowed += downAlready
		}
		if size := min(had, wanted); available < size-allowed {
			return fmt.Errorf("it took %s out of service at %s, which left %d of %d available", c.now, r.world.stamp(c.now.Time), available, size)
		}
		return nil
	})
}

// checkOutageIsAnnounced checks that the plan warns if a group with services will be down, and only if some group will.
func checkOutageIsAnnounced(r *run) error {
	if r.action() != driver.Update || r.isStirred.Load() || r.isStale {
		return nil
	}
	var wasDown bool
	err := r.replay(func(c change, f fleet) error {
		if c.by != r || !c.takesOutOfService() || c.was.isCommand || f.of(c.now.group).any(canServe) {
			return nil
		}
		wasDown = true
		if r.onlyLocks(c) || r.endsTurn(c) || r.seemsDown(c.was) || r.restartsDrained(c) {
			return nil
		}
		if r.err != nil && c.now.createdBy == r && !r.before.fleet.of(c.now.group).any(canServe) {
			return nil // The rollback leaves the group as the run found it.
		}
		if c.was.writtenBy != r && !r.before.fleet.of(c.now.group).any(canServe) && !r.before.fleet.get(c.now.MachineID).isAtRest() {
			return nil // The plan found the group down, and it has come up since.
		}
		if r.err != nil && r.config.Strategy == immediate && r.undoes(c) {
			return nil // The user has chosen to have no budget, and a plan does not show a rollback.
		}
		_, isWanted := r.config.groupNamed(c.now.group)
		isForeseen := !r.troubles.hasBadHost && len(r.troubles.brokenImages) == 0 && !isBad(r.config.Secret)
		isForeseen = isForeseen && !r.before.fleet.of(c.now.group).any(r.seemsDown)
		isRechecked := f.of(c.now.group).any(func(m machine) bool { return m.lostTo == r && m.isRechecked })
		isAnnounced := r.warns(outageWarning) || isRechecked && r.warns(possibleOutageWarning)
		if c.was.takesTraffic() && isWanted && isForeseen && !isAnnounced && len(r.after.fleet.members(c.now.group)) > 0 {
			return fmt.Errorf("%s was down at %s, with no warning in the plan", c.now.group, r.world.stamp(c.now.Time))
		}
		return nil
	})
	isDownAlready := slices.ContainsFunc(r.config.groups(), func(g group) bool { return !r.before.fleet.of(g.Name).any(canServe) })
	// A member whose host refuses the update serves until its successor does.
	avoidedBadHost := r.troubles.hasBadHost && r.did(change.creates)
	// A member that an unfinished run has drained or not proved may be brought back a moment before the others restart, or after.
	isBroughtBack := func(m machine) bool {
		isUnproved := slices.Contains(r.world.model.unfinished, m.deployedBy) && !r.warns(outageWarning)
		return m.isMember() && (m.Cordoned || isUnproved)
	}
	isRace := r.config.Strategy == immediate && r.before.fleet.any(isBroughtBack)
	// The plan does not count on a member that no run has seen healthy, or whose update is still under way.
	isDoubtful := func(m machine) bool {
		isUnprovedSurplus := slices.Contains(r.world.model.unfinished, m.deployedBy) && !r.after.fleet.get(m.MachineID).exists()
		return m.isInUpdate() || m.CanServe && (r.seemsDown(m) || isUnprovedSurplus)
	}
	wasLucky := avoidedBadHost || isRace || r.before.fleet.any(isDoubtful)
	if err != nil || !deployedCalmly(r) || wasDown || isDownAlready || wasLucky || r.hasNewSecrets() {
		return err
	}
	if r.warns(outageWarning) || r.warns(possibleOutageWarning) && (r.world.Shape.OtherAnswers || !r.world.Shape.HasChecks) {
		return errors.New("the plan announced an outage, and there was none")
	}
	return nil
}

// undoes reports whether a change is to a machine that the run had already given a new version.
func (r *run) undoes(c change) bool { return c.was.writtenBy == r && c.was.createdBy != r }

// onlyLocks reports whether a change is a short lease on a sleeper. If that is the only machine, the lock has no other to hold.
func (r *run) onlyLocks(c change) bool {
	if c.disrupts() || c.was.Healthy {
		return false
	}
	for _, later := range r.changes {
		if later.now.Time.After(c.now.Time) && later.now.group == c.now.group && later.now.CanServe && !later.now.isCommand {
			return later.now.Time.Sub(c.now.Time) < lockTime || r.isHindered() || r.world.Shape.HasRateLimits
		}
	}
	return r.isHindered()
}

// checkDrain checks that a machine that takes traffic is cordoned for a while, and then asked to stop, before it goes.
func checkDrain(r *run) error {
	for _, c := range r.changes {
		isEnded := c.stops() && r.removes(c) || c.destroys()
		if c.by != r || !isEnded || !c.was.Healthy || c.was.isOnTrial || c.was.isCommand || c.was.Unreachable {
			continue
		}
		at := r.world.stamp(c.now.Time)
		isDrained := c.was.Cordoned && c.now.Time.Sub(c.was.cordonedAt) >= drainTime
		isGone := !r.after.fleet.get(c.now.MachineID).exists()
		switch {
		case r.meetsFaults() && !r.isCut.Load():
		case c.destroys():
			return fmt.Errorf("it killed %s at %s, without asking it to stop", c.now, at)
		case c.was.takesTraffic() && !isDrained && isGone && !r.tearsDown() && !r.destroysDeposed(c.now):
			return fmt.Errorf("it stopped %s at %s, without a drain", c.now, at)
		}
	}
	return nil
}

// checkLeases checks that members change only under a lease, that two runs take turns, and that no lease is left.
func checkLeases(r *run) error {
	var order []*run
	for _, c := range r.changes {
		if c.by == nil || r.meetsFaults() || !c.was.isMember() || !c.updates() {
			continue
		}
		if !c.was.Leased && !c.by.isCut.Load() {
			return fmt.Errorf("%s updated %s without its lease", c.by, c.now)
		}
		order = append(order, c.by)
	}
	if order = slices.Compact(order); len(order) > 1+len(r.seconds()) && !r.isCut.Load() {
		return fmt.Errorf("the updates of two runs were mixed: %v", order)
	}
	for _, m := range r.after.fleet {
		isOurs := r.did(func(c change) bool { return c.now.MachineID == m.MachineID && c.now.Leased && !c.was.Leased })
		if m.exists() && m.Leased && isOurs && !r.isHindered() && !m.Unreachable {
			return fmt.Errorf("it left the lease on %s", m)
		}
	}
	return nil
}
