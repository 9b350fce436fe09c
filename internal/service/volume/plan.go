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
)

const (
	maxNameLength    = 30
	maxRetentionDays = 60
)

var notInName = regexp.MustCompile(`[^a-z0-9_]`)

func (r *volumeResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	var prior model
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[model](ctx, req.State, diags)
	}
	if req.Plan.Raw.IsNull() {
		if !prior.refuseIfProtected(diags) {
			diags.AddWarning("A volume's data will be lost", "The plan deletes "+prior.describe()+". If you only renamed the resource, add a moved block.")
		}
		return
	}
	config, plan := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags)
	checkRange(diags, "size", plan.Size, prior.Size, fly.MaxVolumeGB)
	checkRange(diags, "snapshot_retention", plan.SnapshotRetention, prior.SnapshotRetention, maxRetentionDays)
	if req.State.Raw.IsNull() {
		r.checkCreate(ctx, req, plan, diags)
		return
	}
	if plan.App.IsUnknown() && r.Plans.ReplacesApp(prior.App.ValueString()) {
		field.Refuse(diags, path.Root("app"), "is not known until apply, and the plan replaces the app, which would delete "+prior.describe()+
			"; first apply what the app's name depends on, with -target")
		return
	}

	if config.Encrypted.IsNull() {
		plan.Encrypted = prior.Encrypted
	}
	if config.SnapshotRetention.IsNull() {
		plan.SnapshotRetention = prior.SnapshotRetention
	}
	if config.AutoBackupEnabled.IsNull() {
		plan.AutoBackupEnabled = prior.AutoBackupEnabled
	}
	if plan.CurrentSize = prior.CurrentSize; plan.Size.IsUnknown() || plan.Size.ValueInt64() > prior.CurrentSize.ValueInt64() {
		plan.CurrentSize = types.Int64Unknown()
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)

	// Protection starts as soon as it is in the configuration, and lasts until its removal has been applied.
	if plan.DeletionProtection.ValueBool() {
		prior.DeletionProtection = plan.DeletionProtection
	}
	framework.NotePredecessor(ctx, resp, predecessor{ID: prior.ID.ValueString(), Protected: prior.DeletionProtection.ValueBool()})
	switch resp.RequiresReplace = replacements(plan, prior, diags); {
	case len(resp.RequiresReplace) > 0:
		if !prior.refuseIfProtected(diags) {
			diags.AddWarning("A volume's data will be lost", fmt.Sprintf("The change of %s replaces %s with an empty one, and deletes it. "+
				"To keep the data, add a second fly_volume with source_volume_id instead.", resp.RequiresReplace, prior.describe()))
		}
	case framework.IsSet(plan.Size) && plan.Size.ValueInt64() < prior.Size.ValueInt64():
		field.Refuse(diags, path.Root("size"), fmt.Sprintf("cannot be lowered, since Fly cannot shrink a volume; keep size = %s, or copy the data to a new volume", prior.Size))
	default:
		warnOfNewOrigin("snapshot_id", plan.SnapshotID, prior.SnapshotID, diags)
		warnOfNewOrigin("source_volume_id", plan.SourceVolumeID, prior.SourceVolumeID, diags)
	}
}

// predecessor is the note that the first plan of a replacement leaves for the second.
type predecessor struct {
	ID        string `json:"id"`
	Protected bool   `json:"protected"`
}

// checkCreate checks a new volume. If it replaces one, whatever is sure to fail is refused before the old one is deleted.
func (r *volumeResource) checkCreate(ctx context.Context, req resource.ModifyPlanRequest, plan model, diags *diag.Diagnostics) {
	checkName(diags, plan.Name)
	replaced, isReplacement := framework.Predecessor[predecessor](ctx, req, diags)
	if !isReplacement {
		r.Plans.NoteNewVolume(plan.App.ValueString(), plan.Name.ValueString())
	}
	old := model{App: plan.App, Name: plan.Name, ID: types.StringValue(replaced.ID), DeletionProtection: types.BoolValue(replaced.Protected)}
	if !old.refuseIfProtected(diags) {
		r.Plans.CheckRegion(ctx, path.Root("region"), plan.Region.ValueString(), isReplacement, diags)
		r.checkOrigin(ctx, plan, isReplacement, diags)
	}
}

// replacements returns the attributes whose change requires a new volume. An unknown value does not
// count, because it may turn out to be the same and a replacement would lose the data. If it turns out
// to differ, Terraform stops the apply.
func replacements(plan, prior model, diags *diag.Diagnostics) (paths path.Paths) {
	if plan.App.IsUnknown() && prior.DeletionProtection.ValueBool() {
		// The app may be about to be replaced, which would take the volume with it.
		field.Refuse(diags, path.Root("app"), "is not known until apply, which deletion_protection does not allow; write the app's name, or first apply what it depends on with -target")
	}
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
				"The plan does not replace "+prior.describe()+". If the value turns out to differ, the apply stops with Terraform's error about an inconsistent final plan, "+
					"and the next plan shows the replacement.")
		} else if !argument.same {
			paths.Append(path.Root(argument.name))
		}
	}
	return paths
}

func (m model) refuseIfProtected(diags *diag.Diagnostics) bool {
	if m.DeletionProtection.ValueBool() {
		diags.AddError("Cannot destroy "+m.describe(), "It has deletion_protection. To destroy or replace it, first apply deletion_protection = false by itself. "+
			"If it is tainted, `terraform untaint` keeps it.")
	}
	return m.DeletionProtection.ValueBool()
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
