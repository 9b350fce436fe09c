package fly

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly/graphql"
)

// AccessToken is a named token of an app or an organization.
type AccessToken struct {
	ID, Name  string
	ExpiresAt time.Time
	IsRevoked bool
	// Secret begins with its scheme. Only the reply to the create has it.
	Secret string
}

// IsLive reports whether the token is neither revoked nor expired.
func (t AccessToken) IsLive() bool { return !t.IsRevoked && time.Now().Before(t.ExpiresAt) }

// AccessTokenRequest describes a token to create. Without App, it is for the whole organization.
type AccessTokenRequest struct {
	OrgID, App, Name string
	Expiry           time.Duration
}

func accessTokenFrom(fields graphql.TokenFields) AccessToken {
	return AccessToken{ID: fields.Id, Name: fields.Name, ExpiresAt: fields.ExpiresAt, IsRevoked: !fields.RevokedAt.IsZero()}
}

// CreateAccessToken creates a token. It is not retried if it may have taken effect.
func (c *Client) CreateAccessToken(ctx context.Context, request AccessTokenRequest) (AccessToken, error) {
	profile, parameters := "deploy_organization", map[string]string{}
	if request.App != "" {
		profile, parameters["app_id"] = "deploy", request.App
	}
	encoded, _ := json.Marshal(parameters) // Strings always encode.
	answer, err := graphql.CreateToken(ctx, graphQLTransport{client: c, atMostOnce: true}, graphql.CreateLimitedAccessTokenInput{
		OrganizationId: request.OrgID, Name: request.Name, Profile: profile, ProfileParams: encoded, Expiry: request.Expiry.String(),
	})
	if err != nil {
		return AccessToken{}, err
	}
	created := answer.CreateLimitedAccessToken.LimitedAccessToken
	token := accessTokenFrom(created.TokenFields)
	token.Secret = created.TokenHeader
	if token.ID == "" || token.Secret == "" || token.ExpiresAt.IsZero() {
		return AccessToken{}, &TransportError{Call: "GraphQL CreateToken", Sent: true, Err: errIncompleteReply}
	}
	if parsed, err := ParseToken(token.Secret); err == nil {
		c.RememberSecrets(parsed.parts()...)
	}
	return token, nil
}

// RevokeAccessToken revokes a token. Fly accepts that for one that is revoked already.
func (c *Client) RevokeAccessToken(ctx context.Context, id string) error {
	answer, err := graphql.RevokeToken(ctx, c.repeatable(), id)
	if err == nil && answer.DeleteLimitedAccessToken == nil {
		return &TransportError{Call: "GraphQL RevokeToken", Sent: true, Err: errIncompleteReply}
	}
	return err
}

// ListAppTokens lists an app's tokens, with those that are revoked or expired.
func (c *Client) ListAppTokens(ctx context.Context, app string) ([]AccessToken, error) {
	return allTokens(func(after string) (graphql.TokenPage, error) {
		answer, err := graphql.ListAppTokens(ctx, c.repeatable(), app, after)
		if err != nil {
			return graphql.TokenPage{}, err
		}
		if answer.App == nil {
			return graphql.TokenPage{}, &TransportError{Call: "GraphQL ListAppTokens", Sent: true, Err: errIncompleteReply}
		}
		return answer.App.LimitedAccessTokens, nil
	})
}

// ListOrganizationTokens is ListAppTokens for the tokens of a whole organization.
func (c *Client) ListOrganizationTokens(ctx context.Context, org string) ([]AccessToken, error) {
	return allTokens(func(after string) (graphql.TokenPage, error) {
		answer, err := graphql.ListOrganizationTokens(ctx, c.repeatable(), org, after)
		if err != nil {
			return graphql.TokenPage{}, err
		}
		if answer.Organization == nil {
			return graphql.TokenPage{}, fmt.Errorf("%q: %w", org, ErrUnknownOrg)
		}
		return answer.Organization.LimitedAccessTokens, nil
	})
}

func allTokens(fetch func(after string) (graphql.TokenPage, error)) ([]AccessToken, error) {
	return allNodes(func(after string) (tokens []AccessToken, info graphql.PageInfo, err error) {
		page, err := fetch(after)
		for _, node := range page.Nodes {
			tokens = append(tokens, accessTokenFrom(node))
		}
		return tokens, page.PageInfo, err
	})
}

// OrganizationIDOfApp returns the ID by which GraphQL knows an app's organization.
func (c *Client) OrganizationIDOfApp(ctx context.Context, app string) (string, error) {
	answer, err := graphql.GetOrganizationOfApp(ctx, c.repeatable(), app)
	if err != nil {
		return "", err
	}
	if answer.App.Organization.Id == "" {
		return "", &TransportError{Call: "GraphQL GetOrganizationOfApp", Sent: true, Err: errIncompleteReply}
	}
	return answer.App.Organization.Id, nil
}

// ActsAsUser reports whether the client has a user's own token, and not only one of an organization or an app.
func (c *Client) ActsAsUser() bool { return c.options.Token.HasUserToken() }
