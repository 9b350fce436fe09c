package emulator

import (
	"cmp"
	"slices"
	"time"
)

// destroyedRetention is how long the API still returns 200 for a destroyed machine.
const destroyedRetention = time.Hour

// These are multiples of the boot time.
const (
	// wakeTime is how long a machine at rest takes to start.
	wakeTime = 0.5
	// shortRunTime is how long a process runs that does not stay up.
	shortRunTime = 0.5
)

// interrupt cancels the machine's scheduled steps and resets its restart count.
func (m *machine) interrupt() {
	m.epoch++
	m.restarts = 0
}

// scheduleStep schedules the machine's next step, after a multiple of the boot time.
func (s *Server) scheduleStep(m *machine, bootTimes float64, run func()) {
	s.scheduleStepAfter(m, s.delay(bootTimes), run)
}

// scheduleStepAfter schedules a step that is skipped if the machine's epoch has changed by then.
func (s *Server) scheduleStepAfter(m *machine, delay time.Duration, run func()) {
	epoch := m.epoch
	s.schedule(delay, m.restarts <= defaultMaxRetries, func() {
		if m.epoch == epoch {
			run()
		}
	})
}

// enterState moves the machine to a state, and logs the event that caused it.
func (s *Server) enterState(m *machine, state, eventType, source string) {
	s.logEvent(m, event{Type: eventType, Status: state, Source: source})
	s.setState(m, state)
}

func (s *Server) logEvent(m *machine, e event) { m.events = prepend(m.events, s.stamp(e)) }

// stamp gives an event its ID and time.
func (s *Server) stamp(e event) event {
	e.ID, e.Timestamp = newULID(s.now), s.now.UnixMilli()
	return e
}

func (s *Server) setState(m *machine, state string) {
	m.state, m.updatedAt = state, s.now
	if state != stateStarted {
		m.healthy, m.awaitedChecks = false, nil
	}
	if m.in(stateStopped, stateSuspended, stateDestroyed, stateCreated, stateStarting) {
		s.endCommand(m, false) // A process can also go without an exit event.
	}
	if m.in(stateStopped, stateSuspended, stateFailed) && len(m.checks) > 0 {
		s.reportChecks(m, "warning", "the machine hasn't started")
	}
	s.recordChange(m)
	m.wakeWaiters()
}

// wake starts a machine that is at rest, if its host has room.
func (s *Server) wake(m *machine, source string) error {
	if err := m.host.checkCapacity(); err != nil {
		return err
	}
	m.secrets = s.secretsOnWake(m)
	m.interrupt()
	s.start(m, source, wakeTime)
	return nil
}

// secretsOnWake returns the secrets that a machine at rest would have after a start.
func (s *Server) secretsOnWake(m *machine) secretSet {
	if s.quirks.StartLoadsSecrets && m.state != stateSuspended {
		return m.app.secrets
	}
	return m.secrets
}

func (s *Server) start(m *machine, source string, bootTimes float64) {
	s.enterState(m, stateStarting, "start", source)
	s.scheduleStep(m, bootTimes, func() { s.boot(m) })
}

// boot runs the machine's image.
func (s *Server) boot(m *machine) {
	if m.behaviour = s.behaviourOf(m); m.behaviour == unpullable {
		s.enterState(m, stateFailed, "start", "flyd")
		return
	}
	s.powerOn(m)
	switch m.behaviour {
	case crashes:
		s.scheduleStep(m, shortRunTime, func() { s.exit(m, exitEvent{ExitCode: 1}) })
	case outOfMemory:
		s.scheduleStep(m, shortRunTime, func() { s.exit(m, exitEvent{ExitCode: 137, OOMKilled: true}) })
	case exitsZero:
		s.scheduleStep(m, shortRunTime, func() { s.exit(m, exitEvent{}) })
	default:
		s.runChecks(m)
	}
}

func (s *Server) powerOn(m *machine) {
	m.boots++
	m.bootSecrets = m.nextSecrets().values()
	m.healthy = m.behaviour == runsNormally && len(m.config.checkNames()) == 0
	s.enterState(m, stateStarted, "start", "flyd")
	s.logBoot(m)
	s.beginCommand(m)
	s.scheduleAutostop(m)
}

func (s *Server) logExit(m *machine, exit exitEvent) {
	s.logEnd(m, exit)
	s.endCommand(m, exit.isClean() && !exit.RequestedStop)
	exit.ExitedAt = formatMilliseconds(s.now)
	exit.Signal, exit.GuestSignal = noSignal, cmp.Or(exit.GuestSignal, noSignal)
	request := &eventRequest{RestartCount: m.restarts, Exit: &exit}
	if s.quirks.ExitInMonitorEvent {
		request.Exit, request.Monitor = nil, &monitorEvent{&exit}
	}
	s.logEvent(m, event{Type: "exit", Status: stateStopped, Source: "flyd", Request: request})
}

// exit ends the machine's process and applies its restart policy.
func (s *Server) exit(m *machine, exit exitEvent) {
	m.epoch++
	restart := m.config.Restart.withDefaults()
	exit.Restarting = !exit.RequestedStop && (restart.Policy == "always" ||
		restart.Policy == "on-failure" && !exit.isClean() && m.restarts < restart.MaxRetries)
	if exit.Restarting {
		m.restarts++
	}
	s.logExit(m, exit)
	if exit.Restarting {
		if len(m.checks) > 0 {
			s.reportChecks(m, "critical", connectionRefused)
		}
		// An endless crash loop backs off, so that it uses little CPU.
		s.start(m, "flyd", either(m.restarts > defaultMaxRetries, 0.25, 10))
		return
	}
	s.setState(m, stateStopped)
	if m.config.AutoDestroy {
		s.destroy(m, "flyd")
	}
}

func (s *Server) stop(m *machine, source string) {
	m.interrupt()
	s.enterState(m, stateStopping, "stop", source)
	s.scheduleStep(m, 0.25, func() {
		s.exit(m, exitEvent{RequestedStop: true})
		if s.quirks.StartRefusedAfterStop {
			m.refusesStartUntil = s.now.Add(s.lag(0.5))
		}
	})
}

func (s *Server) suspend(m *machine, source string) {
	m.interrupt()
	s.enterState(m, stateSuspending, "suspension", source)
	s.scheduleStep(m, 0.25, func() { s.enterState(m, stateSuspended, "suspension", "flyd") })
}

func (s *Server) destroy(m *machine, source string) {
	s.revertUpdate(m)
	m.interrupt()
	s.enterState(m, stateDestroying, "destroy", source)
	s.scheduleStep(m, 0.25, func() { s.finishDestroy(m) })
}

// finishDestroy moves a machine to "destroyed". Its volume is detached shortly afterwards, and
// the API keeps returning the machine until it is pruned.
func (s *Server) finishDestroy(m *machine) {
	a := m.app
	s.revertUpdate(m)
	m.lease, m.checks = nil, nil
	if a.machinesByName[m.name] == m {
		delete(a.machinesByName, m.name)
	}
	s.enterState(m, stateDestroyed, "destroy", "flyd")
	if v := m.volume; v != nil {
		s.after(s.lag(1), func() { v.attachedTo = nil })
	}
	prune := func() {
		delete(a.machinesByID, m.id)
		a.machines = slices.DeleteFunc(a.machines, func(other *machine) bool { return other == m })
		if !s.opts.DisableLog {
			a.pruned = append(a.pruned, m)
		}
	}
	if s.quirks.PruneDestroyed {
		prune()
	} else {
		s.schedule(destroyedRetention, false, prune)
	}
}
