package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// groupPlanner plans one process group.
type groupPlanner struct {
	*planner
	group Group
	plan  GroupPlan
	// shownFields holds the fields that the shown plan writes.
	shownFields map[fly.Field]bool
	// shownToGo holds the machines that the shown plan removes. It writes nothing to them, so what they lack no longer shows.
	shownToGo map[string]bool
	// shownAsModels holds those of them that its new machines succeed.
	shownAsModels map[string]bool
	// shownToRestart holds the machines that the shown plan restarts or replaces.
	shownToRestart map[string]bool

	// members and standbys are oldest first, and staying holds the members that keep their place.
	members, standbys, staying []member
	// last holds the group's former members that no new machine has taken after yet.
	last []LastMember
	// retired holds the volumes that the plan takes out of their slots, and inheritedFrom the group whose slots it takes.
	retired       []string
	inheritedFrom string
}

func (p *planner) newGroupPlanner(group Group) *groupPlanner {
	g := &groupPlanner{planner: p, group: group, last: slices.Clone(p.record.Groups[group.Name].Last)}
	machines := p.members[group.Name]
	g.plan = GroupPlan{Name: group.Name, IsNew: g.isNew(), Have: p.record.Counts(group.Name, machines), FirstGoesAlone: p.spec.FirstGoesAlone}
	g.plan.MaxUnavailable = group.limit(count(machines, func(m Machine) bool { return !m.IsStandby && (m.IsStarted || m.Status == Asleep) }))
	if p.shown != nil {
		shown := p.shown.Group(group.Name)
		g.shownFields = setOf(shown.WrittenFields(), func(field fly.Field) fly.Field { return field })
		g.shownToGo = setOf(shown.Remove, func(m Machine) string { return m.ID })
		g.shownToRestart = shown.restarted()
		successors := slices.DeleteFunc(slices.Clone(shown.Create), func(create Create) bool { return create.Predecessor == nil })
		g.shownAsModels = setOf(successors, func(create Create) string { return create.Predecessor.ID })
		g.plan.MaxUnavailable = max(1, min(g.plan.MaxUnavailable, shown.MaxUnavailable))
	}
	members, standbys := splitStandbys(machines)
	for _, m := range members {
		g.members = append(g.members, g.assess(m))
	}
	for _, m := range standbys {
		g.standbys = append(g.standbys, g.assess(m))
	}
	g.plan.Counts = g.wantedCounts()
	g.giveUpUnreachable()
	g.promoteStandbys()
	return g
}

// mayWrite reports whether a field may be written. One that somebody has changed since Terraform's plan is left for the next.
func (g *groupPlanner) mayWrite(field fly.Field) bool { return g.shown == nil || g.shownFields[field] }

func (g *groupPlanner) isNew() bool {
	if _, wasApplied := g.record.Applied.Groups[g.group.Name]; wasApplied || g.spec.KeepsApplied {
		return false
	}
	if !g.record.IsImported() || len(g.planner.members[g.group.Name]) == 0 {
		return true
	}
	// An import keeps the counts that it finds, unless a first deploy was killed.
	hadSecondRelease := slices.ContainsFunc(g.snapshot.Machines, func(m Machine) bool { return m.ReleaseVersion > 1 })
	return g.snapshot.IsMidDeploy() && !hadSecondRelease && len(g.record.FormerSizes) == 0
}

func (g *groupPlanner) wantedCounts() map[string]int {
	counts := maps.Clone(g.group.Counts.Value)
	if counts == nil {
		counts = g.record.CountsLeftAlone(g.group.Name, g.planner.members[g.group.Name])
		if missing := g.group.FirstCount - total(counts); g.plan.IsNew && missing > 0 {
			counts[g.usePrimaryRegion()] += missing
		}
	}
	g.planner.plan.IsPartial = g.planner.plan.IsPartial || g.group.Counts.IsUnknown
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}

// giveUpUnreachable has unreachable members replaced if others must take turns, since they would use up the budget,
// or if they are all that stays.
func (g *groupPlanner) giveUpUnreachable() {
	othersTakeTurns := slices.ContainsFunc(g.members, func(m member) bool {
		return m.CanServe() && m.isOutdated() && g.updateOf(m).Disrupts
	})
	leavesRegion := func(m member) bool { return g.plan.Counts[m.Region] == 0 }
	othersGo := slices.ContainsFunc(g.members, func(m member) bool { return m.CanServe() && leavesRegion(m) })
	for i, m := range g.members {
		if (othersTakeTurns || othersGo) && m.Status == Unreachable && m.Volume == "" {
			g.members[i].needsSuccessor = true
		}
	}
}

// chooseMembers decides which members stay, which go, and which machines are created.
func (g *groupPlanner) chooseMembers() {
	if g.group.Mount == nil {
		g.fillPlaces()
		return
	}
	if g.spec.Strategy == Canary || g.spec.Strategy == BlueGreen {
		g.refuse("The strategy does not work with volumes", `The group %s has volumes, which the strategy %s cannot give to a second machine. Use "rolling" or "immediate".`,
			g.group.Name, g.spec.Strategy)
	}
	g.fillSlots()
}

// fillPlaces is chooseMembers for a group without volumes.
func (g *groupPlanner) fillPlaces() {
	lineages := lineagesOf(g.members, member.machine)
	for _, lineage := range lineages {
		slices.SortStableFunc(lineage, byFlaws(func(m member) []bool {
			return []bool{
				m.Status == Unreachable, g.shownToGo[m.ID], g.shownToGo[m.ID] && !g.shownAsModels[m.ID],
				m.restarts, m.needsSuccessor, m.Kind == Leaving, m.isDown(), m.isAdded,
			}
		}))
	}
	slices.SortStableFunc(lineages, byFlaws(func(lineage []member) []bool {
		best := lineage[0]
		isAdded := !slices.ContainsFunc(lineage, func(m member) bool { return !m.isAdded }) && len(best.Replaces) == 0
		isLeaving := !slices.ContainsFunc(lineage, func(m member) bool { return m.Kind != Leaving })
		return []bool{
			best.Status == Unreachable, isLeaving, isAdded, best.isDown(), !best.CanServe(),
			g.shownToGo[best.ID], !best.IsStarted, best.isOutdated(),
		}
	}))

	free := maps.Clone(g.plan.Counts)
	for _, lineage := range lineages {
		best, leaving := lineage[0], lineage
		if free[best.Region] > 0 {
			free[best.Region]--
			if best.needsSuccessor {
				create := g.succeed(best, best.Region)
				for _, m := range lineage {
					create.Replaces = append(create.Replaces, m.ID)
				}
			} else {
				g.staying, leaving = append(g.staying, best), lineage[1:]
			}
		}
		for _, m := range leaving {
			g.plan.Remove = append(g.plan.Remove, m.Machine)
		}
	}
	for _, region := range slices.Sorted(maps.Keys(free)) {
		for range free[region] {
			g.add(region, "")
		}
	}
}

// succeed plans a machine that takes a member's place, and keeps what the configuration omits.
func (g *groupPlanner) succeed(predecessor member, region string) *Create {
	create := g.copyOf(predecessor, region)
	create.Predecessor, create.Boot = &predecessor.Machine, g.bootOfSuccessor(predecessor)
	create.IsTested = g.spec.Strategy != Immediate
	return g.append(create)
}

// add plans a machine that takes no other's place. volume is that of its slot, if it has one.
func (g *groupPlanner) add(region, volume string) *Create {
	create := Create{Group: g.group.Name, Region: region, Change: Change{Image: g.image.pinned}}
	if model, exists := g.model(); exists {
		create = g.copyOf(model, region)
	} else if len(g.last) > 0 {
		i := max(0, slices.IndexFunc(g.last, func(last LastMember) bool { return last.Region == region && last.Volume == volume }))
		create.Omitted = g.last[i].Omitted
		create.NewlyEnforced = slices.DeleteFunc(g.group.Fields.Fields(), func(field fly.Field) bool { return !g.isNewlyEnforced(field) })
		if len(g.last) > 1 {
			g.last = slices.Delete(g.last, i, i+1)
		}
	}
	create.Boot = Runs
	return g.append(create)
}

func (g *groupPlanner) append(create Create) *Create {
	create.Key = Ref(fmt.Sprintf("%s/%d", g.group.Name, len(g.plan.Create)))
	g.plan.Create = append(g.plan.Create, create)
	return &g.plan.Create[len(g.plan.Create)-1]
}

// model returns the member that a new machine copies, so that it gets what flyctl has added and what the configuration omits.
func (g *groupPlanner) model() (best member, exists bool) {
	if len(g.members) == 0 {
		return best, false
	}
	return slices.MinFunc(g.members, byFlaws(func(m member) []bool {
		return []bool{m.Status == Unreachable, m.IsFlyctlsCanary, m.IsStandby}
	})), true
}

func (g *groupPlanner) copyOf(source member, region string) Create {
	create := Create{Group: g.group.Name, Region: region, Source: &source.Machine, Change: source.change}
	if source.Status == Unreachable {
		create.Source, create.Omitted, create.Image = nil, g.record.omittedOf(source.Machine, source.shape), g.image.pinned
	}
	if source.Shape == "" {
		create.Omitted = g.lastKnownOmitted()
	}
	return create
}

// lastKnownOmitted stands in for the values of a machine whose host was lost before any refresh saw its config.
func (g *groupPlanner) lastKnownOmitted() fly.Config {
	if i := slices.IndexFunc(g.members, func(m member) bool { return m.Shape != "" }); i >= 0 {
		return g.record.omittedOf(g.members[i].Machine, g.members[i].shape)
	}
	if len(g.last) > 0 {
		return g.last[0].Omitted
	}
	return nil
}

// wakes reports whether Fly's proxy could start a member once it has the wanted config.
func (g *groupPlanner) wakes(m member) bool {
	if g.group.Services == nil {
		return m.Wakes
	}
	return g.group.Services.Wake
}

// planSteps plans what happens to the members that stay, and to the standbys.
func (g *groupPlanner) planSteps() {
	g.planUpdates()
	g.planProof()
	g.planStandbys()
	g.planOutage()
	// New machines take over with a new config also if they succeed no member, as in another region.
	outdated := setOf(slices.DeleteFunc(slices.Clone(g.members), func(m member) bool { return !m.restarts }), func(m member) string { return m.ID })
	takeOver := slices.ContainsFunc(g.plan.Remove, func(m Machine) bool { return outdated[m.ID] })
	joins := g.spec.Strategy == BlueGreen && (takeOver || g.plan.replaced() > 0)
	for i := range g.plan.Create {
		create := &g.plan.Create[i]
		create.Joins = joins
		create.IsTested = create.IsTested || joins || takeOver && g.spec.Strategy != Immediate
	}
}
