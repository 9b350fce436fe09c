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

const removalTimeout = 5 * time.Second

// SetupError reports that the tunnel could not be opened. It deliberately does not wrap its
// cause. Otherwise a "not found" or a lost reply during setup could be mistaken for the result
// of the API request that was waiting for the tunnel.
type SetupError struct {
	Reason string
}

func (e *SetupError) Error() string {
	return "the WireGuard tunnel did not come up: " + e.Reason +
		". Remove useinternaltunnel from the provider block to use Fly's public endpoint, which needs no tunnel"
}

// run owns the peer and the session from the first Open until ctx ends.
func (t *Tunnel) run(ctx context.Context, attempt *openAttempt) {
	defer close(t.stopped)
	cleanupCtx, cancel := retry.WithGrace(ctx, closeLimit)
	defer cancel()
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	sweep := sync.OnceFunc(func() { sweeping.Go(func() { t.peers.sweep(ctx) }) })

	for {
		session, err := t.establish(ctx, sweep)
		if err != nil {
			attempt.err = t.failSetup(ctx, cleanupCtx, err)
			close(attempt.done)
			<-ctx.Done()
			t.closeErr = t.peers.removeAll(cleanupCtx)
			return
		}
		attempt.session = session
		close(attempt.done)

		if removed := t.renewPeer(ctx, session); !removed {
			t.closeErr = t.peers.removeAll(cleanupCtx)
			session.close()
			return
		}
		t.options.Log(ctx, "Fly no longer knows the tunnel's peer; adding another")
		attempt = t.reopen()
		session.close()
	}
}

// establish adds a peer and returns a session through which the API has answered a request.
func (t *Tunnel) establish(ctx context.Context, peerAdded func()) (*session, error) {
	setupCtx, cancel := context.WithTimeout(ctx, t.options.setupTimeout)
	defer cancel()
	peer, err := t.peers.add(setupCtx)
	if err != nil {
		return nil, err
	}
	peerAdded()
	session, err := newSession(peer, t.options.Transport) //nolint:contextcheck // A session runs until it is closed, whatever happens to ctx.
	if err != nil {
		return nil, err
	}
	if err := session.connect(setupCtx); err != nil {
		session.close()
		return nil, fmt.Errorf("the peer was added in %s, but after %s %w", t.peers.location(), t.options.setupTimeout, err)
	}
	t.options.Log(ctx, fmt.Sprintf("The tunnel is open over %s, as the peer %s in %s", session.bind.transportName(), peer.name, t.peers.location()))
	return session, nil
}

// failSetup removes any peer that a failed setup added, and returns the error for the user.
func (t *Tunnel) failSetup(ctx, cleanupCtx context.Context, cause error) error {
	if ctx.Err() != nil {
		return errClosed
	}
	if fly.IsDenied(cause) {
		cause = fmt.Errorf("%w; the token must be valid and allowed to add WireGuard peers to the organization", cause)
	}
	if errors.Is(cause, fly.ErrUnknownOrg) {
		cause = fmt.Errorf("%w; check internaltunnelorg", cause)
	}
	removalCtx, cancel := context.WithTimeout(cleanupCtx, removalTimeout)
	defer cancel()
	if err := t.peers.removeAll(removalCtx); err != nil {
		cause = fmt.Errorf("%w; %w", cause, err)
	}
	return &SetupError{Reason: cause.Error()}
}

// renewPeer renews the ephemeral peer periodically, until ctx ends or Fly has removed the
// peer.
func (t *Tunnel) renewPeer(ctx context.Context, session *session) (removed bool) {
	for fly.Sleep(ctx, t.options.validateEvery) == nil {
		valid, err := t.options.Client.ValidatePeer(ctx, session.peerIP)
		if err == nil && !valid {
			return true
		}
		// The tunnel still works while GraphQL is down, so only log the error.
		if err != nil && ctx.Err() == nil {
			t.options.Log(ctx, "Could not renew the tunnel's peer: "+err.Error())
		}
	}
	return false
}
