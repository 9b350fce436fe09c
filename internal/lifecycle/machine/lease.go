package machine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// renewalsPerTTL lets two renewals in a row fail without the lease running out.
const renewalsPerTTL = 4

// lease is Fly's lease on a machine, which is renewed until it is released.
type lease struct {
	current atomic.Pointer[string]
	release func()
}

func (l *lease) nonce() string { return *l.current.Load() }

// readLeased acquires a machine's lease and then reads the machine. The caller must call release on every way out.
func (m *Manager) readLeased(ctx context.Context, app, id string) (t *tracker, release func(), err error) {
	m.list.Invalidate(app)
	machine, err := m.Get(ctx, app, id)
	if err != nil {
		return nil, nil, err
	}
	t = m.track(app, machine)
	if !machine.IsReachable() {
		return t, nil, fly.ErrHostUnreachable
	}
	if t.lease, err = m.acquire(ctx, t.ref()); err != nil {
		if _, readErr := m.Get(ctx, app, id); errors.Is(readErr, fly.ErrGone) {
			err = readErr
		}
		return t, nil, err
	}
	release = func() {
		t.lease.release()
		m.list.Invalidate(app)
	}
	// The last holder may have changed it.
	if t.machine, err = m.Get(ctx, app, id); err != nil {
		release()
		return nil, nil, err
	}
	return t, release, nil
}

func (m *Manager) acquire(ctx context.Context, ref fly.MachineRef) (*lease, error) {
	description := "terraform-provider-fly " + NewID()
	var got fly.Lease
	err := m.policy.Until(ctx, "the lease on machine "+ref.ID, func() (done bool, status string, err error) {
		switch got, err = m.tryAcquire(ctx, ref, description); {
		case !fly.IsLeaseHeld(err):
			return true, "", err
		case got.Owner == "":
			return false, err.Error(), nil
		}
		return false, fmt.Sprintf("held by %s (%s) until %s", got.Owner, got.Description, time.Unix(got.ExpiresAt, 0).UTC().Format(time.RFC3339)), nil
	})
	if err != nil {
		return nil, err
	}
	return m.keepRenewed(ctx, ref, description, got.Nonce), nil
}

// tryAcquire asks for the lease once. With a refusal it returns the holder's lease, if that can be read.
func (m *Manager) tryAcquire(ctx context.Context, ref fly.MachineRef, description string) (fly.Lease, error) {
	got, err := m.api.AcquireLease(ctx, ref, description)
	if !fly.IsLeaseHeld(err) {
		return got, err
	}
	// The holder may be this very call, after a try whose reply was lost.
	holder, _ := m.api.GetLease(ctx, ref.App, ref.ID)
	if holder.Description == description && holder.Nonce != "" {
		return holder, nil
	}
	return holder, err
}

// renew refreshes a lease, or takes it again if it ran out during an outage.
func (m *Manager) renew(ctx context.Context, ref fly.MachineRef, description string) (fly.Lease, error) {
	// One request without an answer must not outlast the lease.
	ctx, cancel := context.WithTimeout(ctx, m.policy.LeaseTTL/renewalsPerTTL)
	defer cancel()
	fresh, err := m.tryAcquire(ctx, ref, description)
	if fly.IsNotFound(err) {
		ref.Nonce = ""
		return m.tryAcquire(ctx, ref, description)
	}
	return fresh, err
}

// keepRenewed renews a lease until it is released, even after ctx has ended, because a rollback may follow a timeout.
func (m *Manager) keepRenewed(ctx context.Context, ref fly.MachineRef, description, nonce string) *lease {
	held := &lease{}
	held.current.Store(&nonce)
	withNonce := func() fly.MachineRef { return fly.MachineRef{App: ref.App, ID: ref.ID, Nonce: held.nonce()} }

	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	cleanupCtx, cancelCleanup := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for last := time.Now(); fly.Sleep(renewing, m.policy.LeaseTTL/renewalsPerTTL-time.Since(last)) == nil; {
			last = time.Now()
			// A refresh under way is not cut short by the release: it could arrive after it, and take the lease anew.
			if fresh, err := m.renew(cleanupCtx, withNonce(), description); err == nil && fresh.Nonce != "" {
				held.current.Store(&fresh.Nonce)
			}
		}
	}()
	held.release = func() {
		stopRenewing()
		// Past its TTL the lease is gone anyway, so a failed release costs only that wait.
		defer time.AfterFunc(m.policy.LeaseTTL, cancelCleanup).Stop()
		graceCtx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
		defer cancel()
		context.AfterFunc(graceCtx, cancelCleanup)
		<-stopped
		_ = m.api.ReleaseLease(cleanupCtx, withNonce())
	}
	return held
}
