package deployment

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

func (r *deploymentResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, diags, model.uniqueName)
	var prior model
	private := privateState{Fleet: new(fleet.NewState())}
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[model](ctx, req.State, diags)
		private = readPrivate(ctx, req.Private, prior, diags)
	}
	if req.Plan.Raw.IsNull() {
		fleet.WarnOfFreedVolumes(private.Fleet.Snapshot.Members(), diags)
		return
	}
	planned := framework.Decode[model](ctx, req.Config, diags)
	planned.resolveGeneratedConfig(prior, diags)
	if !planned.Env.Equal(prior.Env) {
		envLimit.Check(planned.Env, path.Root("env"), diags)
	}
	if diags.HasError() {
		return
	}
	if r.warnOfReplacement(req, resp, prior) {
		prior, private = model{}, privateState{Fleet: new(fleet.NewState())}
	}
	if !planned.canLoad() {
		r.Plans.NoteGroups(planned.App.ValueString(), plan.Unknown[[]string]())
		if req.State.Raw.IsNull() {
			r.checkPredecessor(ctx, req, resp, planned, nil)
		}
		diags.Append(resp.Plan.Set(ctx, planned.withoutKnownText(*private.Fleet, diags))...)
		return
	}
	app := planned.load(prior, diags)
	if diags.HasError() {
		return
	}
	if r.lookUpNamedVolumes(ctx, planned, private.Fleet, diags) {
		framework.SetPrivate(ctx, resp.Private, private, diags)
	}
	c := newChange(prior, planned, *private.Fleet, app)
	c.HasUnknowns = !req.Config.Raw.IsFullyKnown()
	c.refuse(private, diags)
	if req.State.Raw.IsNull() && !diags.HasError() {
		r.checkPredecessor(ctx, req, resp, planned, &c.Spec)
	}
	if diags.HasError() {
		return
	}

	r.Plans.NoteGroups(planned.App.ValueString(), c.groupsWithMachines())
	planned = c.withComputed()
	if !c.IsDue() && !c.HasUnknowns && c.changesNoArgument(ctx, req, planned, diags) {
		resp.Plan.Raw = req.State.Raw
		return
	}
	planned.ChangeSummary = c.Summary(prior.ChangeSummary)
	diags.Append(resp.Plan.Set(ctx, planned)...)
	r.warn(ctx, req, resp, c, planned.ChangeSummary)
}

func (c change) groupsWithMachines() plan.Later[[]string] {
	isEmpty := func(name string) bool { return !c.IsPartial() && len(c.Plan.Group(name).Counts) == 0 }
	return plan.Known(slices.DeleteFunc(c.groupNames(), isEmpty))
}

// changesNoArgument reports whether a plan equals the state. The note in config does not count, since the machines need no change.
func (c change) changesNoArgument(ctx context.Context, req resource.ModifyPlanRequest, planned model, diags *diag.Diagnostics) bool {
	if c.prior.hasDriftNote() && planned.text() == c.prior.text() {
		planned.Config = c.prior.Config
	}
	diags.Append(req.Plan.Set(ctx, planned)...)
	return req.Plan.Raw.Equal(req.State.Raw)
}

// withoutKnownText returns the plan for a configuration whose text is not known until apply.
func (m model) withoutKnownText(state fleet.State, diags *diag.Diagnostics) model {
	if len(state.Snapshot.Machines) > 0 {
		diags.AddAttributeWarning(path.Root("config"), "The plan cannot show what this deploy does", "The configuration's text is not known until apply, "+
			"which may restart machines and destroy the groups that it lacks. To see that first, apply what the text depends on, with -target.")
	}
	if m.Image.IsNull() {
		m.Image = types.StringUnknown()
	}
	m.ID, m.ProcessGroups, m.VolumeIDs = m.App, types.MapUnknown(groupType), types.MapUnknown(idsType)
	m.ImageDigest, m.ReleaseVersion, m.ChangeSummary = types.StringUnknown(), types.Int64Unknown(), types.StringUnknown()
	return m
}

// lookUpNamedVolumes adds the volumes that the argument names and that are newer than the refresh,
// as one is that the same apply makes. It reports whether there were any.
func (r *deploymentResource) lookUpNamedVolumes(ctx context.Context, planned model, state *fleet.State, diags *diag.Diagnostics) bool {
	if !state.Snapshot.KnowsVolumes {
		return false
	}
	var missing []string
	for group := range planned.Volumes.Elements() {
		for _, id := range planned.volumesOf(group).ids.Value {
			isListed := slices.ContainsFunc(state.Snapshot.Volumes, func(volume plan.Volume) bool { return volume.ID == id })
			if !isListed && !slices.ContainsFunc(state.Record.Slots(), func(slot plan.Slot) bool { return slot.Is(id) }) {
				missing = append(missing, id)
			}
		}
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, planned.Timeouts)
	defer cancel()
	found, err := r.Deployer.LookUpVolumes(ctx, deploy.Deployment(planned.App.ValueString()), missing)
	r.Failed(diags, "read the volumes that volumes names", err)
	state.Snapshot.Volumes = append(state.Snapshot.Volumes, found...)
	return len(found) > 0
}

// withComputed returns the plan with its computed attributes, and with the prior change_summary.
func (c change) withComputed() model {
	planned, prior := c.planned, c.prior
	planned.ID, planned.ChangeSummary = planned.App, prior.ChangeSummary
	planned.ImageDigest, planned.ReleaseVersion = prior.ImageDigest, prior.ReleaseVersion
	if planned.Image.IsNull() {
		planned.Image = framework.StringOrNull(c.Spec.Image.Value)
	}
	// Whatever is not known yet may turn out to need a deploy.
	mayChangeMore := c.IsPartial() || planned.App.IsUnknown()
	if mayChangeMore || c.recordsRelease() {
		planned.ReleaseVersion = types.Int64Unknown()
	}
	if c.Plan.ChangesImage || planned.ImageDigest.IsNull() && (mayChangeMore || c.Plan.HasSteps()) {
		planned.ImageDigest = types.StringUnknown()
	}
	planned.ProcessGroups, planned.VolumeIDs = c.plannedGroups(), c.plannedVolumeIDs()
	return planned
}

// recordsRelease reports whether Fly gets a record of the deploy. That holds the file, so one whose file is ignored gets none.
func (c change) recordsRelease() bool { return c.Plan.IsRelease() && !c.Spec.KeepsApplied }

func (c change) plannedGroups() types.Map {
	groups := map[string]attr.Value{}
	for i, group := range c.Spec.Groups {
		steps := c.Plan.Groups[i]
		regions := framework.CountMap(steps.Counts)
		if c.IsPartial() || steps.Counts[plan.UnknownRegion] > 0 {
			regions = types.MapUnknown(types.Int64Type)
		}
		hash := types.StringValue(group.Fields.Hash())
		switch {
		case slices.Contains(slices.Collect(maps.Values(group.Fields)), fly.UnknownHash):
			hash = types.StringUnknown()
		case c.Spec.KeepsApplied && (c.Plan.HasSteps() || c.IsPartial()):
			hash = types.StringUnknown()
		case c.Spec.KeepsApplied:
			hash = groupAttribute[types.String](c.prior, group.Name, hashAttribute)
		}
		groups[group.Name] = groupValue(regions, hash)
	}
	return types.MapValueMust(groupType, groups)
}

func (c change) plannedVolumeIDs() types.Map {
	switch {
	case c.IsPartial():
		return types.MapUnknown(idsType)
	case !c.Plan.HasSteps() && !c.prior.App.IsNull() && c.planned.Volumes.Equal(c.prior.Volumes) && !c.HasUnknowns && c.planned.text() == c.prior.text():
		return c.prior.VolumeIDs
	}
	volumes := map[string]attr.Value{}
	for _, group := range c.Spec.Groups {
		switch slots := c.Plan.SlotsOf(group.Name); {
		case len(slots) == 0:
		case slices.ContainsFunc(slots, func(slot plan.Slot) bool { return slot.Volume == "" }):
			volumes[group.Name] = types.ListUnknown(types.StringType)
		default:
			volumes[group.Name] = volumeIDs(slots)
		}
	}
	return types.MapValueMust(idsType, volumes)
}
