package machine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// renewalsPerTTL lets two renewals in a row fail without the lease running out.
const renewalsPerTTL = 4

// ErrLeaseLost marks an operation that stopped because somebody else has taken over the machine.
var ErrLeaseLost = errors.New("this run's lease was lost")

// HeldError reports a lease that somebody else holds.
type HeldError struct {
	MachineID string
	// Holder is zero if the lease could not be read.
	Holder  fly.Lease
	refusal error
}

func (e *HeldError) Error() string {
	if e.Holder.Owner == "" {
		return e.refusal.Error()
	}
	return fmt.Sprintf("the lease on machine %s is held by %s (%s) until %s", e.MachineID, e.Holder.Owner, e.Holder.Description,
		time.Unix(e.Holder.ExpiresAt, 0).UTC().Format(time.RFC3339))
}

// lease is Fly's lease on a machine. It is safe for concurrent use.
type lease struct {
	api     API
	policy  retry.Policy
	app, id string
	// description is unique to this lease, so that it is recognised after a lost reply.
	description string
	// takenByCreate is set for a lease that began with its machine, and so has no description at first.
	takenByCreate bool
	renewing      lifecycle.Lock
	// stopRenewing returns once no renewal is under way, or once ctx has ended.
	stopRenewing func(ctx context.Context)

	mu        sync.Mutex
	nonce     string
	renewedAt time.Time
	// lapsed is set once the lease has run out and been taken again.
	lapsed bool
	lost   error
}

func (m *Manager) newLease(app, id string) *lease {
	return &lease{api: m.api, policy: m.policy, app: app, id: id, description: "terraform-provider-fly " + NewID()}
}

func (l *lease) ref() fly.MachineRef {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fly.MachineRef{App: l.app, ID: l.id, Nonce: l.nonce}
}

func (l *lease) lostError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lost
}

func (l *lease) hasLapsed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lapsed || time.Since(l.renewedAt) >= l.policy.LeaseTTL
}

// request asks for the lease once, or refreshes it if ref has a nonce. If somebody else holds it, the error is a HeldError.
func (l *lease) request(ctx context.Context, ref fly.MachineRef) (fly.Lease, error) {
	sent := time.Now()
	got, err := l.api.AcquireLease(ctx, ref, l.description)
	if fly.IsLeaseHeld(err) {
		// The holder may be this very lease, after a try whose reply was lost.
		holder, readErr := l.api.GetLease(ctx, l.app, l.id)
		switch {
		case fly.IsTransient(readErr):
			return got, readErr
		case holder.Nonce == "", holder.Description != l.description && (holder.Description != "" || !l.takenByCreate || l.ref().Nonce != ""):
			return got, &HeldError{MachineID: l.id, Holder: holder, refusal: err}
		}
		got, err = holder, nil
	}
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lapsed = l.lapsed || l.nonce != "" && got.Nonce != l.nonce
		l.nonce, l.renewedAt = got.Nonce, sent
	}
	return got, err
}

// renew refreshes the lease, or takes it again if it ran out during an outage.
func (l *lease) renew(ctx context.Context) error {
	unlock, err := l.renewing.Acquire(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := l.lostError(); err != nil {
		return err
	}
	// One request without an answer must not outlast the lease.
	ctx, cancel := context.WithTimeout(ctx, l.policy.LeaseTTL/renewalsPerTTL)
	defer cancel()
	if _, err = l.request(ctx, l.ref()); fly.IsNotFound(err) {
		_, err = l.request(ctx, fly.MachineRef{App: l.app, ID: l.id})
	}
	// A holder that cannot be read may be an earlier renewal, which has just run out.
	if held, ok := errors.AsType[*HeldError](err); ok && held.Holder.Owner != "" {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lost = fmt.Errorf("%w: %w", ErrLeaseLost, held)
		return l.lost
	}
	return err
}

// check returns nil if the lease is known to be ours. If it may have run out, check
// waits for a renewal. It also returns nil for a machine that is gone, which the next call shows.
func (l *lease) check(ctx context.Context) error {
	l.mu.Lock()
	lost, fresh := l.lost, l.nonce != "" && time.Since(l.renewedAt) < l.policy.LeaseTTL
	l.mu.Unlock()
	if lost != nil || fresh {
		return lost
	}
	return l.policy.Until(ctx, "the lease on machine "+l.id+" to be renewed", func() (bool, string, error) {
		switch err := l.renew(ctx); {
		case err == nil || fly.IsNotFound(err):
			return true, "", nil
		case errors.Is(err, ErrLeaseLost) || fly.IsDenied(err):
			return false, "", err
		default:
			return false, err.Error(), nil
		}
	})
}

// keepRenewed renews the lease until stopRenewing. It goes on after ctx has ended, because a rollback may follow a timeout.
func (l *lease) keepRenewed(ctx context.Context) {
	pausing, stopPausing := context.WithCancel(context.WithoutCancel(ctx))
	renewing, cancelRenewal := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for last := time.Now(); l.lostError() == nil && fly.Sleep(pausing, l.policy.LeaseTTL/renewalsPerTTL-time.Since(last)) == nil; {
			last = time.Now()
			_ = l.renew(renewing) // check reports a lease that is lost, and renews one that may have run out.
		}
	}()
	l.stopRenewing = func(ctx context.Context) {
		stopPausing()
		// A renewal under way gets to finish. Otherwise it could arrive after the release, and take the lease again.
		defer context.AfterFunc(ctx, cancelRenewal)()
		defer cancelRenewal()
		<-stopped
	}
}

// release ends the renewals and, unless the machine is destroyed, gives the lease up.
func (l *lease) release(ctx context.Context, destroyed bool) {
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	// Past its TTL the lease is gone anyway, so a failed release costs the next run only that wait.
	ctx, cancelTimeout := context.WithTimeout(ctx, l.policy.LeaseTTL)
	defer cancelTimeout()
	l.stopRenewing(ctx)
	if !destroyed && l.lostError() == nil {
		_ = l.api.ReleaseLease(ctx, l.ref())
	}
}
