package group

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

func (*groupResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config, values := layout().Split(ctx, req.Config.Raw, &resp.Diagnostics)
	machineconfig.CheckSpellings(values, &resp.Diagnostics)
	switch {
	case len(config.ReleaseCommand.Elements()) == 0:
	case values.Image().IsNull():
		field.Refuse(&resp.Diagnostics, path.Root("release_command"), "needs image, because the command runs in that image")
	case framework.IsSet(config.Regions) && len(config.Regions.Elements()) == 0:
		field.Refuse(&resp.Diagnostics, path.Root("release_command"), "needs a region to run in; for a group with no members, list one at 0, as in regions = { ams = 0 }")
	}
}

func (*groupResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	plan, configValues := layout().Split(ctx, req.Config.Raw, diags)
	prior, priorValues := layout().Split(ctx, req.State.Raw, diags)
	var private privateState
	if !req.State.Raw.IsNull() {
		private = framework.GetPrivate[privateState](ctx, req.Private, diags)
	}
	if diags.HasError() {
		return
	}
	values := layout().Plan(configValues, priorValues, private.Managed, diags)
	// A deploy pins the members' image to a digest, so an import may have stored only the pinned form.
	if was := priorValues.Image(); isPinned(was) && fly.ImageSatisfies(was.ValueString(), values.Image().ValueString()) {
		values.SetImage(was)
	}
	plan.ID, plan.Machines = plan.Name, prior.Machines
	if req.State.Raw.IsNull() || private.NeedsDeploy || scales(prior, plan) || layout().Changed(priorValues, values) {
		plan.Machines = types.ListUnknown(memberType())
	}
	layout().Join(ctx, plan, values, &resp.Plan.Raw, diags)
}

func isPinned(image types.String) bool { return strings.Contains(image.ValueString(), "@") }

func scales(prior, plan model) bool {
	was, want := prior.counts(), plan.counts()
	for _, counts := range []map[string]int{was, want} {
		maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
	}
	return !framework.IsWhollyKnown(plan.Regions) || !maps.Equal(was, want)
}
