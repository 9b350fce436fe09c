package machine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// predecessor is the note that the first plan of a replacement leaves for the second.
type predecessor struct {
	// Renamed is set if the new machine has another name than the old one.
	Renamed bool `json:"renamed"`
	// App and VolumeName are the old machine's. They stand in for values that are not known until apply.
	App        string `json:"app"`
	VolumeName string `json:"volume_name"`
}

// successor is the note that the plan of a create leaves for the Delete of the machine that it may replace.
type successor struct {
	// Name is empty if the new machine has none, or it is not known until apply.
	Name string `json:"name"`
	// VolumeName is set if the new machine mounts its volume by name.
	VolumeName string `json:"volume_name"`
	// ConfigHash is the configHash of the new machine.
	ConfigHash string `json:"config_hash"`
}

// configHash lets the Create of a machine show that it is the one whose plan left a note. It is empty while a value is unknown.
func configHash(config tftypes.Value) string {
	if !config.IsFullyKnown() {
		return ""
	}
	sum := sha256.Sum256([]byte(config.String()))
	return hex.EncodeToString(sum[:])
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

// volumePool is the volumes of one name from which a machine that mounts by name takes one.
type volumePool struct{ app, region, name string }

// poolOf returns the pool of a planned machine. Its name is empty if the machine does not mount by name.
func poolOf(c change, replaced predecessor) volumePool {
	pool := volumePool{app: cmp.Or(c.plan.App.ValueString(), replaced.App), region: c.plan.Region.ValueString(), name: mountedName(c.planValues)}
	if machineconfig.MountedVolume(c.planValues).IsUnknown() {
		pool.name = replaced.VolumeName
	}
	return pool
}

func (p volumePool) key(event string) []string {
	return []string{"volume " + event, p.app, p.region, p.name}
}

// machineRemoved is the event of a plan that destroys one of the pool's machines, and does not replace it.
func (p volumePool) machineRemoved() service.Event {
	return service.NewEvent("machine removed", p.app, p.region, p.name)
}

// checkVolumeHandover refuses the plan of a new machine if it could mount a volume other than its
// predecessor's. Only a machine's name can tell Create which of several volumes of one name that is.
// The plan of a tainted machine looks like that of a new one, so DestroyAndHandOver guards that case alone.
func (r *machineResource) checkVolumeHandover(ctx context.Context, c change, replaced predecessor, isReplacement bool, diags *diag.Diagnostics) {
	pool := poolOf(c, replaced)
	if pool.name == "" || pool.app == "" || framework.IsSet(c.plan.Name) && !replaced.Renamed && (isReplacement || r.mayHaveNamesake(ctx, c.plan)) {
		return
	}
	// Terraform does not order a create after the destroy of another resource.
	r.Plans.Forbid(pool.machineRemoved(), diag.NewErrorDiagnostic("A new machine could mount another machine's volume", fmt.Sprintf(
		"The plan destroys a machine that mounts the volume %q by name, and creates one under another resource that does too. %s "+
			"Otherwise mount each volume by its ID, or make the two changes in two applies.", pool.name, framework.MovedAdvice)), diags)
	r.Plans.Note(pool.key("mounted")...)
	if isReplacement {
		r.Plans.Note(pool.key("replaced")...)
	}
	r.checkPool(ctx, pool, diags)
}

// mayHaveNamesake reports whether the app has a machine with the planned name, or that cannot be looked up.
func (r *machineResource) mayHaveNamesake(ctx context.Context, m model) bool {
	machines, err := r.Plans.Machines(ctx, m.App.ValueString())
	return err != nil || slices.ContainsFunc(machines, func(machine fly.Machine) bool { return machine.Name == m.Name.ValueString() })
}

// checkVolumeRelease is checkVolumeHandover for the plan of a destroy.
func (r *machineResource) checkVolumeRelease(prior model, values machineconfig.Values, diags *diag.Diagnostics) {
	if pool := poolOf(change{plan: prior, planValues: values}, predecessor{}); pool.name != "" {
		r.Plans.Announce(pool.machineRemoved(), diags)
	}
}

// checkPool allows a volume to pass from one machine to another only if no other machine or volume could take part.
// The counts only grow, so whichever plan comes last refuses, and the order does not matter.
func (r *machineResource) checkPool(ctx context.Context, pool volumePool, diags *diag.Diagnostics) {
	mounted, replaced := r.Plans.Count(pool.key("mounted")...), r.Plans.Count(pool.key("replaced")...)
	if mounted == 0 || replaced == 0 {
		return
	}
	attached, free := r.countVolumes(ctx, pool)
	switch {
	case mounted > 1, attached > 0 && free > 0:
		diags.Append(service.AmbiguousHandover(pool.name))
	case attached > 0:
		r.Plans.Announce(service.VolumeHandedOver(pool.app, pool.name), diags)
	}
}

// countVolumes counts nothing if the lookup fails.
func (r *machineResource) countVolumes(ctx context.Context, pool volumePool) (attached, free int64) {
	volumes, _ := r.Plans.Volumes(ctx, pool.app)
	for _, volume := range volumes {
		switch {
		case !fly.RegionListMayCover(pool.region, volume.Region) || volume.IsGone() || !strings.EqualFold(volume.Name, pool.name):
		case volume.AttachedMachineID == "":
			free++
		default:
			attached++
		}
	}
	return attached, free
}
