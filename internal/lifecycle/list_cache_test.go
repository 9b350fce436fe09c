package lifecycle_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

// numberedLists returns a cache whose nth list takes a second, and holds only the number n.
func numberedLists(directReads int, err error) (*lifecycle.ListCache[int64], *atomic.Int64) {
	var lists atomic.Int64
	return &lifecycle.ListCache[int64]{
		TTL: fly.DefaultTiming().ListCacheTTL, DirectReads: directReads,
		List: func(context.Context, string) ([]int64, error) {
			n := lists.Add(1)
			time.Sleep(time.Second)
			return []int64{n}, err
		},
	}, &lists
}

// wantLists calls Get once for each number, which is that of the list to expect. 0 stands for none.
func wantLists(t *testing.T, cache *lifecycle.ListCache[int64], app string, numbers ...int64) {
	t.Helper()
	for i, want := range numbers {
		if got, ok := cache.Get(t.Context(), app); ok != (want > 0) || ok && got[0] != want {
			t.Errorf("read %d of %s gave %v and %t, want list %d", i+1, app, got, ok, want)
		}
	}
}

func TestListIsFetchedAfterTheDirectReadsOfEachApp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, _ := numberedLists(2, nil)
		wantLists(t, cache, "shop", 0, 0, 1, 1)
		wantLists(t, cache, "blog", 0, 0, 2)
		cache.Invalidate("shop")
		wantLists(t, cache, "shop", 0, 0, 3)
		wantLists(t, cache, "blog", 2)
	})
}

func TestListExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, _ := numberedLists(0, nil)
		wantLists(t, cache, "shop", 1)
		time.Sleep(cache.TTL - time.Second)
		wantLists(t, cache, "shop", 1)
		time.Sleep(time.Second)
		wantLists(t, cache, "shop", 2)
	})
}

func TestConcurrentReadsShareOneList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, _ := numberedLists(0, nil)
		var readers sync.WaitGroup
		for range 10 {
			readers.Go(func() { wantLists(t, cache, "shop", 1) })
		}
		readers.Wait()
	})
}

func TestFailedListIsNeitherUsedNorRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, lists := numberedLists(0, fake.ErrForbidden)
		wantLists(t, cache, "shop", 0, 0, 0)
		if lists.Load() != 1 {
			t.Errorf("the list was fetched %d times, want once", lists.Load())
		}
	})
}

func TestAListThatOverlapsAWriteIsNotUsed(t *testing.T) {
	lists := 0
	cache := &lifecycle.ListCache[int]{TTL: time.Hour}
	cache.List = func(context.Context, string) ([]int, error) {
		if lists++; lists == 1 {
			cache.Invalidate("shop")
		}
		return []int{lists}, nil
	}
	if objects, ok := cache.Get(t.Context(), "shop"); ok {
		t.Errorf("got %v from before the write", objects)
	}
	if objects, _ := cache.Get(t.Context(), "shop"); len(objects) != 1 || objects[0] != 2 {
		t.Errorf("got %v, want the second list", objects)
	}
}
