package plan

import "slices"

// promoteStandbys makes a member of each standby that has taken over from an unreachable machine which is to be replaced.
func (g *groupPlanner) promoteStandbys() {
	g.standbys = slices.DeleteFunc(g.standbys, func(standby member) bool {
		if !standby.IsStarted || standby.Status == Unreachable {
			return false
		}
		for _, m := range g.members {
			if m.Status == Unreachable && m.needsSuccessor && slices.Contains(standby.Watches, m.ID) {
				standby.takesOverFrom = append(standby.takesOverFrom, m.ID)
			}
		}
		if len(standby.takesOverFrom) == 0 {
			return false
		}
		standby.Replaces = standby.takesOverFrom
		g.members = append(g.members, standby)
		return true
	})
}

// watchable is a member that a standby can watch once the plan has worked.
type watchable struct {
	ref    Ref
	region string
}

func (g *groupPlanner) watchables() (all []watchable) {
	for _, m := range g.staying {
		all = append(all, watchable{Ref(m.ID), m.Region})
	}
	for _, create := range g.plan.Create {
		all = append(all, watchable{create.Key, create.Region})
	}
	return all
}

// planStandbys gives the standbys their config, points each at a member that stays, and replaces one that is lost.
func (g *groupPlanner) planStandbys() {
	members := g.watchables()
	superseded := map[string]bool{}
	for _, standby := range g.standbys {
		for _, id := range standby.Replaces {
			superseded[id] = true
		}
	}
	groupChanges := len(g.plan.Create)+len(g.plan.Update)+len(g.plan.Remove) > 0 || g.planner.plan.FinishesEarlier
	var removed []member
	for _, standby := range g.standbys {
		update := g.updateOf(standby)
		update.Promotes, update.Disrupts, update.IsTested = false, false, false
		// fly deploy can leave a standby watching a machine that is gone, and that alone is no reason for an apply.
		if standby.restarts || groupChanges {
			update.Watches = newTargets(standby, members)
		}
		update.Restarts = standby.restarts || update.Watches != nil
		cannotBeWritten := standby.Status == Unreachable || g.progress.Stuck[standby.ID]
		// Fly allows no standby with services.
		getsServices := g.group.Services != nil && g.group.Services.Exist
		switch {
		case len(members) == 0, getsServices, g.group.IsScheduled, superseded[standby.ID], standby.needsSuccessor, cannotBeWritten && update.Restarts, g.isLeftBehind(standby):
			removed = append(removed, standby)
			g.plan.Remove = append(g.plan.Remove, standby.Machine)
		case update.Restarts || standby.isOutdated():
			if standby.IsStarted {
				update.Boot = Runs
			}
			g.plan.UpdateStandbys = append(g.plan.UpdateStandbys, update)
		}
	}

	isPromoted := slices.ContainsFunc(g.plan.Update, func(update Update) bool { return update.Promotes })
	losesStandby := isPromoted || slices.ContainsFunc(g.plan.Remove, func(m Machine) bool { return m.IsStandby })
	former, isScaling := g.record.FormerSizes[g.group.Name]
	wasEmpty := len(g.members)+len(g.standbys) == 0 || isScaling && total(former.Regions) == 0
	isFirst := g.plan.IsNew || wasEmpty || former.HasStandby
	if g.group.WantsStandby && len(members) > 0 && len(removed) == len(g.standbys) && (isFirst || losesStandby) {
		g.addStandby(members[0], removed)
	}
}

// newTargets returns the members that a standby must watch, or nil if it watches the right ones.
func newTargets(standby member, members []watchable) []Ref {
	var targets []Ref
	for _, m := range members {
		if slices.Contains(standby.Watches, string(m.ref)) {
			targets = append(targets, m.ref)
		}
	}
	switch {
	case len(members) == 0, len(targets) == len(standby.Watches):
		return nil
	case len(targets) > 0:
		return targets
	}
	nearest := max(0, slices.IndexFunc(members, func(m watchable) bool { return m.region == standby.Region }))
	return []Ref{members[nearest].ref}
}

// isLeftBehind reports whether a standby is in a region that its member and the whole group leave.
func (g *groupPlanner) isLeftBehind(standby member) bool {
	return g.group.WantsStandby && g.plan.Counts[standby.Region] == 0 && slices.ContainsFunc(g.plan.Remove, func(m Machine) bool {
		return m.Region == standby.Region && slices.Contains(standby.Watches, m.ID)
	})
}

func (g *groupPlanner) addStandby(watched watchable, replaced []member) {
	var create Create
	switch model, exists := g.model(); {
	case len(replaced) > 0:
		create = g.copyOf(replaced[0], watched.region)
	case exists:
		create = g.copyOf(model, watched.region)
	default:
		first := g.plan.Create[0]
		create = Create{Group: first.Group, Region: watched.region, Omitted: first.Omitted, Change: first.Change}
	}
	create.Key, create.Watches = Ref(g.group.Name+"/standby"), []Ref{watched.ref}
	for _, m := range replaced {
		create.Replaces = append(create.Replaces, m.ID)
	}
	g.plan.CreateStandby = &create
}
