package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Summary returns the steps in one line, such as "Runs the release command in iad; restarts 5 machines, 1 at a time; destroys 2".
func (p Plan) Summary() string {
	var t totals
	for _, group := range p.Groups {
		t.add(group, p.Strategy)
	}
	var line summaryLine
	switch {
	case p.Release != nil && p.Release.Running != nil:
		line.add("finishes the release command")
	case p.Release != nil:
		line.add("runs the release command in " + describeRegion(p.Release.Region))
	}
	if t.canaries == 1 {
		line.add("tests a canary")
	} else if t.canaries > 1 {
		line.add(fmt.Sprintf("tests %d canaries", t.canaries))
	}
	line.addMembers("creates %s", t.created)
	if p.MayFindVolumes || p.IsPartial {
		line.addCount("makes up to %s", t.emptyVolumes, "empty volume")
	} else {
		line.addCount("makes %s", t.emptyVolumes, "empty volume")
	}
	line.addCount("adds %s", t.addedStandbys, "standby")
	line.addMembers("replaces %s, new before old", t.replaced)
	line.addMembers("restarts %s"+t.pace(), t.restarted)
	line.addMembers("changes the metadata of %s without a restart", t.relabeled)
	line.addMembers("brings back %s", t.revived)
	line.addCount("updates %s", t.updatedStandbys, "standby")
	line.addCount("extends %s"+t.restartsForSpace(), t.extended, "volume")
	line.addCount("changes the backups of %s", t.backups, "volume")
	line.addMembers("destroys %s", t.destroyed)
	line.addCount("removes %s", t.removedStandbys, "standby")
	line.addCount("removes %s", len(p.Leftovers)+len(p.LateLeftovers), "leftover machine")

	text := cmp.Or(strings.Join(line.clauses, "; "), "changes no machine")
	return strings.ToUpper(text[:1]) + text[1:]
}

// totals counts the machines and volumes of all groups by what happens to them.
type totals struct {
	canaries, created, replaced, restarted, relabeled, revived, destroyed int
	addedStandbys, updatedStandbys, removedStandbys                       int
	emptyVolumes, extended, backups                                       int
	// mayRestart counts the running members that restart only if Fly asks for that when it extends their volume.
	mayRestart int
	// restartingGroups counts the groups with restarts, and gradualGroups those of them that keep some members up.
	restartingGroups, gradualGroups int
	// fewestAtOnce and mostAtOnce are the range of how many members of one group restart together.
	fewestAtOnce, mostAtOnce int
}

func (t *totals) add(g GroupPlan, strategy Strategy) {
	if g.Canary != nil {
		t.canaries++
	}
	if g.CreateStandby != nil {
		t.addedStandbys++
	}
	t.replaced += g.replaced()
	t.created += len(g.Create) - g.replaced()
	t.destroyed += g.Destroyed()
	t.emptyVolumes += g.emptyVolumes()
	t.backups += len(g.SetBackups)
	t.extended += count(g.Create, func(create Create) bool { return create.ExtendToGB > 0 })
	t.extended += count(g.Update, func(update Update) bool { return update.ExtendToGB > 0 })
	t.removedStandbys += count(g.Remove, func(m Machine) bool { return m.IsStandby })
	t.removedStandbys -= count(g.Create, func(create Create) bool { return create.Predecessor != nil && create.Predecessor.IsStandby })

	restarted := 0
	for _, update := range g.Update {
		if update.ExtendToGB > 0 && update.Machine.IsStarted && !update.Restarts {
			t.mayRestart++
		}
		switch {
		case update.Restarts:
			restarted++
		case update.Boot == Runs && (update.Machine.Status != Running || update.Machine.AwaitsHealth || update.Machine.Kind == Leaving):
			t.revived++
		case len(slices.Concat(update.Fields, update.Undone)) > 0:
			t.relabeled++
		}
	}
	// Standbys follow their group unmentioned.
	if restarted+g.replaced() == 0 {
		t.updatedStandbys += len(g.UpdateStandbys)
	}
	if restarted > 0 {
		t.addRestarts(restarted, g, strategy)
	}
}

func (t *totals) addRestarts(restarted int, g GroupPlan, strategy Strategy) {
	atOnce := restarted
	if strategy != Immediate {
		if g.FirstGoesAlone {
			atOnce = max(1, restarted-1)
		}
		atOnce = min(atOnce, g.MaxUnavailable)
	}
	if atOnce < restarted {
		t.gradualGroups++
	}
	t.restarted += restarted
	t.restartingGroups++
	t.fewestAtOnce = min(cmp.Or(t.fewestAtOnce, atOnce), atOnce)
	t.mostAtOnce = max(t.mostAtOnce, atOnce)
}

func (t totals) restartsForSpace() string {
	if t.mayRestart == 0 {
		return ""
	}
	return ", which may restart " + fly.Count(t.mayRestart, "machine")
}

func (t totals) pace() string {
	switch {
	case t.restarted == 1:
		return ""
	case t.gradualGroups == 0:
		return ", all at once"
	case t.restartingGroups == 1:
		return fmt.Sprintf(", %d at a time", t.mostAtOnce)
	case t.fewestAtOnce == t.mostAtOnce:
		return fmt.Sprintf(", %d at a time in each group", t.mostAtOnce)
	}
	return fmt.Sprintf(", up to %d at a time in each group", t.mostAtOnce)
}

type summaryLine struct {
	clauses     []string
	nounWasSaid bool
}

func (l *summaryLine) add(clause string) { l.clauses = append(l.clauses, clause) }

func (l *summaryLine) addCount(format string, n int, noun string) {
	if n > 0 {
		l.add(fmt.Sprintf(format, fly.Count(n, noun)))
	}
}

// addMembers adds a count of members. Only the first one says that they are machines.
func (l *summaryLine) addMembers(format string, n int) {
	switch {
	case n == 0:
	case l.nounWasSaid:
		l.add(fmt.Sprintf(format, fmt.Sprint(n)))
	default:
		l.addCount(format, n, "machine")
		l.nounWasSaid = true
	}
}
