package gateway

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"golang.zx2c4.com/wireguard/device"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
)

const (
	peerAddress = "fdaa:0:18:a7b:d6b:0:a:102"
	// peerBase is the first address of the peer's /120, which flyctl sends from.
	peerBase      = "fdaa:0:18:a7b:d6b:0:a:100"
	serverAddress = "fdaa:0:18::3"
	helloMessage  = "\x2f\xac\xed\x77"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startGateway(t *testing.T, conditions Conditions) *Gateway {
	g := must(Start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "inside") }), conditions))
	t.Cleanup(g.Close)
	return g
}

// client is a WireGuard peer built from the gateway's own parts.
type client struct {
	tun    *netTUN
	device *device.Device
	key    Key
}

// connect adds a peer that sends its UDP packets to an address.
func connect(t *testing.T, g *Gateway, to string, withAPI bool) client {
	private := must(ecdh.X25519().GenerateKey(rand.Reader))
	c := client{tun: must(newNetTUN()), key: Key(private.PublicKey().Bytes())}
	check(t, g.OpenNetwork(netip.MustParseAddr(peerAddress), withAPI))
	check(t, g.AddPeer(c.key, netip.MustParseAddr(peerAddress)))
	check(t, c.tun.addAddress(netip.MustParseAddr(peerBase)))

	b := newBind(listenUDP(t), Conditions{})
	go b.readUDP()
	c.device = device.NewDevice(c.tun, b, device.NewLogger(device.LogLevelSilent, ""))
	t.Cleanup(func() {
		c.device.Close()
		c.tun.stack.Destroy()
	})
	check(t, c.device.IpcSet(fmt.Sprintf("private_key=%x\npublic_key=%x\nendpoint=%s\nallowed_ip=fdaa:0:18::/48\n",
		private.Bytes(), g.PublicKey(), to)))
	check(t, c.device.Up())
	return c
}

func listenUDP(t *testing.T) *net.UDPConn {
	udp := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = udp.Close() })
	return udp
}

func (c client) dial(ctx context.Context, network string, port uint16) (net.Conn, error) {
	server := fullAddress(netip.MustParseAddr(serverAddress), port)
	if network == "udp" {
		return gonet.DialUDP(c.tun.stack, nil, &server, ipv6.ProtocolNumber)
	}
	return gonet.DialContextTCP(ctx, c.tun.stack, server, ipv6.ProtocolNumber)
}

func (c client) lookUp(ctx context.Context, network, name string) ([]netip.Addr, error) {
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.dial(ctx, network, 53)
	}}
	return resolver.LookupNetIP(ctx, "ip6", name)
}

func (c client) get(ctx context.Context) (string, error) {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx, "tcp", 4280) }}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://_api.internal:4280/", nil)))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (c client) reachesEverything(t *testing.T) {
	t.Helper()
	for _, network := range []string{"udp", "tcp"} {
		if found, err := c.lookUp(t.Context(), network, "_api.internal."); err != nil || found[0].String() != serverAddress {
			t.Fatalf("DNS over %s gave %v, %v", network, found, err)
		}
	}
	if body, err := c.get(t.Context()); body != "inside" {
		t.Fatalf("the API gave %q, %v", body, err)
	}
}

func dialWebSocket(ctx context.Context, g *Gateway, origin bool) (*websocket.Conn, error) {
	url := "wss://" + g.Endpoint() + "/"
	opts := &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}, //nolint:gosec // The gateway's certificate is self-signed.
	}
	if origin {
		opts.HTTPHeader = http.Header{"Origin": {url}}
	}
	socket, _, err := websocket.Dial(ctx, url, opts) //nolint:bodyclose // The library closes it.
	return socket, err
}

// relay returns a UDP address whose packets travel over a WebSocket, as flyctl's do.
func relay(t *testing.T, g *Gateway) string {
	stream := websocket.NetConn(t.Context(), must(dialWebSocket(t.Context(), g, true)), websocket.MessageText)
	must(stream.Write([]byte(helloMessage)))
	must(stream.Write([]byte{0, 0, 0, 0}))
	udp := listenUDP(t)
	sender := make(chan net.Addr, 1)
	go func() {
		buffer := make([]byte, maxPacket)
		for {
			n, from, err := udp.ReadFrom(buffer)
			if err != nil {
				return
			}
			enqueue(sender, from)
			_, _ = stream.Write([]byte{0, 0, byte(n >> 8 & 0xff)})
			_, _ = stream.Write(append([]byte{byte(n & 0xff)}, buffer[:n]...))
		}
	}()
	go func() {
		to := sync.OnceValue(func() net.Addr { return <-sender })
		for {
			length, err := readNumber(stream)
			if err != nil {
				return
			}
			data := make([]byte, length)
			if _, err := io.ReadFull(stream, data); err == nil && length > 0 {
				_, _ = udp.WriteTo(data, to())
			}
		}
	}()
	return udp.LocalAddr().String()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// shortContext limits a call that is expected to get no answer.
func shortContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestOverUDP(t *testing.T) {
	t.Parallel()
	g := startGateway(t, Conditions{BlockWebSocket: true})
	c := connect(t, g, g.Endpoint(), true)
	c.reachesEverything(t)
	if _, err := c.lookUp(t.Context(), "udp", "other.internal."); err == nil {
		t.Error("an unknown name resolved")
	}
	if _, err := dialWebSocket(shortContext(t), g, true); err == nil {
		t.Error("a blocked WebSocket opened")
	}
	g.RemovePeer(c.key)
	if _, err := c.get(shortContext(t)); err == nil {
		t.Error("a removed peer reached the API")
	}
}

func TestOverWebSocket(t *testing.T) {
	t.Parallel()
	g := startGateway(t, Conditions{BlockUDP: true})
	connect(t, g, relay(t, g), true).reachesEverything(t)
	if traffic := g.Traffic(); traffic.UDPPackets != 0 || traffic.WebSocketPackets == 0 || traffic.WebSockets != 1 {
		t.Errorf("got %+v", traffic)
	}
}

func TestPeerSurvivesACut(t *testing.T) {
	t.Parallel()
	g := startGateway(t, Conditions{})
	c := connect(t, g, relay(t, g), true)
	c.reachesEverything(t)
	if cut := g.CutWebSockets(); cut != 1 {
		t.Fatalf("cut %d WebSockets", cut)
	}
	eventually(t, "the cut takes hold", func() bool {
		_, err := c.get(shortContext(t))
		return err != nil
	})
	check(t, c.device.IpcSet(fmt.Sprintf("public_key=%x\nendpoint=%s\n", g.PublicKey(), relay(t, g))))
	c.reachesEverything(t)
}

func TestBlockedUDP(t *testing.T) {
	t.Parallel()
	g := startGateway(t, Conditions{BlockUDP: true})
	if _, err := connect(t, g, g.Endpoint(), true).get(shortContext(t)); err == nil {
		t.Error("reached the API")
	}
	eventually(t, "the handshake is dropped", func() bool { return g.Traffic().LostPackets > 0 })
}

func TestNetworkWithoutTheAPI(t *testing.T) {
	t.Parallel()
	g := startGateway(t, Conditions{})
	c := connect(t, g, g.Endpoint(), false)
	if _, err := c.lookUp(t.Context(), "tcp", "_api.internal."); err == nil {
		t.Error("the name resolved")
	}
	if _, err := c.get(t.Context()); err == nil {
		t.Error("reached the API")
	}
}

func TestLossFollowsItsSeed(t *testing.T) {
	t.Parallel()
	losses := func(seed uint64) (lost []int) {
		b := newBind(nil, Conditions{PacketLoss: 0.1, LossSeed: seed})
		for i := range 1000 {
			if !b.allowPacket(&endpoint{}) {
				lost = append(lost, i)
			}
		}
		return lost
	}
	first := losses(1)
	if len(first) < 70 || len(first) > 130 {
		t.Errorf("lost %d of 1000", len(first))
	}
	if fmt.Sprint(first) != fmt.Sprint(losses(1)) || fmt.Sprint(first) == fmt.Sprint(losses(2)) {
		t.Error("the losses do not depend on the seed alone")
	}
}

func TestWebSocketRefusals(t *testing.T) {
	t.Parallel()
	g := startGateway(t, Conditions{})
	if _, err := dialWebSocket(t.Context(), g, false); err == nil {
		t.Error("opened without an Origin")
	}
	for name, test := range map[string]struct {
		kind    websocket.MessageType
		message string
	}{
		"wrong hello":      {websocket.MessageText, "ping"},
		"binary message":   {websocket.MessageBinary, helloMessage},
		"oversized length": {websocket.MessageText, helloMessage + "\x00\x01\x00\x00"},
	} {
		socket := must(dialWebSocket(t.Context(), g, true))
		check(t, socket.Write(t.Context(), test.kind, []byte(test.message)))
		if _, message, err := socket.Read(t.Context()); err == nil {
			t.Errorf("%s: stayed open and sent %q", name, message)
		}
		_ = socket.CloseNow()
	}
}

func TestCloseWhileBusy(t *testing.T) {
	t.Parallel()
	for range 10 {
		arrived := make(chan struct{}, 1)
		g := must(Start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			enqueue(arrived, struct{}{})
			_, _ = w.Write(make([]byte, 1<<20))
		}), Conditions{}))
		c := connect(t, g, g.Endpoint(), true)
		ctx, cancel := context.WithCancel(t.Context())
		var requests sync.WaitGroup
		for range 4 {
			requests.Go(func() { _, _ = c.get(ctx) })
		}
		<-arrived
		g.Close()
		cancel()
		requests.Wait()
	}
}
