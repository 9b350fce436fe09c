package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Summary is what a deploy will do to one group, as far as a Terraform plan can tell without reading the fleet.
type Summary struct {
	// ReleaseRegion is empty if no release command runs.
	ReleaseRegion string
	// ReleaseMayHaveRun is set if the apply skips the command when it finds the image deployed already.
	ReleaseMayHaveRun bool
	Strategy          Strategy
	MaxUnavailable    int
	// Added, Kept and Removed count members. UpToDate counts those of the kept that need nothing.
	Added, Kept, Removed, UpToDate int
	AddsStandby                    bool
	RemovedStandbys                int
	// Replaces, Restarts and Relabels tell what the other members that are kept need: a new machine, a new version or new metadata.
	Replaces, Restarts, Relabels bool
	// Repairs is set if members differ from one another, or an earlier deploy did not finish.
	Repairs bool
}

// ReleaseRegion returns where a release command runs: in the primary region, or else the one with the most members.
func ReleaseRegion(primary string, groups ...Group) string {
	return cmp.Or(primary, largestRegion(groups...))
}

// CountMembers counts one group's members, given how many each region has and should have.
func (s *Summary) CountMembers(have, want map[string]int) {
	for region, count := range want {
		s.Added += max(0, count-have[region])
		s.Kept += min(count, have[region])
	}
	for region, count := range have {
		s.Removed += max(0, count-want[region])
	}
}

func (s Summary) replacesKept() bool { return s.Replaces || s.Restarts && s.Strategy == BlueGreen }

func (s Summary) restartsKeptAtOnce() bool {
	return s.UpToDate == 0 && (s.Strategy == Immediate || s.MaxUnavailable >= s.Kept)
}

// RestartsAllAtOnce reports whether there is a moment at which no member serves.
func (s Summary) RestartsAllAtOnce() bool {
	// New members come first, and old ones go last.
	return s.Restarts && !s.replacesKept() && s.Kept > 0 && s.Added+s.Removed == 0 && s.restartsKeptAtOnce()
}

// IsEmpty reports whether the deploy does nothing.
func (s Summary) IsEmpty() bool { return Summaries{s}.IsEmpty() }

func (s Summary) String() string { return Summaries{s}.String() }

// Summaries is what a deploy will do to each of its groups.
type Summaries []Summary

// IsEmpty reports whether the deploy does nothing.
func (all Summaries) IsEmpty() bool { return len(all.total().steps()) == 0 }

// String returns one line, such as "Runs the release command in iad; restarts 5 machines, 1 at a time; destroys 2".
func (all Summaries) String() string {
	line := cmp.Or(strings.Join(all.total().steps(), "; "), "changes no machine")
	return strings.ToUpper(line[:1]) + line[1:]
}

// totals counts the machines of all groups by what happens to them.
type totals struct {
	releaseRegion                                                      string
	canaries, added, standbys, replaced, restarted, relabeled, removed int
	// restartingGroups counts the groups with restarts, and gradualGroups those of them that keep some members up.
	restartingGroups, gradualGroups int
	// fewestAtOnce and mostAtOnce are the range of how many members of one group restart together.
	fewestAtOnce, mostAtOnce                     int
	removedStandbys                              int
	repairs, repairsByRestart, releaseMayHaveRun bool
}

func (all Summaries) total() (t totals) {
	for _, s := range all {
		t.releaseRegion, t.added, t.removed = cmp.Or(t.releaseRegion, s.ReleaseRegion), t.added+s.Added, t.removed+s.Removed
		t.repairs, t.repairsByRestart = t.repairs || s.Repairs, t.repairsByRestart || s.Restarts
		t.releaseMayHaveRun, t.removedStandbys = t.releaseMayHaveRun || s.ReleaseMayHaveRun, t.removedStandbys+s.RemovedStandbys
		if s.AddsStandby {
			t.standbys++
		}
		outdated := s.Kept - s.UpToDate
		if s.Strategy == Canary && s.Restarts && outdated > 0 {
			t.canaries++
		}
		switch {
		case outdated == 0:
		case s.replacesKept():
			t.replaced += outdated
		case s.Restarts:
			t.countRestarts(s, outdated)
		case s.Relabels:
			t.relabeled += outdated
		}
	}
	return t
}

func (t *totals) countRestarts(s Summary, outdated int) {
	atOnce := outdated
	if s.Strategy != Immediate {
		atOnce = min(outdated, s.MaxUnavailable)
	}
	if atOnce < outdated {
		t.gradualGroups++
	}
	t.restarted, t.restartingGroups = t.restarted+outdated, t.restartingGroups+1
	t.fewestAtOnce, t.mostAtOnce = min(cmp.Or(t.fewestAtOnce, atOnce), atOnce), max(t.mostAtOnce, atOnce)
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

func (t totals) steps() (steps []string) {
	nounWasSaid := false
	add := func(format string, count int) {
		if count == 0 {
			return
		}
		machines := fmt.Sprint(count)
		if !nounWasSaid {
			machines, nounWasSaid = fly.Count(count, "machine"), true
		}
		steps = append(steps, fmt.Sprintf(format, machines))
	}
	if t.releaseRegion != "" {
		steps = append(steps, "runs the release command in "+t.releaseRegion)
		if t.releaseMayHaveRun {
			steps[0] += ", unless it has run for this image"
		}
	}
	if t.canaries == 1 {
		steps = append(steps, "tests a canary")
	} else if t.canaries > 1 {
		steps = append(steps, fmt.Sprintf("tests %d canaries", t.canaries))
	}
	if add("creates %s", t.added); t.standbys > 0 {
		steps = append(steps, "adds "+fly.Count(t.standbys, "standby"))
	}
	add("replaces %s, new before old", t.replaced)
	add("restarts %s"+t.pace(), t.restarted)
	add("changes the metadata of %s without a restart", t.relabeled)
	if t.repairs && !t.repairsByRestart {
		steps = append(steps, "updates the machines that differ or that a deploy left unfinished")
	}
	if add("destroys %s", t.removed); t.removedStandbys > 0 {
		steps = append(steps, "removes "+fly.Count(t.removedStandbys, "standby"))
	}
	return steps
}

// CheckRemovals refuses a deploy that would destroy more of a group's members than its plan
// showed. seen and wanted hold how many each region had at that plan, and should have.
func CheckRemovals(seen, wanted map[string]int, members []fly.Machine) error {
	now := map[string]int{}
	for _, member := range members {
		if !member.Config.IsStandby() {
			now[member.Region]++
		}
	}
	for _, region := range slices.Sorted(maps.Keys(now)) {
		if now[region] > max(seen[region], wanted[region]) {
			return fmt.Errorf("it has %s in %s now, and had %d when the plan was made, so the apply would destroy more than the plan showed; plan again, without -refresh=false",
				fly.Count(now[region], "member"), region, seen[region])
		}
	}
	return nil
}
