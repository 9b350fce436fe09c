package deploy

import (
	"context"
	"errors"
	"fmt"
)

// ErrInDoubt marks a write whose outcome could not be learnt.
var ErrInDoubt = errors.New("it is not known whether the request took effect")

// ErrHostUnreachable marks a machine or volume that cannot be changed because its host does not answer.
var ErrHostUnreachable = errors.New("its host is unreachable")

// ExistsError reports an object that is in the way of a create and is not ours.
type ExistsError struct {
	What     string
	ImportID string
}

func (e *ExistsError) Error() string {
	return e.What + " already exists, and is not in this resource's state"
}

// WaitError reports a wait that ended early.
type WaitError struct {
	For     string
	LastSaw string
	// Outage tells that Fly had stopped answering, so more time may not be the cure.
	Outage bool
	Cause  error
}

func (e *WaitError) Error() string {
	text := "interrupted while waiting for " + e.For
	if errors.Is(e.Cause, context.DeadlineExceeded) {
		text = "timed out waiting for " + e.For
	}
	if e.LastSaw != "" {
		text += "; last seen: " + e.LastSaw
	}
	return text
}

func (e *WaitError) Unwrap() error { return e.Cause }

// BootError reports a machine that failed to run.
type BootError struct {
	App, ID string
	Reason  string
}

func (e *BootError) Error() string {
	return fmt.Sprintf("machine %s %s; `fly logs -a %s -i %s` shows its output", e.ID, e.Reason, e.App, e.ID)
}
