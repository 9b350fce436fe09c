// Package fly is a typed client for Fly.io's Machines API and GraphQL API.
package fly

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// The default limits of one call.
const (
	DefaultRequestTimeout = 30 * time.Second
	DefaultMaxRetries     = 6
	DialTimeout           = 10 * time.Second
)

// DialFunc opens a connection, as net.Dialer.DialContext does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Attempt describes one finished HTTP request, for logging. It contains no headers and no body.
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
	RequestTimeout  time.Duration // DefaultRequestTimeout if zero
	MaxRetries      int
	Timing          Timing
	// Route, if set, carries the Machines API calls. GraphQL calls and releases never use it.
	Route Route
	// Transport, if set, takes the place of the network. Simulations use it.
	Transport http.RoundTripper
	Log       func(context.Context, Attempt)
	// Unusable, when set, is the error that every call returns.
	Unusable error
}

// Client is safe for concurrent use.
type Client struct {
	// routeIsOpen is set once a call has opened the route.
	routeIsOpen atomic.Bool
	options     Options
	machinesAPI *api
	// machinesAPIWithoutAffinity answers as it would for another process.
	machinesAPIWithoutAffinity *api
	graphQLAPI                 *api
	webAPI                     *api
	logsAPI                    *api
	secrets                    knownSecrets
	pacer                      *pacer
	orgs                       orgCache
}

// New builds a client. It makes no request.
func New(options Options) *Client {
	options.RequestTimeout = cmp.Or(options.RequestTimeout, DefaultRequestTimeout)
	dialer := &net.Dialer{KeepAlive: 30 * time.Second}
	direct := newConnections(dialer.DialContext, http.ProxyFromEnvironment)
	if options.Transport != nil {
		direct.repeatable.Transport, direct.atMostOnce.Transport = options.Transport, options.Transport
	}
	machines := newMachinesAPI(options, direct)
	return &Client{
		options: options, machinesAPI: machines.withAffinity(), machinesAPIWithoutAffinity: machines, graphQLAPI: newGraphQLAPI(options, direct),
		webAPI: newWebAPI(options, direct, Token.bearerHeader), logsAPI: newWebAPI(options, direct, Token.restHeader),
		pacer: newPacer(options.Timing.RateLimitGap),
	}
}

// Timing returns the durations that the client was built with.
func (c *Client) Timing() Timing { return c.options.Timing }

// MaxRetries returns how many times a failed call may be retried.
func (c *Client) MaxRetries() int { return c.options.MaxRetries }

// Close closes the idle connections.
func (c *Client) Close() {
	c.machinesAPI.connections.closeIdle()
	c.graphQLAPI.connections.closeIdle()
}

// Format prints only the type's name, because fmt would otherwise print the token from the unexported fields.
func (*Client) Format(out fmt.State, _ rune) { fmt.Fprint(out, "fly.Client") }
