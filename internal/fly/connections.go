package fly

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"time"
)

// connections holds the HTTP clients, and so the connection pools, for one API.
type connections struct {
	repeatable *http.Client
	// atMostOnce uses only HTTP/1.1, where net/http replays a write only if none of it was sent. Over
	// HTTP/2, net/http silently replays any request whose stream is reset with PROTOCOL_ERROR, and a proxy
	// may reset a stream after it has forwarded the request.
	atMostOnce *http.Client
}

func newConnections(dial DialFunc, proxy func(*http.Request) (*url.URL, error)) connections {
	return connections{repeatable: newHTTPClient(dial, proxy, true), atMostOnce: newHTTPClient(dial, proxy, false)}
}

// withJar returns connections that share these pools, and keep cookies.
func (c connections) withJar(jar http.CookieJar) connections {
	repeatable, atMostOnce := *c.repeatable, *c.atMostOnce
	repeatable.Jar, atMostOnce.Jar = jar, jar
	return connections{repeatable: &repeatable, atMostOnce: &atMostOnce}
}

// send sends the request with the client that suits the call.
//
//nolint:gosec // G704: the host is an endpoint that the user configured, and path arguments are escaped.
func (c connections) send(call call, request *http.Request) (*http.Response, error) {
	if call.atMostOnce {
		return c.atMostOnce.Do(request)
	}
	return c.repeatable.Do(request)
}

func (c connections) closeIdle() {
	c.repeatable.CloseIdleConnections()
	c.atMostOnce.CloseIdleConnections()
}

func newHTTPClient(dial DialFunc, proxy func(*http.Request) (*url.URL, error), http2 bool) *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(http2)
	return &http.Client{
		Transport: &http.Transport{
			Proxy: proxy,
			// net/http lets a dial outlive its request, so the request's deadline does not bound it.
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				ctx, cancel := context.WithTimeout(ctx, DialTimeout)
				defer cancel()
				return dial(ctx, network, address)
			},
			Protocols:           &protocols,
			TLSHandshakeTimeout: DialTimeout,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     30 * time.Second,
			// Without pings, every retry would reuse a connection that has silently died.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: DialTimeout},
		},
		// A redirect would carry the token to an address that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
