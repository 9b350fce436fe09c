package service

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

const (
	addressPlanned = "address planned"
	addressWanted  = "address wanted"
	// defaultParallelism is how many resources Terraform works on at once.
	defaultParallelism = 10
)

// NoteAddress records that the plan gives an app an address.
func (p *Plans) NoteAddress(app types.String) { p.Note(addressPlanned, app.ValueString()) }

// CheckAddress warns, once for each app, if the app has no address and no plan gives it one. Call it for
// public ports that are new. An app that does not exist yet is checked when Terraform plans again, at apply.
func (p *Plans) CheckAddress(ctx context.Context, app types.String, diags *diag.Diagnostics) {
	name := app.ValueString()
	// An address whose app is not known yet may be for this one.
	isPlanned := func() bool { return p.Count(addressPlanned, name)+p.Count(addressPlanned, "") > 0 }
	if !framework.IsSet(app) || p.Note(addressWanted, name) > 1 || isPlanned() {
		return
	}
	ctx, cancel := p.WithLookupTimeout(ctx)
	defer cancel()
	if addresses, err := p.client.ListIPs(ctx, name); err != nil || len(addresses) > 0 {
		return
	}
	// Terraform plans a fly_ip at about the same time, unless machines take up all of its slots.
	if !p.AwaitOthers(ctx) || isPlanned() || p.Count(addressWanted, name) >= defaultParallelism {
		return
	}
	diags.AddWarning("An app with public ports has no address", fmt.Sprintf("Nothing can reach the ports of the app %s until it has an address. "+
		`Add a fly_ip with type = "v6" and another with type = "shared_v4", which are free, or one with type = "private_v6" for a private service. `+
		"Ignore this if a fly_ip depends on this resource, and so comes after it.", name))
}
