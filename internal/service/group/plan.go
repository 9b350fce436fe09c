package group

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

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

func (r *groupResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	var c plannedChange
	if c.prior, c.priorValues = layout().Split(ctx, req.State.Raw, diags); req.Plan.Raw.IsNull() {
		r.WarnOfRename(ctx, req, resp, c.prior.uniqueName())
		return
	}
	isCreate := req.State.Raw.IsNull()
	if !isCreate {
		c.private = framework.GetPrivate[privateState](ctx, req.Private, diags)
	}
	var configValues machineconfig.Values
	if c.plan, configValues = layout().Split(ctx, req.Config.Raw, diags); diags.HasError() {
		return
	}
	if c.planValues = layout().Plan(configValues, c.priorValues, c.private.Managed, diags); diags.HasError() {
		return
	}
	// A deploy pins the members' image to a digest, so an import may have stored only the pinned form.
	if was := c.priorValues.Image(); isPinned(was) && !layout().ImageChanged(c.priorValues, c.planValues) {
		c.planValues.SetImage(was)
	}
	c.plan.ID, c.plan.Machines, c.plan.ChangeSummary = c.plan.Name, c.prior.Machines, c.prior.ChangeSummary
	if isCreate || c.private.NeedsDeploy || scales(c.prior, c.plan) || layout().Changed(c.priorValues, c.planValues) {
		c.plan.Machines = types.ListUnknown(memberType())
	}
	if layout().Join(ctx, c.plan, c.planValues, &resp.Plan.Raw, diags); resp.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	c.plan.ChangeSummary = c.changeSummary(req.Config.Raw.IsFullyKnown())
	layout().Join(ctx, c.plan, c.planValues, &resp.Plan.Raw, diags)
	r.warn(ctx, req, resp, c)
}

func isPinned(image types.String) bool { return strings.Contains(image.ValueString(), "@") }

func scales(prior, plan model) bool {
	was, want := prior.counts(), plan.counts()
	for _, counts := range []map[string]int{was, want} {
		maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
	}
	return !framework.IsWhollyKnown(plan.Regions) || !maps.Equal(was, want)
}

// RefuseOversized returns the errors for a plan of this resource whose config is past a limit.
func RefuseOversized(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) []*tfprotov6.Diagnostic {
	if req.TypeName != typeName {
		return nil
	}
	return layout().RefuseOversized(ctx, req)
}
