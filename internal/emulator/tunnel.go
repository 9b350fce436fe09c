package emulator

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gateway"
)

// GatewayOptions simulates a bad network between the peers and the WireGuard gateway.
type GatewayOptions struct {
	// PeerDelay is how long the gateway ignores a new peer.
	PeerDelay time.Duration
	// PacketLoss is the share of packets, from 0 to 1, that is lost in each
	// direction on either transport. LossSeed seeds the choice.
	PacketLoss float64
	LossSeed   uint64
	// BlockUDP silently drops all UDP packets.
	BlockUDP bool
	// BlockWebSocket leaves upgrades unanswered, and drops the packets of
	// WebSockets that are open.
	BlockWebSocket bool
}

// GatewayTraffic counts what the gateway has carried, both ways together.
type GatewayTraffic struct {
	UDPPackets, WebSocketPackets int
	// LostPackets were dropped by [GatewayOptions].
	LostPackets int
	// WebSockets is the number of upgrade requests that got through.
	WebSockets int
}

func (o GatewayOptions) conditions() gateway.Conditions {
	return gateway.Conditions{PacketLoss: o.PacketLoss, LossSeed: o.LossSeed, BlockUDP: o.BlockUDP, BlockWebSocket: o.BlockWebSocket}
}

// connectPeer adds a peer to the gateway, and starts the gateway for the first peer.
func (s *Server) connectPeer(p *peer) error {
	if s.closed {
		return http.ErrServerClosed
	}
	if s.opts.InMemory {
		return errors.New("an in-memory emulator has no WireGuard gateway")
	}
	if s.gateway == nil {
		api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, true) })
		started, err := gateway.Start(api, s.gatewayOptions.conditions())
		if err != nil {
			return fmt.Errorf("starting the gateway: %w", err)
		}
		s.gateway = started
	}
	if err := s.gateway.OpenNetwork(p.address, p.Network == defaultNetwork || !s.quirks.APIOnDefaultNetworkOnly); err != nil {
		return err
	}
	if s.gatewayOptions.PeerDelay <= 0 {
		return s.gateway.AddPeer(p.key, p.address)
	}
	s.after(s.gatewayOptions.PeerDelay, func() {
		if slices.Contains(s.peers, p) {
			// A failure shows as it would on Fly: the peer never gets an answer.
			_ = s.gateway.AddPeer(p.key, p.address)
		}
	})
	return nil
}

// SetGateway replaces [Options.Gateway] from now on.
func (s *Server) SetGateway(opts GatewayOptions) {
	s.lock()
	defer s.unlock()
	s.gatewayOptions = opts
	if s.gateway != nil {
		s.gateway.SetConditions(opts.conditions())
	}
}

// CutWebSockets drops the gateway's open WebSockets without a close frame, and returns how
// many there were. Clients may connect again.
func (s *Server) CutWebSockets() int {
	s.lock()
	defer s.unlock()
	if s.gateway == nil {
		return 0
	}
	return s.gateway.CutWebSockets()
}

// GatewayTraffic returns the gateway's counts, all zero until a peer is added.
func (s *Server) GatewayTraffic() GatewayTraffic {
	s.lock()
	defer s.unlock()
	if s.gateway == nil {
		return GatewayTraffic{}
	}
	return GatewayTraffic(s.gateway.Traffic())
}
