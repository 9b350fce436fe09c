package release_test

import (
	"context"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/release"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// errHangs makes a call wait until its context ends.
var errHangs = fake.Refusal("the call hangs")

type fakeAPI struct{ *fake.API }

func (f fakeAPI) ListReleases(context.Context, string, int) ([]fly.Release, error) {
	return fake.List[fly.Release](f.API, "List")
}

func (f fakeAPI) CreateRelease(context.Context, fly.ReleaseRequest) (fly.Release, error) {
	return fake.Write[fly.Release](f.API, "Create")
}

func (f fakeAPI) SetReleaseStatus(ctx context.Context, id string, status fly.ReleaseStatus) error {
	err := f.Do("Set", id, status)
	if fly.MessageContains(err, "hangs") {
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func (f fakeAPI) ListReleasesByGraphQL(context.Context, string, int) ([]fly.Release, error) {
	return fake.List[fly.Release](f.API, "QueryList")
}

func (f fakeAPI) CreateReleaseByGraphQL(context.Context, fly.ReleaseRequest) (fly.Release, error) {
	return fake.Write[fly.Release](f.API, "MutateCreate")
}

func (f fakeAPI) SetReleaseStatusByGraphQL(_ context.Context, id string, status fly.ReleaseStatus) error {
	return f.Do("MutateSet", id, status)
}

func TestBegin(t *testing.T) {
	ours, old := fly.Release{ID: "r2", Version: 2, Image: "nginx"}, []fly.Release{{ID: "r1", Version: 1, Image: "nginx"}}
	after := []fly.Release{ours, old[0]}
	record, viaGraphQL := release.Record{ID: "r2", Version: 2}, release.Record{ID: "r2", Version: 2, ByGraphQL: true}
	once := []string{"Create", "Set r2 running"}
	fake.Cases{
		"a lost reply is found in the list": {
			Script: fake.Script{"List": {old, after}, "Create": {fake.ErrReplyLost}, "Set": {nil}}, Want: record, Writes: once,
		},
		"a lost request is sent again": {
			Script: fake.Script{"List": {old}, "Create": {fake.ErrReplyLost, ours}, "Set": {nil}},
			Want:   record, Writes: []string{"Create", "Create", "Set r2 running"}, Waits: fake.Policy().Lag.List,
		},
		"a release that may be another deploy's is not adopted": {
			Script: fake.Script{"List": {old, []fly.Release{{ID: "r2", Image: "redis"}}}, "Create": {fake.ErrReplyLost}},
			Err:    retry.ErrOutcomeUnknown, Writes: once[:1],
		},
		"an unknown outcome does not lead to GraphQL": {
			Script: fake.Script{"List": {old, fake.ErrForbidden}, "Create": {fake.ErrReplyLost}}, Err: retry.ErrOutcomeUnknown, Writes: once[:1],
		},
		"an outage does not lead to GraphQL": {Script: fake.Script{"List": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable},
		"a refusal leads to GraphQL, where a lost reply is found too": {
			Script: fake.Script{"List": {fake.ErrForbidden}, "QueryList": {old, after}, "MutateCreate": {fake.ErrReplyLost}, "MutateSet": {nil}},
			Want:   viaGraphQL, Writes: []string{"MutateCreate", "MutateSet r2 running"},
		},
		"both refuse": {
			Script: fake.Script{"List": {old}, "Create": {fake.ErrForbidden}, "QueryList": {old}, "MutateCreate": {fake.ErrRefused}},
			Err:    fake.ErrRefused, Writes: []string{"Create", "MutateCreate"},
		},
		"the app is new": {
			Script: fake.Script{"List": {fake.ErrNotFound, nil}, "Create": {ours}, "Set": {nil}}, Want: record, Writes: once,
		},
		"only the marking fails": {
			Script: fake.Script{"List": {old}, "Create": {ours}, "Set": {errHangs}}, Want: record, Writes: once, Waits: fake.Policy().Windows.ReleaseRecord,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return release.New(fakeAPI{api}, fake.Policy()).Begin(ctx, fly.ReleaseRequest{App: "shop", Image: "nginx"})
	})
}

func TestFinish(t *testing.T) {
	once, hangs := []string{"Set r2 complete"}, fake.Script{"Set": {errHangs}}
	fake.Cases{
		"REST accepts":          {Script: fake.Script{"Set": {nil}}, Writes: once},
		"REST refuses":          {Script: fake.Script{"Set": {fake.ErrForbidden}, "MutateSet": {nil}}, Writes: []string{once[0], "MutateSet r2 complete"}},
		"the window ends":       {Script: hangs, Err: context.DeadlineExceeded, Writes: once, Waits: fake.Policy().Windows.ReleaseRecord},
		"the grace period ends": {Script: hangs, Timeout: time.Second, Err: context.Canceled, Writes: once, Waits: time.Second + retry.CleanupGrace},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, release.New(fakeAPI{api}, fake.Policy()).Finish(ctx, release.Record{ID: "r2", Version: 2}, fly.ReleaseComplete)
	})
}
