package secrets_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets"
)

var (
	stored    = fly.Secrets{Version: 7, Secrets: []fly.Secret{{Name: "A", Digest: "digest-a"}, {Name: "OTHER", Digest: "digest-other"}}}
	digestOfA = map[string]string{"A": "digest-a"}
)

type fakeAPI struct{ *fake.API }

func newManager(api *fake.API) *secrets.Manager { return secrets.New(fakeAPI{api}, fake.Policy()) }

func (f fakeAPI) ListSecrets(_ context.Context, _ string, minVersion int64) (fly.Secrets, error) {
	return fake.Read[fly.Secrets](f.API, "List", minVersion)
}

func (f fakeAPI) WriteSecrets(_ context.Context, app string, set map[string]string, remove []string) (fly.Secrets, error) {
	return fake.Write[fly.Secrets](f.API, "Write", app, set, remove)
}

func TestWriteReturnsTheVersionAndOnlyItsOwnDigests(t *testing.T) {
	const write = "Write shop map[A:1] [B]"
	want := []any{int64(7), digestOfA}
	fake.Cases{
		"the reply has the digests": {Script: fake.Script{"Write": {stored}}, Want: want, Writes: fake.Times(1, write)},
		"the reply lacks them":      {Script: fake.Script{"Write": {fly.Secrets{Version: 7}}, "List 7": {stored}}, Want: want, Writes: fake.Times(1, write)},
		"the app is new":            {Script: fake.Script{"Write": {fake.ErrNotFound, stored}}, Want: want, Writes: fake.Times(2, write)},
		"the write is refused":      {Script: fake.Script{"Write": {fake.ErrRefused}}, Err: fake.ErrRefused, Writes: fake.Times(1, write)},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		version, digests, err := newManager(api).Write(ctx, "shop", map[string]string{"A": "1"}, []string{"B"})
		return []any{version, digests}, err
	})
}

func TestSecretThatThisRunSetIsNotRemoved(t *testing.T) {
	api := fake.New(t, fake.Script{"Write": {stored}})
	manager, ctx := newManager(api), t.Context()
	_, _, err := manager.Write(ctx, "shop", map[string]string{"A": "1"}, nil)
	err = errors.Join(err, manager.Remove(ctx, "shop", []string{"A"}), manager.Remove(ctx, "shop", []string{"A", "B"}), manager.Remove(ctx, "blog", []string{"A"}))
	want := []string{"Write shop map[A:1] []", "Write shop map[] [B]", "Write blog map[] [A]"}
	if got := api.Writes(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got the writes %q and the error %v, want %q", got, err, want)
	}
}

func TestRemoveSucceedsOnA404OnlyIfTheAppIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for confirmed, want := range map[error]error{fly.ErrAppGone: nil, fake.ErrNotFound: fake.ErrNotFound} {
			api := fake.New(t, fake.Script{"Write": {fake.ErrNotFound}, "ConfirmAppGone": {confirmed}})
			if err := newManager(api).Remove(t.Context(), "shop", []string{"A"}); !errors.Is(err, want) {
				t.Errorf("after %q: got %v, want %v", confirmed, err, want)
			}
		}
	})
}

func TestDigests(t *testing.T) {
	fake.Cases{
		"a secret that is gone has none":          {Script: fake.Script{"List 7": {stored}}, Want: digestOfA},
		"a recreated app lacks the version":       {Script: fake.Script{"List 7": {fake.ErrRefused}, "List 0": {stored}}, Want: digestOfA},
		"an outage does not lead to a stale read": {Script: fake.Script{"List 7": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable},
		"the app is gone":                         {Script: fake.Script{"List": {fake.ErrNotFound}, "ConfirmAppGone": {fly.ErrAppGone}}, Err: fly.ErrAppGone},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Digests(ctx, "shop", []string{"A", "GONE"}, 7)
	})
}
