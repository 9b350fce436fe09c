package retry_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

func TestCreateByListDiff(t *testing.T) {
	// The objects that match the request are those whose IDs begin with "vol".
	type ids = []string
	type outcome struct {
		ID string
		// WarnsOf are the objects that the warning names.
		WarnsOf ids
	}
	once, twice := fake.Times(1, "Send"), fake.Times(2, "Send")
	errFull := errors.New("the app is full")
	fake.Cases{
		"a plain create has no warning": {
			Script: fake.Script{"List": {ids{"vol1"}}, "Send": {"vol2"}}, Want: outcome{ID: "vol2"}, Writes: once,
		},
		"nothing is sent without the first list": {Script: fake.Script{"List": {fake.ErrForbidden}}, Err: fake.ErrForbidden},
		"the first list waits for a new app": {
			Script: fake.Script{"List": {fake.ErrNotFound, nil}, "Send": {"vol1"}}, Want: outcome{ID: "vol1"}, Writes: once,
		},
		"the check can refuse": {Script: fake.Script{"List": {ids{"full"}}}, Err: errFull},
		"the only new match is the result": {
			Script: fake.Script{"List": {ids{"vol1"}, ids{"vol1", "other", "vol2"}}, "Send": {fake.ErrReplyLost}},
			Want:   outcome{"vol2", ids{"vol2"}}, Writes: once,
		},
		"of two new matches neither is taken": {
			Script: fake.Script{"List": {nil, ids{"vol1", "vol2"}}, "Send": {fake.ErrReplyLost}},
			Err:    retry.ErrOutcomeUnknown, ErrText: "vol1 and vol2", Writes: once,
		},
		"the repeat waits for the list's lag": {
			Script: fake.Script{"List": {ids{"vol1"}}, "Send": {fake.ErrReplyLost, "vol2"}},
			Want:   outcome{ID: "vol2"}, Writes: twice, Waits: policy.Lag.List,
		},
		"a duplicate that shows after the repeat is named": {
			Script: fake.Script{"List": {ids{"vol1"}}, "List after the repeat": {ids{"vol1", "vol2", "vol3"}}, "Send": {fake.ErrReplyLost, "vol2"}},
			Want:   outcome{"vol2", ids{"vol3"}}, Writes: twice, Waits: policy.Lag.List,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := retry.CreateByListDiff(ctx, policy, retry.ListDiff[string]{
			List: func(context.Context) ([]string, error) {
				if len(api.Writes()) > 1 {
					return fake.List[string](api, "List", "after the repeat")
				}
				return fake.List[string](api, "List")
			},
			Identify: func(id string) retry.Candidate { return retry.Candidate{What: id, ImportID: id} },
			Matches:  func(id string) bool { return strings.HasPrefix(id, "vol") },
			Check: func(before []string) error {
				if slices.Contains(before, "full") {
					return errFull
				}
				return nil
			},
			Send: func() (string, error) { return fake.Write[string](api, "Send") },
		})
		got := outcome{ID: created.Object}
		for _, id := range (ids{"vol1", "vol2", "vol3"}) {
			if strings.Contains(created.Warning, id) {
				got.WarnsOf = append(got.WarnsOf, id)
			}
		}
		return got, err
	})
}
