package plan

import (
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// member is a machine of a group, with what it lacks.
type member struct {
	Machine
	shape  Shape
	change Change
	// isAdded is set if an unfinished apply created it.
	isAdded bool
	// reboots is set if it needs a new version for something outside its config, such as new secrets.
	reboots bool
	// restarts is set if it needs a new version for any reason, and needsSuccessor if it needs a new machine.
	restarts, needsSuccessor bool
	// changesHosts is set if it must move to other dedicated hosts.
	changesHosts bool
	// takesOverFrom holds the unreachable members that it, a running standby, is to replace.
	takesOverFrom []string
}

func (m member) machine() Machine { return m.Machine }

// isOutdated reports whether the member needs a write of any kind.
func (m member) isOutdated() bool {
	return m.restarts || len(m.change.Fields)+len(m.change.Undone) > 0 || m.AwaitsHealth || m.Kind == Leaving
}

// differingFields returns the fields of a group that a machine must be given.
func (p *planner) differingFields(group Group, m Machine) []fly.Field {
	shape, isKnown := p.snapshot.Shapes[m.Shape]
	isCurrent := !p.snapshot.IsStale && p.snapshot.Version == FingerprintVersion
	applied, wasApplied := p.record.Applied.Groups[group.Name]
	var fields []fly.Field
	for _, field := range slices.Concat(slices.Collect(maps.Keys(group.Fields)), group.Cleared) {
		switch {
		case p.snapshot.IsStale:
		case isKnown && isCurrent && p.snapshot.HashOf(shape, field) == group.Fields[field]:
			continue
		case (!isKnown || !isCurrent) && (!wasApplied || p.record.Applied.Version != FingerprintVersion || applied[field] == group.Fields[field]):
			// A machine whose config cannot be compared is assumed to have what was last applied.
			continue
		}
		fields = append(fields, field)
	}
	slices.Sort(fields)
	return fields
}

func (g *groupPlanner) assess(machine Machine) member {
	m := member{Machine: machine, shape: g.snapshot.Shapes[machine.Shape]}
	undo, _ := g.record.undoOf(machine)
	m.isAdded, m.change = undo.IsAdded, g.changeOf(m, undo)

	m.reboots = g.needsSecrets(machine) || m.OwesRestart
	m.restarts = m.reboots || m.change.ChangesImage || slices.ContainsFunc(slices.Concat(m.change.Fields, m.change.Undone), fly.Field.NeedsRestart)

	if wanted := g.group.HostDedicationID; wanted != nil && m.Shape != "" && m.restarts {
		m.changesHosts = wanted.IsUnknown || wanted.Value != m.shape.Guest.HostDedicationID
	}
	m.changesHosts = m.changesHosts || undo.MovesHosts && len(m.change.Undone) > 0
	cannotBeWritten := (m.Status == Unreachable || g.progress.Stuck[m.ID]) && m.isOutdated() || g.progress.Stuck[m.ID] && m.isDown()
	// Whether a member sleeps changes by the minute, so it does not decide what the plan does to it.
	getsSecondSet := g.spec.Strategy == BlueGreen && m.restarts && m.Volume == "" && !m.IsStandby && (m.shouldRun() || m.Status == Asleep)
	getsSecondSet = getsSecondSet && !m.IsScheduled && !g.getsSchedule(m)
	// Fly can change neither a machine's dedicated hosts nor its volume.
	m.needsSuccessor = m.changesHosts || !g.hasWantedMount(machine) || cannotBeWritten || getsSecondSet
	return m
}

func (g *groupPlanner) changeOf(m member, undo Undo) Change {
	var change Change
	for _, field := range undo.Fields {
		if _, isEnforced := g.group.Fields[field]; !isEnforced {
			change.Undone = append(change.Undone, field)
		}
	}
	for _, field := range g.differingFields(g.group, m.Machine) {
		if slices.Contains(change.Undone, field) || !g.mayWrite(field) {
			continue
		}
		change.Fields = append(change.Fields, field)
		if g.isNewlyEnforced(field) && !slices.Contains(undo.Fields, field) {
			change.NewlyEnforced = append(change.NewlyEnforced, field)
		}
	}

	change.ChangesImage = g.image.isEnforced && (g.snapshot.IsStale || !g.image.isIn(m.shape.Image))
	if m.Status == Unreachable {
		// It misses what others ship, and that alone is no reason to replace it.
		isOurs := g.image.isNew || g.shown != nil && g.shown.ChangesImage
		change.ChangesImage = change.ChangesImage && (isOurs || m.AwaitsHealth)
	}
	if change.ChangesImage {
		change.Image = g.image.pinned
	}
	return change
}

// isNewlyEnforced reports whether the last apply left a field alone, so that a revert needs a note of its former value.
func (g *groupPlanner) isNewlyEnforced(field fly.Field) bool {
	applied, wasApplied := g.record.Applied.Groups[g.group.Name]
	_, wasEnforced := applied[field]
	_, isEnforced := g.group.Fields[field]
	return (wasApplied || g.record.IsImported()) && isEnforced && !wasEnforced && !slices.Contains(g.group.NeedsNoNote, field)
}

func (g *groupPlanner) hasWantedMount(m Machine) bool {
	switch {
	case !g.group.ManagesMounts:
		return true
	case g.group.Mount == nil:
		return m.Volume == ""
	}
	return m.VolumeName == g.group.Mount.Request.Name
}

// splitStandbys returns a group's members and its standbys. A standby that has taken over from machines that are gone is a member.
func splitStandbys(machines []Machine) (members, standbys []Machine) {
	exists := setOf(machines, func(m Machine) string { return m.ID })
	for _, m := range machines {
		hasTakenOver := m.IsStarted && !slices.ContainsFunc(m.Watches, func(id string) bool { return exists[id] })
		if m.IsStandby && !hasTakenOver {
			standbys = append(standbys, m)
		} else {
			members = append(members, m)
		}
	}
	return members, standbys
}

// lineagesOf groups machines with those that were created to replace them. A lineage fills one place in a group.
// The lineages, and the machines in each, keep their order.
func lineagesOf[M any](machines []M, machineOf func(M) Machine) (lineages [][]M) {
	parents := map[string]string{}
	root := func(id string) string {
		for parents[id] != "" {
			id = parents[id]
		}
		return id
	}
	exists := setOf(machines, func(m M) string { return machineOf(m).ID })
	for _, m := range machines {
		for _, id := range machineOf(m).Replaces {
			if own, other := root(machineOf(m).ID), root(id); exists[id] && own != other {
				parents[own] = other
			}
		}
	}
	places := map[string]int{}
	for _, m := range machines {
		key := root(machineOf(m).ID)
		if _, isKnown := places[key]; !isKnown {
			places[key] = len(lineages)
			lineages = append(lineages, nil)
		}
		lineages[places[key]] = append(lineages[places[key]], m)
	}
	return lineages
}

// byFlaws returns an order in which items with an earlier flaw come later.
func byFlaws[T any](flaws func(T) []bool) func(a, b T) int {
	return func(a, b T) int {
		return slices.CompareFunc(flaws(a), flaws(b), func(aHas, bHas bool) int {
			switch {
			case aHas == bHas:
				return 0
			case aHas:
				return 1
			}
			return -1
		})
	}
}
