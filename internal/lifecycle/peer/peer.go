// Package peer adds and removes an organization's WireGuard peers.
package peer

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// ErrUnusable marks a peer that exists, although the reply that named its gateway was lost.
var ErrUnusable = errors.New("the peer was added, but Fly's reply, which alone names its gateway, was lost")

// API is the part of the client that this package uses.
type API interface {
	GetOrganization(ctx context.Context, slug string) (fly.Organization, error)
	ListPeers(ctx context.Context, org string) ([]fly.Peer, error)
	AddPeer(ctx context.Context, request fly.PeerRequest) (fly.PeerGateway, error)
	RemovePeer(ctx context.Context, orgID, name string) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// Get reads a peer, or returns fly.ErrGone. It reads the list, because Fly's
// "not found" for a single peer may only mean that the token cannot see it.
func (m *Manager) Get(ctx context.Context, org, name string) (fly.Peer, error) {
	peers, err := m.api.ListPeers(ctx, org)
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

// Add adds a peer that the organization does not have yet. After a lost reply it
// removes the peer and adds it again, because only the reply names the gateway.
func (m *Manager) Add(ctx context.Context, org string, request fly.PeerRequest) (fly.PeerGateway, error) {
	owner, err := m.api.GetOrganization(ctx, org)
	if err != nil {
		return fly.PeerGateway{}, err
	}
	request.OrgID = owner.ID
	if _, err := m.Get(ctx, org, request.Name); err == nil {
		return fly.PeerGateway{}, &fly.ExistsError{What: "a WireGuard peer named " + request.Name}
	} else if !errors.Is(err, fly.ErrGone) {
		return fly.PeerGateway{}, err
	}

	add := retry.Write[fly.PeerGateway]{
		Send: func() (fly.PeerGateway, error) { return m.api.AddPeer(ctx, request) },
		Find: func(ctx context.Context) (fly.PeerGateway, bool, error) {
			peer, err := m.Get(ctx, org, request.Name)
			return fly.PeerGateway{}, peer.PublicKey == request.PublicKey, fly.IgnoreGone(err)
		},
	}
	for try := 0; ; try++ {
		gateway, recovered, err := retry.AtMostOnce(ctx, m.policy, add)
		switch {
		case !recovered:
			return gateway, err
		case try >= m.policy.MaxRetries:
			return gateway, ErrUnusable
		}
		if err := m.Remove(ctx, org, request.Name); err != nil {
			return gateway, fmt.Errorf("%w; removing it: %w", ErrUnusable, err)
		}
	}
}

// Remove removes a peer. One that is gone already counts as removed.
func (m *Manager) Remove(ctx context.Context, org, name string) error {
	owner, err := m.api.GetOrganization(ctx, org)
	if err != nil {
		return err
	}
	err = m.api.RemovePeer(ctx, owner.ID, name)
	if fly.IsPeerGone(err) {
		if _, readErr := m.Get(ctx, org, name); errors.Is(readErr, fly.ErrGone) {
			return nil
		}
	}
	return err
}
