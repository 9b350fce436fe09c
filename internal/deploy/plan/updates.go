package plan

import "slices"

func (g *groupPlanner) planUpdates() {
	revives := g.mustRevive()
	for _, m := range g.staying {
		update := g.updateOf(m)
		needsWork := m.isOutdated() || update.ExtendToGB > 0 || update.Promotes
		switch {
		case m.Status == Unreachable, !needsWork && (!m.isDown() || !revives):
			g.plan.Keep = append(g.plan.Keep, m.Machine)
			continue
		case update.Restarts:
			update.Boot = g.bootOf(m)
		case m.AwaitsHealth, m.Kind == Leaving, m.isDown() && revives, m.Status == Running:
			update.Boot = Runs
		}
		g.plan.Update = append(g.plan.Update, update)
	}
	// The newest go first, which are the least likely to be a primary.
	slices.Reverse(g.plan.Update)
}

func (g *groupPlanner) updateOf(m member) Update {
	update := Update{Machine: m.Machine, Change: m.change, Restarts: m.restarts, Reboots: m.reboots, IsTested: g.spec.Strategy != Immediate}
	update.ExtendToGB = g.extensionOf(m.Volume)
	// A standby that has taken over is left to run until it must restart anyway, or its predecessor goes.
	if update.Promotes = m.IsStandby && (m.restarts || len(m.takesOverFrom) > 0); update.Promotes {
		update.Restarts, update.Replaces = true, m.takesOverFrom
	}
	// A metadata write may reset the results of checks, and with them the routing.
	// One that must boot counts against the budget until it is healthy.
	mustBoot := m.isDown() || m.Kind == Leaving && m.Status == Asleep
	update.Disrupts = !g.staysScheduled(m) && (update.Restarts || update.ExtendToGB > 0 || m.shape.HasChecks || mustBoot)
	return update
}

// mustRevive reports whether the members that are down must be brought back, even if they are up to date.
func (g *groupPlanner) mustRevive() bool {
	// They would use up the budget of the others.
	takesOthersDown := slices.ContainsFunc(g.staying, func(m member) bool {
		update := g.updateOf(m)
		// One that is down may have come up when its turn begins.
		return (m.CanServe() || m.Status == Down) && update.Disrupts && (m.isOutdated() || update.ExtendToGB > 0)
	})
	// They are what is left once others have gone.
	removesAble := slices.ContainsFunc(g.plan.Remove, Machine.CanServe)
	// No apply may succeed over a group that has died.
	hasDied := slices.ContainsFunc(g.staying, func(m member) bool { return m.Status == Dead }) &&
		!slices.ContainsFunc(g.staying, func(m member) bool { return m.CanServe() || m.Status == Down })
	return takesOthersDown || removesAble || hasDied
}

// bootAfterRestart returns whether a machine must run once it has a new version. wakes is set if Fly's proxy could start it then.
func bootAfterRestart(m Machine, wakes bool) Boot {
	if m.shouldRun() || m.Status == Asleep && !wakes {
		return Runs
	}
	return StaysStopped
}

// canProve reports whether a stopped machine may be booted to try a config. That holds if a request would boot it anyway.
func canProve(m Machine, wakes bool) bool { return wakes && !m.IsCordoned }

// planProof makes sure that a new config boots somewhere before sleeping members get it.
func (g *groupPlanner) planProof() {
	if !g.plan.Restarts() || g.isScheduled() {
		return
	}
	if g.spec.Strategy == Canary && !g.progress.HasTestedCanaries {
		model, _ := g.model()
		region := g.spec.PrimaryRegion.Value
		if g.plan.Counts[region] == 0 {
			region = largestRegion(g.plan.Counts)
		}
		g.plan.Canary = new(g.copyOf(model, region))
	}

	isProved := g.spec.Strategy == Canary ||
		slices.ContainsFunc(g.plan.Create, func(create Create) bool { return create.Boot == Runs }) ||
		slices.ContainsFunc(g.plan.Update, func(update Update) bool { return update.Boot == Runs }) ||
		slices.ContainsFunc(g.plan.Keep, func(m Machine) bool { return m.Status == Running })
	if isProved {
		return
	}
	for i, create := range g.plan.Create {
		if canProve(*create.Predecessor, g.wakes(member{Machine: *create.Predecessor})) {
			g.plan.Create[i].Boot = Proves
			return
		}
	}
	for i, update := range g.plan.Update {
		if update.Restarts && canProve(update.Machine, g.wakes(member{Machine: update.Machine})) {
			g.plan.Update[i].Boot = Proves
			return
		}
	}
	g.plan.IsUnproved = true
}

// removesLastAble reports whether members that can serve go, and all that remain are stopped on purpose or unreachable.
func (g *groupPlanner) removesLastAble() bool {
	return slices.ContainsFunc(g.plan.Remove, Machine.CanServe) && !slices.ContainsFunc(g.staying, func(m member) bool { return m.CanServe() }) &&
		!slices.ContainsFunc(g.plan.Update, func(update Update) bool { return update.Boot != StaysStopped }) &&
		!slices.ContainsFunc(g.plan.Create, func(create Create) bool { return create.Boot != StaysStopped || create.Predecessor.CanServe() })
}

// planOutage finds out whether there is a time in which a group with services has no member that can serve.
func (g *groupPlanner) planOutage() {
	if i := slices.IndexFunc(g.plan.Keep, func(m Machine) bool { return m.Status == Unreachable }); i >= 0 && g.removesLastAble() {
		g.refuse(cannotMount, "The group %s would keep only machines that cannot serve, such as %s, whose host is unreachable. "+
			"Wait for the host, or name the volumes to keep first in volumes.", g.group.Name, g.plan.Keep[i])
	}
	if g.group.Counts.IsUnknown || !slices.ContainsFunc(g.members, func(m member) bool { return m.shape.HasServices }) {
		return
	}
	restarts := func(update Update) bool { return update.Restarts || update.ExtendToGB > 0 && update.Machine.IsStarted }
	mayLoseChecks := func(update Update) bool {
		return update.Machine.IsStarted && g.snapshot.Shapes[update.Machine.Shape].HasChecks
	}
	switch {
	case total(g.plan.Counts) == 0:
		g.plan.Outage = ScaledToZero
	case g.removesLastAble():
		g.plan.Outage = OnlyStoppedRemain
	case g.takesAllDown(restarts, g.spec.Strategy == Immediate):
		g.plan.Outage = RestartedTogether
	// Under the strategy immediate, only a restart does not wait for its turn.
	case g.takesAllDown(
		func(update Update) bool { return restarts(update) || mayLoseChecks(update) },
		g.spec.Strategy == Immediate && slices.ContainsFunc(g.plan.Update, restarts),
	):
		g.plan.Outage = RelabeledTogether
	}
}

// takesAllDown reports whether every member that can serve may be in the middle of an update that passes a test, at one time.
func (g *groupPlanner) takesAllDown(isTakenDown func(Update) bool, takesNoTurns bool) bool {
	// New members come first and old ones go last. Those that run are updated before those that stay asleep.
	// One that no run has seen healthy may be between two crashes, so the plan does not count on it.
	isProved := func(m Machine) bool { return m.CanServe() && !m.AwaitsHealth }
	isCovered := slices.ContainsFunc(g.plan.Keep, Machine.CanServe) || slices.ContainsFunc(g.plan.Remove, isProved) ||
		slices.ContainsFunc(g.plan.Create, func(create Create) bool { return create.Boot != StaysStopped })
	running, sleeping, down := 0, 0, 0
	for _, update := range g.plan.Update {
		switch able := update.Machine.CanServe(); {
		case able && !isTakenDown(update):
			isCovered = true
		case able && update.Boot == StaysStopped:
			sleeping++
		case able:
			running++
		case update.Boot != StaysStopped && !takesNoTurns && g.plan.MaxUnavailable == 1:
			isCovered = true // It is brought back before any other goes down.
		case update.Boot == Runs && (update.Machine.isDown() || update.Machine.Kind == Leaving):
			down++ // It uses up a part of the budget until it serves.
		}
	}
	bootsOne := slices.ContainsFunc(g.plan.Update, func(update Update) bool { return update.Boot != StaysStopped })
	isCovered = isCovered || running == 0 && bootsOne
	atOnce := g.plan.MaxUnavailable - down
	switch {
	case takesNoTurns:
		atOnce = running + sleeping
	case g.plan.FirstGoesAlone && running > 0:
		isCovered = isCovered || slices.ContainsFunc(g.plan.Update, func(update Update) bool { return update.Boot == Runs && !update.Machine.CanServe() })
		atOnce = 1
	}
	hasOnePhase := (running > 0) != (sleeping > 0)
	return !isCovered && hasOnePhase && atOnce >= running+sleeping
}
