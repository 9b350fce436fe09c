package machine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// predecessor is the note that the first plan of a replacement leaves for the second.
type predecessor struct {
	// Name is that of the old machine. It is noted only if the plan changes it.
	Name string `json:"name"`
}

// successor is the note that the plan of a create leaves for the Delete of the machine that it may replace.
type successor struct {
	// Name is empty if the new machine has none, or it is not known until apply.
	Name string `json:"name"`
	// VolumeName is set if the new machine mounts its volume by name.
	VolumeName string `json:"volume_name"`
}

// mountedName returns the name by which a machine mounts its volume, or "" if it has no mount or uses an ID.
func mountedName(values machineconfig.Values) string {
	if volume := machineconfig.MountedVolume(values).ValueString(); !fly.LooksLikeVolumeID(volume) {
		return strings.ToLower(volume)
	}
	return ""
}

// warnOfReplacement warns if replacing the machine takes a service down, or may be needless.
func warnOfReplacement(req resource.ModifyPlanRequest, c change, arguments path.Paths, diags *diag.Diagnostics) {
	cause, onlyUnknown := framework.ReplacementCause(req, arguments)
	if rollout := c.plan.rollout(); rollout != nil {
		diags.AddWarning("A replacement is not gated by rollout", fmt.Sprintf(
			"The plan replaces %s. The rollout %s applies only to updates in place, so several of its machines may be down at once. "+
				"Apply with -target to replace them one at a time. %s", c.prior.describe(), rollout.Group, cause))
	} else if onlyUnknown || c.priorValues.HasServices() {
		diags.AddWarning("A machine is down while it is replaced", fmt.Sprintf(
			"The plan destroys %s before it creates the new one, unless the resource has create_before_destroy. %s", c.prior.describe(), cause))
	}
}

// checkVolumeHandover refuses the plan of a new machine if it could mount a volume other than its
// predecessor's. Only a machine's name can tell Create which of several volumes of one name that is.
func (r *machineResource) checkVolumeHandover(ctx context.Context, c change, replaced predecessor, isReplacement bool, diags *diag.Diagnostics) {
	volume := mountedName(c.planValues)
	if volume == "" || !framework.IsSet(c.plan.App) || framework.IsSet(c.plan.Name) && replaced.Name == "" {
		return
	}
	r.Plans.Note(c.plan.volumeKey("mounted", volume)...)
	if isReplacement {
		r.Plans.Note(c.plan.volumeKey("released", volume)...)
	}
	if r.plansSeveralHandovers(c.plan, volume) || isReplacement && r.hasSpareVolume(ctx, c.plan, volume) {
		refuseHandover(volume, diags)
	}
}

// checkVolumeRelease is checkVolumeHandover for the plan of a destroy.
func (r *machineResource) checkVolumeRelease(prior model, values machineconfig.Values, diags *diag.Diagnostics) {
	if volume := mountedName(values); volume != "" {
		if r.Plans.Note(prior.volumeKey("released", volume)...); r.plansSeveralHandovers(prior, volume) {
			refuseHandover(volume, diags)
		}
	}
}

func (m model) volumeKey(event, volume string) []string {
	return []string{"volume " + event, m.App.ValueString(), m.Region.ValueString(), volume}
}

func (r *machineResource) plansSeveralHandovers(m model, volume string) bool {
	mounted, released := r.Plans.Count(m.volumeKey("mounted", volume)...), r.Plans.Count(m.volumeKey("released", volume)...)
	return min(mounted, released) > 0 && max(mounted, released) > 1
}

// hasSpareVolume reports whether a volume of this name is free already, beside one that a machine mounts.
func (r *machineResource) hasSpareVolume(ctx context.Context, m model, name string) bool {
	volumes, _ := r.Plans.Volumes(ctx, m.App.ValueString())
	region := m.Region.ValueString()
	has := func(attached bool) bool {
		return slices.ContainsFunc(volumes, func(volume fly.Volume) bool {
			near := fly.RegionListHas(region, volume.Region) || fly.RegionListHasAlias(region)
			return near && !volume.IsGone() && strings.EqualFold(volume.Name, name) && (volume.AttachedMachineID != "") == attached
		})
	}
	return has(true) && has(false)
}

func refuseHandover(volume string, diags *diag.Diagnostics) {
	diags.AddError("A new machine could mount another machine's volume", fmt.Sprintf(
		"The plan replaces a machine that mounts the volume %q by name, and several volumes of that name would be free for the new machine. "+
			"Mount each volume by its ID, as in volume = fly_volume.NAME.id; for the volume that a machine has now, that restarts nothing. "+
			"A machine that keeps its name also keeps its volume.", volume))
}
