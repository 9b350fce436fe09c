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

// bind is WireGuard's way to the gateway. wireguard-go's own bind listens on a
// netlink socket, which sandboxes refuse with "permission denied".
//
// It uses one carrier at a time, since the gateway answers wherever it last
// heard from. An unanswered handshake moves the next one to the next carrier,
// and the carrier that the gateway answers on is kept.
type bind struct {
	carriers []*carrier
	incoming chan []byte
	running  sync.WaitGroup
	cancel   context.CancelFunc

	mu         sync.Mutex
	active     int
	unanswered bool
	closed     chan struct{} // nil unless WireGuard has the bind open
}

func newBind(carriers []*carrier) *bind {
	return &bind{carriers: carriers, incoming: make(chan []byte, queueLength), cancel: func() {}}
}

// start runs the carriers until stop. They outlast Open and Close, which
// WireGuard calls as it pleases. cut is called when one has lost its connection.
func (b *bind) start(cut func()) {
	var ctx context.Context
	ctx, b.cancel = context.WithCancel(context.Background())
	for i, c := range b.carriers {
		b.running.Go(func() { c.run(ctx, func(packet []byte) { b.receive(i, packet) }, cut) })
	}
}

func (b *bind) stop() {
	b.cancel()
	b.running.Wait()
}

func (b *bind) receive(from int, packet []byte) {
	b.mu.Lock()
	// Late data on a carrier that was given up must not draw the traffic back.
	if from == b.active || isHandshake(packet) {
		b.active, b.unanswered = from, false
	}
	b.mu.Unlock()
	offer(b.incoming, packet)
}

func (b *bind) carrierFor(packet []byte) *carrier {
	b.mu.Lock()
	defer b.mu.Unlock()
	if isInitiation(packet) {
		if b.unanswered {
			b.active = (b.active + 1) % len(b.carriers)
		}
		b.unanswered = true
	}
	return b.carriers[b.active]
}

// distrustTransport moves the next handshake to the next carrier.
func (b *bind) distrustTransport() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unanswered = true
}

func (b *bind) transportName() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.carriers[b.active].name
}

func (b *bind) describeFailures() string {
	failures := make([]string, len(b.carriers))
	for i, c := range b.carriers {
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
			sizes[0], senders[0] = copy(buffers[0], packet), theGateway{}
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
		offer(b.carrierFor(packet).outgoing, packet)
	}
	return nil
}

func (*bind) ParseEndpoint(string) (conn.Endpoint, error) { return theGateway{}, nil }
func (*bind) SetMark(uint32) error                        { return nil }
func (*bind) BatchSize() int                              { return 1 }

// offer queues a copy of a packet, or drops it as a full router would.
func offer(queue chan<- []byte, packet []byte) {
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

// theGateway is the only endpoint there is. The carriers know its address.
type theGateway struct{}

func (theGateway) ClearSrc()           {}
func (theGateway) SrcToString() string { return "" }
func (theGateway) SrcIP() netip.Addr   { return netip.Addr{} }
func (theGateway) DstToString() string { return "gateway" }
func (theGateway) DstToBytes() []byte  { return []byte("gateway") }
func (theGateway) DstIP() netip.Addr   { return netip.IPv6Unspecified() }
