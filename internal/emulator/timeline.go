package emulator

import (
	"maps"
	"slices"
	"time"
)

// Moment is the set of an app's machines that can serve traffic, starting at Time. They are
// started, uncordoned, on a reachable host and passing all their checks, if they have any. A
// machine whose image misbehaves never counts.
type Moment struct {
	Time  time.Time
	Count int
	// IDs is sorted.
	IDs []string
}

// Timeline is a history of moments, oldest first.
type Timeline []Moment

// Lowest returns the smallest count in the timeline.
func (t Timeline) Lowest() int {
	if len(t) == 0 {
		return 0
	}
	return slices.MinFunc(t, func(a, b Moment) int { return a.Count - b.Count }).Count
}

// servingLog records which machines can serve traffic. It stores each change rather than the
// whole set, to save memory in a large app.
type servingLog struct {
	since   time.Time
	initial []string
	changes []servingChange
}

type servingChange struct {
	at      time.Time
	id      string
	serving bool
}

func (s *Server) recordServing(m *machine) {
	serving := m.isServing()
	if serving != m.serving && !s.opts.DisableLog {
		m.app.timeline.changes = append(m.app.timeline.changes, servingChange{s.now, m.id, serving})
	}
	m.serving = serving
}

// Timeline returns the moment of the app's creation or of the last
// [Server.ResetTimeline], followed by one for every change since.
func (s *Server) Timeline(appName string) Timeline {
	return inspect(s, appName, func(a *app) Timeline {
		serving := map[string]bool{}
		for _, id := range a.timeline.initial {
			serving[id] = true
		}
		moment := func(at time.Time) Moment { return Moment{at, len(serving), slices.Sorted(maps.Keys(serving))} }
		timeline := Timeline{moment(a.timeline.since)}
		for _, change := range a.timeline.changes {
			if change.serving {
				serving[change.id] = true
			} else {
				delete(serving, change.id)
			}
			timeline = append(timeline, moment(change.at))
		}
		return timeline
	})
}

// ResetTimeline starts an app's timeline afresh from the present.
func (s *Server) ResetTimeline(appName string) {
	s.lock()
	defer s.unlock()
	if a := s.apps[appName]; a != nil {
		serving := filter(a.machines, func(m *machine) bool { return m.serving })
		a.timeline = servingLog{since: s.now, initial: convert(serving, func(m *machine) string { return m.id })}
	}
}
