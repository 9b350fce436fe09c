package simulation

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// crashWatch is the provider's default for how long a machine without checks must stay up.
const crashWatch = 5 * time.Second

// checkBootsWereProved checks that the run saw each machine that it booted become healthy.
func checkBootsWereProved(r *run) error {
	for _, m := range r.after.fleet {
		if !m.isMember() || m.writtenBy != r || m.Unreachable || r.isStirred.Load() && m.purpose != toRun {
			continue
		}
		isWatchCut := !r.world.Shape.HasChecks && m.Healthy && r.ended.Sub(m.bootedAt) < crashWatch-latency && !r.isStirred.Load()
		switch {
		case m.hasBooted && !m.wasHealthy:
			return fmt.Errorf("it booted %s, which was never healthy", m)
		case m.State == "replacing" || m.State == "created" && !r.world.Shape.OtherAnswers:
			return fmt.Errorf("%s was still being prepared", m)
		case isWatchCut:
			return fmt.Errorf("%s had been up for only %s", m, r.ended.Sub(m.bootedAt))
		}
	}
	return nil
}

func checkNothingIsLeft(r *run) error {
	if _, wasInState := r.stateBefore[r.world.Shape.address()]; !wasInState {
		return nil
	}
	left := r.after.fleet.where(func(m machine) bool { return m.exists() && !m.isFromKilledCreate() })
	if len(left) > 0 {
		return fmt.Errorf("it left %v", left)
	}
	return nil
}

// isFromKilledCreate reports whether a machine was made by a create that left no state.
func (m machine) isFromKilledCreate() bool {
	return m.createdBy != nil && m.createdBy.isKilled() && m.createdBy.startsAfresh()
}

// workingMembers returns a group's members, with any standby that runs in the place of one that has gone.
func (f fleet) workingMembers(group string) fleet {
	return f.of(group).where(func(m machine) bool {
		return m.isMember() || m.Standby && m.Healthy && !slices.ContainsFunc(m.config.Standbys, func(id string) bool { return f.get(id).exists() })
	})
}

// checkCounts checks that there is no duplicate, no orphan and nothing missing.
func checkCounts(r *run) error {
	for _, m := range r.after.fleet {
		_, isWanted := r.config.groupNamed(m.group)
		// No run can find a machine group whose name is neither in state nor in the configuration.
		isForgotten := !isWanted && r.world.Shape.Subject == machineGroup && m.isFromKilledCreate() && r.world.groupNameIn(r.stateBefore) != m.group
		if m.exists() && !m.Unreachable && !isForgotten && (!isWanted || m.isCommand || m.Cordoned) {
			return fmt.Errorf("%s is left over", m)
		}
	}
	for _, g := range r.config.groups() {
		wanted, isKnown := r.wantedCounts(g)
		members := r.after.fleet.workingMembers(g.Name)
		if g.Mount.Source != "" && r.hasVolumeAbroad() {
			if isKnown && len(members) != wanted.total() {
				return fmt.Errorf("%s has %d members, and should have %v", g.Name, len(members), wanted)
			}
			continue
		}
		have := members.byRegion()
		for _, region := range slices.Concat(slices.Collect(maps.Keys(have)), slices.Collect(maps.Keys(wanted))) {
			if isKnown && have[region] != wanted[region] {
				return fmt.Errorf("%s has %v, and should have %v", g.Name, have, wanted)
			}
		}
	}
	return nil
}

func (r *run) hasVolumeAbroad() bool {
	return slices.ContainsFunc(r.world.model.slots.list, func(each slot) bool {
		volume, exists := r.before.volumeWith(each.data)
		return exists && volume.Region != each.home
	})
}

// checkConfig checks what each machine runs, or would run if it were started.
func checkConfig(r *run) error {
	for _, live := range r.world.fly.Machines(app) {
		m := r.after.fleet.get(live.ID)
		g, isWanted := r.config.groupNamed(m.group)
		if !isWanted || !m.exists() || m.Unreachable {
			continue
		}
		if err := r.checkMachine(m, live, g); err != nil {
			return fmt.Errorf("%s %w", m, err)
		}
	}
	for _, g := range r.config.groups() {
		if err := r.checkSuccessorsKeepSizes(g); err != nil {
			return err
		}
	}
	members := r.after.fleet.where(func(m machine) bool {
		_, isWanted := r.config.groupNamed(m.group)
		return isWanted && m.isMember() && !m.Unreachable
	})
	isMixed := members.any(func(m machine) bool { return m.ImageDigest != members[0].ImageDigest })
	if isMixed && r.enforcesImage() && members.any(func(m machine) bool { return m.writtenBy == r }) && !r.foundTwoDigestsOfOneName() && ofFleet(r) {
		return errors.New("the members run more than one digest")
	}
	return nil
}

func (r *run) foundTwoDigestsOfOneName() bool {
	named := r.before.fleet.where(func(m machine) bool { return m.exists() && r.world.imageNames[m.ImageDigest] == r.config.Image })
	return named.any(func(m machine) bool { return m.ImageDigest != named[0].ImageDigest })
}

func (r *run) checkMachine(m machine, live emulator.Machine, g group) error {
	s := r.world.Shape
	for _, each := range settings {
		if allowed := r.allowedValues(each, m, g); !slices.Contains(allowed, each.of(m)) {
			return fmt.Errorf("has the %s %q, and should have one of %q", each.name, each.of(m), allowed)
		}
	}
	secret := live.SecretsOnWake["S"]
	if m.State == "started" {
		secret = live.Secrets["S"]
	}
	switch {
	case !slices.Contains(r.allowedDigests(m), m.ImageDigest):
		return fmt.Errorf("runs %s at %.13s, and should run one of %.13s", r.world.imageNames[m.ImageDigest], m.ImageDigest, r.allowedDigests(m))
	case secret != r.config.Secret && !r.mayKeepOldSecrets(m):
		return fmt.Errorf("has the secret %q", secret)
	case !isDeployment(s) && m.Metadata["label"] != r.config.Label:
		return fmt.Errorf("has the label %q", m.Metadata["label"])
	case m.takesTraffic() != (g.Role == web) || (len(m.config.Checks) > 0) != s.HasChecks:
		return errors.New("has the wrong services or checks")
	case isDeployment(s) && (m.VolumeID == "") != (g.Mount.Source == ""):
		return errors.New("has the wrong mounts")
	case isDeployment(s) && (m.Metadata["fly_platform_version"] != "v2" || m.Env["FLY_PROCESS_GROUP"] != g.Name):
		return errors.New("is not a machine that flyctl would manage")
	}
	return nil
}

func (r *run) mayKeepOldSecrets(m machine) bool {
	return m.writtenBy != r && (r.world.model.isImported || r.world.model.hasOldSecrets && !r.hasNewSecrets())
}

// checkSuccessorsKeepSizes checks that a group whose counts have not changed has the same sizes as before, even on new machines.
func (r *run) checkSuccessorsKeepSizes(g group) error {
	m := r.world.model
	if g.MemoryMB > 0 || r.isNewGroup(g) || m.isUnfinished() || r.hasTakenOver(g) {
		return nil
	}
	var had, has []string
	for id, kept := range m.kept {
		if kept.group == g.Name && !kept.isGone && r.before.fleet.get(id).isMember() {
			if kept.isLost && len(kept.earlier) > 0 {
				return nil
			}
			had = append(had, kept.region+" "+kept.values["memory"])
		}
	}
	members := r.after.fleet.members(g.Name)
	for _, each := range members {
		has = append(has, each.Region+" "+keep(each).values["memory"])
	}
	slices.Sort(had)
	slices.Sort(has)
	if maps.Equal(members.byRegion(), r.before.fleet.members(g.Name).byRegion()) && !slices.Equal(had, has) && g.Mount.Source == "" {
		return fmt.Errorf("the sizes of %s were %v, and are %v", g.Name, had, has)
	}
	return nil
}

// checkServing checks that whatever is meant to run does, and that each group can serve.
func checkServing(r *run) error {
	for _, g := range r.config.groups() {
		members := r.after.fleet.workingMembers(g.Name)
		for _, m := range members {
			isOurs := m.downBy != nil || m.writtenBy == r
			if m.purpose == toRun && isOurs && !m.Healthy && !m.Unreachable && !r.wasBrokenByOthers(m) && !r.crashesAgain(m) {
				return fmt.Errorf("%s is down", m)
			}
		}
		isStoppedOnPurpose := members.any(func(m machine) bool { return m.purpose != toRun && !m.isWakeable() && m.createdBy != r }) ||
			r.before.fleet.members(g.Name).any(func(m machine) bool { return m.purpose != toRun && !m.isWakeable() })
		if len(members) > 0 && !r.after.fleet.of(g.Name).any(canServe) && !isStoppedOnPurpose && !r.cannotHelp(members) {
			return fmt.Errorf("%s cannot serve", g.Name)
		}
	}
	return nil
}

// wasBrokenByOthers reports whether a machine that an earlier run proved has since been crashed.
func (r *run) wasBrokenByOthers(m machine) bool {
	return m.wasHealthy && m.writtenBy != r && m.State != "started" && m.lostTo == nil
}

// crashesAgain reports whether Fly is still restarting a machine whose image somebody has broken. It may yet come up.
func (r *run) crashesAgain(m machine) bool {
	return m.writtenBy != r && !r.before.fleet.get(m.MachineID).isAtRest() && slices.Contains(r.troubles.brokenImages, "app@"+m.ImageDigest)
}

// cannotHelp reports whether a group's trouble is one that no run can see or mend: a sleeper's full host or broken
// image, a dead run's lease, or a fly_machine that has no change.
func (r *run) cannotHelp(members fleet) bool {
	isHidden := r.troubles.hasBadHost || len(r.troubles.brokenImages) > 0 || members.any(func(m machine) bool { return m.Leased })
	isAsleep := members.any(func(m machine) bool { return m.purpose != toRun && m.isWakeable() })
	isUntouched := !members.any(func(m machine) bool { return m.writtenBy == r })
	if isUntouched && members.any(func(m machine) bool { return m.Unreachable }) {
		// The host may come back. Until there is something to deploy, the user is only told.
		return r.warns("unreachable")
	}
	isRechecked := members.any(func(m machine) bool { return m.isRechecked && m.lostTo != r })
	// Fly finishes by itself the update of a sleeper that an earlier run has sent.
	comesToRest := members.any(func(m machine) bool { return m.isInUpdate() && m.isWakeable() && r.ended.Sub(m.writtenAt) < bootTime })
	if isUntouched && (members.any(r.crashesAgain) || isRechecked || comesToRest) {
		return true
	}
	return isAsleep && (isHidden && isUntouched || r.troubles.hasBadHost || r.isStirred.Load()) || !ofFleet(r) && isUntouched
}

// checkSleepers checks that what was at rest still is, apart from one machine that proves a new config.
func checkSleepers(r *run) error {
	if r.startsAfresh() {
		for _, m := range r.after.fleet {
			if m.isMember() && !m.Healthy {
				return fmt.Errorf("the new machine %s does not run", m)
			}
		}
		return nil
	}
	for _, g := range r.config.groups() {
		if err := r.checkSleepersOf(g); err != nil {
			return fmt.Errorf("in %s, %w", g.Name, err)
		}
	}
	return nil
}

func (r *run) checkSleepersOf(g group) error {
	before, after := r.before.fleet.members(g.Name), r.after.fleet.members(g.Name)
	written := after.where(func(m machine) bool { return m.writtenBy == r })
	wakes := r.world.Shape.wakes(r.config, g)
	mustWakeUp := func(m machine) bool { return m.isWakeable() && !wakes && m.State != "created" }
	rested := before.where(func(m machine) bool { return m.purpose == toRest && !r.mayBeUnproved(m) && !mustWakeUp(m) })
	woken := rested.where(func(m machine) bool {
		isTouched := r.did(func(c change) bool { return c.now.MachineID == m.MachineID && c.disrupts() })
		return isTouched && r.after.fleet.get(m.MachineID).bootedAt.After(r.began)
	})
	mayRest := r.before.fleet.of(g.Name).count(func(m machine) bool {
		return !m.Standby && !mustWakeUp(m) && (m.purpose != toRun || !m.Healthy && m.downBy == nil)
	})
	isProved := r.after.fleet.any(func(m machine) bool { return m.group == g.Name && m.writtenBy == r && m.wasHealthy && !m.isCommand })
	proofs := 1
	if !ofFleet(r) {
		// The machines of a rollout that take their turns together each prove the config.
		// One that somebody has changed by hand has a change of its own to prove.
		// So has one with another digest of the same tag.
		proofs = r.config.budget(len(before)) + before.count(func(m machine) bool { return m.writtenBy == nil })
		if r.foundTwoDigestsOfOneName() {
			proofs++
		}
	}
	switch {
	case after.count(machine.isAtRest) > mayRest:
		return fmt.Errorf("%v are at rest, which is more than before", after.where(machine.isAtRest))
	case len(woken) > proofs || len(woken) > 0 && !wakes:
		return fmt.Errorf("it started %v, which were at rest", woken)
	case len(written) > 0 && written[0].isWakeable() && !isProved && !after.any(func(m machine) bool { return m.Healthy }):
		return errors.New("it changed machines that the proxy would wake, and booted none")
	}
	isSameSize := maps.Equal(before.byRegion(), after.byRegion()) && !r.world.model.isUnfinished() && !r.troubles.hasBadHost
	if isSameSize && g.Mount.Source == "" && !before.any(func(m machine) bool { return m.Data != "" }) && after.count(machine.isAtRest) < len(rested)-proofs {
		return fmt.Errorf("%d were at rest, and now %d are", len(rested), after.count(machine.isAtRest))
	}
	return nil
}

// checkStandbys checks that a group has the standby that flyctl would give it, and that this watches a member.
func checkStandbys(r *run) error {
	for _, g := range r.config.groups() {
		members := r.after.fleet.members(g.Name)
		had, has := r.before.fleet.of(g.Name).where(machine.isStandby), r.after.fleet.of(g.Name).where(machine.isStandby)
		isEntitled := g.Role == worker && g.Mount.Source == "" && !r.world.Shape.NoHA && len(members) > 0
		isNew := r.isNewGroup(g) && (r.startsAfresh() || len(r.before.fleet.of(g.Name)) == 0)
		working := r.after.fleet.workingMembers(g.Name).count(machine.isStandby)
		isKept := had.any(func(m machine) bool { return m.isAtRest() && !m.Unreachable })
		switch {
		case has.count(isReachable)-working > max(1, len(had)-working):
			return fmt.Errorf("%s has the standbys %v", g.Name, has)
		case !isEntitled && has.any(func(m machine) bool { return m.createdBy == r }):
			return fmt.Errorf("%s has been given a standby", g.Name)
		case isEntitled && (isNew || isKept) && len(has) == 0:
			return fmt.Errorf("%s has no standby", g.Name)
		}
		for _, m := range has {
			if err := r.checkStandby(m, r.after.fleet.workingMembers(g.Name)); err != nil {
				return fmt.Errorf("the standby %s %w", m, err)
			}
		}
	}
	return nil
}

func (r *run) checkStandby(m machine, members fleet) error {
	former := r.before.fleet.get(m.MachineID)
	hadTakenOver := former.exists() && !former.isAtRest()
	watchesMember := slices.ContainsFunc(m.config.Standbys, func(id string) bool { return members.get(id).exists() })
	// fly deploy can leave one that watches a machine which is gone. That is mended when its group next changes.
	changesGroup := r.did(func(c change) bool { return c.now.group == m.group && !c.now.isCommand && c.disrupts() })
	switch {
	case m.Unreachable:
	case !watchesMember && !m.Healthy && (changesGroup || len(members) == 0):
		return errors.New("watches no member")
	case !hadTakenOver && m.bootedAt.After(r.began):
		return errors.New("was started")
	case m.writtenBy == r && m.Env["FLY_STANDBY_FOR"] != "" && m.Env["FLY_STANDBY_FOR"] != m.config.Standbys[0]:
		return errors.New("names another machine in its env")
	}
	return nil
}

func checkPlanIsEmpty(r *run) error {
	w := r.world
	if len(r.result.Actions) == 0 || r.isStale || r.after.fleet.any(func(m machine) bool { return m.exists() && m.Unreachable }) {
		return nil
	}
	if w.model.isImported && r.hasNewSecrets() {
		return nil // The apply after an import restarts nothing for its secrets, and warns that the next one does.
	}
	w.workspace.NewProvider = w.bystander().newProvider
	result, err := w.workspace.Plan(w.ctx, w.Shape.hcl(r.config))
	if err != nil || len(result.Actions) > 0 {
		summary := result.PlannedAttr(w.Shape.address(), "change_summary")
		return errors.Join(fmt.Errorf("the next plan is not empty: %v %q %q", result.Actions, summary, result.Warnings), err)
	}
	return nil
}
