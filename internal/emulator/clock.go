package emulator

import (
	"container/heap"
	"time"
)

// A step is a change that will happen at a set time.
type step struct {
	due    time.Time
	serial int
	// awaited steps hold up Settle.
	awaited bool
	run     func()
}

// agenda is a heap of steps, the earliest first.
type agenda []step

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	if a[i].due.Equal(a[j].due) {
		return a[i].serial < a[j].serial
	}
	return a[i].due.Before(a[j].due)
}
func (a *agenda) Push(x any) { *a = append(*a, x.(step)) }
func (a *agenda) Pop() any {
	last := len(*a) - 1
	popped := (*a)[last]
	(*a)[last] = step{}
	*a = (*a)[:last]
	return popped
}

// lock takes the server's lock and first runs every step that is due, each at
// its own time. So what a caller sees depends on the time alone, not on whether
// a busy computer got round to firing a timer.
func (s *Server) lock() {
	s.mu.Lock()
	now := time.Now()
	for len(s.agenda) > 0 && !s.agenda[0].due.After(now) {
		next := heap.Pop(&s.agenda).(step)
		s.now = next.due
		next.run()
	}
	s.now = now
}

// unlock sets the alarm for the next step, which long polls depend on.
func (s *Server) unlock() {
	defer s.mu.Unlock()
	if len(s.agenda) == 0 {
		return
	}
	wait := time.Until(s.agenda[0].due)
	if s.alarm != nil {
		s.alarm.Reset(wait)
		return
	}
	s.alarm = time.AfterFunc(wait, func() {
		s.lock()
		s.unlock()
	})
}

// after runs a change, under the lock, once the delay has passed.
func (s *Server) after(delay time.Duration, run func()) { s.schedule(delay, true, run) }

func (s *Server) schedule(delay time.Duration, awaited bool, run func()) {
	if !s.closed {
		heap.Push(&s.agenda, step{due: s.now.Add(delay), serial: s.nextSerial(), awaited: awaited, run: run})
	}
}

// Settle blocks until every change under way has finished: machines are at rest
// with their checks reported, new apps are visible and volumes are released. It
// waits for neither leases nor a machine that restarts without end.
func (s *Server) Settle() {
	for {
		var last time.Time
		s.lock()
		for _, pending := range s.agenda {
			if pending.awaited && pending.due.After(last) {
				last = pending.due
			}
		}
		s.unlock()
		if last.IsZero() || !s.sleep(time.Until(last)) {
			return
		}
	}
}

// sleep reports whether the server stayed open for the whole duration.
func (s *Server) sleep(d time.Duration) bool {
	if d <= 0 {
		return true
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-s.done:
		return false
	}
}

func inSeconds(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func inMilliseconds(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
