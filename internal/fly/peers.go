package fly

import (
	"context"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly/graphql"
)

// Peer is a WireGuard peer of an organization's private network.
type Peer struct {
	Name, PublicKey, Region, IP, Network string
}

// PeerRequest describes a peer to add.
type PeerRequest struct {
	OrgID, Name, PublicKey, Region, Network string
	// Ephemeral lets Fly remove the peer once it is no longer validated.
	Ephemeral bool
}

// PeerGateway holds what a new peer needs to connect. Fly returns it only when the peer is added.
type PeerGateway struct {
	PeerIP, Endpoint, PublicKey string
}

// AddPeer adds a peer. It is not retried if it may have taken effect.
func (c *Client) AddPeer(ctx context.Context, request PeerRequest) (PeerGateway, error) {
	answer, err := graphql.AddPeer(ctx, graphQLTransport{client: c, atMostOnce: true}, graphql.AddWireGuardPeerInput{
		OrganizationId: request.OrgID, Name: request.Name, Pubkey: request.PublicKey,
		Region: request.Region, Network: request.Network, Ephemeral: request.Ephemeral,
	})
	if err != nil {
		return PeerGateway{}, err
	}
	added := answer.AddWireGuardPeer
	if added.Peerip == "" {
		return PeerGateway{}, &TransportError{Call: "GraphQL AddPeer", Sent: true, Err: errIncompleteReply}
	}
	return PeerGateway{PeerIP: added.Peerip, Endpoint: added.Endpointip, PublicKey: added.Pubkey}, nil
}

// RemovePeer removes a peer by name.
func (c *Client) RemovePeer(ctx context.Context, orgID, name string) error {
	_, err := graphql.RemovePeer(ctx, c.repeatable(), graphql.RemoveWireGuardPeerInput{OrganizationId: orgID, Name: name})
	return err
}

// ValidatePeer reports whether Fly still knows a peer, and keeps an ephemeral one alive.
func (c *Client) ValidatePeer(ctx context.Context, peerIP string) (bool, error) {
	answer, err := graphql.ValidatePeers(ctx, c.repeatable(), graphql.ValidateWireGuardPeersInput{PeerIps: []string{peerIP}})
	if err != nil {
		return false, err
	}
	invalid := answer.ValidateWireGuardPeers.InvalidPeerIps
	if invalid == nil {
		return false, &TransportError{Call: "GraphQL ValidatePeers", Sent: true, Err: errIncompleteReply}
	}
	return !slices.Contains(invalid, peerIP), nil
}

// ListPeers lists an organization's peers.
func (c *Client) ListPeers(ctx context.Context, org string) ([]Peer, error) {
	nodes, err := allNodes(func(after string) ([]graphql.Peer, graphql.PageInfo, error) {
		answer, err := graphql.ListPeers(ctx, c.repeatable(), org, after)
		if err != nil {
			return nil, graphql.PageInfo{}, err
		}
		if answer.Organization == nil {
			return nil, graphql.PageInfo{}, fmt.Errorf("%q: %w", org, ErrUnknownOrg)
		}
		return answer.Organization.WireGuardPeers.Nodes, answer.Organization.WireGuardPeers.PageInfo, nil
	})
	var peers []Peer
	for _, node := range nodes {
		if node.Name != "" {
			peers = append(peers, Peer{Name: node.Name, PublicKey: node.Pubkey, Region: node.Region, IP: node.Peerip, Network: node.Network})
		}
	}
	return peers, err
}

// NearestGateway returns the code of the nearest region that has a WireGuard gateway.
func (c *Client) NearestGateway(ctx context.Context) (string, error) {
	answer, err := graphql.GetNearestGateway(ctx, c.repeatable())
	if err != nil {
		return "", err
	}
	return answer.NearestRegion.Code, nil
}
