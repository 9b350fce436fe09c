package volume

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const (
	maxNameLength    = 30
	maxRetentionDays = 60
)

var notInName = regexp.MustCompile(`[^a-z0-9_]`)

func (r *volumeResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	var prior, plan model
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[model](ctx, req.State, diags)
	}
	if !req.Plan.Raw.IsNull() {
		plan = framework.Decode[model](ctx, req.Plan, diags)
		checkRange(diags, "size", plan.Size, prior.Size, fly.MaxVolumeGB)
		checkRange(diags, "snapshot_retention", plan.SnapshotRetention, prior.SnapshotRetention, maxRetentionDays)
	}
	var replacing path.Paths
	if !req.State.Raw.IsNull() && !req.Plan.Raw.IsNull() {
		plan.keepOmitted(framework.Decode[model](ctx, req.Config, diags), prior)
		diags.Append(resp.Plan.Set(ctx, plan)...)
		replacing = replacements(plan, prior, diags)
	}

	switch fate := r.PlanProtection(ctx, req, resp, prior.describe(), replacing); fate {
	case service.Absent:
		r.checkCreate(ctx, req, resp, plan)
	case service.Kept, service.KeptProtected:
		r.checkUpdate(plan, prior, fate == service.KeptProtected, diags)
	case service.Deleted:
		if req.Plan.Raw.IsNull() && !diags.HasError() {
			r.checkDestroy(prior, diags)
		}
	case service.Vanished:
		if !req.Plan.Raw.IsNull() {
			// This makes the plan an update, also if the configuration no longer has deletion_protection.
			diags.Append(resp.Plan.SetAttribute(ctx, path.Root("current_size"), types.Int64Unknown())...)
		}
	}
}

// keepOmitted plans the prior value for what the configuration omits, and for a size that needs no change.
func (m *model) keepOmitted(config, prior model) {
	if config.Encrypted.IsNull() {
		m.Encrypted = prior.Encrypted
	}
	if config.SnapshotRetention.IsNull() {
		m.SnapshotRetention = prior.SnapshotRetention
	}
	if config.AutoBackupEnabled.IsNull() {
		m.AutoBackupEnabled = prior.AutoBackupEnabled
	}
	m.CurrentSize = prior.CurrentSize
	if m.Size.IsUnknown() || m.Size.ValueInt64() > prior.CurrentSize.ValueInt64() {
		m.CurrentSize = types.Int64Unknown()
	}
}

func (r *volumeResource) checkUpdate(plan, prior model, isProtected bool, diags *diag.Diagnostics) {
	appDeleted := service.AppDeleted(prior.App.ValueString())
	switch {
	case isProtected && plan.App.IsUnknown():
		// The app may be about to be replaced, which would take the volume with it.
		field.Refuse(diags, path.Root("app"), "is not known until apply, which deletion_protection does not allow; "+
			"write the app's name, or first apply what it depends on with -target")
	case isProtected:
		r.Plans.ForbidParentDeleted(appDeleted, "app", prior.describe(), diags)
	case plan.App.IsUnknown():
		r.Plans.Forbid(appDeleted, diag.NewErrorDiagnostic("Cannot keep "+prior.describe(),
			"Its app is not known until apply, and the plan replaces the app, which would delete the volume. "+
				"First apply what the app's name depends on, with -target."), diags)
	}
	if framework.IsSet(plan.Size) && plan.Size.ValueInt64() < prior.Size.ValueInt64() {
		field.Refuse(diags, path.Root("size"), fmt.Sprintf(
			"cannot be lowered, since Fly cannot shrink a volume; keep size = %s, or copy the data to a new volume", prior.Size))
		return
	}
	warnOfNewOrigin("snapshot_id", plan.SnapshotID, prior.SnapshotID, diags)
	warnOfNewOrigin("source_volume_id", plan.SourceVolumeID, prior.SourceVolumeID, diags)
}

// removed is the event of a plan that removes the resource of a volume like this one, with no leave to lose its data.
func (m model) removed() service.Event {
	return service.NewEvent("volume removed", m.App.ValueString(), strings.ToLower(m.Name.ValueString()), m.Region.ValueString())
}

func (r *volumeResource) checkDestroy(prior model, diags *diag.Diagnostics) {
	diags.AddWarning("Data will be deleted", "The plan deletes "+prior.describe()+". "+framework.MovedAdvice)
	r.Plans.Announce(service.SourceDeleted(prior.ID.ValueString()), diags)
	if prior.DeletionProtection.IsNull() {
		r.Plans.Announce(prior.removed(), diags)
	}
}

// checkCreate checks a new volume. If it replaces one, whatever is sure to fail is refused before the old one is deleted.
func (r *volumeResource) checkCreate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, plan model) {
	diags := &resp.Diagnostics
	checkName(diags, plan.Name)
	checkCompute(diags, plan.Compute)
	_, isReplacement := framework.Predecessor[service.Replaced](ctx, req, diags)
	r.PlanCopy(ctx, req, resp, plan.SourceVolumeID)
	if diags.HasError() {
		return
	}
	r.Plans.CheckRegion(ctx, path.Root("region"), plan.Region.ValueString(), isReplacement, diags)
	source := r.checkOrigin(ctx, plan, isReplacement, diags)
	if isReplacement {
		return
	}
	r.Plans.ForbidVolumeHandover(plan.App.ValueString(), plan.Name.ValueString(), diags)
	if plan.SnapshotID.IsNull() && plan.SourceVolumeID.IsNull() {
		r.Plans.Forbid(plan.removed(), diag.NewErrorDiagnostic("Cannot replace "+plan.describe(),
			"The plan deletes it with all its data under one resource, and creates an empty one under another. "+framework.MovedAdvice+
				" To lose the data, remove the old resource in one apply, and add the new one in the next."), diags)
	}
	if plan.DeletionProtection.ValueBool() && !source.isUnknown {
		r.refuseTaint(ctx, plan, source.volume.ID, diags)
	}
}

// refuseTaint stops a plan in which a machine leaves its volume while a protected one of the same name is created, unless
// that is a copy of it. That is all that a plan sees of a tainted volume, whose Delete would refuse only after the machine had left.
func (r *volumeResource) refuseTaint(ctx context.Context, plan model, sourceID string, diags *diag.Diagnostics) {
	if !framework.IsSet(plan.App) {
		return
	}
	volumes, _ := r.Plans.Volumes(ctx, plan.App.ValueString()) // Without the list, the apply decides.
	for _, volume := range volumes {
		if volume.AttachedMachineID == "" || volume.ID == sourceID || !strings.EqualFold(volume.Name, plan.Name.ValueString()) {
			continue
		}
		r.Plans.Forbid(service.VolumeLeft(volume.AttachedMachineID), diag.NewErrorDiagnostic("A machine would lose its data", fmt.Sprintf(
			"The plan takes the machine %s off the volume %s (%s), and creates another of that name with deletion_protection, "+
				"which lacks its data. "+
				"If the volume is tainted, run `terraform untaint` on its resource to keep it. "+
				"If you mean to move the machine to another volume, first create that one, with -target.",
			volume.AttachedMachineID, volume.Name, volume.ID)), diags)
	}
}

// replacements returns the attributes whose change requires a new volume. An unknown value does not
// count, because it may turn out to be the same and a replacement would lose the data. If it turns out
// to differ, Terraform stops the apply.
func replacements(plan, prior model, diags *diag.Diagnostics) (paths path.Paths) {
	for _, argument := range []struct {
		name  string
		value attr.Value
		same  bool
	}{
		{"app", plan.App, plan.App.Equal(prior.App)},
		{"name", plan.Name, strings.EqualFold(plan.Name.ValueString(), prior.Name.ValueString())},
		{"region", plan.Region, plan.Region.Equal(prior.Region) || plan.Region.Equal(prior.CurrentRegion)},
		{"encrypted", plan.Encrypted, plan.Encrypted.Equal(prior.Encrypted) || prior.Encrypted.IsNull()},
	} {
		if argument.value.IsUnknown() {
			diags.AddAttributeWarning(path.Root(argument.name), "A volume's "+argument.name+" is not known until apply",
				"The plan does not replace "+prior.describe()+". If the value turns out to differ, the apply fails, and keeps the volume.")
		} else if !argument.same {
			paths.Append(path.Root(argument.name))
		}
	}
	return paths
}

func checkRange(diags *diag.Diagnostics, name string, value, prior types.Int64, highest int64) {
	if problem := field.Between(1, highest)(value); framework.IsSet(value) && !value.Equal(prior) && problem != "" {
		field.Refuse(diags, path.Root(name), problem)
	}
}

func checkName(diags *diag.Diagnostics, value types.String) {
	if name := value.ValueString(); len(name) > maxNameLength || notInName.MatchString(name) {
		fit := cmp.Or(notInName.ReplaceAllString(strings.ToLower(name), "_"), "data")
		field.Refuse(diags, path.Root("name"), fmt.Sprintf("must be up to %d lower-case letters, digits and underscores, such as %q", maxNameLength, fit[:min(len(fit), maxNameLength)]))
	}
}

func checkCompute(diags *diag.Diagnostics, compute types.Object) {
	guest := fly.Guest{
		GPUKind: framework.Attribute[types.String](compute.Attributes(), "gpu_kind").ValueString(),
		GPUs:    framework.Attribute[types.Int64](compute.Attributes(), "gpus").ValueInt64(),
	}
	if guest.HasGPU() {
		field.Refuse(diags, path.Root("compute"), "asks for a GPU, and Fly no longer offers any; remove gpu_kind and gpus")
	}
}
