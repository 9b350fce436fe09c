// Package fly is a typed client for Fly.io's Machines API and GraphQL API.
package fly

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"time"
)

// Defaults for the bounds of one call.
const (
	DefaultRequestTimeout = 30 * time.Second
	DefaultMaxRetries     = 6
	DialTimeout           = 10 * time.Second
)

// DialFunc opens a connection, as net.Dialer.DialContext does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Route is a private way to the Machines API, such as a tunnel.
type Route interface {
	// Open readies the route. It is called before every request, outside that
	// request's own deadline, and its error is final.
	Open(ctx context.Context) error
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Attempt describes one finished HTTP exchange. It holds no header or body.
type Attempt struct {
	Method, Path string
	Status       int
	RequestID    string
	Took         time.Duration
	Err          error
}

// Options configure a Client.
type Options struct {
	Token           Token
	Endpoint        *url.URL // from ParseEndpoint
	GraphQLEndpoint *url.URL // from ParseGraphQLEndpoint
	UserAgent       string
	RequestTimeout  time.Duration
	MaxRetries      int
	Timing          Timing
	// Route, when set, carries the Machines API calls. GraphQL stays public.
	Route Route
	Log   func(context.Context, Attempt)
	// Unusable, when set, is the answer to every call.
	Unusable error
}

// Client is safe for concurrent use.
type Client struct {
	options Options
	rest    *http.Client
	graphQL *http.Client
	pacer   *pacer
	orgs    orgCache
}

// New builds a client. It makes no request.
func New(options Options) *Client {
	dialer := &net.Dialer{Timeout: DialTimeout, KeepAlive: 30 * time.Second}
	client := &Client{options: options, pacer: newPacer(options.Timing.Pace)}
	client.graphQL = newHTTPClient(dialer.DialContext, http.ProxyFromEnvironment)
	client.rest = client.graphQL
	if options.Route != nil {
		client.rest = newHTTPClient(options.Route.DialContext, nil)
	}
	return client
}

// Timing gives the pauses that the client was built with.
func (c *Client) Timing() Timing { return c.options.Timing }

// MaxRetries is how often a failed call may be repeated.
func (c *Client) MaxRetries() int { return c.options.MaxRetries }

// Close drops the idle connections.
func (c *Client) Close() {
	c.rest.CloseIdleConnections()
	c.graphQL.CloseIdleConnections()
}

func newHTTPClient(dial DialFunc, proxy func(*http.Request) (*url.URL, error)) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               proxy,
			DialContext:         dial,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: DialTimeout,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     30 * time.Second,
			// Without pings, every retry would reuse a connection that has died in silence.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: DialTimeout},
		},
		// A redirect would carry the token to an address that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
