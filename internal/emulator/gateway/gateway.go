// Package gateway is a WireGuard gateway like Fly's, in user space on loopback.
// It takes UDP and WebSocket on one port, and serves DNS and an HTTP API inside
// each private network.
package gateway

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.zx2c4.com/wireguard/device"
)

const (
	apiPort = 4280
	dnsPort = 53
	// A gateway routes a peer's whole /120, and a network is a /48.
	peerBits    = 120
	networkBits = 48
)

// Key is a WireGuard public key.
type Key [32]byte

// Gateway is a running gateway.
type Gateway struct {
	publicKey Key
	endpoint  string
	bind      *bind
	tun       *netTUN
	device    *device.Device
	api       *http.Server
	websocket *http.Server
	ctx       context.Context
	cancel    context.CancelFunc
	running   sync.WaitGroup

	mu       sync.Mutex
	networks map[netip.Addr]bool
	sockets  map[*socket]bool
}

// Start starts a gateway that serves api at _api.internal:4280.
func Start(api http.Handler, conditions Conditions) (*Gateway, error) {
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := selfSigned()
	if err != nil {
		return nil, err
	}
	tun, err := newNetTUN()
	if err != nil {
		return nil, err
	}
	tcp, udp, err := listenOnOnePort()
	if err != nil {
		return nil, errors.Join(err, tun.Close())
	}
	g := &Gateway{
		publicKey: Key(key.PublicKey().Bytes()),
		endpoint:  tcp.Addr().String(),
		bind:      newBind(udp, conditions),
		tun:       tun,
		api:       quietServer(api),
		networks:  map[netip.Addr]bool{},
		sockets:   map[*socket]bool{},
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.websocket = quietServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.serveWebSocket(g.ctx, w, r) //nolint:contextcheck // A WebSocket ends with the gateway, not with the request that it hijacked.
	}))
	g.websocket.TLSConfig = tlsConfig
	g.websocket.Protocols = new(http.Protocols)
	g.websocket.Protocols.SetHTTP1(true)
	g.device = device.NewDevice(tun, g.bind, device.NewLogger(device.LogLevelSilent, ""))
	g.running.Go(g.bind.readUDP)
	g.running.Go(func() {
		defer tcp.Close()
		_ = g.websocket.ServeTLS(tcp, "", "")
	})
	if err := errors.Join(g.device.IpcSet(fmt.Sprintf("private_key=%x\n", key.Bytes())), g.device.Up()); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func quietServer(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
}

// listenOnOnePort tries free TCP ports until one is free for UDP too.
func listenOnOnePort() (tcp *net.TCPListener, udp *net.UDPConn, err error) {
	loopback := net.IPv4(127, 0, 0, 1)
	for range 20 {
		if tcp, err = net.ListenTCP("tcp", &net.TCPAddr{IP: loopback}); err != nil {
			return nil, nil, err
		}
		address := tcp.Addr().(*net.TCPAddr) //nolint:forcetypeassert // A TCPListener's address is always a TCPAddr.
		if udp, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(address.AddrPort())); err == nil {
			return tcp, udp, nil
		}
		_ = tcp.Close()
	}
	return nil, nil, err
}

// Endpoint returns the gateway's address as host:port.
func (g *Gateway) Endpoint() string { return g.endpoint }

// PublicKey returns the gateway's key.
func (g *Gateway) PublicKey() Key { return g.publicKey }

// OpenNetwork serves DNS, and the API if withAPI is set, in the network that member belongs
// to. Both are at the network's prefix with the last byte 3. A second call for the same
// network does nothing.
func (g *Gateway) OpenNetwork(member netip.Addr, withAPI bool) error {
	bytes := netip.PrefixFrom(member, networkBits).Masked().Addr().As16()
	bytes[15] = 3
	address := netip.AddrFrom16(bytes)

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.networks[address] {
		return nil
	}
	g.networks[address] = true
	if err := g.tun.addAddress(address); err != nil {
		return err
	}
	if !withAPI {
		return g.serveDNS(address, zone{})
	}
	listener, err := g.tun.listenTCP(address, apiPort)
	if err != nil {
		return err
	}
	g.running.Go(func() { _ = g.api.Serve(listener) })
	return g.serveDNS(address, zone{api: address})
}

// AddPeer accepts packets from a key, with any source address in the /120 of address. The
// gateway ignores unknown keys.
func (g *Gateway) AddPeer(key Key, address netip.Addr) error {
	return g.device.IpcSet(fmt.Sprintf("public_key=%x\nallowed_ip=%s\n", key[:], netip.PrefixFrom(address, peerBits).Masked()))
}

// RemovePeer stops accepting packets from a key immediately.
func (g *Gateway) RemovePeer(key Key) { g.device.RemovePeer(device.NoisePublicKey(key)) }

// Close ends every connection.
func (g *Gateway) Close() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	_ = g.websocket.Close()
	_ = g.api.Close()
	_ = g.bind.udp.Close()
	g.device.Close()
	g.running.Wait()
	g.tun.stack.Destroy()
}
