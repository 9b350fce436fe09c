package simulation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// machineConfig is the part of Fly's config that the judge reads.
type machineConfig struct {
	Init struct {
		Cmd []string
	}
	Guest struct {
		MemoryMB int `json:"memory_mb"`
	}
	Services []struct {
		Autostart bool
	}
	Checks   map[string]struct{}
	Standbys []string
}

func decodeConfig(raw json.RawMessage) (c machineConfig) {
	must(json.Unmarshal(raw, &c))
	return c
}

// purpose is what the user expects of a machine, going by who stopped or started it.
type purpose int

const (
	// toRest is a machine that is asleep, stopped on purpose, or has never been started.
	toRest purpose = iota
	toRun
	// either is a machine that one party wants running and another at rest.
	either
)

// machine is what the emulator's history says of a machine up to some time.
type machine struct {
	emulator.MachineEvent
	config machineConfig
	// number is its place in the order of creation.
	number int
	group  string
	// isCommand is set for a release command or a machine check.
	isCommand bool
	// isOnTrial is set if it was created cordoned and has not been let into service, as a canary or a blue-green successor is.
	isOnTrial bool
	purpose   purpose

	// createdBy and writtenBy are the runs that made it and its present version. They are nil for anybody else.
	createdBy, writtenBy *run
	writtenAt            time.Time
	// deployedBy is the last run that gave it a version, even if somebody else has made one since.
	deployedBy *run
	// downBy is the run that took it out of service, or booted it, until it is healthy or goes to rest.
	downBy *run
	// lostTo is the run that made it unable to serve, for as long as it is.
	lostTo *run
	// isRechecked is set if what made it so was a metadata write, after which Fly runs its checks again.
	isRechecked bool
	// hasBooted and wasHealthy tell how the present version has fared.
	hasBooted, wasHealthy bool
	// wasUnlaunched is set if it rested in the state created until a run started it.
	wasUnlaunched bool
	// wasRoused is set if a run ended its sleep by turning autostart off, until the next success.
	wasRoused bool
	// hasCrashed is set while it is stopped because its process has ended, although it was meant to run.
	hasCrashed bool
	// diedByItself is set from a crash that no run caused until it is healthy again.
	diedByItself bool
	// changedAt is when it last began or ceased to be able to serve, or booted.
	changedAt, cordonedAt, bootedAt time.Time
	// crashedAt is when its process first ended since it was last healthy.
	crashedAt time.Time
}

func isCommand(env map[string]string) bool {
	return env["RELEASE_COMMAND"] != "" || env["FLY_TEST_COMMAND"] != ""
}

func (m machine) String() string { return fmt.Sprint("m", m.number+1) }

func (m machine) exists() bool {
	return m.State != "" && m.State != "destroying" && m.State != "destroyed"
}

func (m machine) isMember() bool { return m.exists() && !m.isCommand && !m.isOnTrial && !m.Standby }

func (m machine) isInUpdate() bool {
	return m.isMember() && (m.State == "replacing" || m.State == "created")
}

func (m machine) isStandby() bool { return m.exists() && m.Standby }

func (m machine) takesTraffic() bool { return len(m.config.Services) > 0 }

func (m machine) isWakeable() bool { return m.takesTraffic() && m.config.Services[0].Autostart }

func (m machine) isAtRest() bool {
	return m.State == "stopped" || m.State == "suspended" || m.State == "created"
}

// fleet holds every machine that the app has had, in the order of creation.
type fleet []machine

func (f *fleet) put(m machine) {
	if m.number == len(*f) {
		*f = append(*f, m)
	}
	(*f)[m.number] = m
}

// get returns the zero machine, which does not exist, for an ID that the fleet has not had.
func (f fleet) get(id string) machine {
	for _, m := range f {
		if m.MachineID == id {
			return m
		}
	}
	return machine{number: len(f)}
}

func (f fleet) where(test func(machine) bool) (found fleet) {
	for _, m := range f {
		if test(m) {
			found = append(found, m)
		}
	}
	return found
}

func (f fleet) count(test func(machine) bool) int { return len(f.where(test)) }

func (f fleet) any(test func(machine) bool) bool { return slices.ContainsFunc(f, test) }

// of returns the machines of a group that exist, apart from commands.
func (f fleet) of(group string) fleet {
	return f.where(func(m machine) bool { return m.exists() && !m.isCommand && m.group == group })
}

func (f fleet) members(group string) fleet { return f.of(group).where(machine.isMember) }

func (f fleet) byRegion() counts {
	c := counts{}
	for _, m := range f {
		c[m.Region]++
	}
	return c
}

func canServe(m machine) bool { return m.CanServe }

func isReachable(m machine) bool { return !m.Unreachable }

// change is one entry of the emulator's history.
type change struct {
	was, now machine
	// by is the run whose request made it, if any.
	by *run
}

func (c change) creates() bool  { return c.was.State == "" }
func (c change) destroys() bool { return c.was.exists() && !c.now.exists() }

// updates reports whether the machine gets a new version from an update, which restarts one that runs.
func (c change) updates() bool {
	return !c.creates() && c.now.InstanceID != c.was.InstanceID && c.now.State == "replacing"
}

func (c change) stops() bool {
	return c.now.State != c.was.State && (c.now.State == "stopping" || c.now.State == "suspending")
}

func (c change) starts() bool { return c.now.State != c.was.State && c.now.State == "starting" }

func (c change) isMoreThanALease() bool {
	return c.was.Leased == c.now.Leased || c.creates() || c.destroys()
}

// disrupts reports whether the change is one that a user would notice, unlike a lease or a label.
func (c change) disrupts() bool {
	return c.creates() || c.destroys() || c.updates() || c.stops() || c.starts() || c.was.Cordoned != c.now.Cordoned
}

func (c change) describe(w *world) string {
	m := c.now
	var text lines
	fmt.Fprintf(&text, "%s %s %s %s", m, m.group, m.Region, m.State)
	flags := []bool{m.isCommand, m.Standby, m.Healthy, m.CanServe, m.Cordoned, m.Leased, m.Unreachable}
	for i, name := range []string{"command", "standby", "healthy", "can-serve", "cordoned", "leased", "unreachable"} {
		if flags[i] {
			fmt.Fprint(&text, " ", name)
		}
	}
	if m.InstanceID != c.was.InstanceID {
		fmt.Fprintf(&text, " [%s %.13s V=%s %v %d MB %s %s %v]", w.imageNames[m.ImageDigest], m.ImageDigest, m.Env["V"],
			m.config.Init.Cmd, m.config.Guest.MemoryMB, m.VolumeID, m.Data, m.config.Standbys)
	}
	for key, value := range m.Metadata {
		if value != c.was.Metadata[key] && !c.creates() {
			fmt.Fprintf(&text, " +%s=%.10s", strings.TrimPrefix(key, "terraform_"), value)
		}
	}
	for key := range c.was.Metadata {
		if m.Metadata[key] == "" {
			fmt.Fprintf(&text, " -%s", strings.TrimPrefix(key, "terraform_"))
		}
	}
	if c.by != nil {
		return fmt.Sprintf("%s (%s)", text.String(), c.by)
	}
	return fmt.Sprintf("%s (%s)", text.String(), m.Cause)
}

// observe reads what is new in the emulator's history.
func (w *world) observe() {
	for _, e := range w.fly.History(app)[len(w.changes):] {
		c := change{was: w.fleet.get(e.MachineID), by: w.runOf(e)}
		c.now = c.was
		c.now.MachineEvent = e
		c.identify()
		c.followVersion()
		c.followPurpose(w)
		c.followService()
		w.fleet.put(c.now)
		w.changes = append(w.changes, c)
	}
	for _, v := range w.fly.Volumes(app) {
		w.dataOf[v.ID] = v.Data
	}
}

func (w *world) runOf(e emulator.MachineEvent) *run {
	for _, r := range w.runs {
		if e.Cause == emulator.CauseAPI && strings.HasSuffix(e.Authorization, r.token) {
			return r
		}
	}
	return nil
}

func (c *change) identify() {
	m := &c.now
	if !bytes.Equal(m.Config, c.was.Config) {
		m.config = decodeConfig(m.Config)
	}
	m.group = cmp.Or(m.Metadata["terraform_group"], m.Metadata["terraform_rollout"], m.Metadata["fly_process_group"])
	m.isCommand = isCommand(m.Env)
	m.isOnTrial = m.Cordoned && (c.creates() || c.was.isOnTrial)
	if m.Cordoned && !c.was.Cordoned {
		m.cordonedAt = m.Time
	}
}

func (c *change) followVersion() {
	m := &c.now
	if c.creates() {
		m.createdBy = c.by
	}
	if c.creates() || c.updates() {
		m.writtenBy, m.writtenAt, m.hasBooted, m.wasHealthy = c.by, m.Time, false, false
		m.deployedBy = cmp.Or(c.by, m.deployedBy)
	}
	if m.State == "started" && c.was.State != "started" {
		m.hasBooted, m.bootedAt, m.changedAt = true, m.Time, m.Time
	}
	m.wasHealthy = m.wasHealthy || m.Healthy
	m.wasUnlaunched = m.wasUnlaunched || c.starts() && c.was.State == "created" && c.by != nil
	m.hasCrashed = m.State == "stopped" && (m.hasCrashed || c.was.State == "started" && m.purpose == toRun)
	switch {
	case m.Healthy:
		m.crashedAt = time.Time{}
	case c.was.State == "started" && (m.State == "starting" || m.hasCrashed) && c.by == nil && m.crashedAt.IsZero():
		m.crashedAt = m.Time
	}
	m.diedByItself = !m.Healthy && (m.diedByItself || m.hasCrashed && m.downBy == nil)
}

func (c *change) followPurpose(w *world) {
	m := &c.now
	exitsWhenIdle := m.isWakeable() && (m.Secrets["S"] == "emulator/exit-0" || w.imageNames[m.ImageDigest] == "emulator/exit-0")
	switch {
	case c.by != nil && c.stops() && c.by == m.createdBy && m.isWakeable() && m.wasUnlaunched:
		// It was booted only so that the proxy can wake it.
		m.purpose, m.downBy = toRest, nil
	case c.by != nil && c.updates() && c.was.isWakeable() && !m.isWakeable() && m.purpose != toRun && m.createdBy != c.by:
		// Nothing else would ever start it. A rollback may also return it to where somebody had stopped it, and one that was never launched was not asleep.
		m.purpose, m.downBy, m.wasRoused = toRun, c.by, true
		if c.was.deployedBy == c.by || m.Cordoned || c.was.State == "created" {
			m.purpose, m.downBy = either, nil
		}
	case c.updates() && m.wasRoused && m.isWakeable():
		m.purpose, m.downBy, m.wasRoused = either, nil, false
	case c.by != nil && (c.updates() || c.stops()):
		if m.purpose == toRun && !m.diedByItself {
			m.downBy = c.by
		}
	case c.stops() && m.Metadata["terraform_group_role"] != "":
		// Somebody stops it while a run is at work on it, or has left it half done. That run owes it a boot.
		m.purpose, m.downBy = either, nil
	case c.stops() && m.downBy == nil:
		m.purpose = toRest
	case c.stops(), c.updates() && c.was.State != "started" && m.purpose == toRun:
		// Somebody else leaves it stopped, while it was meant to run.
		m.purpose, m.downBy = either, nil
	case c.starts() && m.Cause == emulator.CauseProxy && w.isRunGoing(m.Time):
		// An update that was meant for a sleeper may send it back to sleep.
		m.purpose = either
	case c.starts() && m.Cause != emulator.CauseAPI && m.Cause != emulator.CauseMachine:
		m.purpose = toRun
	case c.starts() && m.purpose == toRest && m.createdBy == m.writtenBy && !m.Standby:
		m.purpose, m.downBy = toRun, m.createdBy
	case (c.starts() || m.State == "failed") && m.purpose == toRest:
		// It is booted to prove a config, or has failed before it could show whether it was to boot.
		m.purpose = either
	case m.State == "stopped" && c.was.State == "started" && exitsWhenIdle && m.downBy == nil:
		m.purpose = either
	}
	if m.Healthy && !m.Cordoned {
		m.downBy = nil
	}
}

func (c *change) followService() {
	m := &c.now
	if m.CanServe != c.was.CanServe {
		m.changedAt, m.lostTo, m.isRechecked = m.Time, nil, false
	}
	if c.takesOutOfService() {
		m.lostTo, m.isRechecked = c.by, c.was.Healthy && !c.disrupts()
	}
}

// takesOutOfService reports whether a run's request to the machine made it unable to serve. A new secret can do so too.
func (c change) takesOutOfService() bool {
	isTouched := c.disrupts() || c.was.Leased != c.now.Leased || c.was.Healthy != c.now.Healthy
	return c.by != nil && c.was.CanServe && !c.now.CanServe && isTouched
}

func (w *world) isRunGoing(at time.Time) bool {
	return slices.ContainsFunc(w.runs, func(r *run) bool { return !r.began.IsZero() && !at.Before(r.began) && !at.After(r.ended) })
}

// settlePurposes takes the state that a successful run has left each member in for what is meant.
func (w *world) settlePurposes() {
	for i, m := range w.fleet {
		w.fleet[i].wasRoused = false
		if m.purpose == either && m.Healthy {
			w.fleet[i].purpose = toRun
		}
	}
}
