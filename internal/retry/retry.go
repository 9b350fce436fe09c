// Package retry repeats calls to Fly where the client's own retries cannot: it
// waits out refusals, polls, and sends writes that must take effect at most once.
package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Policy holds the bounds on retrying and polling.
type Policy struct {
	fly.Timing
	// MaxRetries is how often a write whose reply was lost may be sent again.
	MaxRetries int
}

// PolicyOf returns the bounds that a client was built with.
func PolicyOf(client *fly.Client) Policy {
	return Policy{Timing: client.Timing(), MaxRetries: client.MaxRetries()}
}

// Window returns how long to keep retrying after an error. Zero means not at all.
type Window func(error) time.Duration

// For repeats call until it succeeds, or until the retry window of its latest error has passed.
func (p Policy) For(ctx context.Context, window Window, call func() error) error {
	backoff := p.NewBackoff()
	for started := time.Now(); ; {
		err := call()
		if err == nil || time.Since(started) >= window(err) {
			return err
		}
		if stop := fly.Sleep(ctx, min(backoff.NextBackOff(), p.RefusalBackoffMax)); stop != nil {
			return fmt.Errorf("%w, after: %w", stop, err)
		}
	}
}

// While returns the Window that retries one error for a time.
func While(target error, limit time.Duration) Window {
	return func(err error) time.Duration {
		if errors.Is(err, target) {
			return limit
		}
		return 0
	}
}

// WhileAppIsNew is the Window for the 404 of an app that parts of Fly have not heard of yet.
func (p Policy) WhileAppIsNew(err error) time.Duration {
	if fly.IsNotFound(err) {
		return p.Lag.AppRoutes
	}
	return 0
}

// WhileImageOrHostLags is the Window for an image that was just pushed, and for a full host that may find room.
func (p Policy) WhileImageOrHostLags(err error) time.Duration {
	switch {
	case fly.IsImageUnknown(err):
		return p.Windows.NewImage
	case fly.IsHostFull(err):
		return p.Windows.FullHost
	}
	return 0
}

// WhileBusy is WhileImageOrHostLags, and also waits for an object that is still doing something else.
func (p Policy) WhileBusy(err error) time.Duration {
	if fly.IsWrongState(err) {
		return p.Windows.Busy
	}
	return p.WhileImageOrHostLags(err)
}

// Twice calls check, and calls it again after a pause if it returns nil. It is for a
// check that passes when a list is empty, because absence from one list is no proof.
func (p Policy) Twice(ctx context.Context, check func() error) error {
	if err := check(); err != nil {
		return err
	}
	if err := fly.Sleep(ctx, p.Poll); err != nil {
		return err
	}
	return check()
}
