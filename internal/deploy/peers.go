package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// ErrPeerUnusable marks a peer that exists although the reply that named its gateway was lost.
var ErrPeerUnusable = errors.New("the peer was added, but Fly's reply, which alone names its gateway, was lost")

// GetPeer reads a WireGuard peer, or gives fly.ErrGone. It lists, because Fly's
// "not found" for a single peer may only mean that the token cannot see it.
func (d *Deployer) GetPeer(ctx context.Context, org, name string) (fly.Peer, error) {
	peers, err := d.client.ListPeers(ctx, org)
	if err != nil {
		return fly.Peer{}, err
	}
	for _, peer := range peers {
		if peer.Name == name {
			return peer, nil
		}
	}
	return fly.Peer{}, fly.ErrGone
}

// AddPeer adds a peer that the organization does not have yet. After a lost
// reply it removes the peer and adds it again, to learn its gateway.
func (d *Deployer) AddPeer(ctx context.Context, org string, request fly.PeerRequest) (fly.PeerGateway, error) {
	owner, err := d.client.GetOrganization(ctx, org)
	if err != nil {
		return fly.PeerGateway{}, err
	}
	request.OrgID = owner.ID
	if _, err := d.GetPeer(ctx, org, request.Name); err == nil {
		return fly.PeerGateway{}, &ExistsError{What: "a WireGuard peer named " + request.Name}
	} else if !errors.Is(err, fly.ErrGone) {
		return fly.PeerGateway{}, err
	}

	add := onceOnly[fly.PeerGateway]{
		window: d.timing.Settle,
		send:   func() (fly.PeerGateway, error) { return d.client.AddPeer(ctx, request) },
		find: func(ctx context.Context) (fly.PeerGateway, bool, error) {
			peer, err := d.GetPeer(ctx, org, request.Name)
			if errors.Is(err, fly.ErrGone) {
				err = nil
			}
			return fly.PeerGateway{}, peer.PublicKey == request.PublicKey, err
		},
	}
	for try := 0; ; try++ {
		gateway, recovered, err := add.run(ctx, d)
		switch {
		case !recovered:
			return gateway, err
		case try >= d.client.MaxRetries():
			return gateway, ErrPeerUnusable
		}
		if err := d.RemovePeer(ctx, org, request.Name); err != nil {
			return gateway, fmt.Errorf("%w; removing it: %w", ErrPeerUnusable, err)
		}
	}
}

// RemovePeer removes a peer. One that is already gone counts as removed.
func (d *Deployer) RemovePeer(ctx context.Context, org, name string) error {
	owner, err := d.client.GetOrganization(ctx, org)
	if err != nil {
		return err
	}
	err = d.client.RemovePeer(ctx, owner.ID, name)
	if fly.IsPeerGone(err) {
		if _, readErr := d.GetPeer(ctx, org, name); errors.Is(readErr, fly.ErrGone) {
			return nil
		}
	}
	return err
}
