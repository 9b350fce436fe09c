package fly

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

const (
	ipsRoute = appRoute + "/ip_assignments"
	// GlobalRegion is the region of an anycast address.
	GlobalRegion = "global"
)

// IPType is a kind of address through which an app is reached.
type IPType string

// The kinds of address. Only IPv4 is billed.
const (
	IPv4        IPType = "v4"
	IPv6        IPType = "v6"
	IPSharedV4  IPType = "shared_v4"
	IPPrivateV6 IPType = "private_v6"
)

// IP is an address assigned to an app.
type IP struct {
	Address string `json:"ip"`
	// RawRegion is empty or "global" for an anycast address; use Region.
	RawRegion string `json:"region"`
	Shared    bool   `json:"shared"`
	Egress    bool   `json:"egress"`
	// RawNetwork comes only from newer revisions of the API; use Network.
	RawNetwork json.RawMessage `json:"network"`
}

func (ip IP) valid() bool { return ip.Address != "" }

// Type infers the kind of address, because Fly does not report it.
func (ip IP) Type() IPType {
	switch {
	case ip.Shared:
		return IPSharedV4
	case strings.HasPrefix(strings.ToLower(ip.Address), "fdaa:"):
		return IPPrivateV6
	case strings.Contains(ip.Address, ":"):
		return IPv6
	}
	return IPv4
}

// Region returns a region's code, or GlobalRegion.
func (ip IP) Region() string {
	if ip.RawRegion == "" {
		return GlobalRegion
	}
	return ip.RawRegion
}

// Network returns the network from which a Flycast address is reached. known is false if Fly did not report it.
func (ip IP) Network() (name string, known bool) {
	var network *struct {
		Name string `json:"name"`
	}
	if json.Unmarshal(ip.RawNetwork, &network) != nil || network == nil {
		return "", false
	}
	return network.Name, true
}

// Is reports whether ip is the given address. It compares parsed values,
// because an IPv6 address can be written in many ways.
func (ip IP) Is(address string) bool {
	mine, myErr := netip.ParseAddr(ip.Address)
	other, otherErr := netip.ParseAddr(address)
	return myErr == nil && otherErr == nil && mine == other
}

// SharedIP finds the shared IPv4 address among an app's addresses.
func SharedIP(ips []IP) (IP, bool) {
	if i := slices.IndexFunc(ips, func(ip IP) bool { return ip.Shared }); i >= 0 {
		return ips[i], true
	}
	return IP{}, false
}

// SameNetwork reports whether two names refer to the same network. "" and "default" do.
func SameNetwork(a, b string) bool {
	return a == b || a == "" && b == DefaultNetwork || a == DefaultNetwork && b == ""
}

// IPRequest is the body of a request to allocate an address.
type IPRequest struct {
	Type    IPType `json:"type"`
	Region  string `json:"region,omitempty"`
	Network string `json:"network,omitempty"`
}

type ipPage struct {
	IPs        []IP   `json:"ips"`
	NextCursor string `json:"next_cursor"`
}

func (p ipPage) Contents() ([]IP, string) { return p.IPs, p.NextCursor }

// ListAllIPs lists an app's addresses, those for egress included.
func (c *Client) ListAllIPs(ctx context.Context, app string) ([]IP, error) {
	ips, err := listAll[IP, ipPage](ctx, c, call{api: c.machinesAPI, method: http.MethodGet, route: ipsRoute, args: []string{app}})
	return slices.DeleteFunc(ips, func(ip IP) bool { return !ip.valid() }), err
}

// ListIPs lists the addresses through which an app is reached. It leaves out egress addresses.
func (c *Client) ListIPs(ctx context.Context, app string) ([]IP, error) {
	ips, err := c.ListAllIPs(ctx, app)
	return slices.DeleteFunc(ips, func(ip IP) bool { return ip.Egress }), err
}

// AllocateIP allocates an address. It is not retried if it may have taken effect.
func (c *Client) AllocateIP(ctx context.Context, app string, request IPRequest) (ip IP, err error) {
	if request.Region == GlobalRegion {
		request.Region = ""
	}
	if request.Network == DefaultNetwork {
		request.Network = ""
	}
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodPost, route: ipsRoute, args: []string{app}, body: request, atMostOnce: true, read: into(&ip)})
	return ip, err
}

// ReleaseIP releases an address.
func (c *Client) ReleaseIP(ctx context.Context, app, address string) error {
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodDelete, route: ipsRoute + "/%s", args: []string{app, address}})
}
