// Package tunnel reaches Fly's private network through WireGuard in user space.
// It needs no TUN device, no netlink socket and no privilege: one ordinary UDP
// socket or one outbound TCP connection is enough.
package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Transport is the way that WireGuard's packets travel to the gateway.
type Transport string

// The transports. Auto uses whichever of the other two answers.
const (
	Auto      Transport = "auto"
	UDP       Transport = "udp"
	WebSocket Transport = "websocket"
)

const (
	// This leaves time to remove the peer and still report a failure within a minute.
	defaultSetupTimeout  = 50 * time.Second
	defaultValidateEvery = 2 * time.Minute
	// Terraform kills a provider less than 2 s after it stops serving.
	closeLimit = 1500 * time.Millisecond
)

var errClosed = errors.New("the tunnel is closed")

// Options configure a Tunnel. Only Client is required.
type Options struct {
	// Client manages the peer. It must not itself be routed through the tunnel.
	Client *fly.Client
	// Org defaults to the token's own organization.
	Org string
	// Region defaults to the region of the nearest gateway.
	Region    string
	Transport Transport
	// Warn receives warnings for the user.
	Warn func(summary, detail string)
	// Log receives progress messages, which never contain a key.
	Log func(ctx context.Context, message string)

	setupTimeout, validateEvery time.Duration
}

// Tunnel is a fly.Route. It is safe for concurrent use.
type Tunnel struct {
	options Options
	peers   *peerManager

	mu      sync.Mutex
	current *openAttempt       // nil until the first Open
	stop    context.CancelFunc // ends run
	closed  bool

	stopped  chan struct{}
	closeErr error // set before stopped is closed
}

// openAttempt is one attempt to open the tunnel. Its result is set before done is closed.
type openAttempt struct {
	done    chan struct{}
	session *session
	err     error
}

// New builds a tunnel. It does nothing until the first Open.
func New(options Options) *Tunnel {
	options.Transport = cmp.Or(options.Transport, Auto)
	options.setupTimeout = cmp.Or(options.setupTimeout, defaultSetupTimeout)
	options.validateEvery = cmp.Or(options.validateEvery, defaultValidateEvery)
	if options.Warn == nil {
		options.Warn = func(string, string) {}
	}
	if options.Log == nil {
		options.Log = func(context.Context, string) {}
	}
	return &Tunnel{options: options, peers: &peerManager{options: options}, stopped: make(chan struct{})}
}

// Open waits until the tunnel is up. The first call starts the setup, which continues even if
// that caller's context ends, because other callers share it. A failed setup is not retried.
func (t *Tunnel) Open(ctx context.Context) error {
	_, err := t.session(ctx)
	return err
}

// DialContext opens a TCP connection to an IPv6 address or a name in the private network.
func (t *Tunnel) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" && network != "tcp6" {
		return nil, net.UnknownNetworkError(network)
	}
	session, err := t.session(ctx)
	if err != nil {
		return nil, err
	}
	return session.dial(ctx, address)
}

// Close removes the peer, for which it allows 1.5 s, and then ends every
// connection. Its error names a peer that may remain.
func (t *Tunnel) Close() error {
	t.mu.Lock()
	t.closed = true
	stop := t.stop
	t.mu.Unlock()
	if stop == nil {
		return nil
	}
	stop()
	<-t.stopped
	return t.closeErr
}

func (t *Tunnel) session(ctx context.Context) (*session, error) {
	attempt, err := t.start(ctx)
	if err != nil {
		return nil, err
	}
	select {
	case <-attempt.done:
		return attempt.session, attempt.err
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for the WireGuard tunnel to open: %w", ctx.Err())
	}
}

func (t *Tunnel) start(ctx context.Context) (*openAttempt, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, errClosed
	}
	if t.current == nil {
		t.current = &openAttempt{done: make(chan struct{})}
		// The caller's values are kept because its logger is among them.
		ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
		go t.run(ctx, t.current)
	}
	return t.current, nil
}

// reopen makes callers wait for a new attempt.
func (t *Tunnel) reopen() *openAttempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current = &openAttempt{done: make(chan struct{})}
	return t.current
}
