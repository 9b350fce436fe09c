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
	lastRedialPause  = 5 * time.Second
	// Under WireGuard's 5 s between handshakes, so that its next gets a new connection.
	handshakeSilenceLimit = 4 * time.Second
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

// carrier moves packets over one transport. It connects when it has something
// to send, so a transport that is not in use is not retried.
type carrier struct {
	name, address string
	dial          func(ctx context.Context, address string) (packetConn, error)
	outgoing      chan []byte

	mu      sync.Mutex
	failure error
}

// carriersFor puts the WebSocket first: it is flyctl's default, and gets through more networks.
func carriersFor(transport Transport, gateway fly.PeerGateway) []*carrier {
	var carriers []*carrier
	if transport != UDP {
		carriers = append(carriers, newCarrier("WebSocket", gateway.WebSocketAddress(), dialWebSocket))
	}
	if transport != WebSocket {
		carriers = append(carriers, newCarrier("UDP", gateway.UDPAddress(), dialUDP))
	}
	return carriers
}

func newCarrier(name, address string, dial func(context.Context, string) (packetConn, error)) *carrier {
	return &carrier{name: name, address: address, dial: dial, outgoing: make(chan []byte, queueLength), failure: errNoAnswer}
}

func (c *carrier) describeFailure() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Sprintf("%s to %s: %v", c.name, c.address, c.failure)
}

func (c *carrier) run(ctx context.Context, deliver func([]byte), cut func()) {
	for pause := firstRedialPause; ; pause = min(2*pause, lastRedialPause) {
		var first []byte
		select {
		case first = <-c.outgoing:
		case <-ctx.Done():
			return
		}
		heard, err := c.connectAndServe(ctx, first, deliver)
		if ctx.Err() != nil {
			return
		}
		c.mu.Lock()
		c.failure = err
		c.mu.Unlock()
		if heard {
			pause = firstRedialPause
		}
		if fly.Sleep(ctx, pause) != nil {
			return
		}
		cut()
	}
}

// connectAndServe runs one connection until it fails, and tells whether it ever brought a packet.
func (c *carrier) connectAndServe(ctx context.Context, first []byte, deliver func([]byte)) (heard bool, err error) {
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
	// A connection can die in silence, as when a NAT forgets it. A handshake is
	// the one packet that is always answered, so it shows that.
	var awaitingAnswer atomic.Bool
	silence := time.AfterFunc(handshakeSilenceLimit, func() {
		if awaitingAnswer.Load() {
			fail(errNoAnswer)
		}
	})
	defer silence.Stop()

	var halves sync.WaitGroup
	halves.Go(func() {
		for {
			packet, err := connection.ReadPacket()
			if err != nil {
				fail(err)
				return
			}
			heard = true
			awaitingAnswer.Store(false)
			deliver(packet)
		}
	})
	halves.Go(func() {
		fail(c.write(ctx, connection, first, func() {
			if !awaitingAnswer.Load() {
				silence.Reset(handshakeSilenceLimit)
				awaitingAnswer.Store(true)
			}
		}))
	})
	<-ctx.Done()
	connection.Close()
	halves.Wait()
	return heard, context.Cause(ctx)
}

func (c *carrier) write(ctx context.Context, connection packetConn, first []byte, initiating func()) error {
	send := func(packet []byte) error {
		if isInitiation(packet) {
			initiating()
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
