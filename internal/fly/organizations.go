package fly

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly/graphql"
)

// PersonalOrg is the alias of the caller's own organization.
const PersonalOrg = "personal"

// ErrUnknownOrg marks an organization that does not exist or that the token cannot see.
var ErrUnknownOrg = errors.New("no such organization is visible to the token")

// Organization owns apps. A personal one has the Slug "personal" and another RawSlug.
type Organization struct {
	ID, Name, Slug, RawSlug string
	Personal                bool
}

// IsNamed reports whether slug is one of the organization's slugs or aliases.
func (o Organization) IsNamed(slug string) bool {
	return slug == o.Slug || slug == o.RawSlug || slug == PersonalOrg && o.Personal
}

func organizationFrom(org graphql.Org) Organization {
	return Organization{ID: org.Id, Name: org.Name, Slug: org.Slug, RawSlug: org.RawSlug, Personal: org.Type == graphql.OrganizationTypePersonal}
}

// GetOrganization finds an organization by either of its slugs.
func (c *Client) GetOrganization(ctx context.Context, slug string) (Organization, error) {
	return c.orgs.get(ctx, slug, c.fetchOrganization)
}

// TryOrganization is GetOrganization with a short timeout, for a caller that can do without the result.
func (c *Client) TryOrganization(ctx context.Context, slug string) (Organization, error) {
	ctx, cancel := c.optionalLookup(ctx)
	defer cancel()
	return c.GetOrganization(ctx, slug)
}

func (c *Client) fetchOrganization(ctx context.Context, slug string) (Organization, error) {
	answer, err := graphql.GetOrganization(ctx, c.repeatable(), slug)
	if err == nil && answer.Organization != nil {
		return organizationFrom(*answer.Organization), nil
	}
	if _, refused := errors.AsType[*APIError](err); err != nil && (!refused || IsTransient(err) || IsUnauthenticated(err)) {
		return Organization{}, err
	}
	// A scoped token may be unable to look up "personal". The list also shows the user which slugs would work.
	orgs, err := c.ListOrganizations(ctx)
	if err != nil {
		return Organization{}, err
	}
	slugs := make([]string, len(orgs))
	for i, org := range orgs {
		if org.IsNamed(slug) {
			return org, nil
		}
		slugs[i] = org.Slug
	}
	return Organization{}, fmt.Errorf("%q: %w, which sees %q", slug, ErrUnknownOrg, slugs)
}

// ListOrganizations lists the organizations that the token can see.
func (c *Client) ListOrganizations(ctx context.Context) ([]Organization, error) {
	nodes, err := allNodes(func(after string) ([]graphql.Org, graphql.PageInfo, error) {
		answer, err := graphql.ListOrganizations(ctx, c.repeatable(), after)
		if err != nil {
			return nil, graphql.PageInfo{}, err
		}
		return answer.Organizations.Nodes, answer.Organizations.PageInfo, nil
	})
	var orgs []Organization
	for _, node := range nodes {
		if node.Id != "" {
			orgs = append(orgs, organizationFrom(node))
		}
	}
	return orgs, err
}

// realSlug resolves "personal", which GraphQL may not do for a scoped token.
func (c *Client) realSlug(ctx context.Context, slug string) (string, error) {
	if slug != PersonalOrg {
		return slug, nil
	}
	org, err := c.GetOrganization(ctx, slug)
	return org.RawSlug, err
}

// SameOrg reports whether two slugs name one organization. Only "personal" needs a lookup.
func (c *Client) SameOrg(ctx context.Context, a, b string) (bool, error) {
	if a == b || a != PersonalOrg && b != PersonalOrg {
		return a == b, nil
	}
	if a == PersonalOrg {
		a = b
	}
	org, err := c.TryOrganization(ctx, a)
	if errors.Is(err, ErrUnknownOrg) {
		return false, nil
	}
	return org.IsNamed(PersonalOrg), err
}

// DefaultOrg returns the token's only organization, or else "personal".
func (c *Client) DefaultOrg(ctx context.Context) (string, error) {
	slugs, err := c.visibleOrgs(ctx)
	if err != nil {
		return "", fmt.Errorf("finding the token's organization (setting org makes this needless): %w", err)
	}
	if len(slugs) == 1 {
		return slugs[0], nil
	}
	return PersonalOrg, nil
}

func (c *Client) visibleOrgs(ctx context.Context) ([]string, error) {
	brief, cancel := c.optionalLookup(ctx)
	defer cancel()
	var slugs []string
	if orgs, err := c.ListOrganizations(brief); err == nil {
		for _, org := range orgs {
			slugs = append(slugs, org.Slug)
		}
		return slugs, nil
	} else if ctx.Err() != nil {
		return nil, err
	}
	var current struct {
		Tokens []struct {
			OrgSlug string `json:"org_slug"`
		} `json:"tokens"`
	}
	err := c.do(ctx, call{api: c.machinesAPI, method: http.MethodGet, route: "/tokens/current", read: into(&current)})
	for _, token := range current.Tokens {
		if token.OrgSlug != "" && !slices.Contains(slugs, token.OrgSlug) {
			slugs = append(slugs, token.OrgSlug)
		}
	}
	return slugs, err
}
