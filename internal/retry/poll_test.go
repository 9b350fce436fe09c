package retry_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

func pollUntilStarted(ctx context.Context, api *fake.API) error {
	return policy.Until(ctx, "the boot", func() (bool, string, error) {
		state, err := fake.Read[string](api, "Check")
		return state == "started", state, err
	})
}

func TestUntil(t *testing.T) {
	fake.Cases{
		"it polls through an outage": {
			Script: fake.Script{"Check": {"created", fake.ErrUnavailable, fake.ErrReplyLost, "started"}}, Waits: 3 * policy.Poll,
		},
		"a refusal ends the wait": {Script: fake.Script{"Check": {fake.ErrForbidden, "started"}}, Err: fake.ErrForbidden},
		"a timeout quotes the last status": {
			Script: fake.Script{"Check": {"created", "starting"}}, Timeout: time.Minute,
			Err: context.DeadlineExceeded, ErrText: "timed out waiting for the boot; last seen: starting", Waits: time.Minute,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) { return nil, pollUntilStarted(ctx, api) })
}

func TestUntilReportsAnOutageOnlyIfItLastedToTheEnd(t *testing.T) {
	fake.Cases{
		"it lasted": {Script: fake.Script{"Check": {"starting", fake.ErrUnavailable}}, Timeout: time.Minute, Want: true, Waits: time.Minute},
		"it passed": {Script: fake.Script{"Check": {fake.ErrUnavailable, "starting"}}, Timeout: time.Minute, Want: false, Waits: time.Minute},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		err := pollUntilStarted(ctx, api)
		if wait, ok := errors.AsType[*retry.WaitError](err); ok {
			return wait.Outage, nil
		}
		return nil, err
	})
}

func TestUntilTellsWhyTheLastCheckWasCutShort(t *testing.T) {
	for name, test := range map[string]struct {
		after             time.Duration
		interrupt, outage bool
		says              string
	}{
		"a timeout during a long poll":    {after: policy.LongPoll, says: "timed out"},
		"a timeout after long silence":    {after: 3 * policy.LongPoll, outage: true, says: "timed out"},
		"an interrupt after long silence": {after: 3 * policy.LongPoll, interrupt: true, says: "interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), test.after)
				defer cancel()
				if test.interrupt {
					time.AfterFunc(test.after-time.Second, cancel)
				}
				checks := 0
				err := policy.Until(ctx, "the boot", func() (bool, string, error) {
					if checks++; checks == 1 {
						return false, "starting", nil
					}
					<-ctx.Done()
					return false, "", fake.ErrReplyLost
				})
				wait, ok := errors.AsType[*retry.WaitError](err)
				if !ok || wait.Outage != test.outage || !strings.HasPrefix(err.Error(), test.says) {
					t.Errorf("got %#v, want %q with Outage = %t", err, test.says, test.outage)
				}
			})
		})
	}
}
