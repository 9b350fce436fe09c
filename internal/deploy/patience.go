package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// insist repeats a call that Fly refuses for a reason that tends to pass.
// patience says how long a refusal is worth retrying; zero is not at all.
func (d *Deployer) insist(ctx context.Context, patience func(error) time.Duration, call func() error) error {
	pauses := d.timing.NewBackoff()
	for started := time.Now(); ; {
		err := call()
		if err == nil || time.Since(started) >= patience(err) {
			return err
		}
		if stop := fly.Sleep(ctx, min(pauses.NextBackOff(), 4*d.timing.Poll)); stop != nil {
			return fmt.Errorf("%w, after: %w", stop, err)
		}
	}
}

// whileAppIsNew is patience for an app that parts of Fly have not heard of yet.
func (d *Deployer) whileAppIsNew(err error) time.Duration {
	if fly.IsNotFound(err) {
		return d.timing.Settle
	}
	return 0
}

// poll looks until a look says done. An outage is looked through, since the
// deadline bounds the wait anyway. Each look describes what it saw.
func (d *Deployer) poll(ctx context.Context, what string, gap time.Duration, look func() (done bool, saw string, err error)) error {
	var lastSaw, outage string
	var answered time.Time
	for {
		done, saw, err := look()
		switch {
		case err == nil && done:
			return nil
		case err == nil:
			lastSaw, outage, answered = saw, "", time.Now()
		case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || fly.IsTransient(err)):
			// The look was cut short. That says something only after a silence longer than any long poll.
			if outage == "" && errors.Is(ctx.Err(), context.DeadlineExceeded) && fly.IsTransient(err) && time.Since(answered) > 2*d.timing.LongPoll {
				outage = "; then " + err.Error()
			}
		case fly.IsTransient(err):
			outage = "; then " + err.Error()
		default:
			return err
		}
		if err := fly.Sleep(ctx, gap); err != nil {
			if lastSaw == "" && outage != "" {
				lastSaw = "nothing"
			}
			return &WaitError{For: what, LastSaw: lastSaw + outage, Outage: outage != "", Cause: err}
		}
	}
}
