package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// ErrHoldsDatabases marks a cluster that holds, or may hold, databases besides the default one.
var ErrHoldsDatabases = errors.New("Fly would also delete its databases") //nolint:staticcheck // ST1005: Fly is a name.

// RequireNoDatabases returns an ErrHoldsDatabases unless the cluster has only its default database.
// It gives the list time to show recent drops.
func (m *Manager) RequireNoDatabases(ctx context.Context, ref Ref) error {
	cluster, err := m.Get(ctx, ref)
	switch {
	case err != nil:
		return fly.IgnoreGone(err)
	case !cluster.IsReady():
		return fmt.Errorf("%w, which cannot be listed while its status is %s", ErrHoldsDatabases, cluster.Status)
	}
	whileListed := func(err error) time.Duration {
		if errors.Is(err, ErrHoldsDatabases) {
			return m.policy.Lag.Write
		}
		return 0
	}
	return m.policy.For(ctx, whileListed, func() error {
		return m.policy.Twice(ctx, func() error { return m.requireOnlyDefault(ctx, ref.ID) })
	})
}

func (m *Manager) requireOnlyDefault(ctx context.Context, cluster string) error {
	databases, err := m.api.ListDatabases(ctx, cluster)
	var names []string
	for _, database := range databases {
		if database.Name != fly.DefaultDatabase {
			names = append(names, database.Name)
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("%w, and Terraform has not dropped these: %s", ErrHoldsDatabases, strings.Join(names, ", "))
	}
	return err
}
