package addon_test

import (
	"context"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/addon"
)

var (
	cache = fly.AddOn{ID: "a1", Name: "cache", Type: fly.Redis}
	ref   = addon.Ref{ID: cache.ID, Type: fly.Redis, Org: "acme"}
)

// fakeAPI has only the calls that these tests make.
type fakeAPI struct {
	addon.API
	script *fake.API
}

func newManager(api *fake.API) *addon.Manager { return addon.New(fakeAPI{script: api}, fake.Policy()) }

func (f fakeAPI) GetAddOn(context.Context, string) (fly.AddOn, error) {
	return fake.Read[fly.AddOn](f.script, "Get")
}

func (f fakeAPI) ListAddOns(context.Context, string, fly.AddOnType) ([]fly.AddOn, error) {
	return fake.List[fly.AddOn](f.script, "List")
}

func (f fakeAPI) DeleteAddOn(context.Context, string) error { return f.script.Do("Delete") }

func (f fakeAPI) CreateAddOn(context.Context, fly.AddOnRequest) (fly.AddOn, error) {
	return fake.Write[fly.AddOn](f.script, "Create")
}

func TestCreateWaitsForTheNameOfADeletedAddOn(t *testing.T) {
	successor, once := fly.AddOn{ID: "a2", Name: "cache", Type: fly.Redis}, []string{"Create"}
	listed, suffixed := []fly.AddOn{cache}, []fly.AddOn{{ID: "a1", Name: "cache-x1"}}
	script := func(read any, lists ...any) fake.Script {
		return fake.Script{"Get": {read}, "List": lists, "Create": {successor}}
	}
	fake.Cases{
		"it leaves the list":         {Script: script(fake.ErrNotFound, listed, listed, nil), Want: successor, Writes: once},
		"it stays in the list":       {Script: script(fake.ErrNotFound, listed), ErrText: "an add-on named cache", Waits: 30 * time.Second},
		"it is not deleted":          {Script: script(cache, listed), ErrText: "an add-on named cache"},
		"it cannot be read":          {Script: script(fake.ErrUnavailable, listed), ErrText: "an add-on named cache"},
		"a longer name is in use":    {Script: script(cache, suffixed), Want: successor, Writes: once},
		"a longer name stays listed": {Script: script(fake.ErrNotFound, suffixed), Want: successor, Writes: once, Waits: 30 * time.Second},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := newManager(api).Create(ctx, fly.Organization{RawSlug: "acme"}, fly.AddOnRequest{Type: fly.Redis, Name: "cache"}, false)
		return created.Object, err
	})
}

func TestAnAddOnIsGoneOnlyOnProof(t *testing.T) {
	missing := func(lists ...any) fake.Script { return fake.Script{"Get": {fake.ErrNotFound}, "List": lists} }
	fake.Cases{
		"its organization lacks it":  {Script: missing(nil), Err: fly.ErrGone},
		"it leaves the list late":    {Script: missing([]fly.AddOn{cache}, nil), Err: fly.ErrGone},
		"it stays in the list":       {Script: missing([]fly.AddOn{cache}), Err: addon.ErrHidden, Waits: 30 * time.Second},
		"its organization is hidden": {Script: missing(fly.ErrUnknownOrg), Err: addon.ErrHidden},
		"the list is down":           {Script: missing(fake.ErrUnavailable), Err: fake.ErrUnavailable},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) { return newManager(api).Get(ctx, ref) })
}

func TestDelete(t *testing.T) {
	once := []string{"Delete"}
	fake.Cases{
		"it is gone already": {Script: fake.Script{"Delete": {fake.ErrNotFound}, "Get": {fake.ErrNotFound}, "List": {nil}}, Writes: once},
		"it is hidden":       {Script: fake.Script{"Delete": {fake.ErrNotFound}, "Get": {fake.ErrNotFound}, "List": {fly.ErrUnknownOrg}}, Err: addon.ErrHidden, Writes: once},
		"it can be read":     {Script: fake.Script{"Delete": {fake.ErrNotFound}, "Get": {cache}}, Err: fake.ErrNotFound, Writes: once},
		"Fly refuses":        {Script: fake.Script{"Delete": {fake.ErrRefused}}, Err: fake.ErrRefused, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) { return nil, newManager(api).Delete(ctx, ref) })
}
