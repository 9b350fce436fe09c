package emulator

import (
	"cmp"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gql"
)

// NamedToken is a copy of a token that GraphQL has made, without its secret.
type NamedToken struct {
	ID, Name string
	// Org is the organization's slug. App is empty for a token of the whole organization.
	Org, App  string
	ExpiresAt time.Time
}

type namedToken struct {
	ordinal
	NamedToken
	org *organization
	// permission and discharge are the two macaroons of its secret.
	permission, discharge string
	revokedAt             time.Time
}

func (s *Server) addNamedToken(org *organization, want NamedToken) *namedToken {
	want.ID, want.Org = cmp.Or(want.ID, randomText(letters+digits, 32)), org.slug()
	token := &namedToken{ordinal: ordinal(s.nextSerial()), NamedToken: want, org: org}
	token.permission, token.discharge = "fm2_"+randomText(letters+digits, 64), "fm2_"+randomText(letters+digits, 32)
	s.grants[token.permission] = Grant{Org: org.rawSlug, App: want.App, expiresAt: want.ExpiresAt}
	s.namedTokens = append(s.namedTokens, token)
	return token
}

func (s *Server) revoke(token *namedToken) {
	token.revokedAt = cmp.Or(token.revokedAt, s.now)
	s.grants[token.permission] = Grant{Expired: true}
}

// forgetTokensOf keeps the tokens of a deleted app from working for another of its name.
func (s *Server) forgetTokensOf(a *app) {
	for _, token := range s.namedTokens {
		if token.App == a.name {
			s.revoke(token)
		}
	}
	s.namedTokens = filter(s.namedTokens, func(token *namedToken) bool { return token.App != a.name })
}

func (s *Server) liveTokens() []*namedToken {
	return filter(s.namedTokens, func(token *namedToken) bool { return !s.hasLapsed(s.grants[token.permission]) })
}

// NamedTokens returns the tokens that are neither revoked nor expired.
func (s *Server) NamedTokens() []NamedToken {
	s.lock()
	defer s.unlock()
	return convert(s.liveTokens(), func(token *namedToken) NamedToken { return token.NamedToken })
}

// SeedNamedToken adds a token, as another user would. Only Name is required, and it lasts a day by default.
func (s *Server) SeedNamedToken(seed NamedToken) NamedToken {
	s.lock()
	defer s.unlock()
	seed.ExpiresAt = cmp.Or(seed.ExpiresAt, s.now.Add(24*time.Hour))
	return s.addNamedToken(s.ensureOrganization(cmp.Or(seed.Org, personalSlug)), seed).NamedToken
}

// RevokeNamedToken revokes a token without an API call.
func (s *Server) RevokeNamedToken(id string) error {
	s.lock()
	defer s.unlock()
	token := find(s.namedTokens, func(token *namedToken) bool { return token.ID == id })
	if token == nil {
		return fmt.Errorf("the emulator has no token %q", id)
	}
	s.revoke(token)
	return nil
}

func tokenObject(token *namedToken) gql.Object {
	var revokedAt string
	if !token.revokedAt.IsZero() {
		revokedAt = formatSeconds(token.revokedAt)
	}
	return gql.Object{
		"id":          gql.Is(token.ID),
		"name":        gql.Is(token.Name),
		"expiresAt":   gql.Is(formatSeconds(token.ExpiresAt)),
		"revokedAt":   gql.Optional(revokedAt),
		"tokenHeader": gql.Holds(nil),
	}
}

// listTokens lists the tokens of an app or, for no app, of the whole organization. Revoked and expired ones stay listed.
func (r resolvers) listTokens(org *organization, appName string) gql.Resolver {
	return gql.With(func(args pageArgs) (gql.Value, error) {
		areHidden := r.s.quirks.ScopedTokenListsNoTokens && r.call.grant.scoped()
		tokens := filter(r.s.namedTokens, func(token *namedToken) bool { return !areHidden && token.org == org && token.App == appName })
		return connection(r, tokens, args, tokenObject)
	})
}

func (r resolvers) createToken(args struct {
	Input struct {
		OrganizationID, Name, Profile, Expiry string
		ProfileParams                         struct {
			App string `json:"app_id"`
		}
	}
}) (gql.Value, error) {
	in := args.Input
	org, err := r.writableOrganization(in.OrganizationID, "createLimitedAccessToken")
	if err != nil {
		return nil, err
	}
	if r.call.grant.scoped() {
		return nil, r.refused("createlimitedaccesstoken")
	}
	life, err := time.ParseDuration(cmp.Or(in.Expiry, "175200h"))
	if err != nil || life <= 0 {
		return nil, r.fail("UNPROCESSABLE", "Invalid expiry %q", in.Expiry)
	}
	want := NamedToken{Name: in.Name, ExpiresAt: r.s.now.Add(life).Truncate(time.Second)}
	switch in.Profile {
	case "deploy_organization":
	case "deploy":
		a, err := r.visibleApp(in.ProfileParams.App)
		if err != nil || a.org != org {
			return nil, r.missing("App")
		}
		want.App = a.name
	default:
		return nil, r.fail("UNPROCESSABLE", "Unknown profile %q", in.Profile)
	}
	token := r.s.addNamedToken(org, want)
	created := tokenObject(token)
	created["tokenHeader"] = gql.Is("FlyV1 " + token.permission + "," + token.discharge)
	return gql.Object{"limitedAccessToken": gql.Holds(created)}, nil
}

func (r resolvers) revokeToken(args struct{ Input struct{ ID string } }) (gql.Value, error) {
	token := find(r.s.namedTokens, func(token *namedToken) bool { return token.ID == args.Input.ID })
	switch grant := r.call.grant; {
	case token == nil || !r.s.canAccessOrganization(grant, token.org):
		return nil, r.missing("LimitedAccessToken")
	case grant.ReadOnly || grant.App != "" && grant.App != token.App:
		return nil, r.refused("deletelimitedaccesstoken")
	}
	r.s.revoke(token)
	return gql.Object{"clientMutationId": gql.Holds(nil)}, nil
}
