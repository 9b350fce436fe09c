package emulator

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"
)

func wrongState(action string, m *machine) error {
	return failedPrecondition("unable to %s machine from current state: '%s'", action, m.shownState())
}

func (s *Server) startMachine(c *call) (reply, error) {
	m := c.machine
	started := jsonReply(http.StatusOK, struct {
		PreviousState string `json:"previous_state"`
		Migrated      bool   `json:"migrated"`
		NewHost       string `json:"new_host"`
	}{PreviousState: m.shownState()})
	switch {
	case m.shownState() == stateStarted && !s.quirks.StartRefusesStarted:
		return started, nil
	case m.shownState() == stateStopping:
		return reply{}, newAPIError(http.StatusConflict, "aborted: failed to start, currently stopping")
	case m.shownState() == stateReplacing:
		return reply{}, failedPrecondition("machine getting replaced, refusing to start")
	case !m.shownIn(stateStopped, stateSuspended) && !m.unlaunched():
		return reply{}, wrongState("start", m)
	case s.now.Before(m.refusesStartUntil) && !c.direct:
		return reply{}, failedPrecondition("machine still active, refusing to start")
	case m.config.Schedule != "" && s.quirks.StartRefusesScheduled && !c.direct:
		return reply{}, failedPrecondition("a machine with a schedule cannot be started manually")
	}
	if err := s.wake(m, "user"); err != nil {
		return reply{}, err
	}
	if s.quirks.QuickExitRefusesStart && !c.direct && s.behaviourOf(m).endsAtOnce() {
		return reply{await: s.refuseAfterExit}, nil
	}
	return started, nil
}

// refuseAfterExit holds the reply to a start until a short process has booted and ended.
func (s *Server) refuseAfterExit(ctx context.Context) reply {
	select {
	case <-time.After(s.delay(wakeTime) + s.delay(shortRunTime)):
		return errorReply(newAPIError(http.StatusConflict, "aborted: machine exited abruptly"))
	case <-ctx.Done():
	case <-s.done:
	}
	return reply{}
}

func checkStopSignal(name string) error {
	if name != "" && !slices.Contains(stopSignals(), name) {
		return invalid("invalid signal %q", name)
	}
	return nil
}

func (s *Server) stopMachine(c *call) (reply, error) {
	body, err := decodeBody[stopConfig](c)
	if err != nil {
		return reply{}, err
	}
	if err := checkStopSignal(body.Signal); err != nil {
		return reply{}, err
	}
	switch m := c.machine; {
	case m.shownIn(stateStarted, stateSuspended):
		s.stop(m, "user")
	case m.shownState() != stateStopped:
		return reply{}, wrongState("stop", m)
	}
	return okReply(), nil
}

func (s *Server) suspendMachine(c *call) (reply, error) {
	m := c.machine
	if m.shownState() != stateStarted {
		return reply{}, wrongState("suspend", m)
	}
	if !m.config.suspendable() {
		return reply{}, failedPrecondition("a machine with swap or a schedule cannot be suspended")
	}
	s.suspend(m, "user")
	return okReply(), nil
}

func (s *Server) restartMachine(c *call) (reply, error) {
	if timeout := c.Query.Get("timeout"); timeout != "" && !madeOf(timeout, digits) {
		if _, err := time.ParseDuration(timeout); err != nil {
			return reply{}, invalid("%v", err)
		}
	}
	if err := checkStopSignal(c.Query.Get("signal")); err != nil {
		return reply{}, err
	}
	m := c.machine
	if !m.shownIn(stateStarted, stateStopped) {
		return reply{}, wrongState("restart", m)
	}
	wasRunning := m.shownState() == stateStarted
	m.interrupt()
	s.enterState(m, stateRestarting, "restart", "user")
	s.scheduleStep(m, 0.25, func() {
		if wasRunning {
			s.logExit(m, exitEvent{RequestedStop: true})
		}
		s.start(m, "flyd", 0.5)
	})
	return okReply(), nil
}

func (s *Server) setCordon(cordoned bool) handler {
	return func(c *call) (reply, error) {
		c.machine.cordoned = cordoned
		s.recordChange(c.machine)
		return okReply(), nil
	}
}

func (s *Server) signalMachine(c *call) (reply, error) {
	body, err := decodeBody[struct {
		Signal string `json:"signal"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	if !strings.HasPrefix(body.Signal, "SIG") {
		return reply{}, invalid("invalid signal %q", body.Signal)
	}
	if c.machine.state != stateStarted {
		return reply{}, wrongState("signal", c.machine)
	}
	if code, fatal := map[string]int{"SIGINT": 130, "SIGKILL": 137, "SIGTERM": 143}[body.Signal]; fatal {
		s.exit(c.machine, exitEvent{ExitCode: code})
	}
	return okReply(), nil
}

// execInMachine runs nothing. It simulates echo and a curl of the app's Flycast address, and fails a
// command that ends in "false".
func (s *Server) execInMachine(c *call) (reply, error) {
	body, err := decodeBody[struct {
		Command []string `json:"command"`
		Cmd     string   `json:"cmd"`
		Timeout int      `json:"timeout"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	words := body.Command
	if len(words) == 0 {
		words = strings.Fields(body.Cmd)
	}
	if len(words) == 0 {
		return reply{}, invalid("a command is required")
	}
	if s.leased(c.machine) {
		// Fly refuses it even to the lease's holder.
		return reply{}, c.machine.lease.conflict(http.StatusConflict)
	}
	if c.machine.state != stateStarted {
		return reply{}, failedPrecondition("machine not running")
	}
	if c.app.callsFlycast(words) {
		s.routeRequest(c.app)
	}
	var result struct {
		ExitCode int    `json:"exit_code,omitempty"`
		Stdout   string `json:"stdout,omitempty"`
		Stderr   string `json:"stderr,omitempty"`
	}
	if words[0] == "echo" {
		result.Stdout = strings.Join(words[1:], " ") + "\n"
	} else if commandBehaviour(words) == crashes {
		result.ExitCode, result.Stderr = 1, "the command failed\n"
	}
	return jsonReply(http.StatusOK, result), nil
}

func (s *Server) listEvents(c *call) (reply, error) {
	limit, err := c.intParam("limit", 20)
	if err != nil {
		return reply{}, err
	}
	events := c.machine.shown().events
	return jsonReply(http.StatusOK, events[:min(limit, len(events))]), nil
}

func (s *Server) listVersions(c *call) (reply, error) {
	versions := c.machine.versions
	if update := c.machine.failingUpdate; update != nil {
		versions = append([]machineVersion{{update.instanceID, update.config.echo}}, versions...)
	}
	return jsonReply(http.StatusOK, versions), nil
}
