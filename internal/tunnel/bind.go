package tunnel

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
)

// bind implements conn.Bind, through which WireGuard sends packets to the gateway.
// wireguard-go's own bind listens on a netlink socket, which sandboxes refuse with "permission
// denied".
//
// It uses one transport at a time, because the gateway replies on the connection that it last
// received a packet on. If a handshake gets no answer, the next handshake uses the next
// transport. The transport that the gateway answers on stays in use.
type bind struct {
	transports []*transportClient
	incoming   chan []byte
	running    sync.WaitGroup
	cancel     context.CancelFunc

	mu         sync.Mutex
	active     int
	unanswered bool
	closed     chan struct{} // nil unless WireGuard has the bind open
}

func newBind(transports []*transportClient) *bind {
	return &bind{transports: transports, incoming: make(chan []byte, queueLength), cancel: func() {}}
}

// start runs the transports until stop is called. They are independent of Open and Close,
// which WireGuard may call at any time. onDisconnect is called when a transport has lost its
// connection.
func (b *bind) start(onDisconnect func()) {
	var ctx context.Context
	ctx, b.cancel = context.WithCancel(context.Background())
	for i, c := range b.transports {
		b.running.Go(func() { c.run(ctx, func(packet []byte) { b.receive(i, packet) }, onDisconnect) })
	}
}

func (b *bind) stop() {
	b.cancel()
	b.running.Wait()
}

func (b *bind) receive(from int, packet []byte) {
	b.mu.Lock()
	// A late data packet on an abandoned transport must not make it active again.
	if from == b.active || isHandshake(packet) {
		b.active, b.unanswered = from, false
	}
	b.mu.Unlock()
	enqueue(b.incoming, packet)
}

func (b *bind) transportFor(packet []byte) *transportClient {
	b.mu.Lock()
	defer b.mu.Unlock()
	if isInitiation(packet) {
		if b.unanswered {
			b.active = (b.active + 1) % len(b.transports)
		}
		b.unanswered = true
	}
	return b.transports[b.active]
}

// markTransportFailed makes the next handshake use the next transport.
func (b *bind) markTransportFailed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unanswered = true
}

func (b *bind) transportName() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.transports[b.active].name
}

func (b *bind) describeFailures() string {
	failures := make([]string, len(b.transports))
	for i, c := range b.transports {
		failures[i] = c.describeFailure()
	}
	return strings.Join(failures, "; ")
}

func (b *bind) Open(uint16) ([]conn.ReceiveFunc, uint16, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed != nil {
		return nil, 0, conn.ErrBindAlreadyOpen
	}
	closed := make(chan struct{})
	b.closed = closed
	return []conn.ReceiveFunc{func(buffers [][]byte, sizes []int, senders []conn.Endpoint) (int, error) {
		select {
		case <-closed:
			return 0, net.ErrClosed
		case packet := <-b.incoming:
			sizes[0], senders[0] = copy(buffers[0], packet), gatewayEndpoint{}
			return 1, nil
		}
	}}, 0, nil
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

func (b *bind) Send(packets [][]byte, _ conn.Endpoint) error {
	for _, packet := range packets {
		enqueue(b.transportFor(packet).outgoing, packet)
	}
	return nil
}

func (*bind) ParseEndpoint(string) (conn.Endpoint, error) { return gatewayEndpoint{}, nil }
func (*bind) SetMark(uint32) error                        { return nil }
func (*bind) BatchSize() int                              { return 1 }

// enqueue queues a copy of a packet, or drops it if the queue is full.
func enqueue(queue chan<- []byte, packet []byte) {
	select {
	case queue <- bytes.Clone(packet):
	default:
	}
}

func isInitiation(packet []byte) bool {
	return len(packet) == device.MessageInitiationSize && packet[0] == device.MessageInitiationType
}

func isHandshake(packet []byte) bool {
	return isInitiation(packet) || len(packet) == device.MessageResponseSize && packet[0] == device.MessageResponseType
}

// gatewayEndpoint is the only conn.Endpoint. It has no address, because each transport stores
// the gateway's address itself.
type gatewayEndpoint struct{}

func (gatewayEndpoint) ClearSrc()           {}
func (gatewayEndpoint) SrcToString() string { return "" }
func (gatewayEndpoint) SrcIP() netip.Addr   { return netip.Addr{} }
func (gatewayEndpoint) DstToString() string { return "gateway" }
func (gatewayEndpoint) DstToBytes() []byte  { return []byte("gateway") }
func (gatewayEndpoint) DstIP() netip.Addr   { return netip.IPv6Unspecified() }
