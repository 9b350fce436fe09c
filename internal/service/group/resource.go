package group

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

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
	group.New = true
	members, err := r.Deployer.DeployGroup(ctx, group)
	if isUnfinished(err) {
		tfconv.Failed(diags, "create "+plan.describe(), err,
			"The group is in state as tainted, so the next apply replaces it. After `terraform untaint`, the next apply completes it instead.")
		if members = r.membersLeft(ctx, group); len(members) == 0 {
			// With no member to show that it has run, release_command is still due.
			values["image"] = types.StringNull()
		}
	} else if r.CreateFailed(diags, plan.describe(), err) {
		return
	}
	plan.setMembers(members)
	layout().Join(ctx, plan, values, &resp.State.Raw, diags)
	plan.identity().Store(ctx, resp.Identity, diags)
	tfconv.Remember(ctx, resp.Private, memory{Claimed: machineconfig.Claimed(configValues), Unsettled: err != nil}, diags)
}

func isUnfinished(err error) bool {
	var unfinished *deploy.UnfinishedError
	return errors.As(err, &unfinished)
}

// membersLeft may miss some. A refresh or a destroy finds them by their metadata.
func (r *groupResource) membersLeft(ctx context.Context, group deploy.Group) []fly.Machine {
	lingering, stop := fly.Linger(ctx, lookGrace)
	defer stop()
	bounded, cancel := context.WithTimeout(lingering, min(group.Timeout, tfconv.ReadTimeout))
	defer cancel()
	fleet, _ := r.Deployer.FindFleet(bounded, group.App, group.Name, nil)
	return fleet.Members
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
		if isUnfinished(err) {
			claimed := slices.Concat(tfconv.Recall[memory](ctx, req.Private, diags).Claimed, machineconfig.Claimed(configValues))
			slices.Sort(claimed)
			layout().Join(ctx, prior, withAttempted(priorValues, values), &resp.State.Raw, diags)
			tfconv.Remember(ctx, resp.Private, memory{Claimed: slices.Compact(claimed), Unsettled: true}, diags)
		}
		if tfconv.Failed(diags, "deploy "+plan.describe(), err) {
			return
		}
		plan.setMembers(members)
	}
	layout().Join(ctx, plan, values, &resp.State.Raw, diags)
	tfconv.Remember(ctx, resp.Private, memory{Claimed: machineconfig.Claimed(configValues)}, diags)
}

// withAttempted adds the attributes that an unfinished deploy began to set. Some
// members have them, and only what state has is cleared when the user takes it back.
func withAttempted(prior, planned machineconfig.Values) machineconfig.Values {
	values := maps.Clone(prior)
	for name, value := range planned {
		// A change to these two is what makes the release command or a restart due.
		if prior[name].IsNull() && name != "image" && name != "min_secrets_version" {
			values[name] = value
		}
	}
	return values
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

func (r *groupResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.Import(ctx, req, resp, "name", "web")
}
