package simulation

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

// This file works out from the model what a run may and must do.

// keptValues returns the values that a machine may have for something that the run must leave alone.
func (r *run) keptValues(each machine, of func(keptMachine) string) (values []string) {
	m := r.world.model
	if kept, isKept := m.kept[each.MachineID]; isKept {
		// A revert may also take back a change by hand that came on top of an unfinished run's.
		if slices.Contains(m.unfinished, r.before.fleet.get(each.MachineID).deployedBy) {
			return kept.copied(true, of)
		}
		return []string{of(kept)}
	}
	for _, kept := range slices.Concat(slices.Collect(maps.Values(m.kept)), slices.Collect(maps.Values(m.touched))) {
		if kept.group == each.group {
			values = append(values, kept.copied(r.before.fleet.get(each.MachineID).exists(), of)...)
		}
	}
	return values
}

// copied returns the values that a copy of the machine may have. isOld is set if an earlier run made that copy.
func (k keptMachine) copied(isOld bool, of func(keptMachine) string) []string {
	values := []string{of(k)}
	for _, earlier := range k.earlier {
		if k.isLost || isOld {
			values = append(values, of(earlier))
		}
	}
	return values
}

// allowedValues returns the values that a setting of a machine may have after the run has succeeded.
func (r *run) allowedValues(s setting, each machine, g group) []string {
	if value, isSet := s.wanted(r, g); isSet {
		return []string{value}
	}
	values := r.keptValues(each, func(kept keptMachine) string { return kept.values[s.name] })
	// A machine with no other to copy can only get the file that state has, even if that is ignored.
	hasOnlyFile := r.world.Shape.IgnoresFile && s.initial == "" && !r.before.fleet.members(g.Name).any(isReachable)
	if r.isNewGroup(g) || hasOnlyFile {
		written, _ := s.wanted(r, g)
		values = append(values, cmp.Or(s.initial, written))
	}
	if r.isNewGroup(g) && g.Mount.Source != "" && s.initial != "" {
		// A group that takes over the volumes of a former name keeps its sizes too.
		for _, kept := range r.world.model.kept {
			values = append(values, kept.values[s.name])
		}
	}
	if r.mayKeepUnfinishedValues(s, g) {
		for _, former := range r.before.fleet.of(g.Name) {
			values = append(values, s.of(former))
		}
	}
	return values
}

// isNewGroup reports whether the run makes a group from the configuration alone.
func (r *run) isNewGroup(g group) bool {
	m := r.world.model
	if m.applied == nil || r.startsAfresh() {
		return true
	}
	former, wasApplied := m.applied.groupNamed(g.Name)
	neverHadMachines := former.Regions.total() == 0 && len(r.keptValues(machine{group: g.Name}, func(keptMachine) string { return "" })) == 0
	return !wasApplied || neverHadMachines || m.isImported && len(r.before.fleet.members(g.Name)) == 0
}

// mayKeepUnfinishedValues reports whether what an unfinished run gave to a setting may stay, now that it is omitted.
// A revert must undo it. Otherwise the argument has simply been removed, and then the present value is kept.
func (r *run) mayKeepUnfinishedValues(s setting, g group) bool {
	m := r.world.model
	if !m.isUnfinished() {
		return false
	}
	// A replacement makes its machines from the configuration alone, so it has given up what people had set by hand.
	isBeyondRevert := func(former *run) bool { return former.isSecond || former.startsAfresh() }
	if m.applied == nil || m.isImported || slices.ContainsFunc(m.unfinished, isBeyondRevert) {
		return true
	}
	former, wasApplied := m.applied.groupNamed(g.Name)
	return !wasApplied || s.name == "memory" && (former.MemoryMB > 0 || m.hadMemory)
}

// allowedDigests returns the digests that a machine may have after the run has succeeded.
func (r *run) allowedDigests(each machine) (digests []string) {
	w, image := r.world, r.config.Image
	running := r.before.fleet.where(func(m machine) bool { return m.exists() && !m.isCommand })
	if !r.enforcesImage() {
		if former := r.before.fleet.get(each.MachineID); former.exists() && !r.mayRestart(former) {
			return []string{former.ImageDigest}
		}
		for _, kept := range w.model.kept {
			digests = append(digests, kept.copied(false, func(k keptMachine) string { return k.digest })...)
		}
	}
	for _, m := range running {
		if !r.enforcesImage() || w.imageNames[m.ImageDigest] == image && !r.startsAfresh() {
			digests = append(digests, m.ImageDigest)
		}
	}
	for _, m := range r.before.fleet {
		// The digest in which an unfinished run began the release command is the one to deploy.
		if m.exists() && m.isCommand && w.imageNames[m.ImageDigest] == image {
			digests = append(digests, m.ImageDigest)
		}
	}
	isUnchanged := w.model.applied != nil && w.model.applied.Image == image && !r.startsAfresh()
	if isUnchanged && w.imageNames[w.model.appliedDigest] == image {
		digests = append(digests, w.model.appliedDigest)
	}
	if isUnchanged && len(running) == 0 && !w.model.isDigestCurrent {
		// No apply has succeeded with members, so the digest that the fleet had is that of its last ones.
		for _, m := range r.before.fleet {
			if w.imageNames[m.ImageDigest] == image {
				digests = append(digests, m.ImageDigest)
			}
		}
	}
	isPinned := isUnchanged && running.any(func(m machine) bool { return m.isMember() && !m.Unreachable && m.ImageDigest == w.model.appliedDigest })
	// A fleet that has been scaled to zero comes back on the digest that it had.
	isAtZero := len(running) == 0 && !w.model.isUnfinished() && !w.model.isImported && w.model.applied != nil && w.model.applied.isAtZero()
	isPinned = isPinned || isUnchanged && isAtZero && w.imageNames[w.model.appliedDigest] == image && w.model.isDigestCurrent
	if !isPinned || w.Shape.Subject == rollout {
		digests = append(digests, w.fly.ImageDigest(image))
	}
	return digests
}

// wantedCounts returns how many members a group must have after the run, or false if more than one answer is right.
func (r *run) wantedCounts(g group) (counts, bool) {
	m := r.world.model
	switch {
	case !g.IsUnscaled:
		return g.Regions, true
	case r.leftNoTraceOf(g):
		return nil, false
	case !r.isNewGroup(g):
		kept := counts{}
		maps.Copy(kept, m.counts[g.Name])
		for _, standby := range r.before.fleet.workingMembers(g.Name).where(machine.isStandby) {
			kept[standby.Region]++
		}
		// The model does not follow what people do to the machines of a second run.
		isBeyondModel := func(former *run) bool {
			return former.action() != driver.Update || former.isSecond && former.err == nil
		}
		return kept, kept.total() > 0 && !slices.ContainsFunc(m.unfinished, isBeyondModel)
	case m.isUnfinished() || m.isImported || g.Mount.Source != "" && len(m.slots.list) > 0 || len(r.before.fleet.members(g.Name)) > 0 && !r.startsAfresh():
		return nil, false
	case g.Role == web && g.Mount.Source == "" && !r.world.Shape.NoHA:
		return counts{r.config.PrimaryRegion: 2}, true
	}
	return counts{r.config.PrimaryRegion: 1}, true
}

// leftNoTraceOf reports whether a killed run has destroyed a whole group, and Fly has forgotten those machines at once.
// Nothing then tells that from `fly scale count 0`, and the user is warned that the group is empty.
func (r *run) leftNoTraceOf(g group) bool {
	removedIt := func(former *run) bool {
		return former.isKilled() && former.did(func(c change) bool { return c.destroys() && c.now.group == g.Name })
	}
	isTold := strings.Contains(strings.Join(r.result.Warnings, " "), "has no machines")
	return r.world.Shape.OtherAnswers && len(r.before.fleet.members(g.Name)) == 0 && slices.ContainsFunc(r.world.model.unfinished, removedIt) && isTold
}

// hasNewSecrets reports whether the secrets have been written since the last success.
func (r *run) hasNewSecrets() bool {
	w := r.world
	return r.result.Actions[secretsAddress] != "" || w.workspace.Attr(secretsAddress, "version") != w.model.secretsVersion
}

// isOutdated reports whether a machine, as the run found it, differs from what the run is to give it.
func (r *run) isOutdated(m machine) bool {
	g, _ := r.config.groupNamed(m.group)
	for _, s := range settings {
		if !slices.Contains(r.allowedValues(s, m, g), s.of(m)) {
			return true
		}
	}
	hasOtherImage := r.enforcesImage() && r.world.imageNames[m.ImageDigest] != r.config.Image
	return hasOtherImage || isDeployment(r.world.Shape) && (m.VolumeID == "") != (g.Mount.Source == "")
}

// mayRestart reports whether there is a reason to give a new version to a machine, as the run found it.
func (r *run) mayRestart(m machine) bool {
	w := r.world
	if r.isOutdated(m) || m.Unreachable || m.purpose != toRest && !m.Healthy || m.Cordoned || m.downBy != nil {
		return true
	}
	if r.hasNewSecrets() || r.growsVolumeOf(m) || r.mayBeUnproved(m) || r.mayUndo(m) {
		return true
	}
	// Where a tag has moved, machines of one name may differ.
	hasTwin := r.before.fleet.any(func(other machine) bool {
		return other.exists() && other.ImageDigest != m.ImageDigest && w.imageNames[other.ImageDigest] == w.imageNames[m.ImageDigest]
	})
	hasMoved := m.ImageDigest != w.fly.ImageDigest(r.config.Image) && w.model.applied != nil && w.model.applied.Image != r.config.Image
	return r.enforcesImage() && (hasTwin || hasMoved) || r.mayLackSecrets(m)
}

// mayUndo reports whether a machine has a value from an unfinished run, which it may keep or lose.
func (r *run) mayUndo(m machine) bool {
	return slices.Contains(r.world.model.unfinished, m.writtenBy) && slices.ContainsFunc(settings, func(s setting) bool {
		kept := r.keptValues(m, func(kept keptMachine) string { return kept.values[s.name] })
		return slices.ContainsFunc(kept, func(value string) bool { return value != s.of(m) })
	})
}

// mayBeUnproved reports whether a machine is at rest on a config that an unfinished run may not have seen healthy. It is owed a boot.
func (r *run) mayBeUnproved(m machine) bool {
	return m.isAtRest() && slices.Contains(r.world.model.unfinished, m.deployedBy)
}

// mayLackSecrets reports whether a machine has not been given the secrets that the app has.
func (r *run) mayLackSecrets(m machine) bool {
	setAt := r.world.model.secretsSetAt
	if slices.Contains(r.world.model.unfinished, m.deployedBy) {
		// Nothing tells flyctl's version from that of a run which state does not have, and that may have come too soon to get the secret.
		setAt = setAt.Add(time.Minute)
	}
	if m.writtenAt.Before(setAt) {
		return true
	}
	return m.Secrets["S"] != r.config.Secret && m.hasBooted || slices.ContainsFunc(r.world.model.unfinished, func(former *run) bool {
		return former.result.Actions[secretsAddress] != ""
	})
}
