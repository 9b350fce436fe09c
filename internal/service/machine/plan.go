package machine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// change holds a machine's prior state and its plan.
type change struct {
	prior, plan             model
	priorValues, planValues machineconfig.Values
	private                 privateState
}

// ModifyPlan builds the plan from the configuration and the prior state, so that
// whatever does not change stays known.
func (r *machineResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	if req.Plan.Raw.IsNull() {
		prior, values := layout().Split(ctx, req.State.Raw, diags)
		r.checkVolumeRelease(prior, values, diags)
		r.RefuseRename(prior.uniqueName(), "", diags)
		return
	}
	var private privateState
	if !req.State.Raw.IsNull() {
		private = framework.GetPrivate[privateState](ctx, req.Private, diags)
	}
	c, replace := planChange(ctx, req.Config.Raw, req.State.Raw, private, diags)
	if diags.HasError() {
		return
	}
	r.RefuseRename(c.prior.uniqueName(), c.plan.uniqueName(), diags)
	if resp.RequiresReplace = replace; replace.Contains(path.Root("region")) {
		r.Plans.CheckRegion(ctx, path.Root("region"), c.plan.Region.ValueString(), true, diags)
	}
	if replace.Contains(path.Root("mounts")) && machineconfig.MountedVolume(c.planValues).IsUnknown() {
		r.Plans.Announce(service.VolumeLeft(c.prior.ID.ValueString()), diags)
	}
	if len(replace) > 0 {
		warnOfReplacement(req, c, replace, diags)
		framework.NotePredecessor(ctx, resp, predecessor{
			Renamed: replace.Contains(path.Root("name")), App: c.prior.App.ValueString(), VolumeName: mountedName(c.priorValues),
		})
	}
	if req.State.Raw.IsNull() {
		r.checkCreate(ctx, req, resp, c)
	}
	if layout().OpensUDPPorts(c.priorValues, c.planValues) {
		r.Plans.CheckUDPAddress(ctx, c.plan.App, diags)
	} else if layout().OpensPorts(c.priorValues, c.planValues) {
		r.Plans.CheckAddress(ctx, c.plan.App, diags)
	}
	layout().Join(ctx, c.plan, c.planValues, &resp.Plan.Raw, diags)
}

// checkCreate checks a new machine. If it replaces one, whatever is sure to go wrong is refused before the old one is destroyed.
func (r *machineResource) checkCreate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, c change) {
	diags := &resp.Diagnostics
	replaced, isReplacement := framework.Predecessor[predecessor](ctx, req, diags)
	// A machine whose volume Fly has moved is created where that is now, whatever its region says.
	r.Plans.CheckRegion(ctx, path.Root("region"), c.plan.Region.ValueString(), isReplacement && c.planValues.Mounts().IsNull(), diags)
	r.checkVolumeHandover(ctx, c, replaced, isReplacement, diags)
	framework.NoteSuccessor(ctx, resp, successor{
		Name: c.plan.Name.ValueString(), VolumeName: poolOf(c, replaced).name, ConfigHash: configHash(req.Config.Raw),
	})
}

// planChange returns the planned change, and the attributes that require replacement.
func planChange(ctx context.Context, config, prior tftypes.Value, private privateState, diags *diag.Diagnostics) (change, path.Paths) {
	c := change{private: private}
	var configValues machineconfig.Values
	c.plan, configValues = layout().Split(ctx, config, diags)
	c.prior, c.priorValues = layout().Split(ctx, prior, diags)
	if diags.HasError() {
		return c, nil
	}
	c.planValues = layout().Plan(configValues, c.priorValues, c.private.Managed, diags)
	if !prior.IsNull() {
		omitted := c.leaveOmittedAlone()
		replace := c.planUpdate()
		if len(omitted) > 0 && len(replace) == 0 {
			diags.AddWarning("The import leaves alone what the configuration omits", fmt.Sprintf("The plan removes %s only from state, "+
				"and %s keeps its values. To clear one, write it as empty, as in services = [].", strings.Join(omitted, ", "), c.prior.describe()))
		}
		if replace.Contains(path.Root("region")) && !replace.Contains(path.Root("mounts")) {
			c.checkVolumeCanFollow(diags)
		}
		return c, replace
	}
	c.plan.computed = allUnknown()
	if c.plan.Name.IsNull() {
		c.plan.Name = types.StringUnknown()
	}
	return c, nil
}

// leaveOmittedAlone keeps the first update after an import from clearing what the configuration omits, and returns those attributes.
func (c *change) leaveOmittedAlone() (omitted []string) {
	if c.private.IsImported {
		c.priorValues, omitted = layout().WithoutOmitted(c.priorValues, c.planValues)
	}
	return omitted
}

// planUpdate plans the change to an existing machine, and returns the attributes that require replacement.
func (c *change) planUpdate() path.Paths {
	c.plan.computed = c.prior.computed
	if c.plan.Name.IsNull() {
		c.plan.Name = c.prior.Name
	}
	sameVolume := c.keepsVolume()

	var replace path.Paths
	for name, changed := range map[string]bool{
		"app":                !c.plan.App.Equal(c.prior.App),
		"name":               !c.plan.Name.Equal(c.prior.Name),
		"region":             !c.plan.Region.Equal(c.prior.Region) && !fly.RegionListHas(c.plan.Region.ValueString(), c.prior.CurrentRegion.ValueString()),
		"mounts":             !sameVolume,
		"host_dedication_id": !sameString(c.planValues.HostDedicationID(), c.priorValues.HostDedicationID()),
		// A job that has destroyed itself can only run again as a new machine.
		"id": c.isFinishedJob() && c.editsConfig(),
	} {
		if changed {
			replace.Append(path.Root(name))
		}
	}

	slices.SortFunc(replace, func(a, b path.Path) int { return strings.Compare(a.String(), b.String()) })

	switch {
	case len(replace) > 0:
		c.plan.computed = allUnknown()
	case c.needsAPICall():
		c.plan.State, c.plan.InstanceID = types.StringUnknown(), types.StringUnknown()
		if layout().ImageChanged(c.priorValues, c.planValues) || !c.planValues.ExtraConfig().IsNull() || c.prior.ImageDigest.IsNull() {
			c.plan.ImageDigest = types.StringUnknown()
		}
	}
	return replace
}

// checkVolumeCanFollow rejects a change of region for a machine that keeps its volume. The apply would
// destroy the machine and then fail to create it.
func (c *change) checkVolumeCanFollow(diags *diag.Diagnostics) {
	volume := machineconfig.MountedVolume(c.planValues).ValueString()
	if fly.LooksLikeVolumeID(volume) && framework.IsSet(c.plan.Region) && !fly.RegionListHasAlias(c.plan.Region.ValueString()) {
		field.Refuse(diags, path.Root("region"), fmt.Sprintf("must be %s while the machine mounts %s, since a volume cannot move; "+
			"fork it to the new region with source_volume_id, and mount the fork", c.prior.CurrentRegion, volume))
	}
}

func sameString(a, b types.String) bool { return !a.IsUnknown() && a.ValueString() == b.ValueString() }

// keepsVolume reports whether the plan mounts the volume that is attached now.
// Another name for that volume is planned as no change.
func (c *change) keepsVolume() bool {
	want, had := machineconfig.MountedVolume(c.planValues), machineconfig.MountedVolume(c.priorValues)
	switch {
	case want.IsUnknown():
		return false
	case c.planValues.Mounts().IsNull() && had.IsNull():
		return true // Terraform does not manage the mounts.
	case want.IsNull():
		return had.IsNull() && len(c.private.Volume) == 0
	case want.Equal(had):
		return true
	case !c.private.isAttached(want.ValueString()):
		return false
	}
	if !had.IsNull() {
		machineconfig.SpellVolume(c.planValues, had)
	}
	return true
}

func (c *change) editsConfig() bool { return layout().Changed(c.priorValues, c.planValues) }

func (c *change) isFinishedJob() bool {
	return c.prior.State.ValueString() == string(fly.StateDestroyed)
}

// needsAPICall reports whether applying the plan needs any API call.
func (c *change) needsAPICall() bool {
	if c.isFinishedJob() {
		return false
	}
	desired, state := c.plan.desiredState(), fly.State(c.prior.State.ValueString())
	inDesiredState := desired == "" || desired == state || desired == fly.StateStopped && state.IsStopped()
	return c.editsConfig() || !inDesiredState || c.plan.DesiredState.IsUnknown() || c.private.AwaitingHealth
}
