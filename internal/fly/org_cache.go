package fly

import (
	"context"
	"sync"
)

// orgCache remembers organizations, which do not change during a run, and lets
// callers who ask at the same time share one lookup.
type orgCache struct {
	bySlug sync.Map // of *orgLookup
}

type orgLookup struct {
	done chan struct{}
	org  Organization
	err  error
	// abandoned marks a failure that is only that of the first caller's context.
	abandoned bool
}

func (c *orgCache) get(ctx context.Context, slug string, fetch func(context.Context, string) (Organization, error)) (Organization, error) {
	for {
		entry, shared := c.bySlug.LoadOrStore(slug, &orgLookup{done: make(chan struct{})})
		lookup := entry.(*orgLookup)
		if !shared {
			if lookup.org, lookup.err = fetch(ctx, slug); lookup.err != nil {
				lookup.abandoned = ctx.Err() != nil
				c.bySlug.Delete(slug)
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
