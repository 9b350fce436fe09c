package simulation

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

// deed is something that a summary counts.
type deed string

const (
	runsRelease     deed = "release commands"
	finishesRelease deed = "release commands finished"
	testsCanary     deed = "canaries"
	creates         deed = "created"
	replaces        deed = "replaced"
	restarts        deed = "restarted"
	mayRestart      deed = "restarted at most"
	relabels        deed = "relabeled"
	revives         deed = "brought back"
	destroys        deed = "destroyed"
	makesVolume     deed = "empty volumes"
	mayMakeVolume   deed = "empty volumes at most"
	extends         deed = "extended volumes"
	changesBackups  deed = "changed backups"
	addsStandby     deed = "added standbys"
	updatesStandby  deed = "updated standbys"
	removesStandby  deed = "removed standbys"
	removesLeftover deed = "leftovers"
	// atOnce is the most members of one group that restart together.
	atOnce deed = "at once"
)

// deeds holds how many times each deed is done.
type deeds map[deed]int

// clauses maps the clauses of a summary to their deeds. A clause without a number counts as one.
var clauses = map[deed]*regexp.Regexp{
	runsRelease:     regexp.MustCompile(`^runs the release command in `),
	finishesRelease: regexp.MustCompile(`^finishes the release command$`),
	testsCanary:     regexp.MustCompile(`^tests (?:a canary|(\d+) canaries)$`),
	creates:         regexp.MustCompile(`^creates (\d+)`),
	replaces:        regexp.MustCompile(`^replaces (\d+)`),
	restarts:        regexp.MustCompile(`^restarts (\d+)`),
	mayRestart:      regexp.MustCompile(`which may restart (\d+)`),
	relabels:        regexp.MustCompile(`^changes the metadata of (\d+)`),
	revives:         regexp.MustCompile(`^brings back (\d+)`),
	destroys:        regexp.MustCompile(`^destroys (\d+)`),
	makesVolume:     regexp.MustCompile(`^makes (\d+) empty volume`),
	mayMakeVolume:   regexp.MustCompile(`^makes up to (\d+) empty volume`),
	extends:         regexp.MustCompile(`^extends (\d+) volume`),
	changesBackups:  regexp.MustCompile(`^changes the backups of (\d+)`),
	addsStandby:     regexp.MustCompile(`^adds (\d+) standby`),
	updatesStandby:  regexp.MustCompile(`^updates (\d+) standby`),
	removesStandby:  regexp.MustCompile(`^removes (\d+) standby`),
	removesLeftover: regexp.MustCompile(`^removes (\d+) leftover`),
	atOnce:          regexp.MustCompile(`(\d+) at a time`),
}

func parseSummary(text string) (deeds, error) {
	found := deeds{}
	for clause := range strings.SplitSeq(strings.ToLower(strings.TrimSuffix(text, " (again)")), "; ") {
		isKnown := clause == "changes no machine"
		for each, pattern := range clauses {
			if match := pattern.FindStringSubmatch(clause); match != nil {
				n, err := strconv.Atoi(match[len(match)-1])
				if err != nil {
					n = 1
				}
				found[each], isKnown = n, true
			}
		}
		if !isKnown {
			return nil, fmt.Errorf("the summary %q has the unknown clause %q", text, clause)
		}
	}
	return found, nil
}

const limitWarning = "The most that this apply can do"

// summaryInWarning finds a summary in the text of a warning.
var summaryInWarning = regexp.MustCompile(`(?i)(?:runs the|finishes the|tests|creates|makes|adds|replaces|restarts|changes|brings|updates|extends|destroys|removes) [^."\n]*`)

// plannedSummary returns what the plan showed, and whether that is exact or only a limit.
func (r *run) plannedSummary() (text string, isExact bool) {
	text = r.result.PlannedAttr(r.world.Shape.address(), "change_summary")
	if text != driver.Unknown {
		return text, true
	}
	for _, warning := range r.result.PlanWarnings {
		if _, detail, isFound := strings.Cut(warning, limitWarning); isFound {
			return summaryInWarning.FindString(detail), false
		}
	}
	return "changes no machine", false
}

// observedDeeds counts what the run did. A machine that takes another's place counts as one created and one destroyed.
func (r *run) observedDeeds() deeds {
	d := deeds{runsRelease: len(r.releases()), makesVolume: len(r.newVolumes())}
	for _, now := range r.after.fleet {
		was := r.before.fleet.get(now.MachineID)
		isTouched := r.did(func(c change) bool { return c.now.MachineID == now.MachineID && c.disrupts() })
		switch {
		case now.createdBy == r && now.isCommand, r.destroysDeposed(now), !isTouched && was.Metadata["label"] == now.Metadata["label"]:
		case now.createdBy == r && !now.exists():
			d[testsCanary]++
		case now.createdBy == r && now.Standby:
			d[addsStandby]++
		case now.createdBy == r:
			d[creates]++
		case !now.exists() && was.Standby:
			d[removesStandby]++
		case !now.exists() && was.isMember():
			d[destroys]++
		case !now.exists():
			d[removesLeftover]++
		case now.Standby:
			d[updatesStandby]++
		case now.writtenBy == r:
			d[restarts]++
		case was.Metadata["label"] != now.Metadata["label"]:
			d[relabels]++
		case !was.CanServe:
			d[revives]++
		}
	}
	for _, now := range r.after.volumes {
		for _, was := range r.before.volumes {
			if was.ID == now.ID && was.SizeGB != now.SizeGB {
				d[extends]++
			}
			if was.ID == now.ID && was.SnapshotRetention != now.SnapshotRetention {
				d[changesBackups]++
			}
		}
	}
	return d
}

// mostAtOnce returns the most members of one group that the run had restarting together.
func (r *run) mostAtOnce() (most int) {
	must(r.replay(func(c change, f fleet) error {
		most = max(most, f.members(c.now.group).count(func(m machine) bool {
			return m.writtenBy == r && m.createdBy != r && m.lostTo == r && !m.wasHealthy && m.purpose == toRun
		}))
		return nil
	}))
	return most
}

// checkSummaryIsExact compares the summary with what a run did that nothing hindered.
func checkSummaryIsExact(r *run) error {
	address := r.world.Shape.address()
	if r.action() == "" || r.troubles.hasBadHost {
		return nil
	}
	if r.before.fleet.any(func(m machine) bool { return m.isMember() && m.State == "replacing" }) {
		return nil // The plan cannot tell whether an update that is under way will boot its machine. The summary is a limit then.
	}
	if r.hasNewSecrets() && r.warns("lack secrets") && r.before.fleet.any(r.keepsRevertedSecret) {
		return nil // Only Fly's answer tells that a secret is back at the value which some members still have. The summary is a limit then.
	}
	text, isExact := r.plannedSummary()
	if former := (&driver.Workspace{State: r.stateBefore}).Attr(address, "change_summary"); text == former && isExact && r.action() == driver.Update && r.did(change.disrupts) {
		return errors.New("the plan hid the summary, which is the same as the last")
	}
	if !isExact {
		text = r.world.workspace.Attr(address, "change_summary")
	}
	said, err := parseSummary(text)
	if err != nil {
		return err
	}
	saw := r.observedDeeds()
	pairs := map[string][2]int{
		"release commands": {said[runsRelease], saw[runsRelease]},
		"canaries":         {said[testsCanary], saw[testsCanary]},
		"new members":      {said[creates] + said[replaces], saw[creates]},
		"empty volumes":    {said[makesVolume] + min(said[mayMakeVolume], saw[makesVolume]), saw[makesVolume]},
	}
	isTidy := !r.world.model.isUnfinished() && !slices.ContainsFunc(r.config.groups(), r.hasTakenOver)
	if r.startsAfresh() && r.before.fleet.any(func(m machine) bool { return m.exists() && m.isCommand }) {
		// The plan of a create does not know of the command that a killed one has run.
		delete(pairs, "release commands")
	}
	if !r.startsAfresh() {
		// Nor does it know which volumes it will find.
		pairs["extended volumes"] = [2]int{said[extends], saw[extends]}
		pairs["changed backups"] = [2]int{said[changesBackups], saw[changesBackups]}
	}
	// Only Fly's answer tells whether a machine must restart for its larger volume.
	said[restarts] += min(said[mayRestart], max(0, saw[restarts]-said[restarts]-said[revives]))
	switch {
	case r.startsAfresh():
		pairs["new standbys"] = [2]int{said[addsStandby], saw[addsStandby]}
	case isTidy:
		pairs["members destroyed"] = [2]int{said[destroys] + said[replaces], saw[destroys]}
		pairs["standbys gained"] = [2]int{said[addsStandby] - said[removesStandby], saw[addsStandby] - saw[removesStandby]}
		pairs["restarts"] = [2]int{said[restarts] + said[revives], saw[restarts] + saw[revives]}
		pairs["new labels"] = [2]int{said[relabels], saw[relabels]}
		pairs["leftovers"] = [2]int{said[removesLeftover], saw[removesLeftover]}
	default:
		// Only the provider's own marks tell a leftover from a member. The machine of a command that is finished goes too.
		gone := func(d deeds) int {
			return d[destroys] + d[replaces] + d[removesStandby] + d[removesLeftover] + d[finishesRelease]
		}
		pairs["machines gone"] = [2]int{gone(said) + min(0, said[addsStandby]-saw[addsStandby])*-1, gone(saw)}
		pairs["restarts"] = [2]int{min(saw[restarts], said[restarts]+said[revives]), max(saw[restarts], said[restarts])}
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		if pair := pairs[name]; pair[0] != pair[1] {
			return fmt.Errorf("the summary %q gives %d %s, and there were %d", text, pair[0], name, pair[1])
		}
	}
	if most := r.mostAtOnce(); said[atOnce] > 0 && most > said[atOnce] && isTidy {
		return fmt.Errorf("the summary is %q, and %d restarted together", text, most)
	}
	return nil
}

func (r *run) keepsRevertedSecret(m machine) bool {
	return m.isMember() && m.Secrets["S"] == r.config.Secret && r.after.fleet.get(m.MachineID).writtenBy != r
}

// checkSummaryIsALimit checks that a run does no more harm than its plan showed, even if the plan is stale or the run fails.
func checkSummaryIsALimit(r *run) error {
	if r.action() != driver.Update || r.isDisturbed.Load() || r.troubles.hasBadHost || r.step.FaultRate > 0 {
		return nil
	}
	text, _ := r.plannedSummary()
	said, err := parseSummary(text)
	if err != nil {
		return err
	}
	saw := r.observedDeeds()
	// A member whose update turns out to leave it stopped is updated in place, and not replaced.
	said[restarts] += min(said[replaces], r.before.fleet.count(machine.isInUpdate))
	switch {
	case saw[runsRelease] > said[runsRelease]+said[finishesRelease]:
		return fmt.Errorf("the plan was %q, and it ran the release command", text)
	case saw[destroys]-saw[creates] > said[destroys]+said[removesLeftover] && r.err == nil:
		return fmt.Errorf("the plan was %q, and it destroyed %d", text, saw[destroys])
	case saw[makesVolume] > said[makesVolume]+said[mayMakeVolume]:
		return fmt.Errorf("the plan was %q, and it made %d empty volumes", text, saw[makesVolume])
	case saw[restarts] > said[restarts]+said[mayRestart]+said[revives] && !r.isStale:
		return fmt.Errorf("the plan was %q, and it restarted %d", text, saw[restarts])
	}
	return nil
}
