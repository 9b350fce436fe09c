package simulation

import (
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// need says whether something has to happen.
type need int

const (
	mustNot need = iota
	may
	mustDo
)

// releaseBetween says whether going from one configuration to another is a release.
func (s shape) releaseBetween(former, next config) need {
	if former.Image != next.Image {
		return mustDo
	}
	if s.Subject == machineGroup {
		return mustNot
	}
	if former.Env != next.Env || former.PrimaryRegion != next.PrimaryRegion || former.Release != next.Release || former.StaysAwake != next.StaysAwake {
		return mustDo
	}
	result := mustNot
	for _, each := range []role{web, worker} {
		was, now := former.group(each), next.group(each)
		switch {
		case was.Name == "" && now.Name == "":
		case was.Name != now.Name || was.Mount.Source != now.Mount.Source:
			result = may
		case was.Argument != now.Argument || was.MemoryMB != now.MemoryMB && now.MemoryMB > 0:
			return mustDo
		case was.MemoryMB != now.MemoryMB:
			result = may
		}
	}
	return result
}

// releaseNeed says whether the run has to run the release command.
func (r *run) releaseNeed() need {
	s, m := r.world.Shape, r.world.model
	if r.config.Release == "" || r.config.SkipsRelease || r.step.Command == destroy {
		return mustNot
	}
	result := mustDo
	if m.applied != nil && !r.startsAfresh() {
		former := *m.applied
		// Somebody may also have given the image to every member by hand, so that Terraform sees no change of it.
		lacksImage := func(each machine) bool {
			return each.writtenBy != nil || r.world.imageNames[each.ImageDigest] != r.config.Image
		}
		isByHand := r.planned.any(machine.isMember) && !r.planned.where(machine.isMember).any(lacksImage)
		isShipped := former.Image != r.config.Image && (isByHand || slices.Contains(m.shippedImages, r.config.Image))
		if isShipped {
			former.Image = r.config.Image
		}
		if result = s.releaseBetween(former, r.config); isShipped {
			result = max(result, may)
		}
	}
	members := r.planned.where(machine.isMember)
	if m.isImported && !r.startsAfresh() {
		// The former configuration is forgotten, and only what runs can be compared.
		hasImage := slices.Concat(members, m.imported).any(func(each machine) bool { return r.world.imageNames[each.ImageDigest] == r.config.Image })
		switch {
		case len(members) > 0 && !hasImage && r.enforcesImage():
			result = mustDo
		case result != mustNot || !members.any(isReachable) || r.addsGroup() || members.any(r.isOutdated):
			result = may
		}
	}
	if r.startsAfresh() && r.before.fleet.any(r.recordsThisRelease) {
		return may
	}
	for _, former := range m.unfinished {
		result = r.releaseNeedAfter(former, result)
	}
	if result == mustDo && !slices.ContainsFunc(r.config.groups(), func(g group) bool {
		return g.Regions.total() > 0 && !g.IsUnscaled || len(r.after.fleet.members(g.Name)) > 0
	}) {
		return may
	}
	return result
}

// releaseNeedAfter corrects what a run needs for what an unfinished one has done.
func (r *run) releaseNeedAfter(former *run, result need) need {
	isSame := r.world.Shape.releaseBetween(former.config, r.config) != mustDo
	reached := r.before.fleet.where(func(m machine) bool { return m.exists() && !m.isCommand && m.writtenBy == former })
	isRolledBack := former.ending() == failed && former.config.RollsBack && !former.isHindered() && !former.isSecond
	switch {
	case r.startsAfresh():
	case former.isSecond || former.tearsDown() && former.action() != driver.Delete:
		return may
	case !isSame:
		// The former run may have counted its release as done, if only the removal of old machines was left.
		isDone := len(reached) > 0 && !r.before.fleet.any(func(m machine) bool { return m.isMember() && m.writtenBy != former && !m.Cordoned })
		if isDone && !isRolledBack && result == mustNot {
			return may
		}
		if result == mustDo && r.needsOnlyImageOf(former) {
			return may
		}
	case isRolledBack && !reached.any(r.hasRelease) || result != mustDo:
	case r.world.Shape.releaseBetween(former.config, r.config) == may:
		// An edit since then, such as a group's new name, may make another release of it.
		return may
	case former.isCut.Load() && former.config.Release == r.config.Release && len(former.releases()) > 0 && reached.any(r.hasRelease) && !r.world.model.isImported:
		return mustNot
	case len(former.releases()) > 0 || len(reached) > 0 || former.isCut.Load():
		return may
	}
	return result
}

// recordsThisRelease reports whether a machine is that in which an earlier create began the same release command.
func (r *run) recordsThisRelease(m machine) bool {
	former := m.createdBy
	return m.exists() && m.isCommand && former != nil && former.startsAfresh() && r.world.Shape.releaseBetween(former.config, r.config) != mustDo
}

// needsOnlyImageOf reports whether all that is new since the last success is an image that an unfinished run has released to every member.
func (r *run) needsOnlyImageOf(former *run) bool {
	applied := r.world.model.applied
	hasOtherImage := func(m machine) bool { return m.isMember() && r.world.imageNames[m.ImageDigest] != r.config.Image }
	if applied == nil || former.config.Image != r.config.Image || len(former.releases()) == 0 || r.before.fleet.any(hasOtherImage) {
		return false
	}
	released := *applied
	released.Image = r.config.Image
	return r.world.Shape.releaseBetween(released, r.config) != mustDo
}

func (r *run) hasRelease(m machine) bool { return m.isMember() && !m.Unreachable && !r.isOutdated(m) }

// releases returns the boots of the release command during the run.
func (r *run) releases() []emulator.Command {
	return slices.DeleteFunc(slices.Clone(r.commands), func(c emulator.Command) bool {
		return !c.IsRelease || r.after.fleet.get(c.MachineID).createdBy != r
	})
}

func checkRelease(r *run) error {
	err := r.replay(func(_ change, f fleet) error {
		if f.count(func(m machine) bool { return m.State == "started" && m.Env["RELEASE_COMMAND"] != "" }) > 1 {
			return errors.New("two release commands ran at once")
		}
		return nil
	})
	if err != nil || len(r.seconds()) > 0 {
		return err
	}
	releases, need := r.releases(), r.releaseNeed()
	switch {
	case len(releases) > 1:
		return errors.New("it ran the release command twice")
	case len(releases) == 1 && need == mustNot:
		return errors.New("it ran the release command, and there is no new release")
	case len(releases) == 0 && need == mustDo && r.err == nil:
		return errors.New("it did not run the release command")
	case len(releases) == 0 && need != mustDo:
		return nil
	}
	for _, c := range r.changes {
		isTooSoon := len(releases) == 0 || !releases[0].Succeeded || c.now.Time.Before(releases[0].Ended)
		if c.by == r && !c.now.isCommand && (c.creates() || c.updates()) && isTooSoon {
			return fmt.Errorf("it deployed %s before the release command had succeeded", c.now)
		}
	}
	if len(releases) == 0 {
		return nil
	}
	return r.checkReleaseMachine(releases[0])
}

func (r *run) checkReleaseMachine(command emulator.Command) error {
	m := r.after.fleet.get(command.MachineID)
	deployedWith := r.after.fleet.where(func(each machine) bool { return each.isMember() && each.writtenBy == r })
	hasOtherDigest := deployedWith.any(func(each machine) bool { return each.ImageDigest != command.ImageDigest })
	// What somebody has shipped since the plan stays, if the plan had no image to deploy.
	isShipped := r.isStale && r.after.fleet.any(func(each machine) bool { return each.isMember() && each.ImageDigest == command.ImageDigest })
	switch {
	case !command.Succeeded && r.err == nil:
		return errors.New("the release command failed")
	case !slices.Equal(command.Words, []string{r.config.Release}):
		return fmt.Errorf("the release command was %q", command.Words)
	case !slices.Contains(r.allowedDigests(m), command.ImageDigest) && !isShipped:
		return fmt.Errorf("the release command ran in %s", r.world.imageNames[command.ImageDigest])
	case r.err == nil && r.enforcesImage() && hasOtherDigest && !isShipped && !r.foundTwoDigestsOfOneName():
		return errors.New("the release command ran in another image than the members")
	case command.Env["V"] != r.config.Env || m.Secrets["S"] != r.config.Secret:
		return errors.New("the release command had the former env or secrets")
	case m.takesTraffic() || m.VolumeID != "":
		return errors.New("the release command's machine had services or a volume")
	case isDeployment(r.world.Shape) && m.Region != r.config.PrimaryRegion:
		return fmt.Errorf("the release command ran in %s", m.Region)
	}
	return nil
}
