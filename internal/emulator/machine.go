package emulator

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

const (
	stateCreated      = "created"
	stateStarting     = "starting"
	stateStarted      = "started"
	stateStopping     = "stopping"
	stateStopped      = "stopped"
	stateSuspending   = "suspending"
	stateSuspended    = "suspended"
	stateRestarting   = "restarting"
	stateReplacing    = "replacing"
	stateReplaced     = "replaced"
	stateFailed       = "failed"
	stateLaunchFailed = "launch_failed"
	stateDestroying   = "destroying"
	stateDestroyed    = "destroyed"

	embeddedEvents = 5
	// historyLength is how many events and versions a machine keeps.
	historyLength = 50
)

type machine struct {
	ordinal
	app                  *app
	id, name, region     string
	privateIP            string
	createdAt, updatedAt time.Time
	host                 *host
	volume               *volume
	hidden               bool
	hiddenRequests       int
	lagging              laggingRead

	// versions holds the machine's versions, newest first.
	versions []machineVersion
	config   *storedConfig
	images   images
	// image is what the first of the config's images resolved to.
	image             imageRef
	skipSecrets       bool
	minSecretsVersion *uint64
	// secrets are those of the next boot; bootSecrets those of the last one.
	secrets     secretSet
	bootSecrets map[string]string

	// behaviour is what the last boot did.
	behaviour behaviour
	// command is the release command or machine check that is running, if any.
	command *Command

	state string
	// prepared is set if the machine stays in "created" because its launch was skipped. It is
	// not set while a machine passes through that state.
	prepared bool
	// refusesStartUntil is when the host has finished cleaning up after a stop.
	refusesStartUntil time.Time
	// replacedState is the old version's state during an update.
	replacedState string
	// failingUpdate is an update whose image cannot be pulled, until it is reverted.
	failingUpdate *machineView
	// revertedVersions are the instance IDs of the updates that were reverted.
	revertedVersions []string
	// epoch is incremented to cancel the machine's scheduled steps.
	epoch           int
	boots, restarts int
	cordoned        bool
	// createdCordoned is set if the machine was created cordoned. Fly adds a synthetic check
	// to such machines, for blue-green deploys.
	createdCordoned bool
	// healthy is the machine's real health, which the reported checks may lag behind.
	healthy, serving bool
	checks           []checkResult
	// awaitedChecks names the checks that have yet to pass for the machine to be healthy.
	awaitedChecks []string
	events        []event
	lease         *Lease
	waiters       []*waiter
	// recorded is the machine's latest entry in its app's history.
	recorded MachineEvent
}

type machineVersion struct {
	ID     string          `json:"version"`
	Config json.RawMessage `json:"user_config"`
}

type event struct {
	ID        string        `json:"id"`
	Type      string        `json:"type"`
	Status    string        `json:"status"`
	Source    string        `json:"source"`
	Timestamp int64         `json:"timestamp"`
	Request   *eventRequest `json:"request,omitempty"`
}

type eventRequest struct {
	RestartCount int           `json:"restart_count,omitempty"`
	Exit         *exitEvent    `json:"exit_event,omitempty"`
	Monitor      *monitorEvent `json:"MonitorEvent,omitempty"`
}

type monitorEvent struct {
	Exit *exitEvent `json:"exit_event"`
}

// noSignal is how Fly says that a process was not ended by a signal.
const noSignal = -1

type exitEvent struct {
	ExitCode      int    `json:"exit_code,omitempty"`
	GuestExitCode int    `json:"guest_exit_code,omitempty"`
	OOMKilled     bool   `json:"oom_killed,omitempty"`
	RequestedStop bool   `json:"requested_stop,omitempty"`
	Restarting    bool   `json:"restarting,omitempty"`
	ExitedAt      string `json:"exited_at"`
	Signal        int    `json:"signal"`
	GuestSignal   int    `json:"guest_signal"`
}

func (e exitEvent) isClean() bool {
	return e.ExitCode == 0 && e.GuestExitCode == 0 && e.GuestSignal <= 0 && !e.OOMKilled
}

type machineJSON struct {
	ID               string          `json:"id"`
	Name             string          `json:"name"`
	State            string          `json:"state"`
	Region           string          `json:"region"`
	InstanceID       string          `json:"instance_id"`
	Version          string          `json:"version"`
	PrivateIP        string          `json:"private_ip"`
	Config           json.RawMessage `json:"config,omitempty"`
	IncompleteConfig *machineConfig  `json:"incomplete_config,omitempty"`
	ImageRef         imageRef        `json:"image_ref"`
	CreatedAt        string          `json:"created_at"`
	UpdatedAt        string          `json:"updated_at"`
	Events           []event         `json:"events,omitempty"`
	Checks           []checkResult   `json:"checks,omitempty"`
	Nonce            string          `json:"nonce,omitempty"`
	HostStatus       string          `json:"host_status"`
	Cordoned         bool            `json:"cordoned,omitempty"`
	Containers       []containerJSON `json:"containers,omitempty"`
}

type containerJSON struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

func (m *machine) instanceID() string { return m.versions[0].ID }

// nextSecrets returns the secrets that the machine's next boot gets.
func (m *machine) nextSecrets() secretSet { return either(m.skipSecrets, m.secrets, secretSet{}) }

func (m *machine) live() bool { return m.state != stateDestroyed }

func (m *machine) in(states ...string) bool { return slices.Contains(states, m.state) }

// isAsleep reports whether the machine is in a state from which the proxy may start it.
func (m *machine) isAsleep() bool { return m.shownIn(stateStopped, stateSuspended) }

// unlaunched reports whether the machine stays in "created" because its launch was skipped.
func (m *machine) unlaunched() bool {
	return m.state == stateCreated && m.prepared && m.failingUpdate == nil
}

func (m *machine) settled() bool {
	return m.unlaunched() || m.in(stateStarted, stateStopped, stateSuspended, stateFailed, stateDestroyed)
}

func (s *Server) machineToJSON(m *machine) machineJSON {
	shown := m.shown()
	body := machineJSON{
		ID:         m.id,
		Name:       m.name,
		State:      shown.state,
		Region:     m.region,
		InstanceID: shown.instanceID,
		Version:    shown.instanceID,
		PrivateIP:  m.privateIP,
		CreatedAt:  formatSeconds(m.createdAt),
		UpdatedAt:  formatSeconds(shown.updatedAt),
		HostStatus: m.host.status(),
		Cordoned:   m.cordoned,
	}
	if m.host.unreachable {
		body.IncompleteConfig = &machineConfig{Guest: shown.config.Guest, Metadata: shown.config.Metadata, Mounts: shown.config.Mounts}
		if s.quirks.UnreachableShowsConfig {
			body.Config = shown.config.echo
		}
		return body
	}
	body.Config = shown.config.echo
	body.ImageRef = shown.image
	body.Events = shown.events[:min(len(shown.events), embeddedEvents)]
	body.Checks = shown.checks
	for _, each := range shown.config.Containers {
		body.Containers = append(body.Containers, containerJSON{each.Name, m.containerState(each)})
	}
	return body
}

// matches applies a list's filters.
func (m *machine) matches(c *call) bool {
	for name := range c.Query {
		if key, ok := strings.CutPrefix(name, "metadata."); ok {
			if value, set := m.shown().config.Metadata[key]; !set || value != c.Query.Get(name) {
				return false
			}
		}
	}
	return (m.live() || c.boolParam("include_deleted")) && c.matchesFilter("region", m.region) && c.matchesFilter("state", m.shownState())
}

// matchesFilter reports whether the named query parameter, a comma-separated list, is absent
// or contains value.
func (c *call) matchesFilter(name, value string) bool {
	wanted := c.Query.Get(name)
	return wanted == "" || slices.Contains(strings.Split(wanted, ","), value)
}

// prepend puts an entry at the head of a history and drops what is too old.
func prepend[T any](history []T, entry T) []T {
	return slices.Insert(history[:min(len(history), historyLength-1)], 0, entry)
}
