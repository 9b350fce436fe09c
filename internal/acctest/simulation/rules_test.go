package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

type brokenRule struct {
	rule int
	how  string
}

func (b *brokenRule) String() string { return fmt.Sprintf("rule %d: %s", b.rule, b.how) }

func breaks(rule int, format string, args ...any) *brokenRule {
	return &brokenRule{rule, fmt.Sprintf(format, args...)}
}

// machineState is what the history says of a machine up to some time.
type machineState struct {
	emulator.MachineEvent
	// idle is set while it is stopped on purpose, or asleep.
	idle bool
	// owedBy is the run that took it down or booted it first, until it is healthy.
	owedBy *run
	// writtenBy is the run that made its present version, and booted and provenHealthy tell how that version has fared.
	writtenBy             *run
	booted, provenHealthy bool
	// foundIdleBy is the latest run that updated it while it was idle.
	foundIdleBy *run
	// changedAt is when it last began or ceased to serve, or started.
	changedAt time.Time
	// wokenAt is when the proxy last started it.
	wokenAt time.Time
	// destroyedByOthers is set if it is gone, and no run destroyed it.
	destroyedByOthers bool
}

func (m machineState) role() machine.Role { return machine.Role(m.Metadata[machine.RoleKey]) }

func (m machineState) group() string {
	return cmp.Or(m.Metadata[groupKey], m.Metadata[fly.ProcessGroupKey], web)
}

func (m machineState) exists() bool {
	return m.State != "" && m.State != "destroying" && m.State != "destroyed"
}

func (m machineState) isMember() bool {
	return m.exists() && !m.Standby && (m.role() == machine.RoleNone || m.role() == machine.RoleAwaitingHealth)
}

type fleetState map[string]machineState

func (f fleetState) count(test func(machineState) bool) (n int) {
	for _, m := range f {
		if test(m) {
			n++
		}
	}
	return n
}

func (f fleetState) members(group, region string) int {
	return f.count(func(m machineState) bool { return m.isMember() && m.group() == group && m.Region == region })
}

func (w *world) runOf(e emulator.MachineEvent) *run {
	for _, r := range w.runs {
		if e.Cause == emulator.CauseAPI && strings.HasSuffix(e.Authorization, r.token) {
			return r
		}
	}
	return nil
}

func (w *world) exitsWithZero(e emulator.MachineEvent) bool {
	const image = "emulator/exit-0"
	return e.Secrets["S"] == image || e.ImageDigest == w.fly.ImageDigest(image)
}

// replay returns the fleet as it was at a time. It calls visit after each event, with the machine as it was before.
func (w *world) replay(until time.Time, visit func(by *run, was machineState, fleet fleetState)) fleetState {
	fleet := fleetState{}
	for _, e := range w.fly.History(app) {
		if e.Time.After(until) {
			break
		}
		was, by := fleet[e.MachineID], w.runOf(e)
		m := was
		m.MachineEvent = e
		newVersion := e.InstanceID != was.InstanceID
		if newVersion && e.State != was.State {
			m.writtenBy, m.booted, m.provenHealthy = by, false, false
		}
		if by != nil && newVersion && was.idle {
			m.foundIdleBy = by
		}
		switch {
		case was.State == "":
			m.idle = m.role() == machine.RoleNone
		case newVersion && !was.Healthy && m.role() == machine.RoleNone && (e.Cause == emulator.CauseOutside || by != nil && by == m.foundIdleBy):
			// flyctl leaves it stopped, or the run that woke it to prove a config puts it back to sleep.
			m.idle = true
		case e.State == "stopped" && was.State == "started" && m.role() == machine.RoleNone && w.Shape.Autostop && m.group() == web && w.exitsWithZero(e):
			// A server may exit when it is idle, if the proxy starts it again.
			m.idle = true
		case by != nil && newVersion && was.Healthy && !was.wokenAt.After(by.began):
			// One that the proxy woke during the run may be sent back to sleep by an update that was meant for a stopped machine.
			m.owedBy = by
		case by != nil && newVersion && was.Healthy:
			m.idle = m.role() == machine.RoleNone
		case e.State != was.State && (e.State == "stopping" || e.State == "suspending"):
			m.idle = m.owedBy == nil || e.Cause == emulator.CauseOutside
			if m.idle {
				m.owedBy = nil
			}
		case e.State == "starting" || e.State == "started":
			m.idle, m.booted = false, true
		}
		if e.State == "starting" && e.Cause == emulator.CauseProxy {
			m.wokenAt = e.Time
		}
		if was.exists() && !m.exists() {
			m.destroyedByOthers = by == nil
		}
		if e.Healthy {
			m.owedBy, m.provenHealthy = nil, true
		}
		if e.Serving != was.Serving || e.State == "started" && was.State != "started" || m.idle != was.idle {
			m.changedAt = e.Time
		}
		if fleet[e.MachineID] = m; visit != nil {
			visit(by, was, fleet)
		}
	}
	return fleet
}

// judge checks everything that has happened so far against the first, second and fourth rules.
func (w *world) judge() (broken *brokenRule) {
	// before holds the fleet as it was when each run made its first change.
	before := map[*run]fleetState{}
	w.replay(time.Now(), func(by *run, was machineState, fleet fleetState) {
		if by != nil && before[by] == nil {
			before[by] = maps.Clone(fleet)
			for id, m := range fleet {
				if m.Authorization != "" && w.runOf(m.MachineEvent) == by {
					before[by][id] = was
				}
			}
		}
		broken = cmp.Or(broken, judgeReleases(fleet))
		if now := fleet[was.MachineID]; was.State != "" {
			broken = cmp.Or(broken, w.judgeVolume(by, was, now, before[by]))
			if by != nil && was.Serving && !now.Serving {
				broken = cmp.Or(broken, w.judgeBudget(by, was, fleet, before[by]))
			}
		}
	})
	for _, r := range w.runs {
		if r.err == nil && !r.ended.IsZero() {
			broken = cmp.Or(broken, w.judgeSuccess(r))
		}
	}
	return cmp.Or(broken, w.judgeVolumeCount())
}

func (w *world) wantedRegions(wanted wanted, group string) map[string]int {
	switch {
	case group == web:
		return wanted.Regions
	case w.Shape.Subject == deployment:
		return map[string]int{"ams": wanted.Workers}
	}
	return nil
}

func total(counts map[string]int) (n int) {
	for _, count := range counts {
		n += count
	}
	return n
}

// judgeSuccess checks the first rule at the end of a run that succeeded.
func (w *world) judgeSuccess(r *run) *brokenRule {
	digest, proved, wrote := w.fly.ImageDigest(r.wanted.Image), map[string]bool{}, map[string]bool{}
	fleet := w.replay(r.ended, func(_ *run, was machineState, fleet fleetState) {
		m := fleet[was.MachineID]
		proved[m.group()] = proved[m.group()] || m.Healthy && m.writtenBy == r
	})
	for _, id := range slices.Sorted(maps.Keys(fleet)) {
		m := fleet[id]
		// A deployment's label is in the worker's command, which judgeWorkers checks.
		isOutdated := m.ImageDigest != digest || m.Env["V"] != r.wanted.Env || w.Shape.Subject != deployment && m.Metadata["label"] != r.wanted.Label
		if m.exists() && m.Standby && !m.Unreachable && isOutdated && !r.disturbed.Load() {
			return breaks(1, "%s succeeded, and the standby %s does not have the wanted config", r.token, id)
		}
		if !m.isMember() || m.Unreachable {
			continue
		}
		wrote[m.group()] = wrote[m.group()] || m.writtenBy == r
		switch {
		case m.owedBy == r || m.owedBy != nil && !r.disturbed.Load():
			return breaks(1, "%s succeeded, and %s is still down since %s took it down", r.token, id, m.owedBy.token)
		case m.writtenBy == r && m.booted && !m.provenHealthy && !m.wokenAt.After(r.began):
			return breaks(1, "%s succeeded, and booted %s, which was never healthy", r.token, id)
		case m.writtenBy == r && (m.State == "replacing" || m.State == "created" && !w.Shape.OtherAnswers):
			return breaks(1, "%s succeeded while %s was being prepared", r.token, id)
		case r.disturbed.Load():
		case isOutdated || m.Healthy && m.writtenBy == r && m.Secrets["S"] != r.wanted.Secret:
			return breaks(1, "%s succeeded, and %s does not have the wanted config", r.token, id)
		}
	}
	if r.disturbed.Load() {
		return nil
	}
	if w.Shape.Autostop && wrote[web] && !proved[web] {
		return breaks(1, "%s succeeded, and changed machines that the proxy would wake without booting any", r.token)
	}
	for _, group := range []string{web, worker} {
		for _, region := range regions {
			have := fleet.members(group, region)
			if want := w.wantedRegions(r.wanted, group)[region]; have != want {
				return breaks(1, "%s succeeded with %d members of %s in %s, and wanted %d", r.token, have, group, region, want)
			}
		}
	}
	return nil
}

// judgeBudget checks the second rule just after a run has taken a machine out of service.
func (w *world) judgeBudget(by *run, was machineState, fleet, before fleetState) *brokenRule {
	now := fleet[was.MachineID]
	removed := now.InstanceID == was.InstanceID && (now.State != "started" || now.role() == machine.RoleLeaving)
	// Fly may reset the checks when the role is cleared, which is the end of the turn that the machine already has.
	endsItsTurn := was.writtenBy == by && now.InstanceID == was.InstanceID && was.role() != machine.RoleNone && now.role() == machine.RoleNone
	if by.wanted.Strategy == plan.Immediate && !removed || was.Standby || endsItsTurn {
		return nil
	}
	// A run cannot know of what has happened since its latest list, or of what a boot is about to do.
	var listed time.Time
	for _, at := range by.lists {
		if at.Before(now.Time) && at.After(listed) {
			listed = at
		}
	}
	listed = listed.Add(-time.Second)
	if w.Shape.Limits {
		// That list may be another group's, while rate limits held back an update that was admitted earlier.
		listed = listed.Add(-2 * time.Second)
	}
	if !w.Shape.Checks {
		listed = listed.Add(-bootTime)
	}
	inGroup := func(m machineState) bool { return m.group() == was.group() && m.exists() && !m.Standby }
	isDown := func(m machineState) bool { return inGroup(m) && m.isMember() && !m.Serving && !m.idle }
	byThisRun := func(m machineState) bool { return m.owedBy == by || m.MachineID == now.MachineID }
	available := fleet.count(func(m machineState) bool {
		return inGroup(m) && (m.Serving || m.isMember() && m.idle && (!removed || m.MachineID != now.MachineID) || isDown(m) && !byThisRun(m) && m.changedAt.After(listed))
	})
	allowed := by.wanted.MaxUnavailable
	if removed {
		// The members that were down before, or that others brought down, are no reason to keep one that is surplus.
		allowed = max(allowed, fleet.count(func(m machineState) bool { return isDown(m) && !byThisRun(m) }))
	}
	size := min(total(w.wantedRegions(by.wanted, was.group())), before.count(func(m machineState) bool { return inGroup(m) && m.isMember() }))
	if available < size-allowed && (!removed || by.wanted.Strategy != plan.Immediate) {
		return breaks(2, "%s took down %s at %s, which left %d of %d available with max_unavailable %d", by.token, now.MachineID, w.stamp(now.Time), available, size, by.wanted.MaxUnavailable)
	}
	return nil
}

func judgeReleases(fleet fleetState) *brokenRule {
	if fleet.count(func(m machineState) bool { return m.role() == machine.RoleRelease && m.State == "started" }) > 1 {
		return breaks(4, "two release commands run at once")
	}
	return nil
}

// judgeVolume checks that only Fly changes a machine's volume, and that a machine with one goes only when it is surplus.
func (w *world) judgeVolume(by *run, was, now machineState, before fleetState) *brokenRule {
	switch {
	case was.VolumeID != now.VolumeID && now.Cause != emulator.CauseOutside:
		return breaks(4, "the volume of %s changed", was.MachineID)
	case by == nil || was.VolumeID == "" || !was.exists() || now.exists() || !before[was.MachineID].exists():
		return nil
	}
	had := before.count(func(m machineState) bool { return m.isMember() && m.group() == was.group() })
	if had <= total(w.wantedRegions(by.wanted, was.group())) {
		return breaks(4, "%s destroyed %s, which had a volume and was not surplus", by.token, was.MachineID)
	}
	return nil
}

// judgeVolumeCount checks that no volume that was ever mounted is gone, and that none was created without need.
func (w *world) judgeVolumeCount() *brokenRule {
	volumes, needed := w.fly.Volumes(app), total(w.First.Regions)
	if w.Shape.Subject == deployment {
		needed = w.mostWorkersOfFlyctl
		for _, r := range w.runs {
			needed = max(needed, r.wanted.Workers)
		}
	}
	// A volume on a host that is unreachable cannot be mounted, so it does not count as free.
	lost := slices.ContainsFunc(w.Steps, func(s step) bool {
		return slices.ContainsFunc(s.Events, func(e event) bool { return e.Kind == loseHost })
	})
	if len(volumes) > needed && !lost {
		return breaks(4, "there are %d volumes, and %d were needed at most", len(volumes), needed)
	}
	last := map[string]string{}
	moved := map[string]bool{}
	for _, e := range w.fly.History(app) {
		if former := last[e.MachineID]; former != e.VolumeID {
			moved[former] = true
		}
		last[e.MachineID] = e.VolumeID
	}
	for id, volume := range last {
		if volume != "" && !moved[volume] && !slices.ContainsFunc(volumes, func(v emulator.Volume) bool { return v.ID == volume }) {
			return breaks(4, "the volume of %s is gone", id)
		}
	}
	return nil
}
