package secrets_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets"
)

var (
	stored = fly.Secrets{Version: 7, Secrets: []fly.Secret{{Name: "A", Digest: "digest-a"}, {Name: "OTHER", Digest: "digest-other"}}}
	onlyA  = map[string]fly.Secret{"A": stored.Secrets[0]}
)

type fakeAPI struct{ *fake.API }

func newManager(api *fake.API) *secrets.Manager { return secrets.New(fakeAPI{api}, fake.Policy()) }

func (f fakeAPI) ListSecrets(_ context.Context, _ string, minVersion int64) (fly.Secrets, error) {
	return fake.Read[fly.Secrets](f.API, "List", minVersion)
}

func (f fakeAPI) WriteSecrets(_ context.Context, app string, set map[string]string, remove []string) (fly.Secrets, error) {
	return fake.Write[fly.Secrets](f.API, "Write", app, set, remove)
}

func named(names ...string) map[string]fly.Secret {
	secrets := map[string]fly.Secret{}
	for _, name := range names {
		secrets[name] = fly.Secret{Name: name}
	}
	return secrets
}

func TestWriteReturnsTheVersionAndOnlyItsOwnSecrets(t *testing.T) {
	const write = "Write shop map[A:1] [B]"
	want := secrets.Written{Version: 7, Set: onlyA}
	fake.Cases{
		"the reply has the digests": {Script: fake.Script{"List": {nil}, "Write": {stored}}, Want: want, Writes: fake.Times(1, write)},
		"the reply lacks them":      {Script: fake.Script{"List": {nil}, "Write": {fly.Secrets{Version: 7}}, "List 7": {stored}}, Want: want, Writes: fake.Times(1, write)},
		"the app is new":            {Script: fake.Script{"List": {nil}, "Write": {fake.ErrNotFound, stored}}, Want: want, Writes: fake.Times(2, write)},
		"the write is refused":      {Script: fake.Script{"List": {nil}, "Write": {fake.ErrRefused}}, Err: fake.ErrRefused, Writes: fake.Times(1, write)},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Write(ctx, "shop", secrets.Change{Set: map[string]string{"A": "1"}, Remove: named("B")})
	})
}

func datedA(second int) fly.Secrets {
	return fly.Secrets{Version: 7, Secrets: []fly.Secret{{Name: "A", UpdatedAt: fmt.Sprintf("2026-01-01T00:00:0%dZ", second)}}}
}

func TestNewOwnerChangesTheDate(t *testing.T) {
	const write = "Write shop map[A:1] []"
	fake.Cases{
		"the former write is older":               {Script: fake.Script{"List": {datedA(0)}, "Write": {datedA(1)}}, Writes: fake.Times(1, write)},
		"the former write was in the same second": {Script: fake.Script{"List": {datedA(1)}, "Write": {datedA(1), datedA(2)}}, Writes: fake.Times(2, write), Waits: time.Second},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		_, err := newManager(api).Write(ctx, "shop", secrets.Change{Set: map[string]string{"A": "1"}})
		return nil, err
	})
}

func TestRemove(t *testing.T) {
	fake.Cases{
		"it is as its owner wrote it": {Script: fake.Script{"List 7": {datedA(1)}, "Write": {nil}}, Want: []string(nil), Writes: []string{"Write shop map[] [A]"}},
		"it has been written since":   {Script: fake.Script{"List 7": {datedA(2)}}, Want: []string{"A"}},
		"the app is gone":             {Script: fake.Script{"List": {fake.ErrNotFound}, "ConfirmAppGone": {fly.ErrAppGone}}, Want: []string(nil)},
		"another 404 is an error":     {Script: fake.Script{"List": {fake.ErrNotFound}, "ConfirmAppGone": {fake.ErrNotFound}}, Err: fake.ErrNotFound},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Remove(ctx, "shop", map[string]fly.Secret{"A": datedA(1).Secrets[0]}, 7)
	})
}

func TestSecretThatThisRunSetIsNotRemoved(t *testing.T) {
	api := fake.New(t, fake.Script{"List": {nil}, "Write": {stored}})
	manager := newManager(api)
	write := func(app string, change secrets.Change) error {
		_, err := manager.Write(t.Context(), app, change)
		return err
	}
	err := errors.Join(write("shop", secrets.Change{Set: map[string]string{"A": "1"}}), write("shop", secrets.Change{Remove: named("A")}),
		write("shop", secrets.Change{Remove: named("A", "B")}), write("blog", secrets.Change{Remove: named("A")}))
	want := []string{"Write shop map[A:1] []", "Write shop map[] [B]", "Write blog map[] [A]"}
	if got := api.Writes(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got the writes %q and the error %v, want %q", got, err, want)
	}
}

func TestGet(t *testing.T) {
	fake.Cases{
		"a secret that is gone is left out":       {Script: fake.Script{"List 0": {nil}, "List 7": {stored}}, Want: onlyA},
		"a recreated app lacks the version":       {Script: fake.Script{"List 7": {fake.ErrRefused}, "List 0": {stored}}, Want: onlyA},
		"an outage does not lead to a stale read": {Script: fake.Script{"List 0": {stored}, "List 7": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable},
		"the app is gone":                         {Script: fake.Script{"List": {fake.ErrNotFound}, "ConfirmAppGone": {fly.ErrAppGone}}, Err: fly.ErrAppGone},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Get(ctx, "shop", map[string]string{"A": "digest-a", "GONE": "digest-gone"}, 7)
	})
}
