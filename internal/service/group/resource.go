package group

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

const typeName = "fly_machine_group"

type groupResource struct{ service.Resource }

var (
	_ resource.ResourceWithConfigure      = (*groupResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*groupResource)(nil)
	_ resource.ResourceWithImportState    = (*groupResource)(nil)
	_ resource.ResourceWithIdentity       = (*groupResource)(nil)
	_ resource.ResourceWithValidateConfig = (*groupResource)(nil)
)

// NewResource is fly_machine_group.
func NewResource() resource.Resource {
	return &groupResource{service.Resource{TypeName: typeName, Advisor: advice}}
}

func (r *groupResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan, values := layout().Split(ctx, req.Plan.Raw, diags)
	_, configValues := layout().Split(ctx, req.Config.Raw, diags)
	if diags.HasError() {
		return
	}
	fleet, timeout := plan.fleet(), framework.Create.Timeout(plan.Timeouts, deployTimeout)
	fleet.MustBeEmpty = true
	var result deploy.Result
	err := r.CreateUnique(ctx, plan.uniqueName(), func() (err error) {
		result, err = r.deploy(ctx, plan, fleet, change{prior: layout().Nulls(), planned: values}, timeout)
		return err
	})
	members := result.Members
	if result.Outcome == deploy.Unfinished {
		r.DeployFailed(ctx, diags, "create "+plan.describe(), result, err,
			"The group is in state as tainted, so the next apply replaces it. After `terraform untaint`, the next apply completes it instead.")
		if members = r.ObserveRemains(ctx, fleet, timeout).Members; len(members) == 0 {
			// No member shows that release_command has run. Clear the image, so that the next apply runs it.
			values.SetImage(types.StringNull())
		}
	} else if r.DeployFailed(ctx, diags, "create "+plan.describe(), result, err, framework.CreateNotes(r.TypeName, err)...) {
		return
	}
	plan.setMembers(members)
	layout().Join(ctx, plan, values, &resp.State.Raw, diags)
	plan.identity().Store(ctx, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, privateState{Managed: machineconfig.Managed(configValues), NeedsDeploy: err != nil}, diags)
}

// Update deploys the change. After a failure it keeps the prior state, so that the next plan shows the change again.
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
		private := framework.GetPrivate[privateState](ctx, req.Private, diags)
		c := change{prior: priorValues, planned: values, enforceAll: private.NeedsDeploy, counts: prior.counts()}
		result, err := r.deploy(ctx, plan, prior.fleet(), c, framework.Update.Timeout(plan.Timeouts, deployTimeout))
		if result.Outcome == deploy.Unfinished {
			managed := slices.Concat(private.Managed, machineconfig.Managed(configValues))
			slices.Sort(managed)
			layout().Join(ctx, prior, withAttempted(priorValues, values), &resp.State.Raw, diags)
			framework.SetPrivate(ctx, resp.Private, privateState{Managed: slices.Compact(managed), NeedsDeploy: true}, diags)
		}
		if r.DeployFailed(ctx, diags, "deploy "+plan.describe(), result, err) {
			return
		}
		plan.setMembers(result.Members)
	}
	layout().Join(ctx, plan, values, &resp.State.Raw, diags)
	framework.SetPrivate(ctx, resp.Private, privateState{Managed: machineconfig.Managed(configValues)}, diags)
}

// withAttempted returns the prior values plus the attributes that an unfinished deploy began to set.
// Some members already have those, and if the user then removes one from the configuration, it is
// cleared only if state has it.
func withAttempted(prior, planned machineconfig.Values) machineconfig.Values {
	values := maps.Clone(prior)
	for name, value := range planned {
		// These two stay null, because a change in them is what triggers the release command or a restart.
		if prior[name].IsNull() && name != machineconfig.ImageAttribute && name != machineconfig.SecretsVersionAttribute {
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
	r.Failed(&resp.Diagnostics, "destroy "+state.describe(), r.DeleteUnique(state.uniqueName(), func() error {
		warnings, err := r.Deployer.Destroy(ctx, state.fleet(), framework.Delete.Timeout(state.Timeouts, deployTimeout))
		service.AddWarnings(&resp.Diagnostics, warnings)
		return err
	}))
}

func (r *groupResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.Import(ctx, req, resp, "name", "web")
}
