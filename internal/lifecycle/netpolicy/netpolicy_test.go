package netpolicy_test

import (
	"context"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/netpolicy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

type fakeAPI struct{ *fake.API }

func newManager(api *fake.API) *netpolicy.Manager { return netpolicy.New(fakeAPI{api}, fake.Policy()) }

func (f fakeAPI) ListNetworkPolicies(context.Context, string) ([]fly.NetworkPolicy, error) {
	return fake.List[fly.NetworkPolicy](f.API, "List")
}

func (f fakeAPI) CreateNetworkPolicy(context.Context, string, fly.NetworkPolicy) (string, error) {
	return fake.Write[string](f.API, "Create")
}

func (f fakeAPI) UpdateNetworkPolicy(context.Context, string, fly.NetworkPolicy) error {
	return f.Do("Update")
}

func (f fakeAPI) DeleteNetworkPolicy(context.Context, string, string) error { return f.Do("Delete") }

type list = []fly.NetworkPolicy

func forAll(id string) fly.NetworkPolicy {
	return fly.NetworkPolicy{ID: id, Name: "egress", Selector: fly.PolicySelector{All: true}}
}

// forWorkers has the same name as forAll, and another effect.
func forWorkers(id string) fly.NetworkPolicy {
	return fly.NetworkPolicy{ID: id, Name: "egress", Selector: fly.PolicySelector{Metadata: map[string]string{"role": "worker"}}}
}

func TestCreateTakesOnlyAPolicyThatIsProvedItsOwn(t *testing.T) {
	appears := func(reply error, policies ...fly.NetworkPolicy) fake.Script {
		return fake.Script{"List": {nil, policies}, "Create": {reply}}
	}
	once, lag := []string{"Create"}, fake.Policy().Lag.List
	fake.Cases{
		"the reply has the ID":               {Script: fake.Script{"List": {nil}, "Create": {"p1"}}, Want: "p1", Writes: once},
		"the name is taken":                  {Script: fake.Script{"List": {list{forAll("p0")}}}, ErrText: "a network policy named egress"},
		"the reply has no ID":                {Script: appears(nil, forAll("p1")), Want: "p1", Writes: once},
		"it is accepted and never listed":    {Script: appears(nil), ErrText: "does not show it", Writes: once, Waits: lag},
		"the reply is lost":                  {Script: appears(fake.ErrReplyLost, forWorkers("p0"), forAll("p1")), Want: "p1", Writes: once},
		"the reply is lost, beside a twin":   {Script: appears(fake.ErrReplyLost, forAll("p0"), forAll("p1")), Err: retry.ErrOutcomeUnknown, Writes: once},
		"somebody else takes the name first": {Script: appears(fake.ErrReplyLost, forWorkers("p0")), ErrText: "a network policy named egress", Writes: once, Waits: lag},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := newManager(api).Create(ctx, "shop", forAll(""))
		return created.Object, err
	})
}

func TestUpdateWritesOnlyToAPolicyThatExistsAndDiffers(t *testing.T) {
	fake.Cases{
		"it differs":           {Script: fake.Script{"List": {list{forWorkers("p1")}}, "Update": {nil}}, Writes: []string{"Update"}},
		"it is as wanted":      {Script: fake.Script{"List": {list{forAll("p1")}}}},
		"one list lacks it":    {Script: fake.Script{"List": {nil, list{forAll("p1")}}}},
		"it is gone":           {Script: fake.Script{"List": {list{forAll("p2")}}}, Err: fly.ErrGone},
		"the list is not read": {Script: fake.Script{"List": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Update(ctx, "shop", forAll("p1"))
	})
}

func TestARefusedDeleteCountsOnlyIfThePolicyIsGone(t *testing.T) {
	once := []string{"Delete"}
	fake.Cases{
		"it is gone":   {Script: fake.Script{"Delete": {fake.ErrRefused}, "List": {nil}}, Writes: once},
		"it is listed": {Script: fake.Script{"Delete": {fake.ErrRefused}, "List": {list{forAll("p1")}}}, Err: fake.ErrRefused, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Delete(ctx, "shop", "p1")
	})
}
