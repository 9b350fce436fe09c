package ip

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// AllocateEgress allocates exactly one pair of egress addresses.
func (m *Manager) AllocateEgress(ctx context.Context, app, region string) (retry.Created[fly.EgressPair], error) {
	release, err := m.allocating.Get(app, region).Acquire(ctx)
	if err != nil {
		return retry.Created[fly.EgressPair]{}, err
	}
	defer release()
	// before is nil until the first list.
	var before []fly.IP
	return retry.CreateByListDiff(ctx, m.policy, retry.ListDiff[fly.EgressPair]{
		// The list does not pair its addresses, so each new IPv4 address is paired with each new IPv6 one.
		List: func(ctx context.Context) (pairs []fly.EgressPair, err error) {
			ips, err := m.api.ListEgressIPs(ctx, app)
			if before == nil && err == nil {
				before = append([]fly.IP{}, ips...)
			}
			ips = slices.DeleteFunc(ips, func(ip fly.IP) bool { return ip.Region() != region || holds(before, ip.Address) })
			for _, v4 := range ips {
				for _, v6 := range ips {
					if v4.Type() == fly.IPv4 && v6.Type() == fly.IPv6 {
						pairs = append(pairs, fly.EgressPair{V4: v4.Address, V6: v6.Address})
					}
				}
			}
			return pairs, err
		},
		Identify: func(pair fly.EgressPair) retry.Candidate {
			return retry.Candidate{What: "the pair " + pair.V4 + " with " + pair.V6, ImportID: app + "," + pair.V4 + "," + pair.V6}
		},
		Matches: func(fly.EgressPair) bool { return true },
		Send:    func() (fly.EgressPair, error) { return m.api.AllocateEgressPair(ctx, app, region) },
	})
}

func holds(ips []fly.IP, address string) bool {
	return slices.ContainsFunc(ips, func(ip fly.IP) bool { return ip.Is(address) })
}

// GetEgress returns those addresses of a pair that the app has, or fly.ErrGone if it has neither.
func (m *Manager) GetEgress(ctx context.Context, app string, pair fly.EgressPair) (found []fly.IP, err error) {
	errFound := errors.New("found")
	err = m.policy.Twice(ctx, func() error {
		ips, err := m.api.ListEgressIPs(ctx, app)
		if found = slices.DeleteFunc(ips, func(ip fly.IP) bool { return !ip.Is(pair.V4) && !ip.Is(pair.V6) }); len(found) == 2 {
			return errFound
		}
		return err
	})
	switch {
	case errors.Is(err, errFound), err == nil && len(found) > 0:
		return found, nil
	case err == nil:
		return nil, fly.ErrGone
	}
	return nil, m.api.ConfirmAppGone(ctx, app, err)
}

// ReleaseEgress gives a pair back. An address that the app no longer has counts as released.
func (m *Manager) ReleaseEgress(ctx context.Context, app string, pair fly.EgressPair) error {
	for _, address := range []string{pair.V4, pair.V6} {
		err := m.api.ReleaseIP(ctx, app, address)
		if err != nil && !fly.IsTransient(err) {
			// Fly does not document its answer for an address that is already released, so the list decides.
			if left, readErr := m.GetEgress(ctx, app, pair); fly.IgnoreGone(readErr) == nil && !holds(left, address) {
				continue
			}
		}
		if err != nil {
			return fmt.Errorf("releasing %s: %w", address, err)
		}
	}
	return nil
}
