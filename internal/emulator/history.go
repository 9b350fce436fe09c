package emulator

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Cause says what brought a [MachineEvent] about.
type Cause int

// The causes of a change.
const (
	// CauseAPI is the direct, immediate effect of a request that came over HTTP or through
	// [Server.Transport].
	CauseAPI Cause = iota + 1
	// CauseOutside is a call of [Server.Do] or of another method that changes a machine.
	CauseOutside
	// CauseProxy is the proxy's autostop or autostart.
	CauseProxy
	// CauseMachine is a later step, such as a boot, an exit, a check's result or the expiry of a lease.
	CauseMachine
)

// String returns a short name, such as "api".
func (c Cause) String() string {
	if c < CauseAPI || c > CauseMachine {
		return fmt.Sprintf("Cause(%d)", int(c))
	}
	return [...]string{"api", "outside", "proxy", "machine"}[c-CauseAPI]
}

// MachineEvent is a machine as it was just after a change.
type MachineEvent struct {
	Time                                                              time.Time
	MachineID, Name, Region, InstanceID, State, VolumeID, ImageDigest string
	// Config, Data and CanServe are as in [Machine]. Config is shared and must not be changed.
	Config   json.RawMessage
	Data     string
	CanServe bool
	// Leased is set while anybody holds the machine's lease.
	Leased bool
	// Secrets are those of the last boot. The three maps are shared and must not be changed.
	Metadata, Env, Secrets map[string]string
	// Healthy is as in [Machine]. Serving is set if the machine is also uncordoned and on a
	// reachable host. Standby is set if its config names machines that it stands by for.
	Healthy, Serving, Cordoned, Unreachable, Standby bool
	Cause                                            Cause
	// Authorization is the header of the request, for [CauseAPI].
	Authorization string
}

// sameMachine reports whether two events differ in no more than their time and cause.
func (e *MachineEvent) sameMachine(other *MachineEvent) bool {
	return e.State == other.State && e.InstanceID == other.InstanceID && e.Region == other.Region &&
		e.VolumeID == other.VolumeID && e.ImageDigest == other.ImageDigest &&
		e.Healthy == other.Healthy && e.Serving == other.Serving && e.Cordoned == other.Cordoned &&
		e.Unreachable == other.Unreachable && e.Standby == other.Standby &&
		e.CanServe == other.CanServe && e.Leased == other.Leased && e.Data == other.Data &&
		bytes.Equal(e.Config, other.Config) && maps.Equal(e.Secrets, other.Secrets)
}

// recordChange brings the app's timeline and history up to date with a machine.
func (s *Server) recordChange(m *machine) {
	s.recordServing(m)
	if s.opts.DisableLog {
		return
	}
	now := MachineEvent{
		Time: s.now, MachineID: m.id, Name: m.name, Region: m.region, InstanceID: m.instanceID(), State: m.state,
		VolumeID: m.config.mountedVolume(), ImageDigest: m.image.Digest,
		Config: m.config.echo, Data: m.data(), CanServe: s.canServe(m), Leased: s.leased(m),
		Metadata: m.config.Metadata, Env: m.config.Env, Secrets: m.bootSecrets,
		Healthy: m.healthy, Serving: m.serving, Cordoned: m.cordoned, Unreachable: m.host.unreachable,
		Standby: len(m.config.Standbys) > 0, Cause: s.cause,
	}
	if s.cause == CauseAPI {
		now.Authorization = s.authorization
	}
	if !now.sameMachine(&m.recorded) {
		m.recorded = now
		m.app.history = append(m.app.history, now)
	}
}

// recordSleepers follows a change to what a boot would do, which decides whether a sleeping machine can serve.
func (s *Server) recordSleepers(apps ...*app) {
	for _, a := range apps {
		for _, m := range filter(a.machines, (*machine).isAsleep) {
			s.recordChange(m)
		}
	}
}

// History returns one event for every change of an app's machines, oldest first. An update that
// is reverted never shows in it, because the former version runs throughout. It is empty with
// [Options.DisableLog].
func (s *Server) History(appName string) []MachineEvent {
	return inspect(s, appName, func(a *app) []MachineEvent { return slices.Clone(a.history) })
}
