package tunnel

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.zx2c4.com/wireguard/device"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	keepaliveSeconds = 15
	// A new handshake invalidates the previous one, so the pause between them must grow until
	// it is longer than a round trip.
	firstHandshakePause = 250 * time.Millisecond
	maxHandshakePause   = 2 * time.Second
	handshakePoll       = 5 * time.Millisecond
	probeTimeout        = 8 * time.Second
)

// session is one peer's WireGuard device and the network stack behind it.
type session struct {
	peerIP   string
	stack    *netStack
	resolver *resolver
	bind     *bind
	device   *device.Device
	gateway  *device.Peer
}

// newSession starts a device, which sends its first handshake at once.
func newSession(peer peer, transport Transport) (*session, error) {
	network, err := fly.PrivateNetworkOf(peer.gateway.PeerIP)
	if err != nil {
		return nil, err
	}
	gatewayKey, err := base64.StdEncoding.DecodeString(peer.gateway.PublicKey)
	if err != nil || len(gatewayKey) != device.NoisePublicKeySize {
		return nil, errors.New("the gateway's key in Fly's reply is not a WireGuard key")
	}
	stack, err := newNetStack(network)
	if err != nil {
		return nil, err
	}
	s := &session{
		peerIP: peer.gateway.PeerIP, stack: stack,
		resolver: &resolver{stack: stack, server: network.DNS},
		bind:     newBind(transportClientsFor(transport, peer.gateway)),
	}
	// wireguard-go's log names peers by their keys, and its configuration errors may quote one.
	s.device = device.NewDevice(stack, s.bind, device.NewLogger(device.LogLevelSilent, ""))
	if s.device.IpcSet(fmt.Sprintf("private_key=%x\npublic_key=%x\nendpoint=gateway\nallowed_ip=%s\npersistent_keepalive_interval=%d\n",
		peer.key.Bytes(), gatewayKey, network.Prefix, keepaliveSeconds)) == nil {
		s.gateway = s.device.LookupPeer(device.NoisePublicKey(gatewayKey))
	}
	if s.gateway == nil {
		s.close()
		return nil, errors.New("WireGuard refused the peer's configuration")
	}
	if err := s.device.Up(); err != nil {
		s.close()
		return nil, fmt.Errorf("starting WireGuard: %w", err)
	}
	// The gateway replies on the connection that it last received a packet on, so send it a
	// keepalive after a disconnect.
	s.bind.start(s.gateway.SendKeepalive)
	return s, nil
}

// connect returns once the Machines API has answered through the session. It is not enough for
// the device to be up, because a gateway ignores a peer that it has not learned about yet.
func (s *session) connect(ctx context.Context) error {
	var probeErr error
	for previous := ""; s.awaitHandshake(ctx, previous); {
		if probeErr = s.probe(ctx); probeErr == nil {
			return nil
		}
		probeErr = fmt.Errorf("the gateway had answered over %s and the Machines API behind it had not: %w", s.bind.transportName(), probeErr)
		if fly.Sleep(ctx, firstHandshakePause) != nil {
			break
		}
		// A network path may deliver small handshake packets and drop everything else.
		s.bind.markTransportFailed()
		previous = s.lastHandshake()
		s.forceHandshake()
	}
	if probeErr != nil {
		return probeErr
	}
	return fmt.Errorf("the gateway had not answered (%s)", s.bind.describeFailures())
}

// awaitHandshake waits for a handshake newer than previous to complete, and returns false if
// ctx ends first. It retries much sooner than WireGuard's own 5 s.
func (s *session) awaitHandshake(ctx context.Context, previous string) bool {
	for pause := firstHandshakePause; ; pause = min(2*pause, maxHandshakePause) {
		for sent := time.Now(); time.Since(sent) < pause; {
			if fly.Sleep(ctx, handshakePoll) != nil {
				return false
			}
			if s.lastHandshake() != previous {
				return true
			}
		}
		s.forceHandshake()
	}
}

func (s *session) forceHandshake() {
	s.gateway.ExpireCurrentKeypairs()
	// A failure shows as a handshake that gets no answer.
	_ = s.gateway.SendHandshakeInitiation(false)
}

// lastHandshake identifies the latest completed handshake, and is empty before the first.
func (s *session) lastHandshake() string {
	status, _ := s.device.IpcGet()
	var stamp string
	for line := range strings.Lines(status) {
		if strings.HasPrefix(line, "last_handshake_time_") && !strings.HasSuffix(line, "=0\n") {
			stamp += line
		}
	}
	return stamp
}

// probe checks that the Machines API is reachable. Any HTTP reply counts as success. The
// request carries no token, and Fly answers it with 404.
func (s *session) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fly.InternalEndpoint+"/", nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(_ context.Context, _, address string) (net.Conn, error) { return s.dial(ctx, address) },
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (s *session) dial(ctx context.Context, address string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, &net.AddrError{Err: "invalid port", Addr: address}
	}
	// Without a timeout, the stack would retransmit the SYN for two minutes.
	ctx, cancel := context.WithTimeout(ctx, fly.DialTimeout)
	defer cancel()
	ip, err := s.resolver.resolve(ctx, host)
	if err != nil {
		return nil, fmt.Errorf("looking up %s in the tunnel: %w", host, err)
	}
	connection, err := s.stack.dial(ctx, netip.AddrPortFrom(ip, uint16(port)))
	if err != nil {
		s.resolver.evict(host)
		return nil, fmt.Errorf("connecting to %s in the tunnel: %w", address, err)
	}
	return connection, nil
}

// close stops each layer before the one that it calls into.
func (s *session) close() {
	s.bind.stop()
	s.device.Close()
	s.stack.destroy()
}
