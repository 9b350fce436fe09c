package deployment

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/release"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type deploymentResource struct{ service.Resource }

var (
	_ resource.ResourceWithConfigure   = (*deploymentResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*deploymentResource)(nil)
	_ resource.ResourceWithImportState = (*deploymentResource)(nil)
	_ resource.ResourceWithIdentity    = (*deploymentResource)(nil)
)

// NewResource is fly_deployment.
func NewResource() resource.Resource {
	return &deploymentResource{service.Resource{TypeName: "fly_deployment", Advisor: advice}}
}

func (r *deploymentResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	var private privateState
	c := plannedChange(model{}, plan, private, diags)
	if diags.HasError() {
		return
	}
	fleet, timeout := private.fleet(plan.App.ValueString()), framework.Create.Timeout(plan.Timeouts, deployTimeout)
	fleet.MustBeEmpty = true
	var result outcome
	err := r.CreateUnique(ctx, plan.uniqueName(), func() (err error) {
		result, err = r.deploy(ctx, c, fleet, timeout)
		return err
	})
	switch {
	case result.Outcome == deploy.Unfinished:
		r.DeployFailed(ctx, diags, "create "+plan.describe(), result.Result, err,
			"The deployment is in state as tainted. Run `terraform untaint` before the next apply, or that apply replaces its machines.")
		private.see(fleet, r.ObserveRemains(ctx, fleet, timeout))
		if private.IsStale = true; len(private.Seen) == 0 {
			// No machine shows that the release command has run. Clear the image, so that the next apply runs it.
			plan.Image = types.StringNull()
		}
	case r.DeployFailed(ctx, diags, "create "+plan.describe(), result.Result, err, framework.CreateNotes(r.TypeName, err)...):
		return
	default:
		private.Applied = c.applied()
		private.see(fleet, deploy.Observed{Members: result.Members})
	}
	plan.complete(model{}, private, result.record)
	diags.Append(resp.State.Set(ctx, plan)...)
	plan.storeIdentity(ctx, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

// Update deploys the change. After a failure it keeps the prior state, so that the next plan shows the change again.
func (r *deploymentResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, plan := framework.Decode[model](ctx, req.State, diags), framework.Decode[model](ctx, req.Plan, diags)
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	prior.storeIdentity(ctx, resp.Identity, diags)
	c := plannedChange(prior, plan, private, diags)
	if diags.HasError() {
		return
	}
	var result outcome
	var err error
	timeout := framework.Update.Timeout(plan.Timeouts, deployTimeout)
	if fleet := private.fleet(plan.App.ValueString()); !c.deploys() {
		// Only the record changes, as for a new strategy, or an image for an app that has no machines.
		result = r.withRelease(ctx, c, c.image, timeout, func(release.Record) deploy.Result { return deploy.Result{Outcome: deploy.Deployed} })
	} else if result, err = r.deploy(ctx, c, fleet, timeout); err == nil {
		private.see(fleet, deploy.Observed{Members: result.Members})
	}
	if r.DeployFailed(ctx, diags, "deploy the app "+plan.App.ValueString(), result.Result, err) {
		private.IsStale = private.IsStale || result.Outcome == deploy.Unfinished
	} else {
		private.Applied = c.applied()
		plan.complete(prior, private, result.record)
		diags.Append(resp.State.Set(ctx, plan)...)
	}
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

// plannedChange works the plan's change out again, and makes sure that the files that it read are still the same.
func plannedChange(prior, plan model, private privateState, diags *diag.Diagnostics) (c change) {
	app := plan.load(diags)
	if diags.HasError() {
		return c
	}
	c = newChange(prior, plan, private, app)
	for _, g := range c.groups {
		if hash := groupAttribute[types.String](plan, g.Name, hashAttribute); framework.IsSet(hash) && hash.ValueString() != g.enforced.Hash() {
			diags.AddAttributeError(path.Root("config"), "A file has changed since the plan",
				fmt.Sprintf("A file that the configuration refers to now gives the group %s another config. No machine was changed. Plan again.", g.Name))
		}
	}
	return c
}

// complete fills in what the plan left unknown, from the machines as the apply has left them.
func (m *model) complete(prior model, private privateState, record release.Record) {
	now := *m
	now.ImageDigest, now.ReleaseVersion = types.StringNull(), prior.ReleaseVersion
	if record.ID != "" {
		now.ReleaseVersion = types.Int64Value(record.Version)
	}
	now.refresh(&private)
	framework.SetIfUnknown(&m.ImageDigest, now.ImageDigest)
	framework.SetIfUnknown(&m.ReleaseVersion, now.ReleaseVersion)
	groups := map[string]attr.Value{}
	for name := range m.ProcessGroups.Elements() {
		regions := groupAttribute[types.Map](*m, name, regionsAttribute)
		framework.SetIfUnknown(&regions, framework.CountMap(framework.ToCounts(groupAttribute[types.Map](now, name, regionsAttribute))))
		groups[name] = groupValue(regions, groupAttribute[types.String](*m, name, hashAttribute))
	}
	m.ProcessGroups = types.MapValueMust(groupType, groups)
}

func (r *deploymentResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[model](ctx, req.State, diags), framework.GetPrivate[privateState](ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	r.Failed(diags, "destroy "+state.describe(), r.DeleteUnique(state.uniqueName(), func() error {
		warnings, err := r.Deployer.Destroy(ctx, private.fleet(state.App.ValueString()), framework.Delete.Timeout(state.Timeouts, deployTimeout))
		service.AddWarnings(diags, warnings)
		return err
	}))
}

func (r *deploymentResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if r.CanImport(&resp.Diagnostics) {
		resource.ImportStatePassthroughWithIdentity(ctx, path.Root("app"), path.Root("app"), req, resp)
	}
}
