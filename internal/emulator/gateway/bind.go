package gateway

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"

	"golang.zx2c4.com/wireguard/conn"
)

const maxPacket = 65535

// Conditions simulates a bad network between the peers and the gateway.
type Conditions struct {
	PacketLoss               float64
	LossSeed                 uint64
	BlockUDP, BlockWebSocket bool
}

// Traffic counts what has reached the gateway.
type Traffic struct {
	UDPPackets, WebSocketPackets, LostPackets, WebSockets int
}

// endpoint is where a peer's last packet came from. socket is nil for UDP.
type endpoint struct {
	address netip.AddrPort
	socket  *socket
}

func (*endpoint) ClearSrc()             {}
func (*endpoint) SrcToString() string   { return "" }
func (*endpoint) SrcIP() netip.Addr     { return netip.Addr{} }
func (e *endpoint) DstToString() string { return e.address.String() }
func (e *endpoint) DstToBytes() []byte  { return []byte(e.address.String()) }
func (e *endpoint) DstIP() netip.Addr   { return e.address.Addr() }

type packet struct {
	data []byte
	from *endpoint
}

// bind passes the packets of both transports to WireGuard. Closing it leaves the sockets open,
// because the device may close and reopen its bind at any time.
type bind struct {
	udp      *net.UDPConn
	incoming chan packet

	mu         sync.Mutex
	closed     chan struct{}
	conditions Conditions
	random     *rand.Rand
	traffic    Traffic
}

func newBind(udp *net.UDPConn, conditions Conditions) *bind {
	b := &bind{udp: udp, incoming: make(chan packet, queueLength)}
	b.setConditions(conditions)
	return b
}

// SetConditions changes the conditions for packets and connections from now on.
func (g *Gateway) SetConditions(conditions Conditions) { g.bind.setConditions(conditions) }

// Traffic returns the counts since the gateway started.
func (g *Gateway) Traffic() Traffic {
	g.bind.mu.Lock()
	defer g.bind.mu.Unlock()
	return g.bind.traffic
}

func (b *bind) setConditions(conditions Conditions) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.conditions, b.random = conditions, rand.New(rand.NewPCG(conditions.LossSeed, 0)) //nolint:gosec // Packet loss must be reproducible from the seed.
}

// admitWebSocket reports whether a new WebSocket gets through, and counts it.
func (b *bind) admitWebSocket() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.conditions.BlockWebSocket {
		b.traffic.WebSockets++
	}
	return !b.conditions.BlockWebSocket
}

// allowPacket reports whether one packet to or from an endpoint gets through, and counts it.
func (b *bind) allowPacket(e *endpoint) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	blocked, count := b.conditions.BlockUDP, &b.traffic.UDPPackets
	if e.socket != nil {
		blocked, count = b.conditions.BlockWebSocket, &b.traffic.WebSocketPackets
	}
	if blocked || b.random.Float64() < b.conditions.PacketLoss {
		b.traffic.LostPackets++
		return false
	}
	*count++
	return true
}

// enqueue drops the item if the queue is full, as a network would, so that nothing blocks.
func enqueue[T any](queue chan<- T, item T) {
	select {
	case queue <- item:
	default:
	}
}

func (b *bind) receive(data []byte, from *endpoint) {
	if b.allowPacket(from) {
		enqueue(b.incoming, packet{bytes.Clone(data), from})
	}
}

func (b *bind) readUDP() {
	buffer := make([]byte, maxPacket)
	for {
		n, from, err := b.udp.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			b.receive(buffer[:n], &endpoint{address: from})
		}
	}
}

func (b *bind) Open(uint16) ([]conn.ReceiveFunc, uint16, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed != nil {
		return nil, 0, conn.ErrBindAlreadyOpen
	}
	closed := make(chan struct{})
	b.closed = closed
	receive := func(buffers [][]byte, sizes []int, endpoints []conn.Endpoint) (int, error) {
		select {
		case p := <-b.incoming:
			sizes[0], endpoints[0] = copy(buffers[0], p.data), p.from
			return 1, nil
		case <-closed:
			return 0, net.ErrClosed
		}
	}
	return []conn.ReceiveFunc{receive}, 0, nil
}

func (b *bind) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed != nil {
		close(b.closed)
		b.closed = nil
	}
	return nil
}

func (b *bind) Send(buffers [][]byte, to conn.Endpoint) error {
	e, ok := to.(*endpoint)
	if !ok {
		return conn.ErrWrongEndpointType
	}
	for _, data := range buffers {
		if !b.allowPacket(e) {
			continue
		}
		if e.socket != nil {
			enqueue(e.socket.outgoing, frame(data))
		} else if _, err := b.udp.WriteToUDPAddrPort(data, e.address); err != nil {
			return err
		}
	}
	return nil
}

func (*bind) ParseEndpoint(text string) (conn.Endpoint, error) {
	address, err := netip.ParseAddrPort(text)
	return &endpoint{address: address}, err
}

func (*bind) SetMark(uint32) error { return nil }
func (*bind) BatchSize() int       { return 1 }
