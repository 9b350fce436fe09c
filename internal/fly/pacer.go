package fly

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// This is one less than Fly's burst of 3, so that uneven latency does not cause a 429.
	pacedBurst = 2
	// Fly's rate limit for reading a machine is five times its limit for other actions.
	machineReadRateFactor = 5
)

// pacer is a client-side rate limiter. It limits an action only after Fly has answered that action
// with a 429. Like Fly, it counts each action separately for each machine, or else for each app.
type pacer struct {
	gap      time.Duration
	mu       sync.Mutex
	limiters map[paceKey]*rate.Limiter
}

type paceKey struct{ action, subject string }

func newPacer(gap time.Duration) *pacer {
	return &pacer{gap: gap, limiters: map[paceKey]*rate.Limiter{}}
}

func keyOf(call call) paceKey {
	key := paceKey{action: call.method + call.route + call.operation}
	switch {
	case strings.HasPrefix(call.route, machineRoute):
		key.subject = call.args[1]
	case len(call.args) > 0:
		key.subject = call.args[0]
	}
	return key
}

func (p *pacer) slowDown(call call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := keyOf(call)
	if p.limiters[key] != nil {
		return
	}
	gap := p.gap
	if call.method == http.MethodGet && call.route == machineRoute {
		gap /= machineReadRateFactor
	}
	limiter := rate.NewLimiter(rate.Every(gap), pacedBurst)
	limiter.AllowN(time.Now(), pacedBurst) // Fly's token bucket is empty after a 429, so this one starts empty too.
	p.limiters[key] = limiter
}

func (p *pacer) wait(ctx context.Context, call call) error {
	p.mu.Lock()
	limiter := p.limiters[keyOf(call)]
	p.mu.Unlock()
	if limiter == nil {
		return ctx.Err()
	}
	reservation := limiter.Reserve()
	err := Sleep(ctx, reservation.Delay())
	if err != nil {
		reservation.Cancel()
	}
	return err
}
