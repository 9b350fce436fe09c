package tunnel

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

const failureRemovalLimit = 5 * time.Second

// SetupError reports a tunnel that did not come up. It wraps nothing on purpose:
// a "not found" or a lost reply met on the way says nothing about the object
// whose request was waiting, and must not be taken for that request's answer.
type SetupError struct {
	Reason string
}

func (e *SetupError) Error() string {
	return "the WireGuard tunnel did not come up: " + e.Reason +
		". Remove useinternaltunnel from the provider block to use Fly's public endpoint, which needs no tunnel"
}

// run owns the peer and the session from the first Open until ctx ends.
func (t *Tunnel) run(ctx context.Context, attempt *opening) {
	defer close(t.stopped)
	tidyCtx, cancel := retry.WithGrace(ctx, closeLimit)
	defer cancel()
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	sweep := sync.OnceFunc(func() { sweeping.Go(func() { t.peers.sweep(ctx) }) })

	for {
		session, err := t.establish(ctx, sweep)
		if err != nil {
			attempt.err = t.giveUp(ctx, tidyCtx, err)
			close(attempt.done)
			<-ctx.Done()
			t.closeErr = t.peers.removeAll(tidyCtx)
			return
		}
		attempt.session = session
		close(attempt.done)

		if forgotten := t.keepValid(ctx, session); !forgotten {
			t.closeErr = t.peers.removeAll(tidyCtx)
			session.close()
			return
		}
		t.options.Log(ctx, "Fly no longer knows the tunnel's peer; adding another")
		attempt = t.reopen()
		session.close()
	}
}

// establish adds a peer and gives a session that has answered a request.
func (t *Tunnel) establish(ctx context.Context, peerAdded func()) (*session, error) {
	setupCtx, cancel := context.WithTimeout(ctx, t.options.setupLimit)
	defer cancel()
	peer, err := t.peers.add(setupCtx)
	if err != nil {
		return nil, err
	}
	peerAdded()
	session, err := newSession(peer, t.options.Transport)
	if err != nil {
		return nil, err
	}
	if err := session.connect(setupCtx); err != nil {
		session.close()
		return nil, fmt.Errorf("the peer was added in %s, but after %s %w", t.peers.where(), t.options.setupLimit, err)
	}
	t.options.Log(ctx, fmt.Sprintf("The tunnel is open over %s, as the peer %s in %s", session.bind.transportName(), peer.name, t.peers.where()))
	return session, nil
}

// giveUp removes what a failed set-up added, and words the failure.
func (t *Tunnel) giveUp(ctx, tidyCtx context.Context, cause error) error {
	if ctx.Err() != nil {
		return errClosed
	}
	if fly.IsDenied(cause) {
		cause = fmt.Errorf("%w; the token must be valid and allowed to add WireGuard peers to the organization", cause)
	}
	if errors.Is(cause, fly.ErrUnknownOrg) {
		cause = fmt.Errorf("%w; check internaltunnelorg", cause)
	}
	removalCtx, cancel := context.WithTimeout(tidyCtx, failureRemovalLimit)
	defer cancel()
	if err := t.peers.removeAll(removalCtx); err != nil {
		cause = fmt.Errorf("%w; %w", cause, err)
	}
	return &SetupError{Reason: cause.Error()}
}

// keepValid renews the ephemeral peer until ctx ends or Fly has forgotten the peer.
func (t *Tunnel) keepValid(ctx context.Context, session *session) (forgotten bool) {
	for fly.Sleep(ctx, t.options.validateEvery) == nil {
		valid, err := t.options.Client.ValidatePeer(ctx, session.peerIP)
		if err == nil && !valid {
			return true
		}
		// An outage of GraphQL is no reason to drop a tunnel that works.
		if err != nil && ctx.Err() == nil {
			t.options.Log(ctx, "Could not renew the tunnel's peer: "+err.Error())
		}
	}
	return false
}
