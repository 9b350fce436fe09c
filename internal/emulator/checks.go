package emulator

import (
	"fmt"
	"maps"
	"slices"
)

const connectionRefused = "connect: connection refused"

type checkResult struct {
	Name      string `json:"name"`
	Status    string `json:"status"`
	Output    string `json:"output"`
	UpdatedAt string `json:"updated_at"`
}

func (c *machineConfig) checkNames() []string {
	names := slices.Sorted(maps.Keys(c.Checks))
	named := len(names)
	for _, svc := range c.Services {
		for _, each := range svc.Checks {
			names = append(names, fmt.Sprintf("servicecheck-%02d-%s-%d",
				len(names)-named, valueOr(each.Type, "tcp"), valueOr(each.Port, svc.InternalPort)))
		}
	}
	return names
}

// runChecks starts all of a started machine's checks afresh. The machine is not healthy until
// each has passed.
func (s *Server) runChecks(m *machine) {
	m.awaitedChecks = m.config.checkNames()
	s.keepResults(m, m.awaitedChecks)
	s.updateHealth(m)
	s.scheduleChecks(m, m.awaitedChecks)
}

// scheduleChecks schedules the results of the named checks. As on Fly, there are no results at
// first, then the checks fail until the program listens, and each reports at its own time.
func (s *Server) scheduleChecks(m *machine, names []string) {
	stale := s.quirks.StaleChecks && len(m.checks) > 0
	output := either(m.behaviour == unhealthy, connectionRefused, "503 Service Unavailable: this image never becomes healthy")
	due := s.delay(either(stale, 0.25, 2))
	reportEach := func(report func(name string)) {
		for _, name := range names {
			s.scheduleStepAfter(m, due, func() {
				if slices.Contains(m.awaitedChecks, name) {
					report(name)
				}
			})
			due += s.delay(0.1)
		}
	}
	reportEach(func(name string) { s.reportCheck(m, name, "critical", output) })
	if m.behaviour == runsNormally {
		due += s.delay(0.15)
		reportEach(func(name string) { s.passCheck(m, name) })
	}
}

func (s *Server) passCheck(m *machine, name string) {
	if !s.silentChecks[name] {
		s.reportCheck(m, name, "passing", "Success")
		m.awaitedChecks = filter(m.awaitedChecks, func(other string) bool { return other != name })
		s.updateHealth(m)
	}
}

// passChecks makes a started machine's checks pass at once, except for silent ones.
func (s *Server) passChecks(m *machine) {
	s.reportChecks(m, "passing", "Success")
	m.awaitedChecks = filter(m.config.checkNames(), func(name string) bool { return s.silentChecks[name] })
	s.updateHealth(m)
}

func (s *Server) updateHealth(m *machine) {
	m.healthy = m.behaviour == runsNormally && len(m.awaitedChecks) == 0
	s.recordChange(m)
}

// reportCheck stores one result. As on Fly, its time is that of the last change of status.
func (s *Server) reportCheck(m *machine, name, status, output string) {
	if s.silentChecks[name] {
		return
	}
	result := checkResult{name, status, output, formatMilliseconds(s.now)}
	switch i := slices.IndexFunc(m.checks, func(r checkResult) bool { return r.Name == name }); {
	case i < 0:
		m.checks = append(m.checks, result)
	case m.checks[i].Status == status:
		m.checks[i].Output = output
	default:
		m.checks[i] = result
	}
}

// reportChecks gives all of a machine's checks the same result, and drops any other results.
func (s *Server) reportChecks(m *machine, status, output string) {
	names := m.config.checkNames()
	s.keepResults(m, names)
	for _, name := range names {
		s.reportCheck(m, name, status, output)
	}
}

// keepResults drops the results of silent checks and of those that are not named.
func (s *Server) keepResults(m *machine, names []string) {
	m.checks = filter(m.checks, func(r checkResult) bool { return slices.Contains(names, r.Name) && !s.silentChecks[r.Name] })
}

// resetChecks empties a started machine's results, so that its checks have to pass again.
func (s *Server) resetChecks(m *machine) {
	m.checks = nil
	if m.behaviour.staysUp() {
		s.runChecks(m)
	}
}

// SilenceCheck sets whether checks of the given name, on any machine, never report. A machine
// that boots with such a check shows no result for it, and is not healthy until the check
// reports again and passes. A machine on which it has already passed stays healthy.
func (s *Server) SilenceCheck(name string, silent bool) {
	s.lock()
	defer s.unlock()
	resumed := s.silentChecks[name] && !silent
	s.silentChecks[name] = silent
	s.recordSleepers(s.liveApps()...)
	if !resumed {
		return
	}
	for _, a := range s.liveApps() {
		for _, m := range a.machines {
			if slices.Contains(m.awaitedChecks, name) {
				s.scheduleChecks(m, []string{name})
			}
		}
	}
}

func (m *machine) reportedChecks() []checkResult {
	if !m.createdCordoned || len(m.config.Services) == 0 || m.state != stateStarted {
		return m.checks
	}
	synthetic := checkResult{"bg_deployments_compat-00-tcp", "passing", "Success", formatMilliseconds(m.updatedAt)}
	return append(slices.Clip(m.checks), synthetic)
}

func (m *machine) containerState(c container) string {
	switch {
	case m.shownState() != stateStarted:
		return stateStopped
	case len(c.Healthchecks) == 0:
		return stateStarted
	default:
		return either(m.healthy, "unhealthy", "healthy")
	}
}
