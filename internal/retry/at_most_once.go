package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// ErrOutcomeUnknown marks a write that may or may not have taken effect.
var ErrOutcomeUnknown = errors.New("it is not known whether the request took effect")

// Write describes a write that must not take effect twice.
type Write[T any] struct {
	Send func() (T, error)
	// Find looks for the result of a Send whose reply was lost.
	Find func(context.Context) (result T, found bool, err error)
	// Lag is how long that result gets to show before the next Send. The default is the policy's Lag.Write.
	Lag time.Duration
}

// AtMostOnce sends a write until it succeeds or Fly refuses it, and looks for its
// result before every repeat. recovered is set if the result came from Find. If
// neither success nor refusal is established, the error is an ErrOutcomeUnknown.
func AtMostOnce[T any](ctx context.Context, p Policy, write Write[T]) (result T, recovered bool, err error) {
	var none T
	if write.Lag == 0 {
		write.Lag = p.Lag.Write
	}
	for try := 0; ; try++ {
		result, err = write.Send()
		if err == nil {
			return result, false, nil
		}
		mayHaveHappened := fly.MayHaveHappened(err)
		if !mayHaveHappened && try == 0 {
			return none, false, err
		}
		// Fly may refuse a repeat because an earlier try arrived late, so a refused repeat is followed by a search too.
		if fly.IsNameTaken(err) {
			// An earlier try most likely took the name, and Fly can hide a new app for a long time.
			write.Lag = p.Windows.HiddenObject
		}
		result, found, findErr := write.search(ctx, p)
		switch {
		case found:
			return result, true, nil
		case errors.Is(findErr, context.Canceled):
			// The search has used up its grace period, which must not pass for the user's Ctrl-C.
			return none, false, fmt.Errorf("%w, and there was no answer in time when looking for it: %w", ErrOutcomeUnknown, err)
		case findErr != nil:
			return none, false, fmt.Errorf("%w: %w; looking for it: %w", ErrOutcomeUnknown, err, findErr)
		case !mayHaveHappened && ctx.Err() == nil:
			return none, false, err
		case try >= p.MaxRetries || ctx.Err() != nil:
			return none, false, fmt.Errorf("%w (there was no sign of it a moment later): %w", ErrOutcomeUnknown, err)
		}
	}
}

// DoAtMostOnce is AtMostOnce for a write that has no result.
func (p Policy) DoAtMostOnce(ctx context.Context, send func() error, happened func(context.Context) (bool, error)) error {
	_, _, err := AtMostOnce(ctx, p, Write[struct{}]{
		Send: func() (struct{}, error) { return struct{}{}, send() },
		Find: func(ctx context.Context) (struct{}, bool, error) {
			found, err := happened(ctx)
			return struct{}{}, found, err
		},
	})
	return err
}

// search calls Find until it finds the result or the write's lag has passed.
func (w Write[T]) search(ctx context.Context, p Policy) (result T, found bool, err error) {
	ctx, cancel := WithGrace(ctx, CleanupGrace)
	defer cancel()
	for started := time.Now(); ; {
		result, found, err = w.Find(ctx)
		limit := w.Lag
		if fly.IsTransient(err) {
			limit = p.Windows.Outage
		} else if found || err != nil {
			return result, found, err
		}
		if time.Since(started) >= limit || fly.Sleep(ctx, p.Poll) != nil {
			return result, false, err
		}
	}
}
