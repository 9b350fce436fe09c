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
	// One below Fly's burst of 3, so that uneven travel times cause no 429.
	pacedBurst = 2
	// Fly allows five times as many reads of a machine as of anything else.
	machineReadsPerPace = 5
)

// pacer slows an action down once Fly has answered it with a 429. Fly counts
// each action on each machine, or else on each app, by itself.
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
		gap /= machineReadsPerPace
	}
	limiter := rate.NewLimiter(rate.Every(gap), pacedBurst)
	limiter.AllowN(time.Now(), pacedBurst) // Fly's bucket is empty, so ours starts empty.
	p.limiters[key] = limiter
}

func (p *pacer) wait(ctx context.Context, call call) error {
	p.mu.Lock()
	limiter := p.limiters[keyOf(call)]
	p.mu.Unlock()
	if limiter == nil {
		return ctx.Err()
	}
	turn := limiter.Reserve()
	err := Sleep(ctx, turn.Delay())
	if err != nil {
		turn.Cancel()
	}
	return err
}
