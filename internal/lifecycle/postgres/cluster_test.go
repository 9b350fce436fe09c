package postgres_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

var (
	shop = fly.Cluster{ID: "c1", Name: "shop"}
	ref  = postgres.Ref{ID: shop.ID, Org: "acme"}
)

// fakeAPI has only the calls about clusters.
type fakeAPI struct {
	postgres.API
	script *fake.API
}

func newManager(api *fake.API) *postgres.Manager {
	return postgres.New(fakeAPI{script: api}, fake.Policy())
}

func (f fakeAPI) CreateCluster(context.Context, fly.ClusterRequest) (fly.Cluster, error) {
	return fake.Write[fly.Cluster](f.script, "Create")
}

func (f fakeAPI) GetCluster(context.Context, string) (fly.Cluster, error) {
	return fake.Read[fly.Cluster](f.script, "Get")
}

func (f fakeAPI) ListClusters(context.Context, string) ([]fly.Cluster, error) {
	return fake.List[fly.Cluster](f.script, "List")
}

func (f fakeAPI) DeleteCluster(context.Context, string) error { return f.script.Do("Delete") }

func withStatus(status fly.ClusterStatus) fly.Cluster {
	return fly.Cluster{ID: shop.ID, Name: shop.Name, Status: status}
}

func TestCreateAfterALostReplyTakesOnlyASingleMatch(t *testing.T) {
	appears := func(clusters ...fly.Cluster) fake.Script {
		return fake.Script{"List": {nil, clusters}, "Create": {fake.ErrReplyLost}}
	}
	once := []string{"Create"}
	fake.Cases{
		"beside another name": {Script: appears(fly.Cluster{ID: "c2", Name: "shop-2"}, shop), Want: shop.ID, Writes: once},
		"beside a twin":       {Script: appears(fly.Cluster{ID: "c2", Name: "shop"}, shop), Err: retry.ErrOutcomeUnknown, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := newManager(api).Create(ctx, fly.ClusterRequest{Name: "shop"})
		return created.Object.ID, err
	})
}

func TestAClusterIsGoneOnlyOnProof(t *testing.T) {
	fake.Cases{
		"it is being deleted":        {Script: fake.Script{"Get": {withStatus(fly.ClusterDeleting)}}, Err: fly.ErrGone},
		"Fly answers 410":            {Script: fake.Script{"Get": {fake.Status(http.StatusGone, "deleted")}}, Err: fly.ErrGone},
		"its organization lacks it":  {Script: fake.Script{"Get": {fake.ErrNotFound}, "List": {nil}}, Err: fly.ErrGone},
		"its organization has it":    {Script: fake.Script{"Get": {fake.ErrNotFound}, "List": {[]fly.Cluster{shop}}}, Err: postgres.ErrHidden},
		"its organization is hidden": {Script: fake.Script{"Get": {fake.ErrNotFound}, "List": {fake.ErrNotFound}}, Err: postgres.ErrHidden},
		"the list is down":           {Script: fake.Script{"Get": {fake.ErrNotFound}, "List": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) { return newManager(api).Get(ctx, ref) })
}

func TestAwaitReady(t *testing.T) {
	ready := withStatus(fly.ClusterReady)
	ready.Endpoints.Primary.Direct.Host = "db"
	fake.Cases{
		"it waits for a host": {Script: fake.Script{"Get": {withStatus("resizing"), withStatus(fly.ClusterReady), ready}}, Want: ready, Waits: time.Second},
		"it has failed":       {Script: fake.Script{"Get": {withStatus(fly.ClusterError)}}, Err: postgres.ErrFailed},
		"it is slow":          {Script: fake.Script{"Get": {withStatus("creating")}}, Timeout: time.Minute, ErrText: "status creating", Waits: time.Minute},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) { return newManager(api).AwaitReady(ctx, shop.ID) })
}

func TestADeleteThatFlyCannotFindCountsOnlyOnProof(t *testing.T) {
	once := []string{"Delete"}
	fake.Cases{
		"it is gone":   {Script: fake.Script{"Delete": {fake.ErrNotFound}, "Get": {fake.ErrNotFound}, "List": {nil}}, Writes: once},
		"it is hidden": {Script: fake.Script{"Delete": {fake.ErrNotFound}, "Get": {fake.ErrNotFound}, "List": {fake.ErrNotFound}}, Err: postgres.ErrHidden, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) { return nil, newManager(api).Delete(ctx, ref) })
}
