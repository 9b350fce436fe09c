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

// runChecks schedules the health check results after a boot. As on Fly, there are no results
// at first, and then the checks fail until the program listens.
func (s *Server) runChecks(m *machine) {
	if len(m.config.checkNames()) == 0 {
		m.checks = nil
		return
	}
	stale := s.quirks.StaleChecks && len(m.checks) > 0
	s.scheduleStep(m, either(stale, 0.25, 2), func() {
		if m.behaviour == unhealthy {
			s.reportChecks(m, "critical", "503 Service Unavailable: this image never becomes healthy")
			return
		}
		s.reportChecks(m, "critical", connectionRefused)
		s.scheduleStep(m, 0.25, func() { s.passChecks(m) })
	})
}

func (s *Server) passChecks(m *machine) {
	s.reportChecks(m, "passing", "Success")
	m.healthy = true
	s.recordServing(m)
}

func (s *Server) reportChecks(m *machine, status, output string) {
	m.checks = convert(m.config.checkNames(), func(name string) checkResult {
		return checkResult{name, status, output, formatMilliseconds(s.now)}
	})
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
	case m.state != stateStarted:
		return stateStopped
	case len(c.Healthchecks) == 0:
		return stateStarted
	default:
		return either(m.healthy, "unhealthy", "healthy")
	}
}
