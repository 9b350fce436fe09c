package emulator

import (
	"maps"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// limitKey identifies one rate limit. Fly has one for each action on each machine or app.
type limitKey struct{ route, subject string }

// Idle limiters are dropped whenever the number of limiters reaches a multiple of
// sweepLimitersEvery.
const sweepLimitersEvery = 4096

func (s *Server) withinRateLimit(c *call) bool {
	if !s.opts.RateLimits {
		return true
	}
	if s.quirks.RateLimitMachinesOnly && isAppChild(c.Route) && !isMachineRoute(c.Route) {
		return true
	}
	key := limitKey{c.Route, c.params.app}
	if id := c.params.id; id != "" && isMachineRoute(c.Route) {
		key.subject = id
	}
	limit, burst := rate.Limit(1), 3
	switch c.Route {
	case "GET /v1/apps/{app}/machines/{id}":
		limit, burst = 5, 10
	case "DELETE /v1/apps/{app}":
		key.subject, limit, burst = "", rate.Every(time.Minute/100), 100
	}
	limiter := s.limiters[key]
	if limiter == nil {
		if len(s.limiters)%sweepLimitersEvery == 0 {
			maps.DeleteFunc(s.limiters, func(_ limitKey, l *rate.Limiter) bool {
				return l.TokensAt(s.now) >= float64(l.Burst())
			})
		}
		limiter = rate.NewLimiter(limit, burst)
		s.limiters[key] = limiter
	}
	return limiter.AllowN(s.now, 1)
}

func isAppChild(route string) bool { return strings.Contains(route, "{app}/") }

func isMachineRoute(route string) bool { return strings.Contains(route, "{app}/machines") }

func (s *Server) tooManyRequests() reply {
	if s.quirks.RetryAfter {
		answer := textReply(http.StatusTooManyRequests, "text/plain; charset=utf-8", "rate limit exceeded")
		answer.header.Set("Retry-After", "1")
		return answer
	}
	return errorReply(newAPIError(http.StatusTooManyRequests, "resource_exhausted: rate limit exceeded"))
}
