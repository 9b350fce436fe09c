package emulator

import (
	"cmp"
	"net/http"
	"strings"
	"time"
)

const userEmail = "user@example.com"

// Grant is what a token may do. The zero Grant is a user's token with full
// rights, which is what any token not given to [Server.AddToken] has.
type Grant struct {
	// Org limits the token to the organization with this slug. Other
	// organizations' apps answer 403.
	Org string
	// App makes it the deploy token of one app. It cannot list or create apps.
	App string
	// ReadOnly makes every write answer 403.
	ReadOnly bool
	// Expired makes every request answer 401, except that the registry says that it knows no such app.
	Expired bool

	expiresAt time.Time
}

func (g Grant) scoped() bool { return g.Org != "" || g.App != "" }

// AddToken gives a token limited rights, or changes them. The token may be in
// any form that an Authorization header takes.
func (s *Server) AddToken(token string, grant Grant) {
	s.lock()
	defer s.unlock()
	if grant.Org != "" {
		s.ensureOrganization(grant.Org)
	}
	for _, part := range tokenParts(token) {
		s.grants[part] = grant
	}
}

// tokenParts strips the Bearer and FlyV1 prefixes from a header, and splits the rest at commas
// and spaces.
func tokenParts(header string) []string {
	header = strings.TrimSpace(header)
	for {
		scheme, rest, _ := strings.Cut(header, " ")
		if !strings.EqualFold(scheme, "Bearer") && !strings.EqualFold(scheme, "FlyV1") {
			break
		}
		header = strings.TrimSpace(rest)
	}
	return strings.FieldsFunc(header, func(r rune) bool { return r == ',' || r == ' ' })
}

// authenticate finds the call's grant and reports whether its token is valid.
func (s *Server) authenticate(c *call) bool {
	return s.authenticateParts(c, tokenParts(c.Header.Get("Authorization")))
}

func (s *Server) authenticateParts(c *call, parts []string) bool {
	for _, part := range parts {
		if grant, ok := s.grants[part]; ok {
			c.grant = grant
			return !s.hasLapsed(grant)
		}
	}
	return len(parts) > 0
}

func (s *Server) hasLapsed(g Grant) bool {
	return g.Expired || !g.expiresAt.IsZero() && !s.now.Before(g.expiresAt)
}

// tokenOrganization returns the only organization that a scoped token can access.
func (s *Server) tokenOrganization(g Grant) *organization {
	if a := s.apps[g.App]; a != nil && g.Org == "" {
		return a.org
	}
	return s.knownOrganization(cmp.Or(g.Org, personalSlug))
}

func (s *Server) canAccessOrganization(g Grant, org *organization) bool {
	return !g.scoped() || s.tokenOrganization(g) == org
}

func (s *Server) canAccessApp(g Grant, a *app) bool {
	return s.canAccessOrganization(g, a.org) && (g.App == "" || g.App == a.name)
}

func (s *Server) createDeployToken(c *call) (reply, error) {
	if c.grant.scoped() {
		return reply{}, forbidden()
	}
	body, err := decodeBody[struct {
		Expiry string `json:"expiry"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	life, err := time.ParseDuration(cmp.Or(body.Expiry, "175200h"))
	if err != nil || life <= 0 {
		return reply{}, invalid("invalid expiry %q", body.Expiry)
	}
	token := "fm2_" + randomText(letters+digits, 64)
	s.grants[token] = Grant{Org: c.app.org.rawSlug, App: c.app.name, expiresAt: s.now.Add(life)}
	return jsonReply(http.StatusOK, map[string]string{"token": "FlyV1 " + token}), nil
}

type tokenJSON struct {
	TokenID      string   `json:"token_id"`
	User         string   `json:"user"`
	Organization string   `json:"organization"`
	OrgSlug      string   `json:"org_slug"`
	Apps         []string `json:"apps,omitempty"`
}

func (s *Server) describeToken(c *call) (reply, error) {
	tokens := convert(s.organizationsOf(c.grant), func(org *organization) tokenJSON {
		return tokenJSON{
			TokenID:      hashOf(c.Header.Get("Authorization"), org.id)[:16],
			User:         userEmail,
			Organization: org.name(),
			OrgSlug:      s.restSlug(org),
			Apps:         strings.Fields(c.grant.App),
		}
	})
	return jsonReply(http.StatusOK, map[string][]tokenJSON{"tokens": tokens}), nil
}
