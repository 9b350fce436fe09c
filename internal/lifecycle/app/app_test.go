package app_test

import (
	"context"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/app"
)

var policy = fake.Policy()

type fakeAPI struct{ *fake.API }

func newManager(api *fake.API) *app.Manager { return app.New(fakeAPI{api}, policy, fakeAPI{api}) }

func (f fakeAPI) CreateApp(_ context.Context, name, org, network, _ string) error {
	return f.Do("CreateApp", name, org, network)
}

func (f fakeAPI) GetApp(context.Context, string) (fly.App, error) {
	return fake.Read[fly.App](f.API, "GetApp")
}

func (f fakeAPI) ProbeApp(ctx context.Context, name string) error {
	_, err := f.GetApp(ctx, name)
	return err
}

func (f fakeAPI) ListApps(_ context.Context, org string) ([]fly.App, error) {
	return fake.List[fly.App](f.API, "ListApps", org)
}

func (f fakeAPI) DeleteApp(context.Context, string) error { return f.Do("DeleteApp") }

func (f fakeAPI) CreateDeployToken(context.Context, string, string) (string, error) {
	return fake.Write[string](f.API, "CreateDeployToken")
}

func (f fakeAPI) TryOrganization(context.Context, string) (fly.Organization, error) {
	return fake.Read[fly.Organization](f.API, "TryOrganization")
}

func (f fakeAPI) ListConfirmed(context.Context, string) ([]fly.Volume, error) {
	return fake.List[fly.Volume](f.API, "ListConfirmed")
}

func (f fakeAPI) ListMachines(context.Context, string, fly.MachineFilter) ([]fly.Machine, error) {
	return fake.List[fly.Machine](f.API, "ListMachines")
}

func (f fakeAPI) ListIPs(context.Context, string) ([]fly.IP, error) {
	return fake.List[fly.IP](f.API, "ListIPs")
}

func (fakeAPI) ListEgressIPs(context.Context, string) ([]fly.IP, error) { return nil, nil }

func (fakeAPI) ListVolumes(context.Context, string) ([]fly.Volume, error) { return nil, nil }
func (fakeAPI) ListSecrets(context.Context, string, int64) (fly.Secrets, error) {
	return fly.Secrets{}, nil
}
func (fakeAPI) ListCertificateHostnames(context.Context, string) ([]string, error) { return nil, nil }

func TestRequireEmpty(t *testing.T) {
	own, machine := []fly.IP{{Address: "192.0.2.1"}}, []fly.Machine{{ID: "m1", State: fly.StateStarted}}
	fake.Cases{
		"its own address does not count": {Script: fake.Script{"ListMachines": {nil}, "ListIPs": {own}}, Waits: policy.Poll},
		"a list lags behind a destroy":   {Script: fake.Script{"ListMachines": {machine, nil}, "ListIPs": {nil}}, Waits: policy.Poll},
		"one empty list is no proof": {
			Script: fake.Script{"ListMachines": {nil, machine}, "ListIPs": {nil}}, Err: app.ErrNotEmpty, ErrText: "1 machine", Waits: policy.Lag.Write,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).RequireEmpty(ctx, "shop", "192.0.2.1")
	})
}

func TestRequireNoMachineWith(t *testing.T) {
	ours := fly.Machine{State: fly.StateStarted, Config: fly.Config{"metadata": map[string]any{"ours": "1"}}}
	fake.Cases{
		"another's machine does not count": {Script: fake.Script{"ListMachines": {[]fly.Machine{{State: fly.StateStarted}}}}, Waits: policy.Poll},
		"one with the key does":            {Script: fake.Script{"ListMachines": {[]fly.Machine{ours}}}, Err: app.ErrNotEmpty, Waits: policy.Lag.Write},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).RequireNoMachineWith(ctx, "shop", "ours")
	})
}

func ownShop() fly.App {
	shop := fly.App{Name: "shop"}
	shop.Organization.Slug = "acme"
	return shop
}

func TestCreate(t *testing.T) {
	const create = "CreateApp shop acme tenant"
	once := fake.Times(1, create)
	fake.Cases{
		"an app that exists is not adopted": {Script: fake.Script{"GetApp": {ownShop()}}, ErrText: "already exists"},
		"an invalid token stops the create": {Script: fake.Script{"GetApp": {fake.ErrUnauthenticated}}, Err: fake.ErrUnauthenticated},
		"a 403 for the name does not":       {Script: fake.Script{"GetApp": {fake.ErrForbidden}, "CreateApp": {nil}}, Writes: once},
		"after a lost reply the key proves that the app is ours": {
			Script: fake.Script{"GetApp": {fake.ErrNotFound, fake.ErrUnauthenticated, ownShop()}, "CreateApp": {fake.ErrReplyLost, nil}},
			Writes: fake.Times(2, create),
		},
		"an app that was made with another key is not the lost result": {
			Script:  fake.Script{"GetApp": {fake.ErrNotFound, ownShop()}, "CreateApp": {fake.ErrReplyLost, fake.ErrNameTaken}},
			ErrText: "already exists", Writes: fake.Times(2, create),
		},
		"another run took the name a moment ago": {
			Script:  fake.Script{"GetApp": {fake.ErrNotFound, fake.ErrNotFound, ownShop()}, "CreateApp": {fake.ErrNameTaken}},
			ErrText: "already exists", Writes: once,
		},
		"a stranger has the name": {
			Script: fake.Script{"GetApp": {fake.ErrNotFound}, "CreateApp": {fake.ErrNameTaken}},
			Err:    fake.ErrNameTaken, ErrText: "choose another", Writes: once, Waits: policy.Lag.Write,
		},
		"an unknown organization explains a refusal": {
			Script: fake.Script{"GetApp": {fake.ErrNotFound}, "CreateApp": {fake.ErrRefused}, "TryOrganization": {fly.ErrUnknownOrg}},
			Err:    fly.ErrUnknownOrg, Writes: once,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Create(ctx, "shop", "acme", "tenant")
	})
}

func TestAwaitVisible(t *testing.T) {
	fake.Cases{
		"a new app answers 404 and 401 at first": {Script: fake.Script{"GetApp": {fake.ErrNotFound, fake.ErrUnauthenticated, ownShop()}}},
		"the wait is bounded":                    {Script: fake.Script{"GetApp": {fake.ErrNotFound}}, Err: fake.ErrNotFound, Waits: policy.Windows.NewApp},
		"a 403 is final":                         {Script: fake.Script{"GetApp": {fake.ErrForbidden}}, Err: fake.ErrForbidden},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).AwaitVisible(ctx, "shop")
	})
}

func TestGetFindsTheNetwork(t *testing.T) {
	listing := func(reply any) fake.Script { return fake.Script{"GetApp": {ownShop()}, "ListApps acme": {reply}} }
	fake.Cases{
		"a 404 proves absence":     {Script: fake.Script{"GetApp": {fake.ErrNotFound}}, Err: fly.ErrGone},
		"a 403 does not":           {Script: fake.Script{"GetApp": {fake.ErrForbidden}}, Err: fake.ErrForbidden},
		"the app names it":         {Script: fake.Script{"GetApp": {fly.App{Network: "tenant"}}}, Want: "tenant"},
		"the list names it":        {Script: listing([]fly.App{{Name: "shop", Network: "tenant"}, {Name: "blog"}}), Want: "tenant"},
		"the list names none":      {Script: listing([]fly.App{{Name: "shop"}}), Want: fly.DefaultNetwork},
		"the token may not list":   {Script: listing(fake.ErrForbidden), Want: ""},
		"the list meets an outage": {Script: listing(fake.ErrUnavailable), Err: fake.ErrUnavailable},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		found, err := newManager(api).Get(ctx, "shop", true)
		return found.Network, err
	})
}

func TestDelete(t *testing.T) {
	once := []string{"DeleteApp"}
	fake.Cases{
		"a volume stops it":              {Script: fake.Script{"ListConfirmed": {[]fly.Volume{{ID: "vol_1"}}}}, ErrText: "vol_1"},
		"a failed volume list stops it":  {Script: fake.Script{"ListConfirmed": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable},
		"an app that is gone is deleted": {Script: fake.Script{"ListConfirmed": {fly.ErrAppGone}}},
		"it waits until the name is free": {
			Script: fake.Script{"ListConfirmed": {nil}, "DeleteApp": {nil}, "GetApp": {ownShop(), ownShop(), fake.ErrNotFound}},
			Writes: once, Waits: 2 * policy.Poll,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Delete(ctx, "shop", false)
	})
}

func TestForcedDeleteDoesNotLookForVolumes(t *testing.T) {
	once := []string{"DeleteApp"}
	fake.Cases{
		"the app is gone":       {Script: fake.Script{"DeleteApp": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrAppGone}}, Writes: once},
		"its absence is unsure": {Script: fake.Script{"DeleteApp": {fake.ErrNotFound}, "ConfirmGone": {fake.ErrForbidden}}, Err: fake.ErrForbidden, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Delete(ctx, "shop", true)
	})
}

func (fakeAPI) ListNetworkPolicies(context.Context, string) ([]fly.NetworkPolicy, error) {
	return nil, nil
}
