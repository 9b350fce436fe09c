// Package live is what the live tests and the probes share: an account at Fly.io, or at whatever the
// endpoint variables name, plain requests to it, and the sweep of what they have left there.
package live

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Prefix begins the name of everything that a test or a probe creates.
const Prefix = "tf-acc-test-"

const requestTimeout = 2 * time.Minute

// Account is an organization, with the way to reach it.
type Account struct {
	// Variables are the provider's environment for it.
	Variables map[string]string
	Org       string
	Token     fly.Token
	// Machines ends in /v1.
	Machines, GraphQL, Registry, Depot *url.URL
	// Transport, if set, takes the place of the network.
	Transport http.RoundTripper
}

// NewAccount reads the provider's environment variables. It makes no request.
func NewAccount(getenv func(string) string) (*Account, error) {
	a := &Account{Org: cmp.Or(getenv("FLY_ORG"), fly.PersonalOrg)}
	a.Variables = map[string]string{"FLY_API_TOKEN": cmp.Or(getenv("FLY_API_TOKEN"), getenv("FLY_ACCESS_TOKEN")), "FLY_ORG": a.Org}
	if strings.TrimSpace(a.Variables["FLY_API_TOKEN"]) == "" {
		return nil, errors.New("a live run needs FLY_API_TOKEN, and FLY_ORG unless the organization is the personal one")
	}
	var errs []error
	endpoint := func(variable, fallback string, parse func(string) (*url.URL, error)) *url.URL {
		a.Variables[variable] = getenv(variable)
		address, err := parse(cmp.Or(getenv(variable), fallback))
		errs = append(errs, err)
		return address
	}
	a.Machines = endpoint("FLY_HTTP_ENDPOINT", fly.PublicEndpoint, fly.ParseEndpoint)
	a.GraphQL = endpoint("FLY_GRAPHQL_ENDPOINT", fly.PublicGraphQLEndpoint, fly.ParseGraphQLEndpoint)
	a.Registry = endpoint("FLY_REGISTRY_ENDPOINT", fly.RegistryHost, fly.ParseRegistryEndpoint)
	a.Depot = endpoint("FLY_DEPOT_ENDPOINT", fly.PublicDepotEndpoint, fly.ParseDepotEndpoint)
	var err error
	a.Token, err = fly.ParseToken(a.Variables["FLY_API_TOKEN"])
	if err = errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	isPublic := func(address *url.URL) bool { return !fly.IsPrivateHost(address.Hostname()) }
	if a.IsEmulated() && slices.ContainsFunc([]*url.URL{a.GraphQL, a.Registry, a.Depot}, isPublic) {
		return nil, errors.New("FLY_HTTP_ENDPOINT names an emulator, so FLY_GRAPHQL_ENDPOINT, FLY_REGISTRY_ENDPOINT and FLY_DEPOT_ENDPOINT must too; " +
			"`fly-emulator -- COMMAND` sets them all")
	}
	return a, nil
}

// IsEmulated reports whether the Machines API is on loopback.
func (a *Account) IsEmulated() bool {
	address, err := netip.ParseAddr(a.Machines.Hostname())
	return err == nil && address.IsLoopback() || a.Machines.Hostname() == "localhost"
}

// Client returns the provider's client for the account. The caller must close it.
func (a *Account) Client() *fly.Client {
	return fly.New(fly.Options{
		Token: a.Token, Endpoint: a.Machines, GraphQLEndpoint: a.GraphQL, Transport: a.Transport, MaxRetries: fly.DefaultMaxRetries, Timing: fly.DefaultTiming(),
	})
}

// Organization looks the organization up. GraphQL may not know the slug "personal" for a scoped token, and the client gets around that.
func (a *Account) Organization(ctx context.Context) (fly.Organization, error) {
	client := a.Client()
	defer client.Close()
	return client.GetOrganization(ctx, a.Org)
}

// Reply is the answer to a plain request.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// SendOnce makes one request, without the provider's client. It sends the account's token unless the header has an Authorization.
func (a *Account) SendOnce(ctx context.Context, method, address, body string, header http.Header) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("Authorization", "Bearer "+a.Token.RegistryPassword())
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, header)
	response, err := (&http.Client{Transport: a.Transport}).Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, content}, err
}

// Send is SendOnce, and waits out a rate limit.
func (a *Account) Send(ctx context.Context, method, address, body string, header http.Header) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for {
		reply, err := a.SendOnce(ctx, method, address, body, header)
		if reply.Status != http.StatusTooManyRequests || fly.Sleep(ctx, time.Second) != nil {
			return reply, err
		}
	}
}
