package emulator

import (
	"fmt"
	"net/http"
	"slices"
)

// autostopMode returns the setting of the first service that has autostop on, or autostopOff.
func (c *machineConfig) autostopMode() autostop {
	for _, svc := range c.Services {
		if mode := valueOr(svc.Autostop, autostopOff); mode != autostopOff {
			return mode
		}
	}
	return autostopOff
}

// autostarts reports whether a request can wake the machine. None reaches a service that has no ports.
func (c *machineConfig) autostarts() bool {
	return !valueOr(c.DisableAutostart, false) &&
		slices.ContainsFunc(c.Services, func(svc service) bool { return valueOr(svc.Autostart, false) && len(svc.Ports) > 0 })
}

// scheduleAutostop makes the proxy look at a started machine once it has been idle for long
// enough. A machine that has to stay up is looked at again after the same time.
func (s *Server) scheduleAutostop(m *machine) {
	if s.opts.AutostopAfter == 0 {
		return
	}
	epoch := m.epoch
	s.schedule(s.opts.AutostopAfter, false, func() {
		switch {
		case m.epoch != epoch || m.config.autostopMode() == autostopOff:
		case m.host.unreachable || s.leased(m) || m.neededForMinimum():
			s.scheduleAutostop(m)
		default:
			s.stopIdle(m)
		}
	})
}

// neededForMinimum reports whether min_machines_running keeps the machine up. The minimum holds
// only in the primary region, among the machines of one process group that the proxy can use.
func (m *machine) neededForMinimum() bool {
	if m.config.Env["PRIMARY_REGION"] != m.region {
		return false
	}
	var minimum int
	for _, svc := range m.config.Services {
		minimum = max(minimum, valueOr(svc.MinMachinesRunning, 0))
	}
	const groupKey = "fly_process_group"
	others := filter(m.app.machines, func(other *machine) bool {
		return other != m && other.state == stateStarted && other.region == m.region &&
			!other.cordoned && !other.host.unreachable && len(other.config.Services) > 0 &&
			other.config.Metadata[groupKey] == m.config.Metadata[groupKey]
	})
	return len(others) < minimum
}

// stopIdle stops or suspends a machine for the proxy. One that cannot be suspended is stopped.
func (s *Server) stopIdle(m *machine) {
	s.cause = CauseProxy
	if m.config.autostopMode() == autostopSuspend && m.config.suspendable() {
		s.suspend(m, "proxy")
	} else {
		s.stop(m, "proxy")
	}
}

// Autostop makes the proxy stop or suspend a started machine now, as its service's autostop
// says. Unlike [Options.AutostopAfter], it does not keep min_machines_running. A lease prevents it.
func (s *Server) Autostop(app, id string) error {
	return s.withMachine(app, id, func(m *machine) error {
		switch {
		case m.config.autostopMode() == autostopOff:
			return fmt.Errorf("machine %s has no service with autostop", id)
		case m.state != stateStarted:
			return fmt.Errorf("machine %s is %s, not started", id, m.state)
		case m.host.unreachable:
			return hostTimeout()
		case s.leased(m):
			return m.lease.conflict(http.StatusConflict)
		}
		s.stopIdle(m)
		return nil
	})
}

// checkAutostart returns the reason that the proxy cannot start the machine now, if there is one.
func (s *Server) checkAutostart(m *machine) error {
	switch {
	case !m.config.autostarts():
		return fmt.Errorf("machine %s has no service with autostart and ports", m.id)
	case !m.isAsleep():
		return fmt.Errorf("machine %s is %s, not stopped or suspended", m.id, m.shownState())
	case m.cordoned:
		return fmt.Errorf("machine %s is cordoned", m.id)
	case m.host.unreachable:
		return hostTimeout()
	case s.leased(m):
		return m.lease.conflict(http.StatusConflict)
	}
	return m.host.checkCapacity()
}

// Autostart makes the proxy start a stopped or suspended machine, as a request to its service would. The machine must
// have a service with autostart and ports, be neither cordoned nor leased, and fit on a host that is reachable.
func (s *Server) Autostart(app, id string) error {
	return s.withMachine(app, id, s.autostart)
}

func (s *Server) autostart(m *machine) error {
	if err := s.checkAutostart(m); err != nil {
		return err
	}
	s.cause = CauseProxy
	return s.wake(m, "proxy")
}
