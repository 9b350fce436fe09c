package fly

import (
	"context"
	"time"
)

// Timing holds every pause that is not the user's to set, so that tests can shorten them.
type Timing struct {
	// RetryMin and RetryMax bound the backoff between two tries of a call.
	RetryMin, RetryMax time.Duration
	// Pace is the gap between calls of one action after a 429.
	Pace time.Duration
	// Poll is the gap between looks at something that has no long poll.
	Poll time.Duration
	// LongPoll is how long Fly may hold a wait open. Fly takes 1 to 60 whole seconds.
	LongPoll time.Duration
	// Settle is how long a write whose reply was lost gets to show up in reads.
	Settle time.Duration
	// Patience is how long a refusal that usually passes by itself is retried.
	Patience time.Duration
	// LeaseTTL is how long a lease outlives a run that was killed, in whole seconds.
	LeaseTTL time.Duration
	// Drain is how long Fly's proxy gets to notice a cordon or an uncordon.
	Drain time.Duration
}

// DefaultTiming suits the real Fly.io.
func DefaultTiming() Timing {
	return Timing{
		RetryMin: 250 * time.Millisecond,
		RetryMax: 8 * time.Second,
		Pace:     time.Second,
		Poll:     500 * time.Millisecond,
		LongPoll: 30 * time.Second,
		Settle:   3 * time.Second,
		Patience: 30 * time.Second,
		LeaseTTL: 15 * time.Second,
		Drain:    10 * time.Second,
	}
}

// Sleep pauses for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return ctx.Err()
	}
}

// Linger returns a context that ends a grace period after ctx does, for the
// tidying up that a cancelled or timed-out operation still owes.
func Linger(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = Sleep(lingering, grace)
		cancel()
	})
	return lingering, func() {
		stop()
		cancel()
	}
}
