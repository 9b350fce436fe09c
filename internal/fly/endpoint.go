package fly

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// The addresses of Fly's APIs.
const (
	PublicEndpoint        = "https://api.machines.dev"
	InternalEndpoint      = "http://_api.internal:4280"
	PublicGraphQLEndpoint = "https://api.fly.io/graphql"
	PublicDepotEndpoint   = "https://api.depot.dev"
	RegistryHost          = "registry.fly.io"
)

// ParseEndpoint returns the /v1 URL for a Machines API address, with or without a scheme or /v1.
func ParseEndpoint(text string) (*url.URL, error) {
	endpoint, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	endpoint.Path = strings.TrimSuffix(endpoint.Path, "/v1") + "/v1"
	return endpoint, nil
}

// ParseGraphQLEndpoint resolves a GraphQL address. One without a path gets /graphql.
func ParseGraphQLEndpoint(text string) (*url.URL, error) {
	endpoint, err := parseAddress(text)
	if err == nil && endpoint.Path == "" {
		endpoint.Path = "/graphql"
	}
	return endpoint, err
}

// ParseRegistryEndpoint resolves the address of Fly's registry.
func ParseRegistryEndpoint(text string) (*url.URL, error) {
	endpoint, err := parseAddress(text)
	if err == nil && endpoint.Path != "" && endpoint.Path != "/v2" {
		return nil, errors.New("a registry's address takes no path; write a host such as " + RegistryHost)
	}
	return endpoint, err
}

// ParseDepotEndpoint resolves the address of the API of Fly's builder.
func ParseDepotEndpoint(text string) (*url.URL, error) { return parseAddress(text) }

func parseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	// A token can look like a host name, and resolving it would send it to a DNS server.
	if token := stripSchemes(text); isMacaroon(token) || strings.HasPrefix(token, "fo1_") {
		return nil, errors.New("it is a token, not an address; write a URL such as " + PublicEndpoint)
	}
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	// The error does not quote the input, which could be a token pasted in the wrong place.
	if err != nil || address.Hostname() == "" || !validPort(address.Port()) || !parsesAgain(address) {
		return nil, errors.New("it is not an address; write a host such as api.machines.dev, or a URL such as " + PublicEndpoint)
	}
	if address.User != nil || address.RawQuery != "" || address.ForceQuery || address.Fragment != "" {
		return nil, errors.New("an endpoint takes no user name, query or fragment")
	}
	private := IsPrivateHost(address.Hostname())
	switch {
	case bare && private:
		address.Scheme = "http"
	case address.Scheme == "http" && !private:
		return nil, fmt.Errorf("plain HTTP would send the token unencrypted to %s; use https://%s "+
			"(http is only for loopback, private-range, .internal and .flycast addresses)", address.Hostname(), address.Host)
	case address.Scheme != "http" && address.Scheme != "https":
		return nil, fmt.Errorf("the scheme is %q; use https", address.Scheme)
	}
	address.Path, address.RawPath = strings.TrimRight(address.Path, "/"), ""
	return address, nil
}

// parsesAgain reports whether the URL's string form can be parsed. Requests are built from that
// string, and net/url writes some IPv6 zones in a form that it cannot parse.
func parsesAgain(address *url.URL) bool {
	_, err := url.Parse(address.String())
	return err == nil
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}

// IsPrivateHost reports whether a host may be reached by plain HTTP.
func IsPrivateHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate()
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return host == "localhost" || strings.HasSuffix(host, ".internal") || strings.HasSuffix(host, ".flycast")
}
