package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// These are the kinds of address that a service can need.
const (
	anyAddress    = "address"
	dedicatedIPv4 = "dedicated IPv4 address"
)

// Terraform may plan a fly_ip after the resource that needs it, and no plan can know that. So a missing address is only ever a warning.
const unlessItComesLater = "Ignore this if the same apply creates one."

// NoteAddress records that the plan gives an app an address.
func (p *Plans) NoteAddress(app types.String) { p.Note("planned", anyAddress, app.ValueString()) }

// NoteDedicatedIPv4 records that the address is a dedicated IPv4 address, or may turn out to be one.
func (p *Plans) NoteDedicatedIPv4(app types.String) {
	p.Note("planned", dedicatedIPv4, app.ValueString())
}

// CheckAddress warns, once for each app, if the app has no address and no plan gives it one. Call it for
// public ports that are new. An app that does not exist yet is left to CheckAddressAfterCreate.
func (p *Plans) CheckAddress(ctx context.Context, app types.String, diags *diag.Diagnostics) {
	if p.isApplying.Load() {
		p.Note("put off", anyAddress, app.ValueString())
		return
	}
	p.warnOfNoAddress(ctx, app, diags)
}

// CheckAddressAfterCreate is for the end of a create. It makes the check that CheckAddress has put off, if any.
func (p *Plans) CheckAddressAfterCreate(ctx context.Context, app types.String, diags *diag.Diagnostics) {
	if p.Count("put off", anyAddress, app.ValueString()) > 0 && !diags.HasError() {
		p.warnOfNoAddress(ctx, app, diags)
	}
}

func (p *Plans) warnOfNoAddress(ctx context.Context, app types.String, diags *diag.Diagnostics) {
	hasNone := func(addresses []fly.IP, err error) bool {
		return err == nil && !slices.ContainsFunc(addresses, func(address fly.IP) bool { return !address.Egress })
	}
	if !p.lacksAddress(ctx, app, anyAddress, hasNone) {
		return
	}
	diags.AddWarning("An app with public ports has no address", fmt.Sprintf("Nothing can reach the ports of the app %s until it has an address. "+
		`Add a fly_ip with type = "v6" and another with type = "shared_v4", which are free, or one with type = "private_v6" for a private service. `+
		unlessItComesLater, app.ValueString()))
}

// CheckUDPAddress is CheckAddress for the ports of a UDP service. Its address is billed, so the plan of a new app tells of it too.
func (p *Plans) CheckUDPAddress(ctx context.Context, app types.String, diags *diag.Diagnostics) {
	hasNone := func(addresses []fly.IP, err error) bool {
		takesUDP := func(address fly.IP) bool { return address.Type() == fly.IPv4 && !address.Egress }
		return fly.IsAppNotFound(err) || err == nil && !slices.ContainsFunc(addresses, takesUDP)
	}
	if p.isApplying.Load() || !p.lacksAddress(ctx, app, dedicatedIPv4, hasNone) {
		return
	}
	diags.AddWarning("A UDP service needs a dedicated IPv4 address", fmt.Sprintf("The app %s has none, and Fly routes no UDP "+
		`through a shared IPv4 address or an IPv6 address. Add a fly_ip with type = "v4", which is billed. `+
		unlessItComesLater, app.ValueString()))
}

// lacksAddress reports, once for each app and kind, that the app has no such address and no plan gives it one.
// hasNone judges Fly's answer to a list of the app's addresses.
func (p *Plans) lacksAddress(ctx context.Context, app types.String, kind string, hasNone func([]fly.IP, error) bool) bool {
	name := app.ValueString()
	// An address whose app is not known yet may be for this one.
	isPlanned := func() bool { return p.Count("planned", kind, name)+p.Count("planned", kind, "") > 0 }
	if !framework.IsSet(app) || p.Note("wanted", kind, name) > 1 || isPlanned() {
		return false
	}
	ctx, cancel := p.WithLookupTimeout(ctx)
	defer cancel()
	return hasNone(p.client.ListIPs(ctx, name)) && !isPlanned()
}
