// Package lifecycle holds the locks and the list cache that its subpackages share.
// Each subpackage creates, reads, updates and deletes one kind of Fly object, and does not import Terraform.
package lifecycle

import (
	"context"
	"strings"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Lock is a mutex whose wait ends on cancellation. Its zero value is unlocked.
type Lock struct {
	setup sync.Once
	held  chan struct{}
}

// Acquire waits for the lock. The caller must call release.
func (l *Lock) Acquire(ctx context.Context) (release func(), err error) {
	l.setup.Do(func() { l.held = make(chan struct{}, 1) })
	select {
	case l.held <- struct{}{}:
		return func() { <-l.held }, nil
	case <-ctx.Done():
		return nil, &retry.WaitError{For: "another operation of this run to finish", Cause: ctx.Err()}
	}
}

// PerKey holds one T for each key, such as one Lock for each app. It is safe for concurrent use.
type PerKey[T any] struct {
	mu     sync.Mutex
	values map[string]*T
}

// Get returns the T for a key, and creates a zero one on first use. The parts together are the key.
func (p *PerKey[T]) Get(parts ...string) *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := strings.Join(parts, "\x00")
	if p.values == nil {
		p.values = map[string]*T{}
	}
	if p.values[key] == nil {
		p.values[key] = new(T)
	}
	return p.values[key]
}
