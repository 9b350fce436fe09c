package deploy

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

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
		got, err = d.client.AcquireLease(ctx, ref, description)
		if !fly.IsLeaseHeld(err) {
			return true, "", err
		}
		// The holder may be this very call, after a try whose reply was lost.
		holder, lookErr := d.client.GetLease(ctx, ref.App, ref.ID)
		if lookErr != nil {
			return false, err.Error(), nil
		}
		got = holder
		return holder.Description == description && holder.Nonce != "",
			fmt.Sprintf("held by %s (%s) until %s", holder.Owner, holder.Description, time.Unix(holder.ExpiresAt, 0).UTC().Format(time.RFC3339)), nil
	})
	if err != nil {
		return nil, err
	}
	return d.keep(ctx, ref, description, got.Nonce), nil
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
		for fly.Sleep(keeping, d.timing.LeaseTTL/4) == nil {
			// A refresh under way is not cut short by the release: it could arrive after it, and take the lease anew.
			if fresh, err := d.client.AcquireLease(tidying, withNonce(), description); err == nil && fresh.Nonce != "" {
				held.current.Store(&fresh.Nonce)
			}
		}
	}()
	held.release = func() {
		stopKeeping()
		// Past its TTL the lease is gone anyway, so a failed release costs only that wait.
		limit := d.timing.LeaseTTL
		if ctx.Err() != nil {
			limit = tidyGrace
		}
		defer time.AfterFunc(limit, stopTidying).Stop()
		defer stopTidying()
		<-stopped
		_ = d.client.ReleaseLease(tidying, withNonce())
	}
	return held
}
