// Package ip allocates and releases the addresses through which an app is reached.
package ip

import (
	"context"
	"errors"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// API is the part of the client that this package uses.
type API interface {
	ListIPs(ctx context.Context, app string) ([]fly.IP, error)
	AllocateIP(ctx context.Context, app string, request fly.IPRequest) (fly.IP, error)
	ReleaseIP(ctx context.Context, app, address string) error
	ConfirmAppGone(ctx context.Context, app string, err error) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
	// allocating lets one allocation run in an app at a time.
	allocating lifecycle.PerKey[lifecycle.Lock]
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// Allocate allocates exactly one address.
func (m *Manager) Allocate(ctx context.Context, app string, request fly.IPRequest) (retry.Created[fly.IP], error) {
	release, err := m.allocating.Get(app).Acquire(ctx)
	if err != nil {
		return retry.Created[fly.IP]{}, err
	}
	defer release()
	return retry.CreateByListDiff(ctx, m.policy, retry.ListDiff[fly.IP]{
		Noun: "address",
		List: func(ctx context.Context) ([]fly.IP, error) { return m.api.ListIPs(ctx, app) },
		ID:   func(ip fly.IP) string { return ip.Address },
		Matches: func(ip fly.IP) bool {
			network, known := ip.Network()
			return ip.Type() == request.Type && ip.Region() == request.Region && (!known || fly.SameNetwork(network, request.Network))
		},
		Check: func(before []fly.IP) error {
			if shared, ok := fly.SharedIP(before); ok && request.Type == fly.IPSharedV4 {
				return &fly.ExistsError{What: "the app's one shared IPv4 address, " + shared.Address + ",", ImportID: app + "," + shared.Address}
			}
			return nil
		},
		Send: func() (fly.IP, error) { return m.api.AllocateIP(ctx, app, request) },
	})
}

// EnsureShared returns the app's shared IPv4 address, and allocates it if the app has none.
func (m *Manager) EnsureShared(ctx context.Context, app string) (retry.Created[fly.IP], error) {
	created, err := m.Allocate(ctx, app, fly.IPRequest{Type: fly.IPSharedV4, Region: fly.GlobalRegion})
	if _, exists := errors.AsType[*fly.ExistsError](err); exists {
		created.Object, _, err = m.FindShared(ctx, app)
	}
	return created, err
}

// FindShared returns the app's shared IPv4 address, if it has one.
func (m *Manager) FindShared(ctx context.Context, app string) (shared fly.IP, found bool, err error) {
	ips, err := m.api.ListIPs(ctx, app)
	shared, found = fly.SharedIP(ips)
	return shared, found, err
}

// Get finds one address of an app, or returns fly.ErrGone.
func (m *Manager) Get(ctx context.Context, app, address string) (fly.IP, error) {
	ips, err := m.api.ListIPs(ctx, app)
	if err != nil {
		return fly.IP{}, m.api.ConfirmAppGone(ctx, app, err)
	}
	if i := slices.IndexFunc(ips, func(ip fly.IP) bool { return ip.Is(address) }); i >= 0 {
		return ips[i], nil
	}
	return fly.IP{}, fly.ErrGone
}

// Release gives an address back. One that the app no longer has counts as released.
func (m *Manager) Release(ctx context.Context, app, address string) error {
	err := m.api.ReleaseIP(ctx, app, address)
	if err == nil || fly.IsTransient(err) {
		return err
	}
	// Fly does not document its answer for an address that is already released, so the list decides.
	if _, readErr := m.Get(ctx, app, address); errors.Is(readErr, fly.ErrGone) {
		return nil
	}
	return err
}
