package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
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
	// isImported is set from an import to the next success.
	isImported bool
	// imported holds the members that the last import found.
	imported fleet
	// lacksFile is set once the fleet has been imported, since state then has no file for ignore_changes to keep.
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

// seconds returns the runs that were started beside this one.
func (r *run) seconds() []*run {
	return r.world.runs[slices.Index(r.world.runs, r)+1:]
}

// keptValues returns the values that a machine may have for something that the run must leave alone.
func (r *run) keptValues(each machine, of func(keptMachine) string) (values []string) {
	m := r.world.model
	if kept, isKept := m.kept[each.MachineID]; isKept {
		// A revert may also take back a change by hand that came on top of an unfinished run's.
		if slices.Contains(m.unfinished, r.before.fleet.get(each.MachineID).deployedBy) {
			return kept.copied(true, of)
		}
		return []string{of(kept)}
	}
	for _, kept := range slices.Concat(slices.Collect(maps.Values(m.kept)), slices.Collect(maps.Values(m.touched))) {
		if kept.group == each.group {
			values = append(values, kept.copied(r.before.fleet.get(each.MachineID).exists(), of)...)
		}
	}
	return values
}

// copied returns the values that a copy of the machine may have. isOld is set if an earlier run made that copy.
func (k keptMachine) copied(isOld bool, of func(keptMachine) string) []string {
	values := []string{of(k)}
	for _, earlier := range k.earlier {
		if k.isLost || isOld {
			values = append(values, of(earlier))
		}
	}
	return values
}

// allowedValues returns the values that a setting of a machine may have after the run has succeeded.
func (r *run) allowedValues(s setting, each machine, g group) []string {
	if value, isSet := s.wanted(r, g); isSet {
		return []string{value}
	}
	values := r.keptValues(each, func(kept keptMachine) string { return kept.values[s.name] })
	// A machine with no other to copy can only get the file that state has, even if that is ignored.
	hasOnlyFile := r.world.Shape.IgnoresFile && s.initial == "" && !r.before.fleet.members(g.Name).any(isReachable)
	if r.isNewGroup(g) || hasOnlyFile {
		written, _ := s.wanted(r, g)
		values = append(values, cmp.Or(s.initial, written))
	}
	if r.mayKeepUnfinishedValues(s, g) {
		for _, former := range r.before.fleet.of(g.Name) {
			values = append(values, s.of(former))
		}
	}
	return values
}

// isNewGroup reports whether the run makes a group from the configuration alone.
func (r *run) isNewGroup(g group) bool {
	m := r.world.model
	if m.applied == nil || r.startsAfresh() {
		return true
	}
	former, wasApplied := m.applied.groupNamed(g.Name)
	neverHadMachines := former.Regions.total() == 0 && len(r.keptValues(machine{group: g.Name}, func(keptMachine) string { return "" })) == 0
	return !wasApplied || neverHadMachines || m.isImported && len(r.before.fleet.members(g.Name)) == 0
}

// mayKeepUnfinishedValues reports whether what an unfinished run gave to a setting may stay, now that it is omitted.
// A revert must undo it. Otherwise the argument has simply been removed, and then the present value is kept.
func (r *run) mayKeepUnfinishedValues(s setting, g group) bool {
	m := r.world.model
	if !m.isUnfinished() {
		return false
	}
	// A replacement makes its machines from the configuration alone, so it has given up what people had set by hand.
	isBeyondRevert := func(former *run) bool { return former.isSecond || former.startsAfresh() }
	if m.applied == nil || m.isImported || slices.ContainsFunc(m.unfinished, isBeyondRevert) {
		return true
	}
	former, wasApplied := m.applied.groupNamed(g.Name)
	return !wasApplied || s.name == "memory" && former.MemoryMB > 0
}

// allowedDigests returns the digests that a machine may have after the run has succeeded.
func (r *run) allowedDigests(each machine) (digests []string) {
	w, image := r.world, r.config.Image
	running := r.before.fleet.where(func(m machine) bool { return m.exists() && !m.isCommand })
	if !r.enforcesImage() {
		if former := r.before.fleet.get(each.MachineID); former.exists() && !r.mayRestart(former) {
			return []string{former.ImageDigest}
		}
		for _, kept := range w.model.kept {
			digests = append(digests, kept.copied(false, func(k keptMachine) string { return k.digest })...)
		}
	}
	for _, m := range running {
		if !r.enforcesImage() || w.imageNames[m.ImageDigest] == image && !r.startsAfresh() {
			digests = append(digests, m.ImageDigest)
		}
	}
	for _, m := range r.before.fleet {
		// The digest in which an unfinished run began the release command is the one to deploy.
		if m.exists() && m.isCommand && w.imageNames[m.ImageDigest] == image {
			digests = append(digests, m.ImageDigest)
		}
	}
	isUnchanged := w.model.applied != nil && w.model.applied.Image == image && !r.startsAfresh()
	if isUnchanged && w.imageNames[w.model.appliedDigest] == image {
		digests = append(digests, w.model.appliedDigest)
	}
	isPinned := isUnchanged && running.any(func(m machine) bool { return m.isMember() && !m.Unreachable && m.ImageDigest == w.model.appliedDigest })
	// A fleet that has been scaled to zero comes back on the digest that it had.
	isAtZero := len(running) == 0 && !w.model.isUnfinished() && !w.model.isImported && w.model.applied != nil && w.model.applied.isAtZero()
	isPinned = isPinned || isUnchanged && isAtZero && w.imageNames[w.model.appliedDigest] == image && w.model.isDigestCurrent
	if !isPinned || w.Shape.Subject == rollout {
		digests = append(digests, w.fly.ImageDigest(image))
	}
	return digests
}

// wantedCounts returns how many members a group must have after the run, or false if more than one answer is right.
func (r *run) wantedCounts(g group) (counts, bool) {
	m := r.world.model
	switch {
	case !g.IsUnscaled:
		return g.Regions, true
	case !r.isNewGroup(g):
		kept := counts{}
		maps.Copy(kept, m.counts[g.Name])
		for _, standby := range r.before.fleet.workingMembers(g.Name).where(machine.isStandby) {
			kept[standby.Region]++
		}
		return kept, kept.total() > 0 && !slices.ContainsFunc(m.unfinished, func(former *run) bool { return former.action() != driver.Update })
	case m.isUnfinished() || m.isImported || g.Mount.Source != "" && len(m.slots.list) > 0 || len(r.before.fleet.members(g.Name)) > 0 && !r.startsAfresh():
		return nil, false
	case g.Role == web && g.Mount.Source == "" && !r.world.Shape.NoHA:
		return counts{r.config.PrimaryRegion: 2}, true
	}
	return counts{r.config.PrimaryRegion: 1}, true
}

// hasNewSecrets reports whether the secrets have been written since the last success.
func (r *run) hasNewSecrets() bool {
	w := r.world
	return r.result.Actions[secretsAddress] != "" || w.workspace.Attr(secretsAddress, "version") != w.model.secretsVersion
}

// isOutdated reports whether a machine, as the run found it, differs from what the run is to give it.
func (r *run) isOutdated(m machine) bool {
	g, _ := r.config.groupNamed(m.group)
	for _, s := range settings {
		if !slices.Contains(r.allowedValues(s, m, g), s.of(m)) {
			return true
		}
	}
	hasOtherImage := r.enforcesImage() && r.world.imageNames[m.ImageDigest] != r.config.Image
	return hasOtherImage || isDeployment(r.world.Shape) && (m.VolumeID == "") != (g.Mount.Source == "")
}

// mayRestart reports whether there is a reason to give a new version to a machine, as the run found it.
func (r *run) mayRestart(m machine) bool {
	w := r.world
	if r.isOutdated(m) || m.Unreachable || m.purpose != toRest && !m.Healthy || m.Cordoned || m.downBy != nil {
		return true
	}
	if r.hasNewSecrets() || r.growsVolumeOf(m) || r.mayBeUnproved(m) || r.mayUndo(m) {
		return true
	}
	// Where a tag has moved, machines of one name may differ.
	hasTwin := r.before.fleet.any(func(other machine) bool {
		return other.exists() && other.ImageDigest != m.ImageDigest && w.imageNames[other.ImageDigest] == w.imageNames[m.ImageDigest]
	})
	hasMoved := m.ImageDigest != w.fly.ImageDigest(r.config.Image) && w.model.applied != nil && w.model.applied.Image != r.config.Image
	return r.enforcesImage() && (hasTwin || hasMoved) || r.mayLackSecrets(m)
}

// mayUndo reports whether a machine has a value from an unfinished run, which it may keep or lose.
func (r *run) mayUndo(m machine) bool {
	return slices.Contains(r.world.model.unfinished, m.writtenBy) && slices.ContainsFunc(settings, func(s setting) bool {
		kept := r.keptValues(m, func(kept keptMachine) string { return kept.values[s.name] })
		return slices.ContainsFunc(kept, func(value string) bool { return value != s.of(m) })
	})
}

// mayBeUnproved reports whether a machine is at rest on a config that an unfinished run may not have seen healthy. It is owed a boot.
func (r *run) mayBeUnproved(m machine) bool {
	return m.isAtRest() && slices.Contains(r.world.model.unfinished, m.deployedBy)
}

// mayLackSecrets reports whether a machine has not been given the secrets that the app has.
func (r *run) mayLackSecrets(m machine) bool {
	setAt := r.world.model.secretsSetAt
	if slices.Contains(r.world.model.unfinished, m.deployedBy) {
		// Nothing tells flyctl's version from that of a run which state does not have, and that may have come too soon to get the secret.
		setAt = setAt.Add(time.Minute)
	}
	if m.writtenAt.Before(setAt) {
		return true
	}
	return m.Secrets["S"] != r.config.Secret && m.hasBooted || slices.ContainsFunc(r.world.model.unfinished, func(former *run) bool {
		return former.result.Actions[secretsAddress] != ""
	})
}
