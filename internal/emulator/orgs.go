package emulator

import (
	"cmp"
	"encoding/binary"
	"net/http"
	"net/netip"
)

// PersonalRawSlug is the real slug of the organization that is also "personal".
const PersonalRawSlug = "emulator-user"

const (
	personalSlug   = "personal"
	defaultNetwork = "default"
)

type organization struct {
	ordinal
	id      string
	rawSlug string
	// listed is false for an organization that was created only because a request named it.
	listed   bool
	networks map[string]network
}

// A network is a private /48, identified by its number.
type network uint32

// address returns the network's address with the given last five groups.
func (n network) address(groups ...uint16) netip.Addr {
	bytes := [16]byte{0xfd, 0xaa}
	binary.BigEndian.PutUint32(bytes[2:], uint32(n))
	for i, group := range groups {
		binary.BigEndian.PutUint16(bytes[6+2*i:], group)
	}
	return netip.AddrFrom16(bytes)
}

// low16 returns the low 16 bits of n, for one group of an IPv6 address.
func low16(n int) uint16 { return uint16(n & 0xffff) }

func (o *organization) personal() bool { return o.rawSlug == PersonalRawSlug }

func (o *organization) slug() string { return either(o.personal(), o.rawSlug, personalSlug) }

func (o *organization) name() string { return either(o.personal(), o.rawSlug, "Emulator User") }

func (s *Server) restSlug(o *organization) string {
	return either(s.quirks.RealPersonalSlug, o.slug(), o.rawSlug)
}

// OrganizationID returns the opaque GraphQL ID of the organization with a slug.
// It is the same on every server.
func OrganizationID(slug string) string {
	return hashOf("organization", either(slug == personalSlug, slug, PersonalRawSlug))[:24]
}

// AddOrganization makes an organization exist and be listed.
func (s *Server) AddOrganization(slug string) {
	s.lock()
	defer s.unlock()
	s.ensureOrganization(slug).listed = true
}

func (s *Server) ensureOrganization(slug string) *organization {
	if org := s.knownOrganization(slug); org != nil {
		return org
	}
	org := &organization{ordinal: ordinal(s.nextSerial()), id: OrganizationID(slug), rawSlug: slug, networks: map[string]network{}}
	s.orgs = append(s.orgs, org)
	return org
}

func (s *Server) knownOrganization(slug string) *organization {
	return find(s.orgs, func(o *organization) bool { return o.rawSlug == slug || o.slug() == slug })
}

// organization returns the organization with a slug. It creates a missing one, unless the slug
// is malformed or Options.RestrictOrganizations is set.
func (s *Server) organization(slug string) *organization {
	if s.opts.RestrictOrganizations || !madeOf(slug, lowercase+digits+"-") {
		return s.knownOrganization(slug)
	}
	return s.ensureOrganization(slug)
}

func (s *Server) organizationsOf(g Grant) []*organization {
	if g.scoped() {
		return []*organization{s.tokenOrganization(g)}
	}
	return filter(s.orgs, func(o *organization) bool { return o.listed })
}

// authorizeOrganization resolves the slug of an organization-wide call.
func (s *Server) authorizeOrganization(c *call, slug string) (*organization, error) {
	if slug == "" {
		return nil, invalid("org_slug is required")
	}
	org := s.organization(slug)
	if org == nil {
		return nil, notFound("organization")
	}
	if c.grant.App != "" || !s.canAccessOrganization(c.grant, org) {
		return nil, forbidden()
	}
	return org, nil
}

// network returns an organization's network, which is made on first use.
func (s *Server) network(org *organization, name string) network {
	name = cmp.Or(name, defaultNetwork)
	if org.networks[name] == 0 {
		org.networks[name] = network(s.nextSerial()) //nolint:gosec // Serial numbers count up from 1 and stay far below 2^32.
	}
	return org.networks[name]
}

func checkNetworkName(name string) error {
	if name != "" && (!madeOf(name, letters+digits+"-") || !madeOf(name[:1], letters)) {
		return newAPIError(http.StatusUnprocessableEntity,
			"Validation failed: Network name must start with a letter and use only letters, numbers and dashes")
	}
	return nil
}
