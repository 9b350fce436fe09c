// Package deploy takes Fly objects through their lives: created exactly once,
// changed under a lease, waited for, and destroyed. It knows nothing of Terraform.
package deploy

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	// DefaultCrashWatch is how long a machine without checks must stay up.
	DefaultCrashWatch = 5 * time.Second
	// tidyGrace is what tidying up gets after Ctrl-C or a timeout. Terraform is waiting.
	tidyGrace = 3 * time.Second
)

// Deployer is safe for concurrent use. One serves one configured provider.
type Deployer struct {
	client     *fly.Client
	timing     fly.Timing
	crashWatch time.Duration

	turns    perKey[turn]
	listings perKey[listing]
	rollouts perKey[gate]
	// secretsSet holds the names that this run has set in each app, under that app's turn.
	secretsSet perKey[[]string]
	// vacated maps a volume's ID to the vacancy that this run left on it.
	vacated sync.Map
}

// New builds a Deployer.
func New(client *fly.Client, crashWatch time.Duration) *Deployer {
	return &Deployer{client: client, timing: client.Timing(), crashWatch: crashWatch}
}

// NewTag gives a random word that is fit for a name or a metadata value.
func NewTag() string { return strings.ToLower(rand.Text()[:16]) }

// perKey makes one T for each key, on first use.
type perKey[T any] struct {
	mu     sync.Mutex
	values map[string]*T
}

func (p *perKey[T]) get(parts ...string) *T {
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

// turn is a mutex whose wait ends on cancellation.
type turn struct {
	setup sync.Once
	held  chan struct{}
}

func (t *turn) take(ctx context.Context) (release func(), err error) {
	t.setup.Do(func() { t.held = make(chan struct{}, 1) })
	select {
	case t.held <- struct{}{}:
		return func() { <-t.held }, nil
	case <-ctx.Done():
		return nil, &WaitError{For: "its turn", Cause: ctx.Err()}
	}
}
