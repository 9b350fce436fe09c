// Package secrets sets and removes an app's secrets.
package secrets

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// API is the part of the client that this package uses.
type API interface {
	ListSecrets(ctx context.Context, app string, minVersion int64) (fly.Secrets, error)
	WriteSecrets(ctx context.Context, app string, set map[string]string, remove []string) (fly.Secrets, error)
	ConfirmAppGone(ctx context.Context, app string, err error) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
	apps   lifecycle.PerKey[appSecrets]
}

type appSecrets struct {
	lock lifecycle.Lock
	// setInThisRun holds the names that this process has set.
	setInThisRun []string
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// Write sets and removes secrets in one call, and returns the digests of those that
// it set. It never removes a secret that this run has set, because such a secret has
// passed to another resource, as with create_before_destroy.
func (m *Manager) Write(ctx context.Context, app string, set map[string]string, remove []string) (version int64, digests map[string]string, err error) {
	shared := m.apps.Get(app)
	release, err := shared.lock.Acquire(ctx)
	if err != nil {
		return 0, nil, err
	}
	defer release()
	names := slices.Collect(maps.Keys(set))
	remove = slices.DeleteFunc(slices.Clone(remove), func(name string) bool { return slices.Contains(shared.setInThisRun, name) })
	shared.setInThisRun = append(shared.setInThisRun, names...)
	if len(set) == 0 && len(remove) == 0 {
		return 0, nil, nil
	}
	var written fly.Secrets
	err = m.policy.For(ctx, m.policy.WhileAppIsNew, func() error {
		written, err = m.api.WriteSecrets(ctx, app, set, remove)
		return err
	})
	if digests = only(written.Digests(), names); err == nil && len(digests) < len(names) {
		digests, err = m.Digests(ctx, app, names, written.Version)
	}
	return written.Version, digests, err
}

// Remove removes secrets, as Write does. Those of an app that is gone count as removed.
func (m *Manager) Remove(ctx context.Context, app string, names []string) error {
	_, _, err := m.Write(ctx, app, nil, names)
	return fly.IgnoreGone(m.api.ConfirmAppGone(ctx, app, err))
}

// Digests returns the digest of each named secret that exists, as of a version or a later one.
func (m *Manager) Digests(ctx context.Context, app string, names []string, version int64) (map[string]string, error) {
	secrets, err := m.api.ListSecrets(ctx, app, version)
	if _, refused := errors.AsType[*fly.APIError](err); refused && !fly.IsTransient(err) && version > 0 {
		// An app that was deleted and created again has not reached that version.
		secrets, err = m.api.ListSecrets(ctx, app, 0)
	}
	return only(secrets.Digests(), names), m.api.ConfirmAppGone(ctx, app, err)
}

func only(digests map[string]string, names []string) map[string]string {
	maps.DeleteFunc(digests, func(name, _ string) bool { return !slices.Contains(names, name) })
	return digests
}
