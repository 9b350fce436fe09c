package emulator

import (
	"slices"
	"time"
)

// launchEvents are the events of a version that is being prepared, oldest first.
var launchEvents = []event{
	{Type: "launch", Status: "pending", Source: "flyd"},
	{Type: "launch", Status: stateCreated, Source: "user"},
}

// SetPullTime replaces [Options.PullTime] for later creates and updates. A negative time counts as 0.
func (s *Server) SetPullTime(d time.Duration) {
	s.lock()
	defer s.unlock()
	s.pullTime = max(d, 0)
}

// FailNextLaunches makes the launch of the next n new machines fail, in any app. Such a machine never
// boots and has no exit event. It passes through "launch_failed", and Fly destroys it.
func (s *Server) FailNextLaunches(n int) {
	s.lock()
	defer s.unlock()
	s.failingLaunches = n
}

// launch takes a new machine through pulling its image to its first boot.
func (s *Server) launch(m *machine, skipBoot bool) {
	if s.failingLaunches > 0 {
		s.failingLaunches--
		s.prepare(m, s.delay(0.75)+s.pullTime, stateLaunchFailed)
		return
	}
	rest := either(s.quirks.SkipLaunchRestsCreated, stateStopped, stateCreated)
	s.prepare(m, s.delay(0.75)+s.pullTime, either(skipBoot, stateStarted, rest))
}

// replace takes the machine from its former version to the one just installed.
func (s *Server) replace(m *machine, boot bool) {
	m.interrupt()
	m.replacedState = m.state
	if !s.quirks.StaleChecks {
		m.checks = nil
	}
	s.enterState(m, stateReplacing, "update", "user")
	pull := s.delay(0.5) + s.pullTime
	s.scheduleStep(m, 0.125, func() {
		if m.replacedState == stateStarted {
			s.logExit(m, exitEvent{RequestedStop: true})
		}
		s.scheduleStep(m, 0.125, func() { s.prepare(m, pull, either(boot, stateStopped, stateStarted)) })
	})
}

// prepare holds the machine in "created" while its image is pulled, and then takes it to the
// target state. From then on it has no events of former versions.
func (s *Server) prepare(m *machine, pull time.Duration, target string) {
	for _, e := range launchEvents {
		s.logEvent(m, e)
	}
	first := m.events[len(launchEvents)-1].ID
	m.prepared = false
	s.setState(m, stateCreated)
	s.scheduleStepAfter(m, pull, func() {
		m.events = m.events[:slices.IndexFunc(m.events, func(e event) bool { return e.ID == first })+1]
		switch {
		case target == stateLaunchFailed:
			s.setState(m, stateLaunchFailed)
			s.scheduleStep(m, 0.25, func() { s.destroy(m, "flyd") })
		case s.imageBehaviour(m.config, m.images) == unpullable:
			s.enterState(m, stateFailed, "launch", "flyd")
		case target == stateCreated:
			m.prepared = true
			s.setState(m, stateCreated)
		case target == stateStopped:
			s.enterState(m, stateStopped, "update", "flyd")
		default:
			// Fly logs no event between a launch and its first "started".
			s.setState(m, stateStarting)
			s.scheduleStep(m, 0.25, func() { s.boot(m) })
		}
	})
}
