// Package token makes and revokes the named tokens of apps and organizations.
package token

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// markLength is the number of random characters that end a token's name at Fly.
const markLength = 10

var (
	// ErrMayNotCreate marks Fly's refusal of the provider's own token.
	ErrMayNotCreate = errors.New("the provider's token may not make tokens")
	// ErrHidden marks a token that is not listed, and that is not known to be gone.
	ErrHidden = errors.New("it is not among the tokens that Fly lists to the provider's token")

	errListed = errors.New("it is listed")
)

// API is the part of the client that this package uses.
type API interface {
	ActsAsUser() bool
	GetOrganization(ctx context.Context, slug string) (fly.Organization, error)
	OrganizationIDOfApp(ctx context.Context, app string) (string, error)
	GetApp(ctx context.Context, name string) (fly.App, error)
	ListAppTokens(ctx context.Context, app string) ([]fly.AccessToken, error)
	ListOrganizationTokens(ctx context.Context, org string) ([]fly.AccessToken, error)
	CreateAccessToken(ctx context.Context, request fly.AccessTokenRequest) (fly.AccessToken, error)
	RevokeAccessToken(ctx context.Context, id string) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// Scope is what a token is for. It has either an app or an organization.
type Scope struct{ App, Org string }

// MayCreate reports whether the provider's token is of the kind that Fly lets make tokens.
func (m *Manager) MayCreate() bool { return m.api.ActsAsUser() }

// Create makes one token. Names are not unique, so the name at Fly ends in a random mark, which proves that a
// token is this call's. Only the reply has the secret, so a token whose reply was lost is revoked and made again.
func (m *Manager) Create(ctx context.Context, scope Scope, name string, expiry time.Duration) (retry.Created[fly.AccessToken], error) {
	var created retry.Created[fly.AccessToken]
	orgID, err := m.organizationID(ctx, scope)
	if err != nil {
		return created, err
	}
	request := fly.AccessTokenRequest{OrgID: orgID, App: scope.App, Expiry: expiry}
	request.Name = fmt.Sprintf("%s (terraform %s)", name, strings.ToLower(rand.Text()[:markLength]))

	sends := 0
	// revoked keeps a list that lags from showing a stray twice.
	revoked := map[string]bool{}
	write := retry.Write[fly.AccessToken]{
		Lag: m.policy.Lag.List,
		Send: func() (fly.AccessToken, error) {
			sends++
			return m.api.CreateAccessToken(ctx, request)
		},
		Find: func(ctx context.Context) (fly.AccessToken, bool, error) {
			found, err := m.revokeStrays(ctx, scope, request.Name, revoked)
			return fly.AccessToken{}, found, err
		},
	}
	for try := 0; ; try++ {
		token, wasLost, err := retry.AtMostOnce(ctx, m.policy, write)
		switch {
		case errors.Is(err, retry.ErrOutcomeUnknown):
			return created, fmt.Errorf("%w. %s", err, strayNote(request.Name))
		case fly.IsDenied(err):
			// The cause is not wrapped, because the usual advice for it is a token of the organization.
			return created, fmt.Errorf("%w: %s", ErrMayNotCreate, err.Error())
		case err != nil:
			return created, err
		case wasLost && (try >= m.policy.MaxRetries || ctx.Err() != nil):
			return created, errors.New("the reply that held the token was lost, so the token was revoked; run Terraform again")
		case wasLost:
			continue
		}
		created.Object = token
		if sends > 1 {
			// An earlier request may have arrived after the search for it had ended.
			revoked[token.ID] = true
			if _, err := m.revokeStrays(ctx, scope, request.Name, revoked); err != nil {
				created.Warning = fmt.Sprintf("The create was sent more than once. If `fly tokens list` shows another token named %q "+
					"than %s, revoke it. Looking for one failed: %v.", request.Name, token.ID, err)
			}
		}
		return created, nil
	}
}

func strayNote(name string) string {
	return fmt.Sprintf("If `fly tokens list` shows a token named %q, nobody has its secret, and you can revoke it", name)
}

// revokeStrays revokes the tokens of a marked name that are not in settled, and adds them to it.
func (m *Manager) revokeStrays(ctx context.Context, scope Scope, markedName string, settled map[string]bool) (found bool, err error) {
	tokens, err := m.list(ctx, scope)
	if err != nil {
		return false, err
	}
	for _, token := range tokens {
		if token.Name != markedName || settled[token.ID] {
			continue
		}
		if err := m.api.RevokeAccessToken(ctx, token.ID); err != nil {
			return false, err
		}
		settled[token.ID], found = true, true
	}
	return found, nil
}

func (m *Manager) organizationID(ctx context.Context, scope Scope) (id string, err error) {
	if scope.App == "" {
		org, err := m.api.GetOrganization(ctx, scope.Org)
		return org.ID, err
	}
	whileAppIsNew := func(err error) time.Duration {
		if fly.IsAppUnknownToGraphQL(err) {
			return m.policy.Lag.AppRoutes
		}
		return 0
	}
	err = m.policy.For(ctx, whileAppIsNew, func() (err error) {
		id, err = m.api.OrganizationIDOfApp(ctx, scope.App)
		return err
	})
	return id, err
}

func (m *Manager) list(ctx context.Context, scope Scope) ([]fly.AccessToken, error) {
	if scope.App != "" {
		return m.api.ListAppTokens(ctx, scope.App)
	}
	org, err := m.api.GetOrganization(ctx, scope.Org)
	if err != nil {
		return nil, err
	}
	return m.api.ListOrganizationTokens(ctx, org.RawSlug)
}

// Get reads a token without its secret. It returns fly.ErrGone for one that is revoked or expired, or whose app is gone.
func (m *Manager) Get(ctx context.Context, scope Scope, id string) (token fly.AccessToken, err error) {
	err = m.policy.Twice(ctx, func() error {
		tokens, err := m.list(ctx, scope)
		i := slices.IndexFunc(tokens, func(each fly.AccessToken) bool { return each.ID == id })
		if i < 0 {
			return err
		}
		token = tokens[i]
		return errListed
	})
	switch {
	case errors.Is(err, errListed) && token.IsLive():
		return token, nil
	case errors.Is(err, errListed), err == nil && m.api.ActsAsUser():
		return token, fly.ErrGone
	case err == nil:
		// Fly may list no tokens to one of an organization or an app.
		return token, ErrHidden
	case fly.IsAppUnknownToGraphQL(err):
		// GraphQL says the same of an app that the token may not see.
		if _, appErr := m.api.GetApp(ctx, scope.App); fly.IsNotFound(appErr) {
			return token, fly.ErrAppGone
		}
	}
	return token, err
}

// Revoke revokes a token. One that is gone already counts as revoked.
func (m *Manager) Revoke(ctx context.Context, scope Scope, id string) error {
	err := m.api.RevokeAccessToken(ctx, id)
	if err != nil && !fly.IsTransient(err) {
		if _, readErr := m.Get(ctx, scope, id); errors.Is(readErr, fly.ErrGone) {
			return nil
		}
	}
	return err
}
