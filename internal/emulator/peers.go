package emulator

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gateway"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gql"
)

const maxPeerName = 63

// Peer is a copy of a WireGuard peer.
type Peer struct {
	// Org is the organization's slug; "personal" for the personal one.
	Org, Name, Region string
	// Network is "default" for the default network.
	Network string
	// PublicKey is in base64.
	PublicKey string
	IP        string
	Ephemeral bool
	// Validations counts the times that validateWireGuardPeers named it.
	Validations int
}

type peer struct {
	ordinal
	Peer
	org     *organization
	key     gateway.Key
	address netip.Addr
}

func (s *Server) peer(org *organization, name string) *peer {
	return find(s.peers, func(p *peer) bool { return p.org == org && p.Name == name })
}

// newPeer validates a peer and fills in its defaults. It does not store it.
func (s *Server) newPeer(org *organization, want Peer) (*peer, error) {
	key, err := base64.StdEncoding.DecodeString(want.PublicKey)
	switch {
	case err != nil || len(key) != len(gateway.Key{}):
		return nil, errors.New("pubkey is not a valid WireGuard public key")
	case !madeOf(want.Name, letters+digits+"-") || len(want.Name) > maxPeerName:
		return nil, fmt.Errorf("name must be at most %d letters, numbers and hyphens", maxPeerName)
	case s.peer(org, want.Name) != nil:
		return nil, errors.New("name has already been taken")
	case slices.ContainsFunc(s.peers, func(p *peer) bool { return p.key == gateway.Key(key) }):
		return nil, errors.New("pubkey has already been taken")
	case checkNetworkName(want.Network) != nil:
		return nil, errors.New("network name is invalid")
	}
	n := s.nextSerial()
	want.Org, want.Network, want.Region = org.slug(), cmp.Or(want.Network, defaultNetwork), cmp.Or(want.Region, nearestRegion)
	// Each peer has a /120 to itself, and is its second address.
	want.IP = cmp.Or(want.IP, s.network(org, want.Network).address(0xa7b, 0xd6b, 0, low16(n>>8), low16(n<<8|2)).String())
	address, err := netip.ParseAddr(want.IP)
	return &peer{ordinal(n), want, org, gateway.Key(key), address}, err
}

func (s *Server) removePeer(p *peer) {
	s.peers = filter(s.peers, func(other *peer) bool { return other != p })
	if s.gateway != nil && !s.closed {
		s.gateway.RemovePeer(p.key)
	}
}

// Peers returns the WireGuard peers of all organizations.
func (s *Server) Peers() []Peer {
	s.lock()
	defer s.unlock()
	return convert(s.peers, func(p *peer) Peer { return p.Peer })
}

// SeedPeer adds a peer that the API lists but the gateway does not know, like one left by an
// earlier run. Only Name is required.
func (s *Server) SeedPeer(seed Peer) (Peer, error) {
	s.lock()
	defer s.unlock()
	seed.PublicKey = cmp.Or(seed.PublicKey, base64.StdEncoding.EncodeToString([]byte(randomText(letters, len(gateway.Key{})))))
	p, err := s.newPeer(s.ensureOrganization(cmp.Or(seed.Org, personalSlug)), seed)
	if err != nil {
		return Peer{}, err
	}
	s.peers = append(s.peers, p)
	return p.Peer, nil
}

// RemovePeer removes a peer without an API call, as Fly does with an ephemeral peer that is
// not renewed.
func (s *Server) RemovePeer(org, name string) error {
	s.lock()
	defer s.unlock()
	p := s.peer(s.knownOrganization(org), name)
	if p == nil {
		return fmt.Errorf("the emulator has no peer %q in the organization %q", name, org)
	}
	s.removePeer(p)
	return nil
}

func peerObject(p *peer) gql.Object {
	return gql.Object{
		"id":      gql.Is(hashOf(p.IP)[:20]),
		"name":    gql.Is(p.Name),
		"region":  gql.Is(p.Region),
		"network": gql.Optional(graphQLNetwork(p.Network)),
		"pubkey":  gql.Is(p.PublicKey),
		"peerip":  gql.Is(p.IP),
	}
}

func (r resolvers) findPeer(org *organization) gql.Resolver {
	return gql.With(func(args struct{ Name string }) (gql.Value, error) {
		if p := r.s.peer(org, args.Name); p != nil {
			return peerObject(p), nil
		}
		return nil, r.missing("WireGuardPeer")
	})
}

func (r resolvers) listPeers(org *organization) gql.Resolver {
	return gql.With(func(args pageArgs) (gql.Value, error) {
		return connection(r, filter(r.s.peers, func(p *peer) bool { return p.org == org }), args, peerObject)
	})
}

// peerArgs are the arguments of the mutations on peers.
type peerArgs struct {
	Input struct {
		OrganizationID, Name, Pubkey, Region, Network string
		Ephemeral                                     bool
		PeerIPs                                       []string
	}
}

// writableOrganization resolves the opaque ID that a mutation takes.
func (r resolvers) writableOrganization(id, mutation string) (*organization, error) {
	org := find(r.s.orgs, func(o *organization) bool { return o.id == id })
	switch {
	case org == nil || !r.s.canAccessOrganization(r.call.grant, org):
		return nil, r.missing("Organization")
	case r.call.grant.ReadOnly:
		return nil, r.refused(strings.ToLower(mutation))
	}
	return org, nil
}

func (r resolvers) addPeer(args peerArgs) (gql.Value, error) {
	in := args.Input
	org, err := r.writableOrganization(in.OrganizationID, "addWireGuardPeer")
	if err != nil {
		return nil, err
	}
	if where, err := usableRegion(cmp.Or(in.Region, nearestRegion)); err != nil || !where.GatewayAvailable {
		return nil, r.fail("UNPROCESSABLE", "No gateway is available in region %s", in.Region)
	}
	p, err := r.s.newPeer(org, Peer{Name: in.Name, PublicKey: in.Pubkey, Region: in.Region, Network: in.Network, Ephemeral: in.Ephemeral})
	if err != nil {
		return nil, r.fail("UNPROCESSABLE", "Validation failed: %v", err)
	}
	if err := r.s.connectPeer(p); err != nil {
		return nil, r.fail("SERVER_ERROR", "%v", err)
	}
	r.s.peers = append(r.s.peers, p)
	key := r.s.gateway.PublicKey()
	return gql.Object{
		"peerip":     gql.Is(p.IP),
		"endpointip": gql.Is(r.s.gateway.Endpoint()),
		"pubkey":     gql.Is(base64.StdEncoding.EncodeToString(key[:])),
		"network":    gql.Optional(graphQLNetwork(p.Network)),
	}, nil
}

func (r resolvers) removePeer(args peerArgs) (gql.Value, error) {
	org, err := r.writableOrganization(args.Input.OrganizationID, "removeWireGuardPeer")
	if err != nil {
		return nil, err
	}
	if r.call.grant.App != "" && r.s.quirks.DeployTokenKeepsPeers {
		return nil, r.refused("removewireguardpeer")
	}
	p := r.s.peer(org, args.Input.Name)
	if p == nil {
		return nil, r.missing("WireGuardPeer")
	}
	r.s.removePeer(p)
	return gql.Object{"organization": gql.Holds(r.organization(org))}, nil
}

func (r resolvers) validatePeers(args peerArgs) (gql.Value, error) {
	valid, unknown := []string{}, []string{}
	for _, text := range args.Input.PeerIPs {
		address, _ := netip.ParseAddr(text)
		p := find(r.s.peers, func(p *peer) bool { return p.address == address && r.s.canAccessOrganization(r.call.grant, p.org) })
		if p == nil {
			unknown = append(unknown, text)
			continue
		}
		p.Validations++
		valid = append(valid, text)
	}
	return gql.Object{"validPeerIps": gql.Is(valid), "invalidPeerIps": gql.Is(unknown)}, nil
}
