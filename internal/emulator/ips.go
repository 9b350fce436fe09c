package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	ipV4       = "v4"
	ipV6       = "v6"
	ipShared   = "shared_v4"
	ipPrivate  = "private_v6"
	ipEgressV4 = "egress_v4"
	ipEgressV6 = "egress_v6"
	egressPair = "egress_pair"

	globalRegion = "global"
)

// IP is an address assigned to an app. Public ones come from ranges reserved for documentation
// and benchmarks, so they never belong to a real host.
type IP struct {
	// ID is the "ip_" ID that only GraphQL shows. A shared address has none.
	ID      string
	Address string
	// Type is v4, v6, shared_v4, private_v6, egress_v4 or egress_v6.
	Type string
	// Region is "global" unless the address is regional.
	Region string
	// Network and Org say where a private_v6 address is reachable from. The
	// default network is "default".
	Network, Org string
	ServiceName  string
	CreatedAt    time.Time
}

type ipJSON struct {
	IP          *string        `json:"ip"`
	Pair        *ipPairJSON    `json:"ip_pair,omitempty"`
	Region      string         `json:"region"`
	ServiceName string         `json:"service_name"`
	Shared      bool           `json:"shared"`
	Egress      bool           `json:"egress,omitempty"`
	Network     *ipNetworkJSON `json:"network,omitempty"`
	CreatedAt   string         `json:"created_at"`
}

type ipPairJSON struct {
	V4 string `json:"v4"`
	V6 string `json:"v6"`
}

type ipNetworkJSON struct {
	Name    string `json:"name"`
	OrgSlug string `json:"org_slug"`
}

func isEgress(ipType string) bool { return strings.HasPrefix(ipType, "egress_") }

func (s *Server) ipToJSON(ip *IP) ipJSON {
	body := ipJSON{
		IP:          &ip.Address,
		Region:      ip.Region,
		ServiceName: ip.ServiceName,
		Shared:      ip.Type == ipShared,
		Egress:      isEgress(ip.Type),
		CreatedAt:   formatSeconds(ip.CreatedAt),
	}
	if ip.Type == ipPrivate && !s.quirks.FlycastOmitsNetwork {
		body.Network = &ipNetworkJSON{ip.Network, s.restSlug(s.knownOrganization(ip.Org))}
	}
	return body
}

// HideIPsOnce makes the next list of an app's addresses empty, although the app keeps them.
func (s *Server) HideIPsOnce(appName string) error {
	s.lock()
	defer s.unlock()
	a := s.apps[appName]
	if a == nil || a.deleted {
		return fmt.Errorf("the emulator has no app %q", appName)
	}
	a.hideIPs = true
	return nil
}

func (s *Server) listIPs(c *call) (reply, error) {
	if c.app.hideIPs && !c.direct {
		c.app.hideIPs = false
		return jsonReply(http.StatusOK, map[string][]ipJSON{"ips": {}}), nil
	}
	return jsonReply(http.StatusOK, map[string][]ipJSON{"ips": convert(c.app.ips, s.ipToJSON)}), nil
}

func (s *Server) assignIP(c *call) (reply, error) {
	body, err := decodeBody[struct {
		Type        string `json:"type"`
		Region      string `json:"region"`
		OrgSlug     string `json:"org_slug"`
		Network     string `json:"network"`
		ServiceName string `json:"service_name"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	want := IP{Type: body.Type, Region: body.Region, Org: body.OrgSlug, Network: body.Network, ServiceName: body.ServiceName}
	if err := s.checkIPRequest(want); err != nil {
		return reply{}, err
	}
	if want, err = s.scopeIP(c.app, want); err != nil {
		return reply{}, err
	}
	status := either(s.quirks.CreatesAnswer201, http.StatusOK, http.StatusCreated)

	if want.Type == egressPair {
		v4, v6 := want, want
		v4.Type, v6.Type = ipEgressV4, ipEgressV6
		pair := s.ipToJSON(s.addIP(c.app, v4))
		pair.IP, pair.Pair = nil, &ipPairJSON{*pair.IP, s.addIP(c.app, v6).Address}
		return jsonReply(status, pair), nil
	}
	first := find(c.app.ips, func(ip *IP) bool {
		return ip.Type == want.Type && ip.Region == want.Region && ip.Network == want.Network && ip.Org == want.Org
	})
	switch {
	case first != nil && want.Type == ipShared && s.quirks.SecondSharedIPRefused:
		return reply{}, newAPIError(http.StatusConflict, "already_exists: app already has a shared ip address")
	case first != nil && (want.Type == ipShared || s.quirks.RepeatedIPReturnsFirst && !c.direct):
		return jsonReply(status, s.ipToJSON(first)), nil
	}
	return jsonReply(status, s.ipToJSON(s.addIP(c.app, want))), nil
}

func (s *Server) checkIPRequest(want IP) error {
	switch want.Type {
	case ipShared, ipPrivate:
		if want.Region != "" {
			return invalid("region is not supported for %s addresses", want.Type)
		}
		return nil
	case ipV4, ipV6:
		if want.Region == "" || want.Region == globalRegion {
			return nil
		}
		_, err := usableRegion(want.Region)
		return err
	case ipEgressV4, ipEgressV6, egressPair:
		_, err := usableRegion(want.Region)
		return err
	}
	return newAPIError(http.StatusBadRequest, "invalid ip address type")
}

// scopeIP fills in where an address is reachable from.
func (s *Server) scopeIP(a *app, ip IP) (IP, error) {
	ip.Region = cmp.Or(ip.Region, globalRegion)
	if ip.Type != ipPrivate {
		ip.Org, ip.Network = "", ""
		return ip, nil
	}
	org := s.organization(cmp.Or(ip.Org, a.org.rawSlug))
	if org == nil {
		return ip, notFound("organization")
	}
	// The default is the organization's network, even for an app on another.
	ip.Org, ip.Network = org.slug(), cmp.Or(ip.Network, defaultNetwork)
	return ip, checkNetworkName(ip.Network)
}

func (s *Server) addIP(a *app, ip IP) *IP {
	if ip.Address == "" {
		ip.Address = s.newAddress(ip)
	}
	if ip.ID == "" && ip.Type != ipShared {
		ip.ID = newID("ip_")
	}
	ip.CreatedAt = cmp.Or(ip.CreatedAt, s.now)
	a.ips = append(a.ips, &ip)
	return &ip
}

func (s *Server) newAddress(ip IP) string {
	n := s.nextSerial()
	switch ip.Type {
	case ipShared:
		return fmt.Sprintf("203.0.113.%d", 1+n%254)
	case ipV4, ipEgressV4:
		return fmt.Sprintf("198.%d.%d.%d", 18+n>>16&1, n>>8&255, n&255)
	case ipPrivate:
		return s.network(s.knownOrganization(ip.Org), ip.Network).address(0, 1, 0, low16(n>>16), low16(n)).String()
	default:
		return fmt.Sprintf("2001:db8:1::%x:%x", 1+n>>16, n&0xffff)
	}
}

func (s *Server) releaseIP(c *call) (reply, error) {
	address, err := netip.ParseAddr(c.params.name)
	if err != nil {
		return reply{}, invalid("invalid ip address %q", c.params.name)
	}
	i := slices.IndexFunc(c.app.ips, func(ip *IP) bool { return netip.MustParseAddr(ip.Address) == address })
	if i < 0 {
		return reply{}, notFound("ip assignment")
	}
	c.app.ips = slices.Delete(c.app.ips, i, i+1)
	return reply{status: http.StatusNoContent}, nil
}
