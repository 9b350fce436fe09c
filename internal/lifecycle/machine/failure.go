package machine

import (
	"errors"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Failure is the error of a machine that has booted and has not worked, with what is needed to find its log lines.
// It reads as the error that it wraps.
type Failure struct {
	App string
	// Machine is what was last read before the failure.
	Machine fly.Machine
	// Since is when the boot began, by Fly's clock. It is zero if the machine's events do not tell.
	Since time.Time
	// Started is when the process started, if the boot may have stopped an earlier one. Otherwise it is zero.
	Started time.Time
	// HasExited is set if the process has ended, so that it has a last line.
	HasExited bool
	cause     error
}

func (f *Failure) Error() string { return f.cause.Error() }
func (f *Failure) Unwrap() error { return f.cause }

// asFailure wraps an error that the machine's own output may explain, and returns any other as it is.
func (t *tracker) asFailure(err error) error {
	hasRun := t.machine.State == fly.StateStarted || t.hasStarted() || t.hasExited()
	if !hasRun || errors.As(err, new(*Failure)) || !errors.As(err, new(*BootError)) && !TimedOut(err) {
		return err
	}
	failure := &Failure{App: t.app, Machine: t.machine, HasExited: t.hasExited(), cause: err}
	if events := t.newEvents(); len(events) > 0 {
		failure.Since = events[len(events)-1].Time()
	} else if start, started := latestStart(t.machine.Events); started {
		failure.Since = start.Time()
	}
	if len(t.replaced) > 0 || t.lastPastEvent.Timestamp != 0 {
		// The events are newest first, so the first start of a crash loop is the one that remains.
		for _, event := range t.newEvents() {
			if event.Type == fly.EventStart && event.Status == string(fly.StateStarted) {
				failure.Started = event.Time()
			}
		}
	}
	return failure
}

// FailuresOf returns every Failure in an error, in the order in which its text has them.
func FailuresOf(err error) (failures []*Failure) {
	switch err := err.(type) { //nolint:errorlint // This walks the tree itself, because errors.As stops at the first match.
	case *Failure:
		return []*Failure{err}
	case interface{ Unwrap() error }:
		return FailuresOf(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			failures = append(failures, FailuresOf(each)...)
		}
	}
	return failures
}
