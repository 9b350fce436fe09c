package deployment

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

func (r *deploymentResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	var prior model
	var private privateState
	if !req.State.Raw.IsNull() {
		prior, private = framework.Decode[model](ctx, req.State, diags), framework.GetPrivate[privateState](ctx, req.Private, diags)
	}
	if req.Plan.Raw.IsNull() {
		r.WarnOfRename(ctx, req, resp, prior.uniqueName())
		warnOfKeptVolumes(private.members(), diags)
		return
	}
	plan := framework.Decode[model](ctx, req.Config, diags)
	if !plan.Env.Equal(prior.Env) {
		envLimit.Check(plan.Env, path.Root("env"), diags)
	}
	if diags.HasError() {
		return
	}
	if r.warnOfReplacement(ctx, req, resp, prior, plan) {
		prior, private = model{}, privateState{}
	}
	if !plan.canLoad() {
		if len(private.Seen) > 0 {
			diags.AddAttributeWarning(path.Root("config"), "The plan cannot show what this deploy does", "The configuration's text is not known until apply, "+
				"which may restart machines and destroy the groups that it lacks. To see that first, apply what the text depends on, with -target.")
		}
		if plan.Image.IsNull() {
			plan.Image = types.StringUnknown()
		}
		plan.ID, plan.ProcessGroups, plan.ImageDigest = plan.App, types.MapUnknown(groupType), types.StringUnknown()
		plan.ReleaseVersion, plan.ChangeSummary = types.Int64Unknown(), types.StringUnknown()
		diags.Append(resp.Plan.Set(ctx, plan)...)
		return
	}
	app := plan.load(diags)
	if diags.HasError() {
		return
	}
	c := newChange(prior, plan, private, app)
	if c.refuse(diags); diags.HasError() {
		return
	}
	plan = c.planned()
	if diags.Append(resp.Plan.Set(ctx, plan)...); resp.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	plan.ChangeSummary = c.changeSummary(req.Config.Raw.IsFullyKnown(), diags)
	diags.Append(resp.Plan.Set(ctx, plan)...)
	r.warn(ctx, req, resp, c, plan.ChangeSummary)
}

// planned returns the plan with its computed attributes, and with the prior change_summary.
func (c *change) planned() model {
	plan := c.plan
	plan.ID, plan.ChangeSummary, plan.ImageDigest, plan.ReleaseVersion = plan.App, c.prior.ChangeSummary, c.prior.ImageDigest, c.prior.ReleaseVersion
	if plan.Image.IsNull() {
		plan.Image = types.StringValue(c.image)
	}
	// Whatever is not known yet may turn out to need a deploy.
	mayChangeMore := !c.knowsCounts() || plan.SkipReleaseCommand.IsUnknown() || plan.App.IsUnknown()
	if mayChangeMore || c.recordsRelease() {
		plan.ReleaseVersion = types.Int64Unknown()
	}
	if c.imageChanges || plan.ImageDigest.IsNull() && (mayChangeMore || c.deploys()) {
		plan.ImageDigest = types.StringUnknown()
	}
	groups := map[string]attr.Value{}
	for _, g := range c.groups {
		if g.isRemoved {
			continue
		}
		regions, hash := framework.CountMap(withoutZeros(g.want)), types.StringValue(g.enforced.Hash())
		if !c.knowsCounts() || g.want[nearestRegion]+g.want[notKnownYet] > 0 {
			regions = types.MapUnknown(types.Int64Type)
		}
		if !framework.IsWhollyKnown(plan.Env) || plan.PrimaryRegion.IsUnknown() || c.plan.Image.IsUnknown() && g.Config.HasContainers() {
			hash = types.StringUnknown()
		}
		groups[g.Name] = groupValue(regions, hash)
	}
	plan.ProcessGroups = types.MapValueMust(groupType, groups)
	return plan
}

func (c *change) knowsCounts() bool {
	return framework.IsWhollyKnown(c.plan.Scale) && !c.plan.HA.IsUnknown()
}

// changeSummary returns change_summary for a plan that changes something. Terraform plans again at apply,
// and fails if a known value differs then. So the result is unknown if it depends on a value that is.
func (c *change) changeSummary(configIsKnown bool, diags *diag.Diagnostics) types.String {
	most := c.summaries().String()
	switch {
	case !c.knowsCounts() || c.plan.SkipReleaseCommand.IsUnknown() || c.plan.PrimaryRegion.IsUnknown():
		return types.StringUnknown()
	case configIsKnown || c.prior.App.IsNull():
		return types.StringValue(most)
	case c.prior.isImported() || c.private.IsStale || len(describeDrift(c.prior, c.private)) > 0:
		// State does not tell which values the machines have already.
		return types.StringUnknown()
	}
	if least := c.ifUnknownsAreUnchanged(diags); least.summaries().String() != most || !least.deploys() {
		return types.StringUnknown()
	}
	return types.StringValue(most)
}

// ifUnknownsAreUnchanged returns the change in which each value that is not known yet stays as it is.
func (c *change) ifUnknownsAreUnchanged(diags *diag.Diagnostics) change {
	plan, prior := c.plan, c.prior
	framework.SetIfUnknown(&plan.Image, prior.Image)
	framework.SetIfUnknown(&plan.MinSecretsVersion, prior.MinSecretsVersion)
	framework.SetIfUnknown(&plan.PrimaryRegion, prior.PrimaryRegion)
	framework.SetIfUnknown(&plan.Env, prior.Env)
	env, was := plan.Env.Elements(), prior.Env.Elements()
	for name, value := range env {
		if value.IsUnknown() {
			env[name] = framework.Attribute[types.String](was, name)
		}
	}
	plan.Env = types.MapValueMust(types.StringType, env)
	return newChange(prior, plan, c.private, plan.load(diags))
}
