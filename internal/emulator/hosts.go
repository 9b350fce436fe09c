package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
)

// A host is the server under one machine and its volume.
type host struct{ full, disabled, unreachable bool }

func (h *host) status() string { return either(h.unreachable, "ok", "unreachable") }

func (h *host) checkCapacity() error {
	if h.disabled {
		return hostDisabled()
	}
	if h.full {
		return newAPIError(http.StatusConflict,
			"aborted: could not reserve resource for machine: insufficient memory available to fulfill request")
	}
	return nil
}

func hostDisabled() error {
	return newAPIError(http.StatusServiceUnavailable, "deploys to this host are temporarily disabled")
}

func hostTimeout() error {
	return newAPIError(http.StatusRequestTimeout, "deadline_exceeded: timed out waiting for the host")
}

// placeMachine picks a new machine's region. A machine with a volume must run on that volume's
// host.
func (s *Server) placeMachine(list string, v *volume) (string, error) {
	if v == nil {
		return s.place(list)
	}
	if list != "" && list != v.region {
		codes, err := candidateRegions(list)
		if err != nil {
			return "", err
		}
		if !slices.Contains(codes, v.region) {
			return "", invalid("volume %s is in region %s, not %s", v.id, v.region, list)
		}
	}
	if v.host.unreachable {
		return "", hostTimeout()
	}
	if v.host.disabled {
		return "", hostDisabled()
	}
	if v.host.full || s.fullRegions[v.region] {
		return "", &apiError{http.StatusPreconditionFailed,
			"insufficient resources to create new machine with existing volume '" + v.id + "'", "volume_placement_capacity"}
	}
	return v.region, nil
}

// SetRegionFull sets whether a region is out of capacity for new machines and volumes. A
// priority list or an alias skips a full region.
func (s *Server) SetRegionFull(region string, full bool) {
	s.lock()
	defer s.unlock()
	s.fullRegions[region] = full
}

// SetHostFull sets whether a machine's host is out of capacity. While it is, the machine
// cannot be updated or started, and a new machine cannot mount its volume.
func (s *Server) SetHostFull(app, id string, full bool) error {
	return s.withMachine(app, id, func(m *machine) error {
		m.host.full = full
		s.recordChange(m)
		return nil
	})
}

// SetHostDisabled sets whether deploys to a machine's host are disabled. While they are, an
// update, a start and a new machine that mounts its volume get a 503.
func (s *Server) SetHostDisabled(app, id string, disabled bool) error {
	return s.withMachine(app, id, func(m *machine) error {
		m.host.disabled = disabled
		s.recordChange(m)
		return nil
	})
}

// SetHostUnreachable sets whether the host of a machine and its volume is unreachable. While
// it is, the API returns the machine without its config, and every change except a forced
// delete gets a 408.
func (s *Server) SetHostUnreachable(app, id string, unreachable bool) error {
	return s.withMachine(app, id, func(m *machine) error {
		m.host.unreachable = unreachable
		s.recordChange(m)
		return nil
	})
}

// withVolumeHost changes the host of a live volume, which is also that of any machine that mounts it.
func (s *Server) withVolumeHost(appName, id string, change func(*host)) error {
	s.lock()
	defer s.unlock()
	var v *volume
	if a := s.apps[appName]; a != nil {
		v = a.volume(id)
	}
	if v == nil || !v.live() {
		return fmt.Errorf("the emulator has no volume %q in app %q", id, appName)
	}
	change(v.host)
	if m := v.attachedTo; m != nil && m.live() {
		s.recordChange(m)
	}
	return nil
}

// SetVolumeHostUnreachable is [Server.SetHostUnreachable] for the host of a volume, which need not be mounted.
func (s *Server) SetVolumeHostUnreachable(app, volumeID string, unreachable bool) error {
	return s.withVolumeHost(app, volumeID, func(h *host) { h.unreachable = unreachable })
}

// SetVolumeHostFull is [Server.SetHostFull] for the host of a volume, which need not be mounted.
func (s *Server) SetVolumeHostFull(app, volumeID string, full bool) error {
	return s.withVolumeHost(app, volumeID, func(h *host) { h.full = full })
}

// FillHostsOfNextVolumes puts the next n volumes that the API creates, in any app, on hosts that have no room for a machine.
func (s *Server) FillHostsOfNextVolumes(n int) {
	s.lock()
	defer s.unlock()
	s.volumesForFullHosts = n
}

// TakeOver starts a standby, as Fly does when the host of a machine that it watches fails.
// It leaves the watched machine and its host as they are.
func (s *Server) TakeOver(app, standbyID string) error {
	return s.withMachine(app, standbyID, func(m *machine) error {
		switch {
		case len(m.config.Standbys) == 0:
			return fmt.Errorf("machine %s is not a standby", standbyID)
		case !m.isAsleep() && !m.unlaunched():
			return fmt.Errorf("machine %s is %s, not stopped", standbyID, m.shownState())
		case m.host.unreachable:
			return hostTimeout()
		}
		return s.wake(m, "flyd")
	})
}

// RepairHosts makes every host of an app reachable, enabled and not full, even one that has only a volume left.
func (s *Server) RepairHosts(appName string) {
	s.lock()
	defer s.unlock()
	if a := s.apps[appName]; a != nil {
		for _, v := range a.volumes {
			*v.host = host{}
		}
		for _, m := range a.liveMachines() {
			*m.host = host{}
			s.recordChange(m)
		}
	}
}

// MigrateMachine moves a machine to another host, as Fly may do at any time. If region is not
// empty, the machine moves to that region. It keeps its ID and state, and gets a new version
// and private IP. Its volume is forked to a new ID with the same name, and the old one is left
// in "pending_destroy".
func (s *Server) MigrateMachine(app, id, region string) error {
	return s.withMachine(app, id, func(m *machine) error {
		m.region, m.host, m.privateIP = cmp.Or(region, m.region), &host{}, s.newPrivateIP(m.app)
		if old := m.volume; old != nil {
			fork := *old
			fork.id, fork.zone, fork.region, fork.state, fork.snapshots = "", "", m.region, volumeCreated, nil
			s.addVolume(m.app, &fork)
			old.state, old.attachedTo = volumePendingDestroy, nil
			m.volume, m.host = &fork, fork.host
			m.config.syncMount(m.volume)
		}
		s.newVersion(m)
		s.enterState(m, m.state, "migrate", "flyd")
		return nil
	})
}
