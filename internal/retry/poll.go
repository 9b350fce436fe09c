package retry

import (
	"context"
	"errors"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// WaitError reports a wait that timed out or was interrupted.
type WaitError struct {
	// For completes "waiting for ...".
	For      string
	LastSeen string
	// Outage is set if Fly had stopped answering, in which case a longer timeout may not help.
	Outage bool
	Cause  error
}

func (e *WaitError) Error() string {
	text := "interrupted while waiting for " + e.For
	if errors.Is(e.Cause, context.DeadlineExceeded) {
		text = "timed out waiting for " + e.For
	}
	if e.LastSeen != "" {
		text += "; last seen: " + e.LastSeen
	}
	return text
}

func (e *WaitError) Unwrap() error { return e.Cause }

// Until calls check until it reports done. It ignores transient errors, because
// ctx bounds the wait. If ctx ends, the WaitError quotes the last status that check returned.
func (p Policy) Until(ctx context.Context, what string, check func() (done bool, status string, err error)) error {
	var lastSeen, outage string
	var lastAnswer time.Time
	for {
		done, status, err := check()
		switch {
		case err == nil && done:
			return nil
		case err == nil:
			lastSeen, outage, lastAnswer = status, "", time.Now()
		case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || fly.IsTransient(err)):
			// The end of ctx cut the check short. That is an outage only if Fly was silent for longer than any long poll.
			if outage == "" && errors.Is(ctx.Err(), context.DeadlineExceeded) && fly.IsTransient(err) && time.Since(lastAnswer) > 2*p.LongPoll {
				outage = "; then " + err.Error()
			}
		case fly.IsTransient(err):
			outage = "; then " + err.Error()
		default:
			return err
		}
		if err := fly.Sleep(ctx, p.Poll); err != nil {
			if lastSeen == "" && outage != "" {
				lastSeen = "nothing"
			}
			return &WaitError{For: what, LastSeen: lastSeen + outage, Outage: outage != "", Cause: err}
		}
	}
}
