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
	ListEgressIPs(ctx context.Context, app string) ([]fly.IP, error)
	AllocateEgressPair(ctx context.Context, app, region string) (fly.EgressPair, error)
	ReleaseIP(ctx context.Context, app, address string) error
	ConfirmAppGone(ctx context.Context, app string, err error) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
	// allocating lets one allocation run in an app at a time.
	allocating lifecycle.PerKey[lifecycle.Lock]
	list       lifecycle.ListCache[fly.IP]
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager {
	return &Manager{api: api, policy: policy, list: lifecycle.ListCache[fly.IP]{TTL: policy.ListCacheTTL, List: api.ListIPs}}
}

// Allocate allocates exactly one address.
func (m *Manager) Allocate(ctx context.Context, app string, request fly.IPRequest) (retry.Created[fly.IP], error) {
	release, err := m.allocating.Get(app).Acquire(ctx)
	if err != nil {
		return retry.Created[fly.IP]{}, err
	}
	defer release()
	defer m.list.Invalidate(app)
	return retry.CreateByListDiff(ctx, m.policy, retry.ListDiff[fly.IP]{
		List: func(ctx context.Context) ([]fly.IP, error) { return m.api.ListIPs(ctx, app) },
		Identify: func(ip fly.IP) retry.Candidate {
			return retry.Candidate{What: "the address " + ip.Address, ImportID: app + "," + ip.Address}
		},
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
		Exists: func(ip fly.IP) error {
			return &fly.ExistsError{What: "the address that Fly answered with, " + ip.Address + ",", ImportID: app + "," + ip.Address}
		},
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
	return m.find(ctx, app, fly.SharedIP)
}

// Get finds one address of an app, or returns fly.ErrGone.
func (m *Manager) Get(ctx context.Context, app, address string) (fly.IP, error) {
	ip, found, err := m.find(ctx, app, func(ips []fly.IP) (fly.IP, bool) {
		if i := slices.IndexFunc(ips, func(ip fly.IP) bool { return ip.Is(address) }); i >= 0 {
			return ips[i], true
		}
		return fly.IP{}, false
	})
	if err == nil && !found {
		err = fly.ErrGone
	}
	return ip, m.api.ConfirmAppGone(ctx, app, err)
}

// find looks in the shared list. Fly has no read of one address, so one
// that is missing there counts as gone only if two more lists lack it too.
func (m *Manager) find(ctx context.Context, app string, pick func([]fly.IP) (fly.IP, bool)) (ip fly.IP, found bool, err error) {
	listed, _ := m.list.Get(ctx, app)
	if ip, found = pick(listed); found {
		return ip, true, nil
	}
	errFound := errors.New("found")
	err = m.policy.Twice(ctx, func() error {
		ips, err := m.api.ListIPs(ctx, app)
		if ip, found = pick(ips); found {
			return errFound
		}
		return err
	})
	if found {
		return ip, true, nil
	}
	return ip, false, err
}

// Release gives an address back. One that the app no longer has counts as released.
func (m *Manager) Release(ctx context.Context, app, address string) error {
	err := m.api.ReleaseIP(ctx, app, address)
	m.list.Invalidate(app)
	if err == nil || fly.IsTransient(err) {
		return err
	}
	// Fly does not document its answer for an address that is already released, so the list decides.
	if _, readErr := m.Get(ctx, app, address); errors.Is(readErr, fly.ErrGone) {
		return nil
	}
	return err
}
