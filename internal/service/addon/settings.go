package addon

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// A setting is an optional argument that changes in place. One that the configuration removes is undone.
// One that an import found is inherited: it keeps its value in state and at Fly until an update names it.

const leftAlone = " While it is omitted, Fly's value is left alone, also after an import. Removing it after an apply has set it undoes it."

// planSettings plans each omitted setting as null, unless it is inherited.
func (b *base) planSettings(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	inherited := framework.GetPrivate[privateState](ctx, req.Private, diags).Inherited
	for _, name := range b.settings {
		value := configured(ctx, req.Config, name, diags)
		if !value.IsNull() {
			continue
		}
		if !req.State.Raw.IsNull() && slices.Contains(inherited, name) {
			diags.Append(req.State.GetAttribute(ctx, path.Root(name), &value)...)
		}
		diags.Append(resp.Plan.SetAttribute(ctx, path.Root(name), value)...)
	}
}

func configured(ctx context.Context, config tfsdk.Config, name string, diags *diag.Diagnostics) attr.Value {
	var value attr.Value = types.StringUnknown()
	diags.Append(config.GetAttribute(ctx, path.Root(name), &value)...)
	return value
}

// withoutInherited returns the prior state without the settings that stay inherited, and the private state for after the update.
func withoutInherited(ctx context.Context, req resource.UpdateRequest, diags *diag.Diagnostics) (tfsdk.State, privateState) {
	prior := req.State
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	var inherited []string
	for _, name := range private.Inherited {
		if value := configured(ctx, req.Config, name, diags); value.IsNull() {
			diags.Append(prior.SetAttribute(ctx, path.Root(name), value)...)
			inherited = append(inherited, name)
		}
	}
	private.Inherited = inherited
	return prior, private
}

// refreshOption sets a value that is in state from Fly's options. A key that Fly does not echo keeps its value.
func refreshOption(value *types.Bool, options fly.Object, key string, isImport bool) {
	if live, echoed := options[key].(bool); echoed && (!value.IsNull() || isImport && live) {
		*value = types.BoolValue(live)
	}
}

// setOption writes a value into Fly's options. One that the configuration has ceased to set is turned off, once.
func setOption(options fly.Object, key string, prior, planned types.Bool) {
	if !planned.IsNull() || !prior.IsNull() {
		options.Set(planned.ValueBool(), key)
	}
}
