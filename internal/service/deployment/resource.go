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
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

var keys = service.Keys{service.AppKey("app")}

type deploymentResource struct{ service.Keyed }

var (
	_ resource.ResourceWithConfigure   = (*deploymentResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*deploymentResource)(nil)
	_ resource.ResourceWithImportState = (*deploymentResource)(nil)
	_ resource.ResourceWithIdentity    = (*deploymentResource)(nil)
)

// NewResource is fly_deployment.
func NewResource() resource.Resource { return newResource() }

func newResource() *deploymentResource {
	return &deploymentResource{service.Keyed{Resource: service.Resource{TypeName: "fly_deployment", Advisor: advice}, Keys: keys}}
}

func (r *deploymentResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	planned := framework.Decode[model](ctx, req.Plan, diags)
	c := plannedChange(model{}, planned, fleet.NewState(), diags)
	if diags.HasError() {
		return
	}
	var result outcome
	err := r.CreateUnique(ctx, planned.uniqueName(), func() (err error) {
		result, err = r.deploy(ctx, c, framework.Create.Timeout(planned.Timeouts, deployTimeout), diags)
		return err
	})
	notes := framework.CreateNotes(r.TypeName, err)
	if result.Outcome == deploy.Unfinished {
		result.Aftermath = fleet.AftermathOfCreate(ctx, result.Result)
		notes = []string{"The deployment is in state as tainted. Run `terraform untaint` before the next apply, or that apply replaces its machines."}
	}
	if fleet.Failed(ctx, &r.Resource, diags, "create "+planned.describe(), result.Result, err, notes...) && result.Outcome != deploy.Unfinished {
		return
	}
	diags.Append(resp.State.Set(ctx, c.completed(result))...)
	r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, newPrivate(fleet.StateOf(result.Result), planned), diags)
	r.Plans.CheckAddressAfterCreate(ctx, planned.App, diags)
}

// Update deploys the change. After a failure it keeps the prior attributes, so that the next plan shows the change again.
func (r *deploymentResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, planned := framework.Decode[model](ctx, req.State, diags), framework.Decode[model](ctx, req.Plan, diags)
	private := readPrivate(ctx, req.Private, prior, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	c := plannedChange(prior, planned, *private.Fleet, diags)
	if diags.HasError() {
		return
	}
	// Unlike a plan, an apply gets the configuration as it is written, whatever ignore_changes says.
	if !c.Spec.KeepsApplied {
		for _, name := range c.strayGroupsIn(framework.Decode[model](ctx, req.Config, diags)) {
			diags.AddAttributeError(path.Root("scale").AtMapKey(name), unknownGroup, c.unknownGroup("scale", name)+" No machine was changed.")
		}
	}
	if diags.HasError() {
		return
	}

	result, err := r.deploy(ctx, c, framework.Update.Timeout(planned.Timeouts, deployTimeout), diags)
	state := fleet.StateOf(result.Result)
	if c.Spec.KeepsApplied {
		state.DroppedGroups = c.DroppedGroups
	} else if err == nil {
		state = withoutWholeConfigs(state)
	}
	private.Fleet = &state
	if !fleet.Failed(ctx, &r.Resource, diags, "deploy the app "+planned.App.ValueString(), result.Result, err) {
		private = newPrivate(state, planned)
		planned.warnOfEmptyGroups(state, diags)
		diags.Append(resp.State.Set(ctx, c.completed(result))...)
	}
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

// plannedChange works the plan's change out again, and makes sure that the files that it read are still the same.
func plannedChange(prior, planned model, state fleet.State, diags *diag.Diagnostics) (c change) {
	app := planned.load(prior, diags)
	if diags.HasError() {
		return c
	}
	c = newChange(prior, planned, state, app)
	for _, group := range c.Spec.Groups {
		hash := groupAttribute[types.String](planned, group.Name, hashAttribute)
		if !c.Spec.KeepsApplied && framework.IsSet(hash) && hash.ValueString() != group.Fields.Hash() {
			diags.AddAttributeError(path.Root("config"), "A file has changed since the plan",
				fmt.Sprintf("A file that the configuration refers to now gives the group %s another config. No machine was changed. Plan again.", group.Name))
		}
	}
	return c
}

// completed returns the plan with what it left unknown, from the machines as the apply has left them.
func (c change) completed(result outcome) model {
	m, now := c.planned, c.planned
	now.ImageDigest, now.ReleaseVersion = types.StringNull(), c.prior.ReleaseVersion
	if result.record.ID != "" {
		now.ReleaseVersion = types.Int64Value(result.record.Version)
	}
	now.refresh(fleet.StateOf(result.Result))
	framework.SetIfUnknown(&m.ImageDigest, now.ImageDigest)
	framework.SetIfUnknown(&m.ReleaseVersion, now.ReleaseVersion)
	framework.SetIfUnknown(&m.ChangeSummary, fleet.SummaryOf(result.Result))
	if result.Outcome != deploy.Deployed {
		m.ProcessGroups, m.VolumeIDs = now.ProcessGroups, now.VolumeIDs
		return m
	}

	groups := map[string]attr.Value{}
	for name := range m.ProcessGroups.Elements() {
		regions, hash := groupAttribute[types.Map](m, name, regionsAttribute), groupAttribute[types.String](m, name, hashAttribute)
		framework.SetIfUnknown(&regions, framework.CountMap(framework.ToCounts(groupAttribute[types.Map](now, name, regionsAttribute))))
		framework.SetIfUnknown(&hash, groupAttribute[types.String](now, name, hashAttribute))
		groups[name] = groupValue(regions, hash)
	}
	m.ProcessGroups = types.MapValueMust(groupType, groups)

	framework.SetIfUnknown(&m.VolumeIDs, now.VolumeIDs)
	if !m.VolumeIDs.IsNull() {
		volumes := m.VolumeIDs.Elements()
		for name, ids := range volumes {
			if ids.IsUnknown() {
				volumes[name] = volumeIDs(result.Record.Groups[name].Slots)
			}
		}
		m.VolumeIDs = types.MapValueMust(idsType, volumes)
	}
	return m
}

func (r *deploymentResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	next := framework.Successor[successor](ctx, req, resp)
	if diags.HasError() {
		return
	}
	private.App = state.App.ValueString()
	timeout := framework.Delete.Timeout(state.Timeouts, deployTimeout)
	defaultGroup := fly.ImplicitGroup
	if private.Fleet != nil {
		defaultGroup = defaultGroupOf(*private.Fleet)
	}

	var result deploy.Result
	err := r.DeleteUnique(state.uniqueName(), func() (err error) {
		checkCtx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if err := r.requireSafeReplacement(checkCtx, next, private); err != nil {
			return err
		}
		result, err = r.Deployer.Destroy(ctx, fleet.DestroyRequest(deploy.Deployment(private.App), private.Fleet, configs{}, defaultGroup, timeout))
		return err
	})
	fleet.Failed(ctx, &r.Resource, diags, "destroy "+state.describe(), result, err)
	if result.Outcome == deploy.Unfinished && private.Fleet != nil {
		private.Fleet = new(fleet.StateOf(result))
		framework.SetPrivate(ctx, resp.Private, private, diags)
	}
}
