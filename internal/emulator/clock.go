package emulator

import (
	"container/heap"
	"time"
)

// A step is a change that will happen at a set time.
type step struct {
	due    time.Time
	serial int
	// awaited is set if Settle waits for this step.
	awaited bool
	run     func()
}

// stepQueue is a heap of steps, the earliest first.
type stepQueue []step

func (a stepQueue) Len() int      { return len(a) }
func (a stepQueue) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a stepQueue) Less(i, j int) bool {
	if a[i].due.Equal(a[j].due) {
		return a[i].serial < a[j].serial
	}
	return a[i].due.Before(a[j].due)
}
func (a *stepQueue) Push(x any) { *a = append(*a, x.(step)) } //nolint:forcetypeassert // Only steps are pushed.
func (a *stepQueue) Pop() any {
	last := len(*a) - 1
	popped := (*a)[last]
	(*a)[last] = step{}
	*a = (*a)[:last]
	return popped
}

// lock takes the server's lock and runs every step that is due, with s.now set to that step's
// due time. What a caller sees therefore depends only on the time, even if a timer fires late
// on a busy computer.
func (s *Server) lock() {
	s.mu.Lock()
	now := time.Now()
	for len(s.stepQueue) > 0 && !s.stepQueue[0].due.After(now) {
		next := heap.Pop(&s.stepQueue).(step) //nolint:forcetypeassert // Only steps are pushed.
		s.now, s.cause = next.due, CauseMachine
		next.run()
	}
	s.now, s.cause = now, CauseOutside
}

// unlock releases the lock and sets a timer for the next step. Without the timer, nothing
// would run the step that a long poll is waiting for.
func (s *Server) unlock() {
	defer s.mu.Unlock()
	if len(s.stepQueue) == 0 || s.stepQueue[0].due.Equal(s.timerDue) {
		return
	}
	s.timerDue = s.stepQueue[0].due
	wait := time.Until(s.timerDue)
	if s.stepTimer != nil {
		s.stepTimer.Reset(wait)
		return
	}
	s.stepTimer = time.AfterFunc(wait, func() {
		s.lock()
		s.unlock()
	})
}

// after runs a change, under the lock, once the delay has passed.
func (s *Server) after(delay time.Duration, run func()) { s.schedule(delay, true, run) }

func (s *Server) schedule(delay time.Duration, awaited bool, run func()) {
	if !s.closed {
		heap.Push(&s.stepQueue, step{due: s.now.Add(delay), serial: s.nextSerial(), awaited: awaited, run: run})
	}
}

// Settle blocks until every change in progress has finished: machines are in a stable state
// with their checks reported, new apps are visible and volumes are released. It does not wait
// for leases to expire, for autostop, or for a machine in an endless restart loop.
func (s *Server) Settle() {
	for {
		var last time.Time
		s.lock()
		for _, pending := range s.stepQueue {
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

// sleep waits for d. It returns false if the server closes first.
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

func formatSeconds(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func formatMilliseconds(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
