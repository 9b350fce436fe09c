package lifecycle_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

func TestLockAdmitsOneHolderAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lock lifecycle.Lock
		var holders sync.WaitGroup
		started := time.Now()
		for range 3 {
			holders.Go(func() {
				release, err := lock.Acquire(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				defer release()
				time.Sleep(time.Second)
			})
		}
		holders.Wait()
		if took := time.Since(started); took != 3*time.Second {
			t.Errorf("three holders of a second each took %s", took)
		}
	})
}

func TestWaitForALockEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lock lifecycle.Lock
		release, err := lock.Acquire(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err = lock.Acquire(ctx)
		if _, ok := errors.AsType[*retry.WaitError](err); !ok || !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want a wait that timed out", err)
		}
		release()
		if _, err := lock.Acquire(t.Context()); err != nil {
			t.Errorf("the lock is not free after its release: %v", err)
		}
	})
}

func TestPerKeyHoldsOneValueForEachKey(t *testing.T) {
	var values lifecycle.PerKey[int]
	*values.Get("app", "data") = 7
	if got := *values.Get("app", "data"); got != 7 {
		t.Errorf("the same key has the value %d, want 7", got)
	}
	for _, other := range [][]string{{"app"}, {"appdata"}, {"ap", "pdata"}, {"data", "app"}} {
		if *values.Get(other...) != 0 {
			t.Errorf("the key %q shares the value", other)
		}
	}
}
