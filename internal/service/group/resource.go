package group

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

// lookGrace is what the look after a failed create gets once the user has interrupted it.
const lookGrace = time.Second

type groupResource struct{ tfconv.Resource }

// NewResource is fly_machine_group.
func NewResource() resource.Resource {
	return &groupResource{tfconv.Resource{TypeName: "fly_machine_group"}}
}

func (r *groupResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan, values := layout().Split(ctx, req.Plan.Raw, diags)
	_, configValues := layout().Split(ctx, req.Config.Raw, diags)
	if diags.HasError() {
		return
	}
	group := plan.group(tfconv.Create, layout().Nulls(), values)
	fleet, err := r.look(ctx, group)
	if err == nil && !fleet.IsEmpty() {
		err = &deploy.ExistsError{What: "a group named " + group.Name, ImportID: group.App + "," + group.Name}
	}
	if r.CreateFailed(diags, plan.describe(), err) {
		return
	}

	members, err := r.Deployer.DeployGroup(ctx, group)
	if err != nil {
		lingering, cancel := fly.Linger(ctx, lookGrace)
		defer cancel()
		left, lookErr := r.look(lingering, group)
		if lookErr == nil && left.IsEmpty() && ctx.Err() == nil {
			tfconv.Failed(diags, "create "+plan.describe(), err)
			return
		}
		members = left.Members
		tfconv.Failed(diags, "create "+plan.describe(), err,
			"The group is in state as tainted, so the next apply replaces it. After `terraform untaint`, the next apply completes it instead.")
	}
	plan.setMembers(members)
	layout().Join(ctx, plan, values, &resp.State.Raw, diags)
	plan.identity().Store(ctx, resp.Identity, diags)
	tfconv.Remember(ctx, resp.Private, memory{Claimed: machineconfig.Claimed(configValues)}, diags)
}

func (r *groupResource) look(ctx context.Context, group deploy.Group) (deploy.Fleet, error) {
	ctx, cancel := context.WithTimeout(ctx, min(group.Timeout, tfconv.ReadTimeout))
	defer cancel()
	return r.Deployer.FindFleet(ctx, group.App, group.Name, nil)
}

// Update leaves the prior state after a failure, so that the next plan shows the change again.
func (r *groupResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, priorValues := layout().Split(ctx, req.State.Raw, diags)
	plan, values := layout().Split(ctx, req.Plan.Raw, diags)
	_, configValues := layout().Split(ctx, req.Config.Raw, diags)
	prior.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	if plan.Machines.IsUnknown() {
		group := plan.group(tfconv.Update, priorValues, values)
		group.Known = prior.memberIDs()
		members, err := r.Deployer.DeployGroup(ctx, group)
		if tfconv.Failed(diags, "deploy "+plan.describe(), err) {
			return
		}
		plan.setMembers(members)
	}
	layout().Join(ctx, plan, values, &resp.State.Raw, diags)
	tfconv.Remember(ctx, resp.Private, memory{Claimed: machineconfig.Claimed(configValues)}, diags)
}

func (r *groupResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state, _ := layout().Split(ctx, req.State.Raw, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tfconv.Delete.Limit(state.Timeouts, deployTimeout))
	defer cancel()
	tfconv.Failed(&resp.Diagnostics, "destroy "+state.describe(), r.Deployer.DestroyGroup(ctx, state.App.ValueString(), state.Name.ValueString(), state.memberIDs()))
}

func (*groupResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	tfconv.Import(ctx, req, resp, "name", "web")
}
