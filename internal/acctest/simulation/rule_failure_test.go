package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func checkProtocol(r *run) error {
	if errors.Is(r.err, driver.ErrProtocol) && !r.isStale || errors.Is(r.err, driver.ErrUnsupported) {
		return r.err
	}
	return nil
}

// hasBadConfig reports whether something in the configuration makes machines or commands fail.
func (r *run) hasBadConfig() bool {
	c := r.config
	return isBad(c.Image) || isBad(c.Secret) || c.Release == fails && r.releaseNeed() != mustNot || c.MachineCheck == fails
}

// isPlatformAtFault reports whether the platform has a trouble that a run cannot get round.
func (r *run) isPlatformAtFault() bool {
	t := r.troubles
	if !ofFleet(r) {
		// A fly_machine is not moved, and cannot revive another one.
		return t.hasBadHost || len(t.brokenImages) > 0 || r.before.fleet.any(func(m machine) bool {
			return m.isMember() && !m.Healthy && m.purpose != toRest
		}) && !r.step.Repairs
	}
	// Nothing records that a volume which a run had no time to give up has never been mounted.
	hasUnusedVolume := slices.ContainsFunc(r.before.volumes, func(v emulator.Volume) bool { return v.Data == "" })
	return t.hasBadHost && hasUnusedVolume || t.hasBadVolumeHost || len(t.brokenImages) > 0
}

// checkFailureHasReason checks that a run fails only for a reason, and that a refusal comes before any harm.
func checkFailureHasReason(r *run) error {
	if r.isHindered() || r.isStale {
		return nil
	}
	if r.step.Command == destroy {
		if r.troubles.hasBadHost || r.lacksFile() || hasStore(r.world.Shape) && r.isRefusedEdit() {
			return nil
		}
		return fmt.Errorf("a destroy must work: %w", r.err)
	}
	if r.hasBadConfig() || r.isPlatformAtFault() {
		return nil
	}
	doubt := r.planData().doubt
	if r.meetsFleet() {
		doubt = "the fleet exists"
	}
	if r.shrinksVolumes() {
		doubt = "a volume cannot shrink"
	}
	if r.lacksFile() {
		doubt = "the file is ignored"
	}
	hasMoved := slices.ContainsFunc(r.changes, change.comesUpByItself) || r.before.fleet.any(machine.isInUpdate)
	if r.ending() == refused && strings.Contains(r.err.Error(), "Plan again") && hasMoved {
		doubt = "a member has come up, or come to rest, since the plan"
	}
	if doubt == "" {
		return fmt.Errorf("nothing is wrong: %w", r.err)
	}
	// Terraform does not tell a provider that the destroy of a tainted resource is part of a replacement.
	if r.did(func(c change) bool { return c.disrupts() && c.was.isMember() }) && !r.isTainted() {
		return fmt.Errorf("it changed machines before it refused because %s: %w", doubt, r.err)
	}
	return nil
}

// comesUpByItself includes a boot, since Fly may show the former version's passing checks.
func (c change) comesUpByItself() bool {
	return c.by == nil && (!c.was.CanServe && c.now.CanServe || c.was.State != "started" && c.now.State == "started")
}

func (r *run) shrinksVolumes() bool {
	applied, size := r.world.model.applied, r.store().Mount.SizeGB
	return applied != nil && size > 0 && size < applied.group(r.world.Shape.Store).Mount.SizeGB
}

// lacksFile reports whether the run was refused because it needs a file that is ignored, and that an import has not recovered.
func (r *run) lacksFile() bool {
	return r.world.Shape.IgnoresFile && r.err != nil && r.world.model.lacksFile &&
		slices.ContainsFunc(r.config.groups(), func(g group) bool {
			return !r.before.fleet.members(g.Name).any(isReachable)
		})
}

// isRefusedEdit reports whether the configuration differs from the one applied in a way that its plan may refuse.
func (r *run) isRefusedEdit() bool {
	applied := r.world.model.applied
	return (r.planData().doubt != "" || r.shrinksVolumes()) && (applied == nil || applied.String() != r.config.String())
}

// checkRollback checks that a deploy that failed by itself has left the fleet as it was.
func checkRollback(r *run) error {
	if r.isHindered() || r.startsAfresh() || r.step.Command == destroy || r.ending() != failed {
		return nil
	}
	for _, m := range r.after.fleet {
		if m.exists() && m.createdBy == r && (m.isCommand || m.isOnTrial) {
			return fmt.Errorf("it left the temporary machine %s", m)
		}
	}
	if !r.config.RollsBack {
		return r.checkNothingIsUndone()
	}
	for _, name := range r.groupNames() {
		// A group whose former config no longer works cannot be brought back.
		isDoomed := isBad(r.config.Secret) || r.troubles.hasBadHost || r.before.fleet.of(name).any(r.isBroken)
		if isDoomed {
			continue
		}
		if err := r.checkRollbackOf(name); err != nil {
			return fmt.Errorf("after the rollback, %w", err)
		}
	}
	return nil
}

func (r *run) groupNames() (names []string) {
	for _, m := range r.after.fleet {
		if !m.isCommand && !slices.Contains(names, m.group) {
			names = append(names, m.group)
		}
	}
	return names
}

func (r *run) isBroken(m machine) bool {
	return isBad(r.world.imageNames[m.ImageDigest]) || slices.Contains(r.troubles.brokenImages, "app@"+m.ImageDigest)
}

func (r *run) checkRollbackOf(group string) error {
	for _, m := range r.after.fleet.of(group) {
		if m.createdBy == r && !slices.Contains(r.before.fleet.mountedData(), m.Data) {
			return fmt.Errorf("the new machine %s is still there", m)
		}
	}
	for _, was := range r.before.fleet.of(group) {
		now := r.after.fleet.get(was.MachineID)
		if !ofFleet(r) && now.writtenBy == r && (!r.isBroken(now) && now.wasHealthy || !now.hasBooted && was.isAtRest()) {
			// The machines of a rollout that had finished keep the new config.
			continue
		}
		if was.isOnTrial || was.Cordoned || was.Data != "" && !now.exists() && slices.Contains(r.after.fleet.mountedData(), was.Data) {
			continue
		}
		if err := r.compare(was, now); err != nil {
			return fmt.Errorf("%s %w", was, err)
		}
	}
	return nil
}

func (r *run) compare(was, now machine) error {
	if !now.exists() {
		return errors.New("is gone")
	}
	for _, s := range settings {
		if s.of(was) != s.of(now) {
			return fmt.Errorf("has the %s %q, and had %q", s.name, s.of(now), s.of(was))
		}
	}
	switch {
	case was.ImageDigest != now.ImageDigest:
		return fmt.Errorf("runs %s", r.world.imageNames[now.ImageDigest])
	case ofFleet(r) && was.Metadata["label"] != now.Metadata["label"]:
		return errors.New("has the new label")
	case !slices.Equal(was.config.Standbys, now.config.Standbys):
		return errors.New("watches another machine")
	case now.Cordoned:
		return errors.New("is cordoned")
	case r.isStirred.Load() && now.isWakeable():
	case was.Healthy && was.purpose == toRun && !now.Healthy, was.CanServe && !now.CanServe:
		return errors.New("is down")
	case was.purpose == toRest && !now.isAtRest() && !now.isWakeable():
		return errors.New("runs, and was at rest")
	}
	return nil
}

// checkNothingIsUndone checks that, with rollback = false, the members stay as the failure left them.
func (r *run) checkNothingIsUndone() error {
	updates := map[string]int{}
	for _, c := range r.changes {
		if c.by == r && c.updates() && c.was.isMember() {
			if updates[c.now.MachineID]++; updates[c.now.MachineID] > 1 && !r.isStirred.Load() {
				return fmt.Errorf("it rolled %s back, with rollback = false", c.now)
			}
		}
	}
	return nil
}
