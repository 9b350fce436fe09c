package fly

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

const (
	machinesRoute = appRoute + "/machines"
	machineRoute  = machinesRoute + "/%s"
)

// MachineRef addresses a machine, with the nonce of the lease on it if we hold one.
type MachineRef struct {
	App, ID string
	Nonce   string
}

func (c *Client) machineCall(r MachineRef, method, suffix string) call {
	return call{api: c.machinesAPI, method: method, route: machineRoute + suffix, args: []string{r.App, r.ID}, nonce: r.Nonce}
}

// MachineRequest is the body of a create or an update.
type MachineRequest struct {
	Name              string `json:"name,omitempty"`
	Region            string `json:"region,omitempty"`
	Config            Config `json:"config"`
	SkipLaunch        bool   `json:"skip_launch,omitempty"`
	Cordoned          bool   `json:"skip_service_registration,omitempty"`
	MinSecretsVersion int64  `json:"min_secrets_version,omitempty"`
	// LeaseTTL, in seconds, makes a create also take the machine's lease.
	LeaseTTL int `json:"lease_ttl,omitempty"`
	// CurrentVersion makes an update fail unless it is still the machine's instance ID.
	CurrentVersion string `json:"current_version,omitempty"`
	// AwaitReady, if there is one, is called right before each try of an update.
	AwaitReady func(context.Context) error `json:"-"`
}

// CreateMachine creates a machine. It is not retried if it may have taken effect.
func (c *Client) CreateMachine(ctx context.Context, app string, request MachineRequest) (machine Machine, err error) {
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodPost, route: machinesRoute, args: []string{app}, body: request, atMostOnce: true, read: into(&machine)})
	return machine, err
}

// UpdateMachine replaces the whole config. It is not retried if it may have taken effect, because each
// update reboots the machine.
func (c *Client) UpdateMachine(ctx context.Context, ref MachineRef, request MachineRequest) (machine Machine, err error) {
	update := c.machineCall(ref, http.MethodPost, "")
	update.body, update.atMostOnce, update.awaitReady, update.read = request, true, request.AwaitReady, into(&machine)
	err = c.do(ctx, update)
	return machine, err
}

// GetMachine reads a machine. Fly still returns a destroyed machine for a while.
func (c *Client) GetMachine(ctx context.Context, app, id string) (machine Machine, err error) {
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodGet, route: machineRoute, args: []string{app, id}, read: into(&machine)})
	return machine, err
}

// MachineFilter narrows a list of machines.
type MachineFilter struct {
	Metadata       map[string]string
	IncludeDeleted bool
}

// ListMachines lists an app's machines.
func (c *Client) ListMachines(ctx context.Context, app string, filter MachineFilter) ([]Machine, error) {
	query := url.Values{}
	for key, value := range filter.Metadata {
		query.Set("metadata."+key, value)
	}
	if filter.IncludeDeleted {
		query.Set("include_deleted", "true")
	}
	machines, err := listAll[Machine, bareList[Machine]](ctx, c, call{api: c.machinesAPI, method: http.MethodGet, route: machinesRoute, args: []string{app}, query: query})
	// Fly's API description does not list the metadata filter, so the results are filtered here too.
	return slices.DeleteFunc(machines, func(machine Machine) bool {
		return !machine.HasMetadata(filter.Metadata) || machine.IsGone() && !filter.IncludeDeleted
	}), err
}

// DeleteMachine destroys a machine in any state. It returns before the machine is gone.
func (c *Client) DeleteMachine(ctx context.Context, ref MachineRef) error {
	destroy := c.machineCall(ref, http.MethodDelete, "")
	// Fly's documentation says force, but its own client sends kill, so both are sent.
	destroy.query = url.Values{"force": {"true"}, "kill": {"true"}}
	return c.do(ctx, destroy)
}

// StartMachine starts a stopped or suspended machine. It is not retried if it may have taken effect,
// because a short job could have finished already and would run again.
func (c *Client) StartMachine(ctx context.Context, ref MachineRef) error {
	start := c.machineCall(ref, http.MethodPost, "/start")
	start.atMostOnce = true
	return c.do(ctx, start)
}

// IsAbruptExit reports whether err is Fly's answer to the start of a process that has run, and ended at once.
// It looks like a refusal, but another try would run the process again.
func IsAbruptExit(err error) bool { return MessageContains(err, "machine exited abruptly") }

// StopMachine stops a machine with the signal and timeout from its config.
func (c *Client) StopMachine(ctx context.Context, ref MachineRef) error {
	stop := c.machineCall(ref, http.MethodPost, "/stop")
	stop.body = struct{}{}
	return c.do(ctx, stop)
}

// SuspendMachine saves a started machine's memory and pauses it.
func (c *Client) SuspendMachine(ctx context.Context, ref MachineRef) error {
	return c.do(ctx, c.machineCall(ref, http.MethodPost, "/suspend"))
}

// RestartMachine reboots a machine. It is not retried if it may have taken effect.
func (c *Client) RestartMachine(ctx context.Context, ref MachineRef) error {
	restart := c.machineCall(ref, http.MethodPost, "/restart")
	restart.atMostOnce = true
	return c.do(ctx, restart)
}

// CordonMachine takes a machine out of the proxy's rotation.
func (c *Client) CordonMachine(ctx context.Context, ref MachineRef) error {
	return c.do(ctx, c.machineCall(ref, http.MethodPost, "/cordon"))
}

// UncordonMachine puts a machine into the proxy's rotation.
func (c *Client) UncordonMachine(ctx context.Context, ref MachineRef) error {
	return c.do(ctx, c.machineCall(ref, http.MethodPost, "/uncordon"))
}

// SetMetadata sets one metadata key, without a reboot.
func (c *Client) SetMetadata(ctx context.Context, ref MachineRef, key, value string) error {
	set := c.machineCall(ref, http.MethodPost, "/metadata/%s")
	set.args = append(set.args, key)
	set.body = struct {
		Value string `json:"value"`
	}{value}
	return c.do(ctx, set)
}

// DeleteMetadata removes one metadata key, without a reboot.
func (c *Client) DeleteMetadata(ctx context.Context, ref MachineRef, key string) error {
	remove := c.machineCall(ref, http.MethodDelete, "/metadata/%s")
	remove.args = append(remove.args, key)
	return c.do(ctx, remove)
}

// WaitMachine makes one long poll for a version of a machine to reach a state. Fly answers 408 if it
// has not reached that state yet.
func (c *Client) WaitMachine(ctx context.Context, app, id, version string, state State) error {
	return c.waitMachine(ctx, app, id, version, state, c.options.Timing.LongPoll)
}

// HasVersionFailed reports whether a version of a machine has ended in the state failed,
// as that of an update does when Fly takes it back. It may take a second.
func (c *Client) HasVersionFailed(ctx context.Context, app, id, version string) (bool, error) {
	err := c.waitMachine(ctx, app, id, version, StateFailed, time.Second)
	switch {
	case err == nil || MessageContains(err, "terminal state failed"):
		return true, nil
	case IsTransient(err) && !HasStatus(err, http.StatusRequestTimeout):
		return false, err
	}
	return false, nil
}

// IsSettled reports whether a version of a machine is at rest. It may take a second.
func (c *Client) IsSettled(ctx context.Context, app, id, version string) (bool, error) {
	err := c.waitMachine(ctx, app, id, version, StateSettled, time.Second)
	if HasStatus(err, http.StatusRequestTimeout) {
		return false, nil
	} else if IsTransient(err) {
		return false, err
	}
	return true, nil // A refusal says nothing, and the next read shows what became of the machine.
}

func (c *Client) waitMachine(ctx context.Context, app, id, version string, state State, timeout time.Duration) error {
	wait := c.machineCall(MachineRef{App: app, ID: id}, http.MethodGet, "/wait")
	wait.holdOpen = timeout
	wait.query = url.Values{"state": state.waitNames(), "timeout": {strconv.Itoa(WholeSeconds(wait.holdOpen))}}
	if version != "" {
		// Fly's own client sends version, but its documentation says instance_id, so both are sent.
		wait.query.Set("version", version)
		wait.query.Set("instance_id", version)
	}
	return c.do(ctx, wait)
}

// ExecResult is the exit status and output of a command.
type ExecResult struct {
	ExitCode   int    `json:"exit_code"`
	ExitSignal int    `json:"exit_signal"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
}

// Exec runs a command in a started machine. It is not retried if it may have run.
func (c *Client) Exec(ctx context.Context, ref MachineRef, command []string, timeout time.Duration) (result ExecResult, err error) {
	exec := c.machineCall(ref, http.MethodPost, "/exec")
	exec.atMostOnce, exec.holdOpen, exec.read = true, timeout, into(&result)
	exec.body = struct {
		Command []string `json:"command"`
		Timeout int      `json:"timeout"`
	}{command, WholeSeconds(timeout)}
	err = c.do(ctx, exec)
	return result, err
}

// WholeSeconds rounds a duration up to the seconds that Fly takes, and returns at least 1.
func WholeSeconds(d time.Duration) int { return max(1, int((d+time.Second-1)/time.Second)) }

// MachineHistory returns the configs that a machine has had, newest first.
func (c *Client) MachineHistory(ctx context.Context, app, id string) ([]Config, error) {
	var versions []struct {
		Config Config `json:"user_config"`
	}
	get := c.machineCall(MachineRef{App: app, ID: id}, http.MethodGet, "/versions")
	get.read = into(&versions)
	err := c.do(ctx, get)
	configs := make([]Config, len(versions))
	for i, version := range versions {
		configs[i] = version.Config
	}
	return configs, err
}
