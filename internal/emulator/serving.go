package emulator

import "slices"

// isServing reports whether the machine is running and fit to take a request.
func (m *machine) isServing() bool { return m.healthy && !m.cordoned && !m.host.unreachable }

// canServe reports whether a request for the machine would be answered, if need be after the proxy has woken it.
func (s *Server) canServe(m *machine) bool {
	if m.isServing() {
		return true
	}
	return m.isAsleep() && s.checkAutostart(m) == nil && s.wouldWakeHealthy(m)
}

func (s *Server) wouldWakeHealthy(m *machine) bool {
	secrets := s.secretsOnWake(m)
	if m.skipSecrets {
		secrets = secretSet{}
	}
	hasSilentCheck := slices.ContainsFunc(m.config.checkNames(), func(name string) bool { return s.silentChecks[name] })
	return s.behaviourWith(m, secrets) == runsNormally && !hasSilentCheck
}

// inGroup reports whether the machine belongs to a process group. Every machine belongs to the group "".
func (m *machine) inGroup(group string) bool {
	return group == "" || m.config.Metadata["fly_process_group"] == group || m.config.Metadata["terraform_group"] == group
}

// CanServe reports whether a request to a process group would be served now: see [Machine.CanServe].
// The group is that of the metadata fly_process_group or terraform_group, and "" stands for any.
// A group without services counts while one of its machines is healthy. A [Command] never counts.
func (s *Server) CanServe(appName, group string) bool {
	return inspect(s, appName, func(a *app) bool {
		return slices.ContainsFunc(a.machines, func(m *machine) bool {
			return m.inGroup(group) && !m.config.isCommand() && s.canServe(m)
		})
	})
}
