package fly

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxRetryAfter = time.Minute
	// maxRejectedIDRetries is low because the ID may really be invalid.
	maxRejectedIDRetries = 2
)

type decision int

const (
	giveUp decision = iota
	tryAgain
	slowDown // after a 429, which does not count against MaxRetries
)

func retryDecision(call call, err error) decision {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case HasStatus(err, http.StatusTooManyRequests):
		return slowDown
	case !IsTransient(err), untrusted, errors.Is(err, errReplyTooLarge):
		return giveUp
	case call.atMostOnce && MayHaveHappened(err):
		return giveUp
	case call.holdOpen > 0 && HasStatus(err, http.StatusRequestTimeout):
		return giveUp // The long poll ended before the state was reached.
	}
	return tryAgain
}

// NewBackoff returns an exponential backoff with jitter, from RetryMin to RetryMax.
func (t Timing) NewBackoff() backoff.BackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval, pauses.Multiplier = t.RetryMin, t.RetryMax, 2
	pauses.Reset()
	return pauses
}

// do sends a call, and retries it while that is safe, up to MaxRetries times or until ctx ends.
func (c *Client) do(ctx context.Context, call call) error {
	if c.options.Unusable != nil {
		return c.options.Unusable
	}
	path, err := call.path()
	if err != nil {
		return err
	}
	pauses := c.options.Timing.NewBackoff()
	var last error
	for started, retries := time.Now(), 0; ; {
		if err := c.prepare(ctx, call); err != nil {
			return stoppedAfter(err, last)
		}
		if last = c.attempt(ctx, call, path); last == nil {
			return nil
		}
		pause := retryAfter(last)
		switch retryDecision(call, last) {
		case giveUp:
			passes := isMachineIDRejected(last) && retries < min(c.options.MaxRetries, maxRejectedIDRetries) ||
				isUpdateInProgress(last) && !call.atMostOnce && time.Since(started) < c.options.Timing.Windows.Busy ||
				time.Since(started) < c.options.Timing.Windows.NewApp && c.isRouteLagging(ctx, call, last)
			if !passes {
				return last
			}
			retries++
			pause = min(pauses.NextBackOff(), c.options.Timing.RefusalBackoffMax)
		case slowDown:
			c.pacer.slowDown(call)
		case tryAgain:
			if retries++; retries > c.options.MaxRetries && ctx.Err() == nil {
				return fmt.Errorf("%w; gave up after %d tries", last, retries)
			}
			pause = max(pause, pauses.NextBackOff())
		}
		if err := Sleep(ctx, pause); err != nil {
			return stoppedAfter(err, last)
		}
	}
}

// isRouteLagging reports whether a route inside an app has not heard of an app that exists. A new app reaches each route at its own time.
func (c *Client) isRouteLagging(ctx context.Context, call call, err error) bool {
	if !IsAppNotFound(err) || !strings.HasPrefix(call.route, appRoute+"/") {
		return false
	}
	_, err = c.GetApp(ctx, call.args[0])
	return err == nil
}

func (c *Client) prepare(ctx context.Context, call call) error {
	if call.api.route != nil {
		if ctx.Value(optionalKey{}) != nil && !c.routeIsOpen.Load() {
			return errRouteClosed
		}
		if err := call.api.route.Open(ctx); err != nil {
			return routeError{err}
		}
		c.routeIsOpen.Store(true)
	}
	if err := c.pacer.wait(ctx, call); err != nil || call.awaitReady == nil {
		return err
	}
	return call.awaitReady(ctx)
}

func retryAfter(err error) time.Duration {
	if apiErr, ok := errors.AsType[*APIError](err); ok {
		return min(apiErr.retryAfter, maxRetryAfter)
	}
	return 0
}

func stoppedAfter(cause, last error) error {
	switch {
	case last == nil:
		return cause
	case errors.Is(last, cause):
		return last
	}
	return fmt.Errorf("%w, after: %w", cause, last)
}
