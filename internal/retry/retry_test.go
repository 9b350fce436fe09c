package retry_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

func TestForRetriesWithinTheWindowOfTheLatestError(t *testing.T) {
	fake.Cases{
		"a condition that passes": {Script: fake.Script{"Call": {fake.ErrBusy, fake.ErrHostFull, "done"}}, Want: "done"},
		"a condition that lasts":  {Script: fake.Script{"Call": {fake.ErrBusy}}, Err: fake.ErrBusy, Waits: policy.Windows.Busy},
		"an error with no window": {Script: fake.Script{"Call": {fake.ErrRefused, "done"}}, Err: fake.ErrRefused},
		"a later error with a shorter window": {
			Script: fake.Script{"Call": {fake.ErrBusy, fake.ErrHostFull}}, Err: fake.ErrHostFull, Waits: policy.Windows.FullHost,
		},
		"a timeout keeps the last error": {
			Script: fake.Script{"Call": {fake.ErrBusy}}, Timeout: 5 * time.Second,
			Err: context.DeadlineExceeded, ErrText: fake.ErrBusy.Error(), Waits: 5 * time.Second,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (result any, err error) {
		err = policy.For(ctx, policy.WhileBusy, func() error {
			result, err = fake.Read[string](api, "Call")
			return err
		})
		return result, err
	})
}

func TestEachWindowCoversOnlyItsOwnErrors(t *testing.T) {
	// Several of the real durations are equal, and would hide a mix-up.
	var p retry.Policy
	p.Lag.AppRoutes, p.Windows.NewImage, p.Windows.FullHost, p.Windows.Busy = 1, 2, 3, 4
	for name, test := range map[string]struct {
		err                       error
		newApp, imageOrHost, busy time.Duration
	}{
		"Fly's 404":              {err: fake.ErrNotFound, newApp: 1},
		"a proxy's 404":          {err: &fly.APIError{Status: http.StatusNotFound}},
		"an unknown image":       {err: fake.ErrImageUnknown, imageOrHost: 2, busy: 2},
		"a full host":            {err: fake.ErrHostFull, imageOrHost: 3, busy: 3},
		"a busy object":          {err: fake.ErrBusy, busy: 4},
		"a full region as a 409": {err: fake.Status(http.StatusConflict, "no capacity available in ams")},
		"a lost reply":           {err: fake.ErrReplyLost},
	} {
		got := [3]time.Duration{p.WhileAppIsNew(test.err), p.WhileImageOrHostLags(test.err), p.WhileBusy(test.err)}
		if want := [3]time.Duration{test.newApp, test.imageOrHost, test.busy}; got != want {
			t.Errorf("%s: the windows are %v, want %v", name, got, want)
		}
	}
}
