package emulator

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"
)

const waitSettled = "settled"

// A waiter is a long poll. It is answered in the same step that changes the machine's state,
// so it never misses a short-lived state.
type waiter struct {
	states  []string
	version string
	// isIgnored is set for a wait that can only time out.
	isIgnored bool
	answer    chan reply
}

func (s *Server) waitForMachine(c *call) (reply, error) {
	seconds, err := c.intParam("timeout", 60)
	if err != nil || seconds < 1 || seconds > 60 {
		return reply{}, invalid("invalid WaitMachineRequest.Timeout: value must be inside range [1s, 1m0s]")
	}
	w, err := s.newWaiter(c)
	if err != nil {
		return reply{}, err
	}
	m := c.machine
	if w.reachedSince(m, c.Query.Get("from_event_id")) {
		return okReply(), nil
	}
	if answer, decided := w.decide(m); decided {
		return answer, nil
	}
	m.waiters = append(m.waiters, w)
	return reply{await: func(ctx context.Context) reply {
		return s.await(ctx, m, w, time.Duration(seconds)*time.Second)
	}}, nil
}

func (s *Server) newWaiter(c *call) (*waiter, error) {
	w := &waiter{version: c.Query.Get("instance_id"), answer: make(chan reply, 1)}
	for _, list := range c.Query["state"] {
		w.states = append(w.states, strings.Split(list, ",")...)
	}
	if version := c.Query.Get("version"); version != "" && s.acceptsUndocumentedNames(c) {
		w.version = version
	}
	if len(w.states) == 0 {
		w.states = []string{stateStarted}
	}
	for _, state := range w.states {
		if !slices.Contains([]string{stateStarted, stateStopped, stateSuspended, stateDestroyed, stateFailed, waitSettled}, state) {
			return nil, invalid("invalid WaitMachineRequest.State: %q", state)
		}
	}
	w.isIgnored = s.quirks.SettledNeverAnswers && !c.direct && slices.Equal(w.states, []string{waitSettled})
	if w.version == "" && w.wants(stateStopped) && s.quirks.WaitStoppedNeedsVersion && !c.direct {
		return nil, invalid("instance_id is required when waiting for the stopped state")
	}
	if w.version != "" && !c.machine.hasVersion(w.version) {
		return nil, notFound("machine version")
	}
	return w, nil
}

func (m *machine) hasVersion(id string) bool {
	return m.isFailing(id) || m.wasReverted(id) || slices.ContainsFunc(m.versions, func(v machineVersion) bool { return v.ID == id })
}

func (w *waiter) wants(state string) bool { return slices.Contains(w.states, state) }

// reachedSince reports whether a wanted state came after the given event.
func (w *waiter) reachedSince(m *machine, eventID string) bool {
	if eventID == "" || m.isFailing(w.version) || m.wasReverted(w.version) {
		return false
	}
	newer := slices.IndexFunc(m.events, func(e event) bool { return e.ID == eventID })
	if newer < 0 {
		// The event has gone with its version. IDs sort by time, so the later events can still be told.
		newer = len(filter(m.events, func(e event) bool { return e.ID > eventID }))
	}
	return newer > 0 && slices.ContainsFunc(m.events[:newer], func(e event) bool { return w.wants(e.Status) })
}

func (w *waiter) decide(m *machine) (answer reply, decided bool) {
	switch {
	case w.isIgnored, m.isFailing(w.version):
		return reply{}, false
	case m.wasReverted(w.version) && (w.wants(stateFailed) || w.wants(waitSettled)):
		return okReply(), true
	case m.wasReverted(w.version):
		return errorReply(newAPIError(http.StatusConflict, "aborted: machine reached terminal state failed")), true
	case w.version != "" && w.version != m.instanceID():
		return w.failure(http.StatusRequestTimeout, "deadline_exceeded", stateReplaced), true
	case w.wants(m.state), w.wants(waitSettled) && m.settled():
		return okReply(), true
	case w.version == "" && m.state == stateReplacing && (w.wants(m.replacedState) || w.wants(waitSettled)):
		// A wait without a version is satisfied by the version that is being replaced.
		return okReply(), true
	case m.state == stateDestroyed, m.state == stateFailed && !w.wants(stateDestroyed):
		return w.failure(http.StatusConflict, "aborted", m.state), true
	}
	return reply{}, false
}

func (w *waiter) failure(status int, code, actual string) reply {
	return errorReply(newAPIError(status, "%s: machine failed to reach desired state, %s, currently %s",
		code, strings.Join(w.states, " or "), actual))
}

func (m *machine) wakeWaiters() {
	m.waiters = slices.DeleteFunc(m.waiters, func(w *waiter) bool {
		answer, decided := w.decide(m)
		if decided {
			w.answer <- answer
		}
		return decided
	})
}

// await blocks until the waiter is answered or times out. It returns the zero reply if the
// client disconnects or the server closes.
func (s *Server) await(ctx context.Context, m *machine, w *waiter, timeout time.Duration) reply {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	var timedOut bool
	select {
	case answer := <-w.answer:
		return answer
	case <-timer.C:
		timedOut = true
	case <-ctx.Done():
	case <-s.done:
	}
	s.lock()
	defer s.unlock()
	m.waiters = slices.DeleteFunc(m.waiters, func(other *waiter) bool { return other == w })
	switch {
	case len(w.answer) > 0:
		return <-w.answer
	case timedOut:
		return w.failure(http.StatusRequestTimeout, "deadline_exceeded", m.shownState())
	default:
		return reply{}
	}
}
