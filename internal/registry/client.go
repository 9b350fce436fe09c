// Package registry puts images into Fly's registry, from another registry or from an archive.
// It streams them, writes no file, and runs no credential helper.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// bufferBytes saves most of the system calls that a large layer would take.
const bufferBytes = 256 << 10

// flyUser is the user name that goes with Fly's token.
const flyUser = "x"

// Login is a user name and a password for one registry.
type Login struct{ Address, Username, Password string }

// Apps is the part of Fly's client that this package uses.
type Apps interface {
	GetApp(ctx context.Context, name string) (fly.App, error)
}

// Options configure a Client.
type Options struct {
	// Endpoint is where Fly's registry is. References always call it fly.RegistryHost.
	Endpoint *url.URL
	Token    fly.Token
	Apps     Apps
	// TokenHost is another host that is configured to get Fly's token, and so may be the one that the registry sends a client to for its login.
	TokenHost string
	Logins    []Login
	UserAgent string
	// StallTimeout is how long a request may go without any progress.
	StallTimeout time.Duration
	Policy       retry.Policy
	// Unusable, when set, is the error that every call returns.
	Unusable error
}

// Client is safe for concurrent use.
type Client struct {
	options Options
	network *http.Transport
}

// New builds a client. It makes no request.
func New(options Options) *Client {
	return &Client{options: options, network: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: fly.DialTimeout, KeepAlive: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: fly.DialTimeout, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute,
		ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
	}}
}

// Close closes the idle connections.
func (c *Client) Close() { c.network.CloseIdleConnections() }

// Format prints only the type's name, because fmt would otherwise print the passwords.
func (*Client) Format(out fmt.State, _ rune) { fmt.Fprint(out, "registry.Client") }

// HostOf returns the registry that an address names, with or without a scheme or a path. Docker Hub has one name for all of its own.
func HostOf(address string) (string, error) {
	host := strings.TrimSpace(address)
	if _, rest, hasScheme := strings.Cut(host, "://"); hasScheme {
		host = rest
	}
	host, _, _ = strings.Cut(strings.ToLower(host), "/")
	registry, err := name.NewRegistry(strings.Replace(host, "registry-1.docker.io", name.DefaultRegistry, 1), name.StrictValidation)
	if err != nil || strings.Contains(host, "@") {
		// The error does not quote the input, which could be a password in the wrong place.
		return "", errors.New(`it is not a registry's address; write a host such as "ghcr.io"`)
	}
	return registry.RegistryStr(), nil
}

// location is a reference, with the way to reach its registry.
type location struct {
	name.Reference
	options []remote.Option
}

// locate returns where a reference is, and attaches only that registry's credentials.
func (c *Client) locate(ctx context.Context, reference string) (location, error) {
	if c.options.Unusable != nil {
		return location{}, c.options.Unusable
	}
	parsed, err := name.ParseReference(reference)
	if err != nil {
		return location{}, fmt.Errorf("%q is not an image's reference", reference)
	}
	host := strings.ToLower(parsed.Context().RegistryStr())
	guard := &guard{next: stallTransport{c.network, c.options.StallTimeout}, allowsHTTP: func(to *url.URL) bool { return fly.IsPrivateHost(to.Hostname()) }}
	auth := authn.Anonymous
	if endpoint := c.options.Endpoint; host == fly.RegistryHost || host == endpoint.Host {
		reference, host = endpoint.Host+reference[len(host):], endpoint.Host
		auth = &authn.Basic{Username: flyUser, Password: c.options.Token.RegistryPassword()}
		guard.trusts = func(to *url.URL) bool { return to.Host == endpoint.Host || to.Host == c.options.TokenHost }
		guard.allowsHTTP = func(to *url.URL) bool { return endpoint.Scheme == "http" && fly.IsPrivateHost(to.Hostname()) }
	} else {
		guard.trusts = func(to *url.URL) bool { return c.sharesLogin(to, host) }
		if login, ok := c.loginFor(host); ok {
			auth = &authn.Basic{Username: login.Username, Password: login.Password}
		}
	}
	var naming []name.Option
	if guard.allowsHTTP(&url.URL{Host: host}) {
		naming = append(naming, name.Insecure) // The library then falls back on plain HTTP.
	}
	parsed, err = name.ParseReference(reference, naming...)
	return location{Reference: parsed, options: []remote.Option{
		remote.WithContext(ctx), remote.WithAuth(auth), remote.WithTransport(guard), remote.WithUserAgent(c.options.UserAgent),
		// The whole copy is retried, and then skips what has arrived, so the library must not retry too.
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}), remote.WithRetryPredicate(func(error) bool { return false }), remote.WithRetryStatusCodes(),
	}}, err
}

// loginHosts holds the hosts at which well-known registries take their logins.
var loginHosts = map[string]string{name.DefaultRegistry: "auth.docker.io", "registry.gitlab.com": "gitlab.com"}

func (c *Client) loginFor(host string) (Login, bool) {
	for _, login := range c.options.Logins {
		if own, _ := HostOf(login.Address); own == host {
			return login, true
		}
	}
	return Login{}, false
}

// sharesLogin reports whether an address may get a registry's login. Another host
// may if it is in loginHosts, or if the user has given it the same login.
func (c *Client) sharesLogin(address *url.URL, registry string) bool {
	host := strings.ToLower(address.Host)
	if host == registry || address.Scheme == "https" && host == loginHosts[registry] {
		return true
	}
	own, _ := c.loginFor(registry)
	other, isListed := c.loginFor(host)
	return isListed && other.Username == own.Username && other.Password == own.Password
}
