package emulator

import (
	"slices"
	"time"
)

// A machineView is one version of a machine as the API shows it.
type machineView struct {
	instanceID, state string
	updatedAt         time.Time
	config            *storedConfig
	image             imageRef
	events            []event
	checks            []checkResult
}

// shown returns what the API shows of the machine. While an update is failing that is the new
// version, although the machine itself still has the former one and goes on with it.
func (m *machine) shown() machineView {
	if m.failingUpdate != nil {
		return *m.failingUpdate
	}
	return machineView{m.instanceID(), m.state, m.updatedAt, m.config, m.image, m.events, m.reportedChecks()}
}

// shownState returns the state that the API shows, and by which it accepts or refuses a call.
func (m *machine) shownState() string {
	if m.failingUpdate != nil {
		return m.failingUpdate.state
	}
	return m.state
}

func (m *machine) shownIn(states ...string) bool { return slices.Contains(states, m.shownState()) }

// startFailingUpdate shows an update whose image cannot be pulled for as long as the pull takes,
// and then reverts it.
func (s *Server) startFailingUpdate(m *machine, r *machineSpec) {
	r.config.syncMount(m.volume)
	r.config.render()
	update := &machineView{instanceID: newULID(s.now), state: stateReplacing, updatedAt: s.now, config: r.config, image: r.image()}
	update.events = prepend(slices.Clone(m.events), s.stamp(event{Type: "update", Status: stateReplacing, Source: "user"}))
	if s.quirks.StaleChecks {
		update.checks = slices.Clone(m.checks)
	}
	m.failingUpdate = update
	s.recordChange(m)

	s.after(s.delay(0.25), func() {
		update.state, update.updatedAt = stateCreated, s.now
		for _, e := range launchEvents {
			update.events = prepend(update.events, s.stamp(e))
		}
	})
	s.after(s.delay(0.25)+s.delay(0.5)+s.pullTime, func() {
		if m.failingUpdate == update {
			s.revertUpdate(m)
			s.recordChange(m)
		}
	})
}

// revertUpdate ends the machine's failing update, if it has one, so that the former version
// shows again.
func (s *Server) revertUpdate(m *machine) {
	if m.failingUpdate == nil {
		return
	}
	m.revertedVersions = prepend(m.revertedVersions, m.failingUpdate.instanceID)
	m.failingUpdate, m.updatedAt = nil, s.now
	m.wakeWaiters()
}

// isFailing reports whether a version is that of an update that has yet to be reverted.
func (m *machine) isFailing(version string) bool {
	return m.failingUpdate != nil && m.failingUpdate.instanceID == version
}

func (m *machine) wasReverted(version string) bool {
	return slices.Contains(m.revertedVersions, version)
}
