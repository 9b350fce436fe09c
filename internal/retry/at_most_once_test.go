package retry_test

import (
	"context"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

var policy = fake.Policy()

func TestAtMostOnce(t *testing.T) {
	once, twice := fake.Times(1, "Send"), fake.Times(2, "Send")
	fake.Cases{
		"a write that succeeds needs no search": {Script: fake.Script{"Send": {"a"}}, Want: "sent a", Writes: once},
		"a refusal is final":                    {Script: fake.Script{"Send": {fake.ErrRefused}}, Err: fake.ErrRefused, Writes: once},
		"a request that never left is not searched for": {
			Script: fake.Script{"Send": {fake.ErrNotSent}}, Err: fake.ErrNotSent, Writes: once,
		},
		"a result that shows late is recovered": {
			Script: fake.Script{"Send": {fake.ErrReplyLost}, "Find": {"", "", "a"}},
			Want:   "recovered a", Writes: once, Waits: 2 * policy.Poll,
		},
		"a server error may hide a success": {
			Script: fake.Script{"Send": {fake.ErrUnavailable}, "Find": {"a"}}, Want: "recovered a", Writes: once,
		},
		"the repeat waits for the lag": {
			Script: fake.Script{"Send": {fake.ErrReplyLost, "a"}, "Find": {""}},
			Want:   "sent a", Writes: twice, Waits: policy.Lag.Write,
		},
		"the repeats are bounded": {
			Script: fake.Script{"Send": {fake.ErrReplyLost}, "Find": {""}},
			Err:    retry.ErrOutcomeUnknown, Writes: fake.Times(3, "Send"), Waits: 3 * policy.Lag.Write,
		},
		"a refused repeat is searched for too": {
			Script: fake.Script{"Send": {fake.ErrReplyLost, fake.ErrRefused}, "Find": {""}},
			Err:    fake.ErrRefused, Writes: twice, Waits: 2 * policy.Lag.Write,
		},
		"a taken name lengthens the search": {
			Script: fake.Script{"Send": {fake.ErrReplyLost, fake.ErrNameTaken}, "Find": {""}},
			Err:    fake.ErrNameTaken, Writes: twice, Waits: policy.Lag.Write + policy.Windows.HiddenObject,
		},
		"nothing is repeated during an outage": {
			Script: fake.Script{"Send": {fake.ErrReplyLost}, "Find": {fake.ErrUnavailable}},
			Err:    retry.ErrOutcomeUnknown, Writes: once, Waits: policy.Windows.Outage,
		},
		"nothing is repeated after a refused search": {
			Script: fake.Script{"Send": {fake.ErrReplyLost}, "Find": {fake.ErrForbidden}}, Err: retry.ErrOutcomeUnknown, Writes: once,
		},
		"the search outlasts the timeout": {
			Script: fake.Script{"Send": {fake.ErrReplyLost}, "Find": {"", "", "", "a"}}, Timeout: time.Millisecond,
			Want: "recovered a", Writes: once, Waits: 3 * policy.Poll,
		},
		"nothing is repeated after the timeout": {
			Script: fake.Script{"Send": {fake.ErrReplyLost}, "Find": {""}}, Timeout: time.Second,
			Err: retry.ErrOutcomeUnknown, Writes: once, Waits: policy.Lag.Write,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		result, recovered, err := retry.AtMostOnce(ctx, policy, retry.Write[string]{
			Send: func() (string, error) { return fake.Write[string](api, "Send") },
			Find: func(context.Context) (string, bool, error) {
				found, err := fake.Read[string](api, "Find")
				return found, found != "", err
			},
		})
		if recovered {
			return "recovered " + result, err
		}
		return "sent " + result, err
	})
}
