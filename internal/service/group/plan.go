package group

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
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
	prior := decode(ctx, req.State.Raw, diags)
	if req.Plan.Raw.IsNull() {
		r.RefuseRename(prior.uniqueName(), "", diags)
		return
	}
	planned := decode(ctx, req.Config.Raw, diags)
	private := privateState{Fleet: new(fleet.NewState())}
	if !req.State.Raw.IsNull() {
		private = readPrivate(ctx, req.Private, prior, diags)
	}
	c := planChange(prior, planned, &private, diags)
	if diags.HasError() {
		return
	}
	c.HasUnknowns, planned = !req.Config.Raw.IsFullyKnown(), c.planned
	if req.State.Raw.IsNull() || c.Plan.HasSteps() || c.IsPartial() {
		planned.Machines = types.ListUnknown(memberType())
	}
	planned.encode(ctx, &resp.Plan.Raw, diags)
	if !c.IsDue() && resp.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	planned.ChangeSummary = c.Summary(prior.ChangeSummary)
	planned.encode(ctx, &resp.Plan.Raw, diags)
	if !req.State.Raw.IsNull() {
		framework.SetPrivate(ctx, resp.Private, private, diags)
	}
	r.warn(ctx, req, resp, c, planned.ChangeSummary)
}

// planChange compares a configuration with state. The computed attributes of the result are the prior ones.
func planChange(prior, planned object, private *privateState, diags *diag.Diagnostics) (c change) {
	private.PlansToManage = machineconfig.Managed(planned.values)
	planned.values = layout().Plan(planned.values, prior.values, private.Managed, diags)
	if diags.HasError() {
		return c
	}
	// A deploy pins the members' image to a digest, so an import may have stored only the pinned form.
	if was := prior.values.Image(); isPinned(was) && !fleet.ListsImages(was) && !layout().ImageChanged(prior.values, planned.values) {
		planned.values.SetImage(was)
	}
	planned.ID, planned.Machines, planned.ChangeSummary = planned.Name, prior.Machines, prior.ChangeSummary
	return newChange(prior, planned, *private)
}

// PlansNoChange reports whether ModifyPlan would answer a request with the prior state and nothing
// else. For a large group, that takes a fraction of the time that the framework would.
func PlansNoChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) bool {
	if req.TypeName != typeName || !framework.ProposesNoChange(req) {
		return false
	}
	config, configErr := req.Config.Unmarshal(layout().Type())
	state, stateErr := req.PriorState.Unmarshal(layout().Type())
	private, privateErr := framework.DecodePrivate[privateState](req.PriorPrivate)
	if errors.Join(configErr, stateErr, privateErr) != nil || config.IsNull() || state.IsNull() || private.Fleet == nil {
		return false
	}
	var diags diag.Diagnostics
	c := planChange(decode(ctx, state, &diags), decode(ctx, config, &diags), &private, &diags)
	if len(diags) > 0 || c.IsDue() || c.IsPartial() {
		return false
	}
	planned := state
	c.planned.encode(ctx, &planned, &diags)
	return len(diags) == 0 && planned.Equal(state)
}

func isPinned(image types.String) bool { return strings.Contains(image.ValueString(), "@") }

// RefuseOversized returns the errors for a plan of this resource whose config is past a limit.
func RefuseOversized(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) []*tfprotov6.Diagnostic {
	if req.TypeName != typeName {
		return nil
	}
	return layout().RefuseOversized(ctx, req)
}
