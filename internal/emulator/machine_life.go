package emulator

import (
	"slices"
	"strings"
	"time"
)

// destroyedRecordLife is how long a destroyed machine still reads 200.
const destroyedRecordLife = time.Hour

// interrupt voids the steps that were planned for the machine.
func (m *machine) interrupt() {
	m.epoch++
	m.restarts = 0
}

// then plans the machine's next step, in multiples of the boot time.
func (s *Server) then(m *machine, bootTimes float64, run func()) {
	epoch := m.epoch
	s.schedule(s.delay(bootTimes), m.restarts <= defaultMaxRetries, func() {
		if m.epoch == epoch {
			run()
		}
	})
}

// enter moves the machine to a state, with the event that says why.
func (s *Server) enter(m *machine, state, eventType, source string) {
	s.logEvent(m, event{Type: eventType, Status: state, Source: source})
	s.setState(m, state)
}

func (s *Server) logEvent(m *machine, e event) {
	e.ID, e.Timestamp = newULID(s.now), s.now.UnixMilli()
	m.events = prepend(m.events, e)
}

func (s *Server) setState(m *machine, state string) {
	m.state, m.updatedAt = state, s.now
	if state != stateStarted {
		m.healthy = false
	}
	if m.in(stateStopped, stateSuspended, stateFailed) && len(m.checks) > 0 {
		s.reportChecks(m, "warning", "the machine hasn't started")
	}
	s.noteServing(m)
	m.wakeWaiters()
}

// behaviourOf decides what the machine's current version does when it boots.
func (s *Server) behaviourOf(m *machine) behaviour {
	names := m.config.imageNames()
	if len(m.config.Containers) > 0 {
		// Beside containers, the machine's own image is not run.
		names = names[len(names)-len(m.config.Containers):]
	}
	for _, name := range names {
		if b := s.registry.behaviourOf(m.images.of(name)); b != behaves {
			return b
		}
	}
	if m.config.Restart.Policy == "no" {
		return commandBehaviour(m.config.Init.line())
	}
	return behaves
}

func commandBehaviour(words []string) behaviour {
	switch line := strings.TrimSpace(strings.Join(words, " ")); {
	case strings.HasSuffix(line, "false"):
		return crashes
	case strings.HasSuffix(line, "true"):
		return exitsZero
	default:
		return behaves
	}
}

// launch takes a new machine through pulling its image to its first boot.
func (s *Server) launch(m *machine, skipBoot bool) {
	s.enter(m, stateCreated, "launch", "user")
	s.then(m, 0.75, func() {
		switch {
		case m.behaviour == unpullable:
			s.enter(m, stateFailed, "launch", "flyd")
		case skipBoot && s.quirks.SkipLaunchRestsCreated:
			m.prepared = true
			s.setState(m, stateCreated)
		case skipBoot:
			s.enter(m, stateStopped, "update", "flyd")
		default:
			s.start(m, "flyd", 0.25)
		}
	})
}

// replace takes the machine from its old version to the one just installed.
func (s *Server) replace(m *machine, boot bool) {
	m.interrupt()
	m.replacedState = m.state
	if !s.quirks.StaleChecks {
		m.checks = nil
	}
	s.enter(m, stateReplacing, "update", "user")
	s.then(m, 0.25, func() {
		if m.replacedState == stateStarted {
			s.logExit(m, exitEvent{RequestedStop: true})
		}
		s.then(m, 0.5, func() {
			s.logEvent(m, event{Type: "launch", Status: stateCreated, Source: "user"})
			switch {
			case m.behaviour == unpullable:
				s.enter(m, stateFailed, "launch", "flyd")
			case boot:
				s.start(m, "flyd", 0.25)
			default:
				s.enter(m, stateStopped, "update", "flyd")
			}
		})
	})
}

func (s *Server) start(m *machine, source string, bootTimes float64) {
	s.enter(m, stateStarting, "start", source)
	s.then(m, bootTimes, func() { s.boot(m) })
}

// boot runs the machine's image.
func (s *Server) boot(m *machine) {
	s.powerOn(m)
	switch m.behaviour {
	case crashes:
		s.then(m, 0.5, func() { s.exit(m, exitEvent{ExitCode: 1}) })
	case outOfMemory:
		s.then(m, 0.5, func() { s.exit(m, exitEvent{ExitCode: 137, OOMKilled: true}) })
	case exitsZero:
		s.then(m, 0.5, func() { s.exit(m, exitEvent{}) })
	default:
		s.runChecks(m)
	}
}

func (s *Server) powerOn(m *machine) {
	m.boots++
	m.bootSecrets = either(m.skipSecrets, m.secrets, secretSet{})
	m.healthy = m.behaviour == behaves && len(m.config.checkNames()) == 0
	s.enter(m, stateStarted, "start", "flyd")
}

func (s *Server) logExit(m *machine, exit exitEvent) {
	exit.ExitedAt = inMilliseconds(s.now)
	s.logEvent(m, event{Type: "exit", Status: stateStopped, Source: "flyd", Request: &eventRequest{m.restarts, &exit}})
}

// exit ends the machine's process and applies its restart policy.
func (s *Server) exit(m *machine, exit exitEvent) {
	m.epoch++
	restart := m.config.Restart.withDefaults()
	exit.Restarting = !exit.RequestedStop && (restart.Policy == "always" ||
		restart.Policy == "on-failure" && exit.ExitCode != 0 && m.restarts < restart.MaxRetries)
	if exit.Restarting {
		m.restarts++
	}
	s.logExit(m, exit)
	if exit.Restarting {
		if len(m.checks) > 0 {
			s.reportChecks(m, "critical", connectionRefused)
		}
		// An endless crash loop backs off, so that it costs next to nothing.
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
	s.enter(m, stateStopping, "stop", source)
	s.then(m, 0.25, func() { s.exit(m, exitEvent{RequestedStop: true}) })
}

func (s *Server) destroy(m *machine, source string) {
	m.interrupt()
	s.enter(m, stateDestroying, "destroy", source)
	s.then(m, 0.25, func() { s.bury(m) })
}

// bury ends a machine's life. Its volume and its record outlast it.
func (s *Server) bury(m *machine) {
	a := m.app
	m.lease, m.checks = nil, nil
	if a.machinesByName[m.name] == m {
		delete(a.machinesByName, m.name)
	}
	s.enter(m, stateDestroyed, "destroy", "flyd")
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
		s.schedule(destroyedRecordLife, false, prune)
	}
}
