package deploy

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// renewalsPerTTL lets two renewals in a row fail without the lease running out.
const renewalsPerTTL = 4

// lease is our claim on a machine, kept fresh until it is released.
type lease struct {
	current atomic.Pointer[string]
	release func()
}

func (l *lease) nonce() string { return *l.current.Load() }

// hold reads a machine under its lease. The caller must call release on every way out.
func (d *Deployer) hold(ctx context.Context, app, id string) (w *watch, release func(), err error) {
	d.forgetListing(app)
	machine, err := d.GetMachine(ctx, app, id)
	if err != nil {
		return nil, nil, err
	}
	w = d.watch(app, machine)
	if !machine.IsReachable() {
		return w, nil, ErrHostUnreachable
	}
	if w.lease, err = d.acquire(ctx, w.ref()); err != nil {
		if _, lookErr := d.GetMachine(ctx, app, id); lookErr != nil && fly.IgnoreGone(lookErr) == nil {
			err = lookErr
		}
		return w, nil, err
	}
	release = func() {
		w.lease.release()
		d.forgetListing(app)
	}
	// The last holder may have changed it.
	if w.machine, err = d.GetMachine(ctx, app, id); err != nil {
		release()
		return nil, nil, err
	}
	return w, release, nil
}

func (d *Deployer) acquire(ctx context.Context, ref fly.MachineRef) (*lease, error) {
	description := "terraform-provider-fly " + NewTag()
	var got fly.Lease
	err := d.poll(ctx, "the lease on machine "+ref.ID, d.timing.Poll, func() (done bool, saw string, err error) {
		switch got, err = d.claim(ctx, ref, description); {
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
	return d.keep(ctx, ref, description, got.Nonce), nil
}

// claim asks for the lease once. With a refusal it gives the holder's lease, if that can be read.
func (d *Deployer) claim(ctx context.Context, ref fly.MachineRef, description string) (fly.Lease, error) {
	got, err := d.client.AcquireLease(ctx, ref, description)
	if !fly.IsLeaseHeld(err) {
		return got, err
	}
	// The holder may be this very call, after a try whose reply was lost.
	holder, _ := d.client.GetLease(ctx, ref.App, ref.ID)
	if holder.Description == description && holder.Nonce != "" {
		return holder, nil
	}
	return holder, err
}

// renew refreshes a lease, or takes it again if it ran out during an outage.
func (d *Deployer) renew(ctx context.Context, ref fly.MachineRef, description string) (fly.Lease, error) {
	// One request without an answer must not outlast the lease.
	ctx, cancel := context.WithTimeout(ctx, d.timing.LeaseTTL/renewalsPerTTL)
	defer cancel()
	fresh, err := d.claim(ctx, ref, description)
	if fly.IsNotFound(err) {
		ref.Nonce = ""
		return d.claim(ctx, ref, description)
	}
	return fresh, err
}

// keep refreshes a lease past the end of ctx, since a rollback may follow a timeout.
func (d *Deployer) keep(ctx context.Context, ref fly.MachineRef, description, nonce string) *lease {
	held := &lease{}
	held.current.Store(&nonce)
	withNonce := func() fly.MachineRef { return fly.MachineRef{App: ref.App, ID: ref.ID, Nonce: held.nonce()} }

	keeping, stopKeeping := context.WithCancel(context.WithoutCancel(ctx))
	tidying, stopTidying := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for last := time.Now(); fly.Sleep(keeping, d.timing.LeaseTTL/renewalsPerTTL-time.Since(last)) == nil; {
			last = time.Now()
			// A refresh under way is not cut short by the release: it could arrive after it, and take the lease anew.
			if fresh, err := d.renew(tidying, withNonce(), description); err == nil && fresh.Nonce != "" {
				held.current.Store(&fresh.Nonce)
			}
		}
	}()
	held.release = func() {
		stopKeeping()
		// Past its TTL the lease is gone anyway, so a failed release costs only that wait.
		defer time.AfterFunc(d.timing.LeaseTTL, stopTidying).Stop()
		lingering, cancel := fly.Linger(ctx, tidyGrace)
		defer cancel()
		context.AfterFunc(lingering, stopTidying)
		<-stopped
		_ = d.client.ReleaseLease(tidying, withNonce())
	}
	return held
}
