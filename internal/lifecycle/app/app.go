// Package app creates, reads and deletes Fly apps.
package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// API is the part of the client that this package uses.
type API interface {
	CreateApp(ctx context.Context, name, org, network, key string) error
	GetApp(ctx context.Context, name string) (fly.App, error)
	ProbeApp(ctx context.Context, name string) error
	ListApps(ctx context.Context, org string) ([]fly.App, error)
	DeleteApp(ctx context.Context, name string) error
	ListMachines(ctx context.Context, app string, filter fly.MachineFilter) ([]fly.Machine, error)
	ListVolumes(ctx context.Context, app string) ([]fly.Volume, error)
	ListSecrets(ctx context.Context, app string, minVersion int64) (fly.Secrets, error)
	ListCertificateHostnames(ctx context.Context, app string) ([]string, error)
	ListIPs(ctx context.Context, app string) ([]fly.IP, error)
	ListEgressIPs(ctx context.Context, app string) ([]fly.IP, error)
	ListNetworkPolicies(ctx context.Context, app string) ([]fly.NetworkPolicy, error)
	CreateDeployToken(ctx context.Context, app, expiry string) (string, error)
	TryOrganization(ctx context.Context, slug string) (fly.Organization, error)
	ConfirmGone(ctx context.Context, app string, err error) error
	ConfirmAppGone(ctx context.Context, app string, err error) error
}

// Volumes finds the volumes that a delete of their app would destroy.
type Volumes interface {
	ListConfirmed(ctx context.Context, app string) ([]fly.Volume, error)
}

// Manager is safe for concurrent use.
type Manager struct {
	api     API
	policy  retry.Policy
	volumes Volumes
}

// New returns a Manager.
func New(api API, policy retry.Policy, volumes Volumes) *Manager {
	return &Manager{api: api, policy: policy, volumes: volumes}
}

// Create creates an app that does not exist yet. Call AwaitVisible before using it.
func (m *Manager) Create(ctx context.Context, name, org, network string) error {
	if err := m.requireFreeName(ctx, name); err != nil {
		return err
	}
	key := rand.Text()
	send := func(ctx context.Context) error { return m.api.CreateApp(ctx, name, org, network, key) }
	err := m.policy.DoAtMostOnce(ctx, func() error { return send(ctx) }, func(ctx context.Context) (bool, error) {
		if _, err := m.api.GetApp(ctx, name); fly.IsNotFound(err) || fly.IsDenied(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		// Somebody else may have made the app that is there. Fly accepts the same key again only if we did.
		err := send(ctx)
		if fly.IsNameTaken(err) {
			return false, existsError(name)
		}
		return err == nil, err
	})
	if exists, ok := errors.AsType[*fly.ExistsError](err); ok {
		return exists
	}
	return m.explainRefusal(ctx, name, org, err)
}

func existsError(name string) error { return &fly.ExistsError{What: "the app " + name, ImportID: name} }

func (m *Manager) requireFreeName(ctx context.Context, name string) error {
	_, err := m.api.GetApp(ctx, name)
	switch {
	case err == nil:
		return existsError(name)
	case fly.IsNotFound(err), fly.IsDenied(err) && !fly.IsUnauthenticated(err):
		// A 403 may be about the name or about the token. Fly's answer to the create tells which.
		return nil
	}
	return err
}

func (m *Manager) explainRefusal(ctx context.Context, name, org string, err error) error {
	switch {
	case err == nil || errors.Is(err, retry.ErrOutcomeUnknown) || fly.IsTransient(err):
		return err
	case fly.IsNameTaken(err):
		// Another run may have created it a moment ago.
		if m.awaitVisible(ctx, name, m.policy.Lag.Write) == nil {
			return existsError(name)
		}
		return fmt.Errorf("the name is taken by an app that the token cannot see; app names are shared by all of Fly.io, so choose another: %w", err)
	}
	if _, orgErr := m.api.TryOrganization(ctx, org); errors.Is(orgErr, fly.ErrUnknownOrg) {
		return fmt.Errorf("%w. Fly said: %s", orgErr, err.Error())
	}
	return err
}

// AwaitVisible waits until any client can read a new app. Fly answers 404 or 401 for it
// at first, and a plan that followed at once would take it for deleted.
func (m *Manager) AwaitVisible(ctx context.Context, name string) error {
	return m.awaitVisible(ctx, name, m.policy.Windows.NewApp)
}

func (m *Manager) awaitVisible(ctx context.Context, name string, window time.Duration) error {
	return m.policy.For(ctx, func(err error) time.Duration {
		if fly.IsNotFound(err) || fly.IsUnauthenticated(err) || fly.IsTransient(err) {
			return window
		}
		return 0
	}, func() error { return m.api.ProbeApp(ctx, name) })
}

// Get reads an app, or returns fly.ErrGone. Fly may name an app's network only in
// the list of apps, which Get reads too if needNetwork is set.
func (m *Manager) Get(ctx context.Context, name string, needNetwork bool) (fly.App, error) {
	app, err := m.api.GetApp(ctx, name)
	if fly.IsNotFound(err) {
		return app, fly.ErrGone
	}
	if err != nil || app.Network != "" || !needNetwork {
		return app, err
	}
	// A deploy token may not list apps. The network then stays unknown.
	listed, err := m.api.ListApps(ctx, app.Organization.Slug)
	for _, entry := range listed {
		if entry.Name == name {
			app.Network = cmp.Or(entry.Network, fly.DefaultNetwork)
		}
	}
	if fly.IsTransient(err) {
		return app, err
	}
	return app, nil
}

// ConfirmAppGone returns fly.ErrAppGone if err, from a list inside an app, is due to the app being gone. Otherwise it returns err.
func (m *Manager) ConfirmAppGone(ctx context.Context, name string, err error) error {
	return m.api.ConfirmAppGone(ctx, name, err)
}

// CreateDeployToken returns a new token for one app. expiry is a duration such as "1h".
func (m *Manager) CreateDeployToken(ctx context.Context, name, expiry string) (string, error) {
	return m.api.CreateDeployToken(ctx, name, expiry)
}

// Delete deletes an app and waits until its name is free. Without force it refuses
// while the app holds volumes, because Fly would delete them and their snapshots.
func (m *Manager) Delete(ctx context.Context, name string, force bool) error {
	if !force {
		if err := m.policy.Twice(ctx, func() error { return m.requireNoVolumes(ctx, name) }); err != nil {
			return fly.IgnoreGone(err)
		}
	}
	// Fly answers 404 for an app that it is deleting, as after a lost reply, and also for one that is very new.
	err := m.api.DeleteApp(ctx, name)
	if err != nil && !fly.IsAppNotFound(err) {
		return fly.IgnoreGone(m.api.ConfirmGone(ctx, name, err))
	}
	accepted := err == nil
	return m.policy.Until(ctx, "the app to disappear", func() (bool, string, error) {
		app, err := m.api.GetApp(ctx, name)
		if fly.IsNotFound(err) {
			return true, "", nil
		}
		if err == nil && !accepted {
			accepted = m.api.DeleteApp(ctx, name) == nil
		}
		return false, "status " + string(app.Status), err
	})
}

func (m *Manager) requireNoVolumes(ctx context.Context, name string) error {
	volumes, err := m.volumes.ListConfirmed(ctx, name)
	if err != nil || len(volumes) == 0 {
		return err
	}
	names := make([]string, len(volumes))
	for i, volume := range volumes {
		names[i] = fmt.Sprintf("%s (%s, %s)", volume.ID, volume.Name, volume.Region)
	}
	return fmt.Errorf("it still holds the volumes %s, which Fly would delete with all their snapshots. "+
		"Delete them first, or apply force_destroy = true on the app and then destroy it; "+
		"a replacement does not use force_destroy", strings.Join(names, ", "))
}
