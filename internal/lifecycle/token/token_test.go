package token_test

import (
	"context"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/token"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

var (
	shop = token.Scope{App: "shop"}
	// live has not expired on the fake clock, which starts in 2000.
	live = fly.AccessToken{ID: "t1", Name: "ci", ExpiresAt: time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)}
)

type list = []fly.AccessToken

// fakeAPI has only the calls about an app's tokens. A listed token with no name gets that of the last create, which is random.
type fakeAPI struct {
	token.API
	script   *fake.API
	lastName string
}

func newManager(api *fake.API) *token.Manager { return token.New(&fakeAPI{script: api}, fake.Policy()) }

func (f *fakeAPI) ActsAsUser() bool {
	isUser, _ := fake.Read[bool](f.script, "ActsAsUser")
	return isUser
}

func (*fakeAPI) OrganizationIDOfApp(context.Context, string) (string, error) { return "org", nil }

func (f *fakeAPI) GetApp(context.Context, string) (fly.App, error) {
	return fake.Read[fly.App](f.script, "GetApp")
}

func (f *fakeAPI) ListAppTokens(context.Context, string) ([]fly.AccessToken, error) {
	tokens, err := fake.List[fly.AccessToken](f.script, "List")
	for i := range tokens {
		if tokens[i].Name == "" {
			tokens[i].Name = f.lastName
		}
	}
	return tokens, err
}

func (f *fakeAPI) CreateAccessToken(_ context.Context, request fly.AccessTokenRequest) (fly.AccessToken, error) {
	f.lastName = request.Name
	return fake.Write[fly.AccessToken](f.script, "Create")
}

func (f *fakeAPI) RevokeAccessToken(_ context.Context, id string) error {
	return f.script.Do("Revoke", id)
}

func TestCreateLeavesNoTokenThatNobodyHas(t *testing.T) {
	made, stray := fly.AccessToken{ID: "t3"}, fly.AccessToken{ID: "t2"}
	fake.Cases{
		"the reply is lost": {
			Script: fake.Script{"Create": {fake.ErrReplyLost, made}, "List": {list{live, stray}, list{live, stray, made}}, "Revoke": {nil}},
			Want:   made.ID, Writes: []string{"Create", "Revoke t2", "Create"},
		},
		"a list shows another stray late": {
			Script: fake.Script{"Create": {fake.ErrReplyLost, made}, "List": {list{stray}, list{{ID: "t4"}, made}}, "Revoke": {nil}},
			Want:   made.ID, Writes: []string{"Create", "Revoke t2", "Create", "Revoke t4"},
		},
		"the stray cannot be revoked": {
			Script: fake.Script{"Create": {fake.ErrReplyLost}, "List": {list{stray}}, "Revoke": {fake.ErrRefused}},
			Err:    retry.ErrOutcomeUnknown, ErrText: "you can revoke it", Writes: []string{"Create", "Revoke t2"},
		},
		"it is forbidden": {Script: fake.Script{"Create": {fake.ErrForbidden}}, Err: token.ErrMayNotCreate, Writes: []string{"Create"}},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := newManager(api).Create(ctx, shop, "ci", time.Hour)
		return created.Object.ID, err
	})
}

func TestATokenIsGoneOnlyOnProof(t *testing.T) {
	appUnknown := fake.Refusal("Could not find App")
	fake.Cases{
		"one list lacks it":             {Script: fake.Script{"List": {nil, list{live}}}, Want: live},
		"it is revoked":                 {Script: fake.Script{"List": {list{{ID: live.ID, ExpiresAt: live.ExpiresAt, IsRevoked: true}}}}, Err: fly.ErrGone},
		"it has expired":                {Script: fake.Script{"List": {list{{ID: live.ID}}}}, Err: fly.ErrGone},
		"a user's list lacks it":        {Script: fake.Script{"List": {nil}, "ActsAsUser": {true}}, Err: fly.ErrGone},
		"another token's list lacks it": {Script: fake.Script{"List": {nil}, "ActsAsUser": {false}}, Err: token.ErrHidden},
		"its app is gone":               {Script: fake.Script{"List": {appUnknown}, "GetApp": {fake.ErrNotFound}}, Err: fly.ErrAppGone},
		"its app is hidden":             {Script: fake.Script{"List": {appUnknown}, "GetApp": {fake.ErrForbidden}}, Err: appUnknown},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) { return newManager(api).Get(ctx, shop, live.ID) })
}

func TestARefusedRevocationCountsOnlyIfTheTokenIsGone(t *testing.T) {
	once := []string{"Revoke t1"}
	fake.Cases{
		"it is gone":   {Script: fake.Script{"Revoke": {fake.ErrRefused}, "List": {nil}, "ActsAsUser": {true}}, Writes: once},
		"it is hidden": {Script: fake.Script{"Revoke": {fake.ErrRefused}, "List": {nil}, "ActsAsUser": {false}}, Err: fake.ErrRefused, Writes: once},
		"it is live":   {Script: fake.Script{"Revoke": {fake.ErrRefused}, "List": {list{live}}}, Err: fake.ErrRefused, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Revoke(ctx, shop, live.ID)
	})
}
