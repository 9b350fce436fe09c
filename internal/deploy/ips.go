package deploy

import (
	"context"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// AllocateIP allocates exactly one address.
func (d *Deployer) AllocateIP(ctx context.Context, app string, request fly.IPRequest) (Created[fly.IP], error) {
	return anonymous[fly.IP]{
		app: app, kind: "address",
		list: func(ctx context.Context) ([]fly.IP, error) { return d.client.ListIPs(ctx, app) },
		id:   func(ip fly.IP) string { return ip.Address },
		requested: func(ip fly.IP) bool {
			network, known := ip.Network()
			return ip.Type() == request.Type && ip.Region() == request.Region && (!known || fly.SameNetwork(network, request.Network))
		},
		admit: func(before []fly.IP) error {
			if shared, ok := SharedIP(before); ok && request.Type == fly.IPSharedV4 {
				return &ExistsError{What: "the app's one shared IPv4 address, " + shared.Address + ",", ImportID: app + "," + shared.Address}
			}
			return nil
		},
		send: func() (fly.IP, error) { return d.client.AllocateIP(ctx, app, request) },
	}.create(ctx, d)
}

// SharedIP picks an app's shared IPv4 address from its list.
func SharedIP(ips []fly.IP) (fly.IP, bool) {
	if i := slices.IndexFunc(ips, func(ip fly.IP) bool { return ip.Shared }); i >= 0 {
		return ips[i], true
	}
	return fly.IP{}, false
}

// GetIP finds one address of an app, or gives fly.ErrGone.
func (d *Deployer) GetIP(ctx context.Context, app, address string) (fly.IP, error) {
	ips, err := d.client.ListIPs(ctx, app)
	if err != nil {
		return fly.IP{}, d.client.ConfirmList(ctx, app, err)
	}
	if i := slices.IndexFunc(ips, func(ip fly.IP) bool { return ip.Is(address) }); i >= 0 {
		return ips[i], nil
	}
	return fly.IP{}, fly.ErrGone
}

// ReleaseIP gives an address back, if the app still has it.
func (d *Deployer) ReleaseIP(ctx context.Context, app, address string) error {
	err := d.client.ReleaseIP(ctx, app, address)
	if err == nil || fly.IsTransient(err) {
		return err
	}
	// The status for an address that is already released is not documented, so the list decides.
	if _, lookErr := d.GetIP(ctx, app, address); lookErr != nil && fly.IgnoreGone(lookErr) == nil {
		return nil
	}
	return err
}
