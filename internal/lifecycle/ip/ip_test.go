package ip_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/ip"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

var (
	shared = fly.IP{Address: "203.0.113.1", Shared: true}
	v6     = fly.IP{Address: "2001:db8::1"}
)

type fakeAPI struct{ *fake.API }

func newManager(api *fake.API) *ip.Manager { return ip.New(fakeAPI{api}, fake.Policy()) }

func (f fakeAPI) ListIPs(context.Context, string) ([]fly.IP, error) {
	return fake.List[fly.IP](f.API, "List")
}

func (f fakeAPI) ListEgressIPs(context.Context, string) ([]fly.IP, error) {
	return fake.List[fly.IP](f.API, "List")
}

func (f fakeAPI) AllocateEgressPair(_ context.Context, _, region string) (fly.EgressPair, error) {
	return fake.Write[fly.EgressPair](f.API, "AllocatePair", region)
}

func (f fakeAPI) AllocateIP(_ context.Context, _ string, request fly.IPRequest) (fly.IP, error) {
	return fake.Write[fly.IP](f.API, "Allocate", request.Type)
}

func (f fakeAPI) ReleaseIP(context.Context, string, string) error { return f.Do("Release") }

func TestAllocateAfterALostReplyTakesOnlyAMatchingAddress(t *testing.T) {
	inNetwork := func(address, network string) fly.IP {
		return fly.IP{Address: address, RawNetwork: fmt.Appendf(nil, `{"name": %q}`, network)}
	}
	appears := func(ips ...fly.IP) fake.Script {
		return fake.Script{"List": {nil, ips}, "Allocate": {fake.ErrReplyLost}}
	}
	wanted, once := inNetwork("fdaa::1", "tenant"), []string{"Allocate private_v6"}
	fake.Cases{
		"beside another type":       {Script: appears(v6, wanted), Want: wanted.Address, Writes: once},
		"beside another region":     {Script: appears(fly.IP{Address: "fdaa::2", RawRegion: "ams"}, wanted), Want: wanted.Address, Writes: once},
		"beside another network":    {Script: appears(inNetwork("fdaa::2", "other"), wanted), Want: wanted.Address, Writes: once},
		"beside an unknown network": {Script: appears(fly.IP{Address: "fdaa::2"}, wanted), Err: retry.ErrOutcomeUnknown, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := newManager(api).Allocate(ctx, "shop", fly.IPRequest{Type: fly.IPPrivateV6, Region: fly.GlobalRegion, Network: "tenant"})
		return created.Object.Address, err
	})
}

func TestAllocateRefusesASecondSharedAddress(t *testing.T) {
	api := fake.New(t, fake.Script{"List": {[]fly.IP{v6, shared}}})
	_, err := newManager(api).Allocate(t.Context(), "shop", fly.IPRequest{Type: fly.IPSharedV4})
	if exists, ok := errors.AsType[*fly.ExistsError](err); !ok || exists.ImportID != "shop,"+shared.Address {
		t.Errorf("got %#v, want an error with the import ID of the first address", err)
	}
}

func TestEnsureShared(t *testing.T) {
	fake.Cases{
		"the app has one":  {Script: fake.Script{"List": {[]fly.IP{v6, shared}}}, Want: shared},
		"the app has none": {Script: fake.Script{"List": {[]fly.IP{v6}}, "Allocate": {shared}}, Want: shared, Writes: []string{"Allocate shared_v4"}},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := newManager(api).EnsureShared(ctx, "shop")
		return created.Object, err
	})
}

func TestGet(t *testing.T) {
	fake.Cases{
		"another spelling is the same address": {Script: fake.Script{"List": {[]fly.IP{shared, v6}}}, Want: v6},
		"a list without it proves absence":     {Script: fake.Script{"List": {[]fly.IP{shared}}}, Err: fly.ErrGone},
		"a failed list does not":               {Script: fake.Script{"List": {fake.ErrNotFound}, "ConfirmAppGone": {fake.ErrNotFound}}, Err: fake.ErrNotFound},
		"its app is gone":                      {Script: fake.Script{"List": {fake.ErrNotFound}, "ConfirmAppGone": {fly.ErrAppGone}}, Err: fly.ErrAppGone},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Get(ctx, "shop", "2001:DB8:0::1")
	})
}

func TestListDecidesWhetherARefusedReleaseFailed(t *testing.T) {
	once := []string{"Release"}
	fake.Cases{
		"the address is gone":  {Script: fake.Script{"Release": {fake.ErrRefused}, "List": {nil}}, Writes: once},
		"the address is there": {Script: fake.Script{"Release": {fake.ErrNotFound}, "List": {[]fly.IP{v6}}}, Err: fake.ErrNotFound, Writes: once},
		"the list fails":       {Script: fake.Script{"Release": {fake.ErrRefused}, "List": {fake.ErrUnavailable}}, Err: fake.ErrRefused, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Release(ctx, "shop", v6.Address)
	})
}
