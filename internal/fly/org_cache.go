package fly

import (
	"context"
	"sync"
)

// orgCache remembers organizations, which do not change during a run, and lets
// callers who ask at the same time share one lookup.
type orgCache struct {
	mu     sync.Mutex
	bySlug map[string]*orgLookup
}

type orgLookup struct {
	done chan struct{}
	org  Organization
	err  error
	// abandoned is set when the lookup failed only because the first caller's context ended.
	abandoned bool
}

func (c *orgCache) get(ctx context.Context, slug string, fetch func(context.Context, string) (Organization, error)) (Organization, error) {
	for {
		lookup, shared := c.join(slug)
		if !shared {
			if lookup.org, lookup.err = fetch(ctx, slug); lookup.err != nil {
				lookup.abandoned = ctx.Err() != nil
				c.mu.Lock()
				delete(c.bySlug, slug)
				c.mu.Unlock()
			}
			close(lookup.done)
			return lookup.org, lookup.err
		}
		select {
		case <-ctx.Done():
			return Organization{}, ctx.Err()
		case <-lookup.done:
			if !lookup.abandoned {
				return lookup.org, lookup.err
			}
		}
	}
}

// join returns the lookup of a slug, and whether another caller began it.
func (c *orgCache) join(slug string) (lookup *orgLookup, shared bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySlug == nil {
		c.bySlug = map[string]*orgLookup{}
	}
	if lookup, shared = c.bySlug[slug]; !shared {
		lookup = &orgLookup{done: make(chan struct{})}
		c.bySlug[slug] = lookup
	}
	return lookup, shared
}
