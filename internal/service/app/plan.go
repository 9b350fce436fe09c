package app

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const maxNameLength = 62

var (
	notInName    = regexp.MustCompile(`[^a-z0-9-]+`)
	validNetwork = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)?$`)
)

func (r *appResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, diags, model.describe)
	if req.Plan.Raw.IsNull() {
		prior := framework.Decode[model](ctx, req.State, diags)
		r.Plans.Announce(service.AppDeleted(prior.Name.ValueString()), diags)
		return
	}
	config, plan := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags)
	if !plan.AssignSharedIP.Equal(types.BoolValue(false)) {
		r.Plans.NoteAddress(plan.Name)
	}
	if req.State.Raw.IsNull() {
		planCreate(&plan, config, diags)
		framework.NoteSuccessor(ctx, resp, successor{Name: plan.Name.ValueString(), NameIsUnknown: plan.Name.IsUnknown()})
		if framework.IsSet(plan.Name) && !diags.HasError() {
			r.warnIfExists(ctx, resp, plan)
		}
	} else if prior := framework.Decode[model](ctx, req.State, diags); plan.Name.Equal(prior.Name) {
		r.planUpdate(ctx, &plan, config, prior, diags)
	} else {
		r.checkReplacement(ctx, req, resp, prior)
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

func planCreate(plan *model, config model, diags *diag.Diagnostics) {
	if name := plan.Name.ValueString(); framework.IsSet(plan.Name) {
		plan.deriveFromName()
		if name == "" || len(name) > maxNameLength || notInName.MatchString(name) {
			fit := strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-")
			if fit == "" {
				fit = "my-app"
			}
			field.Refuse(diags, path.Root("name"), fmt.Sprintf("must be 1 to %d lower-case letters, digits and dashes, such as %q", maxNameLength, fit[:min(len(fit), maxNameLength)]))
		}
	}
	if config.Network.IsNull() {
		plan.Network = types.StringValue(fly.DefaultNetwork)
	} else if !validNetwork.MatchString(plan.Network.ValueString()) {
		field.Refuse(diags, path.Root("network"), `must be a letter followed by letters, digits and dashes, such as "tenant-1"`)
	}
	if plan.AssignSharedIP.Equal(types.BoolValue(false)) {
		plan.SharedIP = types.StringNull()
	}
}

func (r *appResource) planUpdate(ctx context.Context, plan *model, config, prior model, diags *diag.Diagnostics) {
	if config.Org.IsNull() {
		plan.Org = prior.Org
	}
	if config.Network.IsNull() {
		plan.Network = prior.Network
	}
	switch {
	case plan.AssignSharedIP.Equal(prior.AssignSharedIP):
	case plan.AssignSharedIP.Equal(types.BoolValue(false)):
		plan.SharedIP = types.StringNull()
	default:
		plan.SharedIP = types.StringUnknown()
	}

	// Changing the network or the organization would need a new app, and deleting the old app deletes its data.
	if framework.IsSet(plan.Network) && framework.IsSet(prior.Network) && !fly.SameNetwork(plan.Network.ValueString(), prior.Network.ValueString()) {
		field.Refuse(diags, path.Root("network"), fmt.Sprintf("cannot change, and the app is in %s; set it back, or create an app of another name in %s", prior.Network, plan.Network))
	}
	if !framework.IsSet(plan.Org) || !framework.IsSet(prior.Org) {
		return
	}
	same, err := r.Client.SameOrg(ctx, plan.Org.ValueString(), prior.Org.ValueString())
	if !framework.Failed(diags, fmt.Sprintf("tell whether %s and %s are one organization", plan.Org, prior.Org), err) && !same {
		field.Refuse(diags, path.Root("org"), fmt.Sprintf("cannot change, and the app is in %s; set it back, or first move the app with `fly apps move %s --org %s`",
			prior.Org, prior.Name.ValueString(), plan.Org.ValueString()))
	}
}
