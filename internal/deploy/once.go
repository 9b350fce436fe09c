package deploy

import (
	"context"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// onceOnly describes a write that must not take effect twice.
type onceOnly[T any] struct {
	send func() (T, error)
	// find looks for the effect of a send whose reply was lost.
	find func(context.Context) (object T, found bool, err error)
	// window is how long that effect gets to show before the next send.
	window time.Duration
}

// run sends until the object exists or Fly refuses, and looks before every
// repeat. recovered tells that the object was found and not returned. When
// neither is established, the error is an ErrInDoubt.
func (o onceOnly[T]) run(ctx context.Context, d *Deployer) (object T, recovered bool, err error) {
	var none T
	for try := 0; ; try++ {
		object, err = o.send()
		if err == nil {
			return object, false, nil
		}
		inDoubt := fly.MayHaveHappened(err)
		if !inDoubt && try == 0 {
			return none, false, err
		}
		// A refusal of a repeat may mean that an earlier send arrived late, so it gets a look too.
		if fly.IsNameTaken(err) {
			// Most likely it did, and reads lag: Fly can hide a new app for a long while.
			o.window = d.timing.Patience
		}
		object, found, lookErr := o.look(ctx, d)
		switch {
		case found:
			return object, true, nil
		case lookErr != nil:
			return none, false, fmt.Errorf("%w: %w; looking for it: %w", ErrInDoubt, err, lookErr)
		case !inDoubt && ctx.Err() == nil:
			return none, false, err
		case try >= d.client.MaxRetries() || ctx.Err() != nil:
			return none, false, fmt.Errorf("%w (there was no sign of it a moment later): %w", ErrInDoubt, err)
		}
	}
}

func (o onceOnly[T]) look(ctx context.Context, d *Deployer) (object T, found bool, err error) {
	lookCtx, cancel := fly.Linger(ctx, tidyGrace)
	defer cancel()
	for started := time.Now(); ; {
		object, found, err = o.find(lookCtx)
		limit := o.window
		if fly.IsTransient(err) {
			limit = d.timing.Patience
		} else if found || err != nil {
			return object, found, err
		}
		if time.Since(started) >= limit || fly.Sleep(lookCtx, d.timing.Poll) != nil {
			return object, false, err
		}
	}
}
