package lifecycle

import (
	"context"
	"sync"
	"time"
)

// ListCache lets the refreshes of many objects in an app share one list.
type ListCache[T any] struct {
	// List returns an app's objects.
	List func(ctx context.Context, app string) ([]T, error)
	// TTL is how long a list is used.
	TTL time.Duration
	// DirectReads is how many calls of Get in an app return nothing before the list is fetched.
	DirectReads int

	apps PerKey[cachedList[T]]
}

type cachedList[T any] struct {
	fetching Lock
	mu       sync.Mutex
	reads    int
	// writes counts the calls of Invalidate.
	writes  int
	expires time.Time
	objects []T
	ok      bool
}

// Get returns a recent list of an app's objects, which the caller must not change. A
// list can lag, so it may only confirm what the caller knows already. If Get reports
// false, the caller reads its object directly, which also reports why a list failed.
func (c *ListCache[T]) Get(ctx context.Context, app string) ([]T, bool) {
	cached := c.apps.Get(app)
	cached.mu.Lock()
	cached.reads++
	early := cached.reads <= c.DirectReads
	cached.mu.Unlock()
	if early {
		return nil, false
	}

	release, err := cached.fetching.Acquire(ctx)
	if err != nil {
		return nil, false
	}
	defer release()
	cached.mu.Lock()
	objects, ok, fresh, writes := cached.objects, cached.ok, time.Now().Before(cached.expires), cached.writes
	cached.mu.Unlock()
	if fresh {
		return objects, ok
	}
	if deadline, ok := ctx.Deadline(); ok {
		// If the list fails, the caller needs time for its own read.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	objects, err = c.List(ctx, app)
	cached.mu.Lock()
	defer cached.mu.Unlock()
	if cached.writes != writes {
		// The list may be from before a write.
		return nil, false
	}
	cached.objects, cached.ok, cached.expires = objects, err == nil, time.Now().Add(c.TTL)
	return objects, err == nil
}

// Invalidate drops an app's list. Every write to one of its objects must call it.
func (c *ListCache[T]) Invalidate(app string) {
	cached := c.apps.Get(app)
	cached.mu.Lock()
	defer cached.mu.Unlock()
	cached.writes++
	cached.reads, cached.objects, cached.expires = 0, nil, time.Time{}
}
