package fly

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// The ports of a WireGuard gateway.
const (
	gatewayUDPPort       = "51820"
	gatewayWebSocketPort = "443"
)

// PrivateNetwork holds a peer's address, and the DNS server and prefix of its private network.
type PrivateNetwork struct {
	Peer, DNS netip.Addr
	Prefix    netip.Prefix
}

// PrivateNetworkOf derives the network and its DNS server from a peer's address.
func PrivateNetworkOf(peerIP string) (PrivateNetwork, error) {
	peer, err := netip.ParseAddr(peerIP)
	if err != nil || !peer.Is6() {
		return PrivateNetwork{}, fmt.Errorf("the peer's address %q is not an IPv6 address", peerIP)
	}
	prefix := netip.PrefixFrom(peer, 48).Masked()
	dns := prefix.Addr().As16()
	dns[15] = 3
	return PrivateNetwork{Peer: peer, DNS: netip.AddrFrom16(dns), Prefix: prefix}, nil
}

// UDPAddress returns the host and port at which the gateway accepts WireGuard packets.
func (g PeerGateway) UDPAddress() string { return g.address(gatewayUDPPort) }

// WebSocketAddress returns the host and port at which the gateway accepts WebSockets.
func (g PeerGateway) WebSocketAddress() string { return g.address(gatewayWebSocketPort) }

func (g PeerGateway) address(usualPort string) string {
	if _, _, err := net.SplitHostPort(g.Endpoint); err == nil {
		return g.Endpoint
	}
	return net.JoinHostPort(strings.Trim(g.Endpoint, "[]"), usualPort)
}

// IsPeerGone reports whether err means that the peer to remove does not exist. That error may have no code.
func IsPeerGone(err error) bool { return IsNotFound(err) || MessageContains(err, "could not find") }
