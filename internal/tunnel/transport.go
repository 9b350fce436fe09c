package tunnel

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	maxPacket        = 65535
	idleInterval     = time.Second
	firstRedialPause = 50 * time.Millisecond
	maxRedialPause   = 5 * time.Second
	// This is less than the 5 s that WireGuard waits between handshakes, so that the next
	// handshake gets a new connection.
	handshakeTimeout = 4 * time.Second
)

var errNoAnswer = errors.New("no answer to the handshake")

// packetConn is one connection to the gateway. Close releases a blocked read or write.
type packetConn interface {
	// ReadPacket's result is valid until the next call.
	ReadPacket() ([]byte, error)
	WritePacket(packet []byte) error
	// Idle is called after each idleInterval in which nothing was written.
	Idle() error
	Close() error
}

// transportClient sends and receives packets over one transport, UDP or WebSocket. It connects
// only when it has something to send, so a transport that is not in use is not retried.
type transportClient struct {
	name, address string
	dial          func(ctx context.Context, address string) (packetConn, error)
	outgoing      chan []byte

	mu      sync.Mutex
	failure error
}

// transportClientsFor returns the transports to try, in order. The WebSocket is first because
// it is flyctl's default and fewer networks block it.
func transportClientsFor(transport Transport, gateway fly.PeerGateway) []*transportClient {
	var transports []*transportClient
	if transport != UDP {
		transports = append(transports, newTransportClient("WebSocket", gateway.WebSocketAddress(), dialWebSocket))
	}
	if transport != WebSocket {
		transports = append(transports, newTransportClient("UDP", gateway.UDPAddress(), dialUDP))
	}
	return transports
}

func newTransportClient(name, address string, dial func(context.Context, string) (packetConn, error)) *transportClient {
	return &transportClient{name: name, address: address, dial: dial, outgoing: make(chan []byte, queueLength), failure: errNoAnswer}
}

func (c *transportClient) describeFailure() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Sprintf("%s to %s: %v", c.name, c.address, c.failure)
}

func (c *transportClient) run(ctx context.Context, deliver func([]byte), onDisconnect func()) {
	for pause := firstRedialPause; ; pause = min(2*pause, maxRedialPause) {
		var first []byte
		select {
		case first = <-c.outgoing:
		case <-ctx.Done():
			return
		}
		received, err := c.connectAndServe(ctx, first, deliver)
		if ctx.Err() != nil {
			return
		}
		c.mu.Lock()
		c.failure = err
		c.mu.Unlock()
		if received {
			pause = firstRedialPause
		}
		if fly.Sleep(ctx, pause) != nil {
			return
		}
		onDisconnect()
	}
}

// connectAndServe runs one connection until it fails, and reports whether it received any
// packet.
func (c *transportClient) connectAndServe(ctx context.Context, first []byte, deliver func([]byte)) (received bool, err error) {
	dialCtx, cancel := context.WithTimeout(ctx, fly.DialTimeout)
	connection, err := c.dial(dialCtx, c.address)
	cancel()
	if errors.Is(err, context.DeadlineExceeded) {
		return false, fmt.Errorf("no connection within %s", fly.DialTimeout)
	}
	if err != nil {
		return false, err
	}

	ctx, fail := context.WithCancelCause(ctx)
	// A connection can die without an error, for example when a NAT drops its mapping. The
	// gateway always answers a handshake, so an unanswered one reveals that.
	var awaitingAnswer atomic.Bool
	handshakeTimer := time.AfterFunc(handshakeTimeout, func() {
		if awaitingAnswer.Load() {
			fail(errNoAnswer)
		}
	})
	defer handshakeTimer.Stop()

	var loops sync.WaitGroup
	loops.Go(func() {
		for {
			packet, err := connection.ReadPacket()
			if err != nil {
				fail(err)
				return
			}
			received = true
			awaitingAnswer.Store(false)
			deliver(packet)
		}
	})
	loops.Go(func() {
		fail(c.write(ctx, connection, first, func() {
			if !awaitingAnswer.Load() {
				handshakeTimer.Reset(handshakeTimeout)
				awaitingAnswer.Store(true)
			}
		}))
	})
	<-ctx.Done()
	_ = connection.Close()
	loops.Wait()
	return received, context.Cause(ctx)
}

func (c *transportClient) write(ctx context.Context, connection packetConn, first []byte, onHandshake func()) error {
	send := func(packet []byte) error {
		if isInitiation(packet) {
			onHandshake()
		}
		return connection.WritePacket(packet)
	}
	idle := time.NewTimer(idleInterval)
	defer idle.Stop()
	err := send(first)
	for err == nil {
		idle.Reset(idleInterval)
		select {
		case packet := <-c.outgoing:
			err = send(packet)
		case <-idle.C:
			err = connection.Idle()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}
