package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// setting is a part of a machine's config that the configuration either sets or leaves alone.
type setting struct {
	name string
	of   func(machine) string
	// wanted returns the value that a run must give it, or false if it must be left alone.
	wanted func(r *run, g group) (string, bool)
	// initial is what a group's first machines get if it is left alone, unless that is what the user has written.
	initial string
}

var settings = []setting{
	{name: "env", of: func(m machine) string { return m.Env["V"] }, wanted: func(r *run, _ group) (string, bool) {
		return r.config.Env, r.enforcesFile()
	}},
	{name: "command", of: func(m machine) string { return strings.Join(m.config.Init.Cmd, " ") }, wanted: wantedCommand},
	{name: "memory", initial: "256", of: func(m machine) string { return fmt.Sprint(m.config.Guest.MemoryMB) }, wanted: func(r *run, g group) (string, bool) {
		return fmt.Sprint(g.MemoryMB), g.MemoryMB > 0 && r.enforcesFile()
	}},
	{name: "autostart", of: func(m machine) string { return fmt.Sprint(m.isWakeable()) }, wanted: func(r *run, g group) (string, bool) {
		return fmt.Sprint(r.world.Shape.wakes(r.config, g)), true
	}},
	{name: "primary region", of: func(m machine) string { return m.Env["PRIMARY_REGION"] }, wanted: func(r *run, _ group) (string, bool) {
		if !isDeployment(r.world.Shape) {
			return "", true
		}
		return r.config.PrimaryRegion, true
	}},
}

func (r *run) enforcesFile() bool  { return !r.world.Shape.IgnoresFile || r.startsAfresh() }
func (r *run) enforcesImage() bool { return !r.world.Shape.IgnoresImage || r.startsAfresh() }

// wantedCommand clears a cmd that has been removed from the configuration, and leaves alone one that it never had.
func wantedCommand(r *run, g group) (string, bool) {
	command := r.world.Shape.commandOf(g)
	m := r.world.model
	wasSet := m.applied != nil && !m.isImported && m.applied.Web.Argument != ""
	return strings.Join(command, " "), command != nil || wasSet
}

// model is what the user knows, and so expects, before a run. It is built from the user's own acts and the emulator's history.
type model struct {
	// applied is the configuration of the last apply that succeeded. It is nil while there is no fleet.
	applied *config
	// appliedDigest is what that apply's image stood for, and secretsVersion the version that it deployed.
	appliedDigest, secretsVersion string
	// isDigestCurrent is set if no other image has been applied, imported or run since machines ran appliedDigest.
	isDigestCurrent bool
	// shippedImages holds the images that fly deploy has released since, with the file's release command.
	shippedImages []string
	// unfinished holds the runs since then that changed something and did not succeed, or whose state was thrown away.
	unfinished []*run
	// hadMemory is set if a group's memory has been removed, and Terraform has had no change to tell the provider of since.
	hadMemory bool
	// isImported is set from an import to the next success.
	isImported bool
	// imported holds the members that the last import found.
	imported fleet
	// lacksFile is set once the fleet has been imported, since state then lacks the user's file for ignore_changes to keep.
	lacksFile bool
	// hasOldSecrets is set from the apply after an import, which restarts nothing for secrets and warns of that, until they change.
	hasOldSecrets bool
	// secretsSetAt is when a secret was last set that no success has had to deploy: by hand, or in the apply after an import.
	secretsSetAt time.Time

	// kept holds each machine as the last success left it, with what people have done to it since. It keeps machines
	// that have gone, since their successors inherit from them.
	kept map[string]keptMachine
	// touched holds the machines that an unfinished run made, and that somebody has then changed.
	touched map[string]keptMachine
	// counts holds each group's size as the last success left it, with what people and Fly have done to it since.
	counts map[string]counts
	slots  slots

	// seen is how many of the world's changes the model has taken in.
	seen int
}

type keptMachine struct {
	group, region, digest string
	values                map[string]string
	// isGone is set if it went before the last success, or somebody else destroyed it.
	isGone bool
	// isLost is set if it was destroyed or became unreachable, and state may not have its last config.
	isLost bool
	// earlier holds it as it was before each change by somebody else. No run may have seen those changes.
	earlier []keptMachine
}

func keep(m machine) keptMachine {
	kept := keptMachine{group: m.group, region: m.Region, digest: m.ImageDigest, values: map[string]string{}}
	for _, s := range settings {
		kept.values[s.name] = s.of(m)
	}
	return kept
}

func (m *model) isUnfinished() bool { return len(m.unfinished) > 0 }

func (m *model) forgetFleet() {
	m.applied, m.unfinished, m.isImported, m.lacksFile = nil, nil, false, false
	m.kept, m.touched, m.counts = map[string]keptMachine{}, map[string]keptMachine{}, map[string]counts{}
}

// catchUp takes in what has happened since it was last called.
func (m *model) catchUp(w *world) {
	for _, c := range w.changes[m.seen:] {
		m.slots.noteChange(c)
		if c.by == nil && !c.now.isCommand {
			m.noteOutsideChange(c)
		}
		if kept, isKept := m.kept[c.now.MachineID]; isKept && c.destroys() && c.by != nil && c.by.isKilled() {
			kept.isLost = true
			m.kept[c.now.MachineID] = kept
		}
	}
	m.seen = len(w.changes)
}

func (m *model) noteOutsideChange(c change) {
	id := c.now.MachineID
	kept, isKept := m.kept[id]
	if c.was.isMember() && isKept {
		m.countsOf(c.was.group)[c.was.Region]--
	}
	switch {
	case c.creates():
		kept, isKept = keep(c.now), true
	case !isKept:
		if c.updates() {
			m.touched[id] = keep(c.now)
		}
		return
	case c.updates():
		kept.noteUpdate(c)
	}
	kept.isGone, kept.region = !c.now.exists(), c.now.Region
	kept.isLost = kept.isLost || c.destroys() || c.now.Unreachable
	m.kept[id] = kept
	if c.now.isMember() && isKept {
		m.countsOf(c.now.group)[c.now.Region]++
	}
}

func (k *keptMachine) noteUpdate(c change) {
	k.earlier, k.values = append(slices.Clip(k.earlier), *k), maps.Clone(k.values)
	if c.was.ImageDigest != c.now.ImageDigest {
		k.digest = c.now.ImageDigest
	}
	for _, s := range settings {
		if s.of(c.was) != s.of(c.now) {
			k.values[s.name] = s.of(c.now)
		}
	}
}

func (m *model) countsOf(group string) counts {
	if m.counts[group] == nil {
		m.counts[group] = counts{}
	}
	return m.counts[group]
}

// takeStock makes the present fleet the one whose values and counts are kept.
func (m *model) takeStock(f fleet) {
	former := maps.Clone(m.kept)
	for id, kept := range m.kept {
		kept.isGone = true
		m.kept[id] = kept
	}
	maps.DeleteFunc(m.kept, func(_ string, kept keptMachine) bool { return len(f.members(kept.group)) > 0 })
	m.touched, m.counts = map[string]keptMachine{}, map[string]counts{}
	for _, each := range f {
		if each.isMember() || each.isStandby() {
			kept := keep(each)
			if each.Unreachable {
				kept.isLost, kept.earlier = true, former[each.MachineID].earlier
			}
			m.kept[each.MachineID] = kept
		}
		if each.isMember() {
			m.countsOf(each.group)[each.Region]++
		}
	}
}

func (m *model) noteImport(f fleet) {
	m.isImported, m.lacksFile, m.imported = true, true, f.where(machine.isMember)
	m.slots.loseRecord(f)
	if !m.isUnfinished() {
		m.kept = map[string]keptMachine{}
		m.takeStock(f)
	}
}

func (m *model) noteRun(r *run) {
	w := r.world
	m.catchUp(w)
	_, isInState := w.workspace.State[w.Shape.address()]
	isReplaced := r.tearsDown() && r.did(func(c change) bool { return c.creates() })
	if w.Shape.Subject != rollout && (r.err == nil && r.startsAfresh() || !r.isKilled() && (!isInState || isReplaced && !w.Shape.CreatesBeforeDestroy)) {
		if r.tearsDown() || r.err == nil && r.startsAfresh() {
			m.forgetFleet()
		}
	}
	m.slots.noteRun(r)
	switch {
	case r.err == nil && r.step.Command == destroy:
	case r.err == nil:
		m.noteSuccess(r)
	case r.ending() != refused:
		m.unfinished = append(m.unfinished, r)
	}
	m.unfinished = append(m.unfinished, r.seconds()...)
}

func (m *model) noteSuccess(r *run) {
	w := r.world
	if m.isImported && r.hasNewSecrets() && r.began.After(m.secretsSetAt) {
		m.secretsSetAt = r.began
	}
	if m.isImported || r.hasNewSecrets() {
		m.hasOldSecrets = m.isImported && !r.startsAfresh()
	}
	ranAnother := r.before.fleet.any(func(each machine) bool { return each.isMember() && each.ImageDigest != m.appliedDigest })
	if m.isImported || m.applied == nil || m.applied.Image != r.config.Image || r.startsAfresh() || ranAnother {
		m.isDigestCurrent = false
	}
	m.noteEditsAtZero(r)
	m.hadMemory = r.action() == "" && m.applied != nil && (m.hadMemory || m.applied.Web.MemoryMB > 0)
	m.applied, m.isImported = new(r.config.clone()), false
	if !r.isStale {
		m.shippedImages = nil // What fly deploy ships after a plan outlives that plan's apply.
	}
	m.secretsVersion = w.workspace.Attr(secretsAddress, "version")
	if members := r.after.fleet.where(machine.isMember); len(members) > 0 && w.imageNames[members[0].ImageDigest] == r.config.Image {
		m.appliedDigest = members[0].ImageDigest
		m.isDigestCurrent = r.isCalm() && !members.any(func(each machine) bool { return each.ImageDigest != m.appliedDigest })
	}
	for _, c := range r.changes {
		// A second run may have deployed another image since.
		if c.by == r && (c.creates() || c.updates()) && w.imageNames[c.now.ImageDigest] == r.config.Image && len(r.seconds()) > 0 {
			m.appliedDigest = c.now.ImageDigest
		}
	}
	// What is on a host that could not be reached is still to be done.
	if !r.after.fleet.any(func(each machine) bool { return each.exists() && each.Unreachable }) {
		m.unfinished = nil
	}
	m.takeStock(r.after.fleet)
	w.settlePurposes()
}

// noteEditsAtZero gives what an apply has cleared to the former members of a group that has none, whose successors take after them.
func (m *model) noteEditsAtZero(r *run) {
	for _, kept := range m.kept {
		g, isWanted := r.config.groupNamed(kept.group)
		if command, isSet := wantedCommand(r, g); isWanted && isSet && len(r.after.fleet.members(g.Name)) == 0 {
			kept.values["command"] = command
		}
	}
}

// seconds returns the runs that were started beside this one.
func (r *run) seconds() []*run {
	return r.world.runs[slices.Index(r.world.runs, r)+1:]
}
