package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Contents is what Fly deletes along with an app.
type Contents struct {
	Machines, Volumes, Secrets, Certificates int
	Policies                                 []string
	Addresses, EgressAddresses               []string
}

// String lists the contents in words. It is empty for an empty app.
func (c Contents) String() string {
	var parts []string
	add := func(count int, noun string) {
		if count > 0 {
			parts = append(parts, fly.Count(count, noun))
		}
	}
	add(c.Machines, "machine")
	add(c.Volumes, "volume")
	add(c.Secrets, "secret")
	add(c.Certificates, "certificate")
	for _, name := range c.Policies {
		parts = append(parts, "the network policy "+name)
	}
	for _, address := range c.Addresses {
		parts = append(parts, "the address "+address)
	}
	for _, address := range c.EgressAddresses {
		parts = append(parts, "the egress address "+address)
	}
	return strings.Join(parts, ", ")
}

// Contents lists what an app holds, apart from ownAddress, which belongs to the app's own resource.
func (m *Manager) Contents(ctx context.Context, name, ownAddress string) (contents Contents, err error) {
	var lists errgroup.Group
	lists.Go(func() error {
		machines, err := m.api.ListMachines(ctx, name, fly.MachineFilter{})
		contents.Machines = len(slices.DeleteFunc(machines, fly.Machine.IsGone))
		return err
	})
	lists.Go(func() error {
		volumes, err := m.api.ListVolumes(ctx, name)
		contents.Volumes = len(slices.DeleteFunc(volumes, fly.Volume.IsGone))
		return err
	})
	lists.Go(func() error {
		secrets, err := m.api.ListSecrets(ctx, name, 0)
		contents.Secrets = len(secrets.Secrets)
		return err
	})
	lists.Go(func() error {
		hostnames, err := m.api.ListCertificateHostnames(ctx, name)
		contents.Certificates = len(hostnames)
		return err
	})
	lists.Go(func() error {
		addresses, err := m.api.ListIPs(ctx, name)
		for _, ip := range addresses {
			if !ip.Is(ownAddress) {
				contents.Addresses = append(contents.Addresses, ip.Address)
			}
		}
		return err
	})
	lists.Go(func() error {
		addresses, err := m.api.ListEgressIPs(ctx, name)
		for _, ip := range addresses {
			contents.EgressAddresses = append(contents.EgressAddresses, ip.Address)
		}
		return err
	})
	lists.Go(func() error {
		policies, err := m.api.ListNetworkPolicies(ctx, name)
		for _, policy := range policies {
			contents.Policies = append(contents.Policies, policy.Name)
		}
		// No description of Fly's has this route, so an app must not depend on it.
		if fly.IsNotFound(err) || fly.IsDenied(err) {
			return nil
		}
		return err
	})
	err = lists.Wait()
	return contents, m.api.ConfirmAppGone(ctx, name, err)
}

// ErrNotEmpty marks an app that holds something.
var ErrNotEmpty = errors.New("Fly would also delete what it holds") //nolint:staticcheck // ST1005: Fly is a name.

// RequireEmpty returns an ErrNotEmpty if the app holds anything but ownAddress.
func (m *Manager) RequireEmpty(ctx context.Context, name, ownAddress string) error {
	return m.requireNone(ctx, func() (Contents, error) { return m.Contents(ctx, name, ownAddress) })
}

// RequireNoMachineWith returns an ErrNotEmpty if the app holds a machine that has a metadata key.
func (m *Manager) RequireNoMachineWith(ctx context.Context, name, key string) error {
	return m.requireNone(ctx, func() (Contents, error) {
		machines, err := m.api.ListMachines(ctx, name, fly.MachineFilter{})
		machines = slices.DeleteFunc(machines, func(machine fly.Machine) bool { return machine.IsGone() || machine.Metadata(key) == "" })
		return Contents{Machines: len(machines)}, m.api.ConfirmAppGone(ctx, name, err)
	})
}

// requireNone gives the lists time to show recent deletes.
func (m *Manager) requireNone(ctx context.Context, list func() (Contents, error)) error {
	return fly.IgnoreGone(m.policy.For(ctx, func(err error) time.Duration {
		if errors.Is(err, ErrNotEmpty) {
			return m.policy.Lag.Write
		}
		return 0
	}, func() error {
		return m.policy.Twice(ctx, func() error {
			contents, err := list()
			if err == nil && contents.String() != "" {
				err = fmt.Errorf("%w: %s", ErrNotEmpty, contents)
			}
			return err
		})
	}))
}
