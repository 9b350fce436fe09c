package fly

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

// State is a machine's state. Fly has more than these, and may add others.
type State string

// The states that the provider acts on.
const (
	StateCreated      State = "created"
	StateStarting     State = "starting"
	StateStarted      State = "started"
	StateStopped      State = "stopped"
	StateStopping     State = "stopping"
	StateSuspending   State = "suspending"
	StateSuspended    State = "suspended"
	StateFailed       State = "failed"
	StateLaunchFailed State = "launch_failed"
	StateDestroying   State = "destroying"
	StateDestroyed    State = "destroyed"
	// StateSettled is only for WaitMachine. It matches any state that is not transitional.
	StateSettled State = "settled"
	// StateSettledStopped is StateSettled for a machine that is expected to stop.
	StateSettledStopped State = "settled-stopped"
	// StateSettledAlone names only "settled", to find out whether the API answers that.
	StateSettledAlone State = "settled-alone"
)

// waitNames returns the states that a wait for s names. The API may not answer a wait for "settled",
// so the states that it stands for are named too. The likeliest comes first, in case only one is read.
func (s State) waitNames() []string {
	switch s {
	case StateSettled:
		return []string{"started", "stopped", "suspended", "failed", "destroyed", "settled"}
	case StateSettledStopped:
		return []string{"stopped", "started", "suspended", "failed", "destroyed", "settled"}
	case StateSettledAlone:
		return []string{"settled"}
	default:
		return []string{string(s)}
	}
}

// IsStopped reports whether nothing runs and no memory is kept in this state.
// A machine that was never started may stay in created.
func (s State) IsStopped() bool {
	return s == StateStopped || s == StateCreated || s == StateFailed || s == StateDestroyed
}

// IsUp reports whether a machine runs, or is about to.
func (s State) IsUp() bool { return s == StateStarted || s == StateStarting }

// IsResting reports whether a machine can stay in this state, as opposed to passing through it.
func (s State) IsResting() bool { return s.IsStopped() || s == StateStarted || s == StateSuspended }

// IsUpdating reports whether a new version is taking the place of the former one.
func (s State) IsUpdating() bool { return s == "replacing" || s == "updating" }

// HostStatus tells whether the host of a machine or a volume answers.
type HostStatus string

func (s HostStatus) isOK() bool { return s == "" || s == "ok" }

// Machine is a Fly machine.
type Machine struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	State      State  `json:"state"`
	Region     string `json:"region"`
	InstanceID string `json:"instance_id"`
	PrivateIP  string `json:"private_ip"`
	Config     Config `json:"config"`
	// IncompleteConfig stands in for Config while the host is unreachable.
	IncompleteConfig Config `json:"incomplete_config"`
	ImageRef         struct {
		Digest string `json:"digest"`
	} `json:"image_ref"`
	CreatedAt  string     `json:"created_at"`
	Events     []Event    `json:"events"` // the latest five, newest first
	Checks     []Check    `json:"checks"`
	HostStatus HostStatus `json:"host_status"`
	Cordoned   bool       `json:"cordoned"`
	// Nonce is that of the lease that a create took. Only the reply to that create has it.
	Nonce string `json:"nonce"`
}

func (m Machine) valid() bool { return m.ID != "" }

// VersionTime returns when Fly made the machine's version, which its ID tells.
func (m Machine) VersionTime() (at time.Time, isKnown bool) {
	id, err := ulid.ParseStrict(m.InstanceID)
	return id.Timestamp(), err == nil
}

// IsGone reports whether the machine is destroyed or being destroyed.
func (m Machine) IsGone() bool { return m.State == StateDestroyed || m.State == StateDestroying }

// IsReachable reports whether the machine's host answers, so that Config can be trusted.
func (m Machine) IsReachable() bool {
	return m.Config != nil && m.HostStatus.isOK()
}

// Metadata returns one metadata value, also for a machine whose host is unreachable.
func (m Machine) Metadata(key string) string {
	return cmp.Or(m.Config.MetadataValue(key), m.IncompleteConfig.MetadataValue(key))
}

// HasMetadata reports whether the machine has all of some metadata.
func (m Machine) HasMetadata(metadata map[string]string) bool {
	for key, value := range metadata {
		if m.Metadata(key) != value {
			return false
		}
	}
	return true
}

// MountedVolumeName returns the name of the machine's volume, even if its host is unreachable.
func (m Machine) MountedVolumeName() string {
	return cmp.Or(m.Config.Mount().Name, m.IncompleteConfig.Mount().Name)
}

// MountedVolumeID returns the ID of the machine's volume, even if its host is unreachable.
func (m Machine) MountedVolumeID() string {
	return cmp.Or(m.Config.Mount().Volume, m.IncompleteConfig.Mount().Volume)
}

// PinnedConfig returns a copy of the config, with the image pinned to the digest that is running.
func (m Machine) PinnedConfig() Config {
	config := m.Config.Clone()
	// With containers, the machine's digest need not be that of its top-level image.
	if image := config.Image(); image != "" && !config.HasContainers() {
		config.SetImage(PinImage(image, m.ImageRef.Digest))
	}
	return config
}

// CheckResults returns the results of the health checks, except those that Fly adds for its own deploys.
func (m Machine) CheckResults() []Check {
	var results []Check
	for _, check := range m.Checks {
		if !strings.HasPrefix(check.Name, "bg_deployments_compat") {
			results = append(results, check)
		}
	}
	return results
}

// CheckStatus is the result of a health check: passing, warning or critical.
type CheckStatus string

// CheckPassing is the only healthy result.
const CheckPassing CheckStatus = "passing"

// Check is the latest result of a health check.
type Check struct {
	Name      string      `json:"name"`
	Status    CheckStatus `json:"status"`
	Output    string      `json:"output"`
	UpdatedAt string      `json:"updated_at"`
}

// Passing reports whether the check passes.
func (c Check) Passing() bool { return c.Status == CheckPassing }

// Summary returns the result without its output, which may be the program's own reply, and so hold a secret.
func (c Check) Summary() string { return "check " + c.Name + " is " + string(c.Status) }

// EventType is the kind of an event. Fly has more than these.
type EventType string

// The kinds of event that the provider acts on.
const (
	// EventLaunch begins each version of a machine.
	EventLaunch EventType = "launch"
	EventStart  EventType = "start"
)

// Event is something that happened to a machine.
type Event struct {
	ID        string    `json:"id"`
	Type      EventType `json:"type"`
	Status    string    `json:"status"`
	Timestamp int64     `json:"timestamp"`
	Request   struct {
		Error        string `json:"error"`
		ExitEvent    *Exit  `json:"exit_event"`
		MonitorEvent struct {
			ExitEvent *Exit `json:"exit_event"`
		} `json:"MonitorEvent"`
	} `json:"request"`
}

// Time returns when the event happened, by Fly's clock.
func (e Event) Time() time.Time { return time.UnixMilli(e.Timestamp) }

// Exit returns how the process ended, or nil for another kind of event.
func (e Event) Exit() *Exit { return cmp.Or(e.Request.MonitorEvent.ExitEvent, e.Request.ExitEvent) }

// IsOwnExit reports whether the event is an exit of the process that nobody requested.
func (e Event) IsOwnExit() bool { return e.Exit() != nil && !e.Exit().RequestedStop }

// Exit is how a machine's process ended. Fly reports some facts twice, once as the guest saw them.
type Exit struct {
	Code      int `json:"exit_code"`
	GuestCode int `json:"guest_exit_code"`
	// Signal and GuestSignal are 0 or -1 if there was no signal.
	Signal        int    `json:"signal"`
	GuestSignal   int    `json:"guest_signal"`
	Error         string `json:"error"`
	GuestError    string `json:"guest_error"`
	OOMKilled     bool   `json:"oom_killed"`
	RequestedStop bool   `json:"requested_stop"`
}

// IsCrash reports whether the exit was neither clean nor requested.
func (e Exit) IsCrash() bool { return !e.RequestedStop && e.Cause() != "" }

// Cause says what went wrong, in words that follow the machine's name. It is empty for a clean exit.
func (e Exit) Cause() string {
	code := cmp.Or(e.Code, e.GuestCode)
	switch {
	case e.OOMKilled && code != 0:
		return fmt.Sprintf("ran out of memory and was killed (exit code %d); raise memory", code)
	case e.OOMKilled:
		return "ran out of memory and was killed; raise memory"
	}
	var causes []string
	if code != 0 {
		causes = append(causes, fmt.Sprintf("crashed with exit code %d", code))
	}
	if signal := max(e.Signal, e.GuestSignal); signal > 0 {
		causes = append(causes, fmt.Sprintf("was killed by signal %d", signal))
	}
	if text := cmp.Or(e.Error, e.GuestError); text != "" {
		causes = append(causes, "ended with the error: "+Printable(text, nil))
	}
	return strings.Join(causes, ", and ")
}
