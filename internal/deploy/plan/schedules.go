package plan

import (
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// getsSchedule reports whether a member has a schedule once it has the wanted config.
func (g *groupPlanner) getsSchedule(m member) bool {
	switch {
	case slices.Contains(m.change.Fields, fly.ScheduleField):
		return g.group.IsScheduled
	case slices.Contains(m.change.Undone, fly.ScheduleField):
		return m.IsScheduled && m.Undo.Omitted.IsScheduled()
	}
	return m.IsScheduled
}

// staysScheduled reports whether a member has a schedule now and afterwards. Only Fly may start it, so it is never booted to try a config.
func (g *groupPlanner) staysScheduled(m member) bool { return m.IsScheduled && g.getsSchedule(m) }

// bootOf returns whether a member must run once it has a new version.
func (g *groupPlanner) bootOf(m member) Boot {
	// A schedule counts from a start, and a member that loses its schedule is to run all the time.
	if m.IsScheduled != g.getsSchedule(m) {
		return Runs
	}
	return bootAfterRestart(m.Machine, g.wakes(m))
}

// bootOfSuccessor is bootOf for a new machine in a member's place. Fly does not schedule one that has never been started.
func (g *groupPlanner) bootOfSuccessor(predecessor member) Boot {
	if g.getsSchedule(predecessor) {
		return Runs
	}
	return g.bootOf(predecessor)
}

func (g *groupPlanner) isScheduled() bool {
	return g.group.IsScheduled || slices.ContainsFunc(g.members, g.staysScheduled)
}
