package lifecycle_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

func TestNamesOrdersADeleteBeforeTheCreate(t *testing.T) {
	for name, tc := range map[string]struct {
		deleteBegins time.Duration
		handedOver   bool
	}{
		"the delete is under way": {0, true},
		"the delete begins later": {time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				names, deleted := lifecycle.Names{}, make(chan error)
				var free atomic.Bool
				go func() {
					time.Sleep(tc.deleteBegins)
					deleted <- names.Delete("web", func() error {
						time.Sleep(time.Minute)
						free.Store(true)
						return nil
					})
				}()
				synctest.Wait()
				createErr := names.Create(t.Context(), "web", func() error {
					if !free.Load() {
						return &fly.ExistsError{What: "web"}
					}
					return nil
				})
				deleteErr := <-deleted
				if (createErr == nil) != tc.handedOver || free.Load() != tc.handedOver || errors.Is(deleteErr, lifecycle.ErrNameWanted) == tc.handedOver {
					t.Errorf("the create returned %v and the delete %v; deleted: %t", createErr, deleteErr, free.Load())
				}
			})
		})
	}
}

func TestNamesRepeatsNoOtherFailure(t *testing.T) {
	var names lifecycle.Names
	calls, refusal := 0, errors.New("refused")
	err := names.Create(t.Context(), "web", func() error {
		calls++
		return refusal
	})
	if deleteErr := names.Delete("web", func() error { return nil }); !errors.Is(err, refusal) || calls != 1 || deleteErr != nil {
		t.Errorf("got %v after %d calls, and then %v from the delete", err, calls, deleteErr)
	}
}
