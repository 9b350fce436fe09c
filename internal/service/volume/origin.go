package volume

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// checkOrigin looks for the snapshot or the volume that a new volume is filled from. If that
// cannot work, it adds an error for a replacement, which deletes the old volume first, and otherwise a warning.
func (r *volumeResource) checkOrigin(ctx context.Context, plan model, isReplacement bool, diags *diag.Diagnostics) {
	if !framework.IsSet(plan.App) {
		return
	}
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	var argument, problem string
	switch {
	case framework.IsSet(plan.SnapshotID):
		argument, problem = "snapshot_id", r.snapshotProblem(ctx, plan)
	case framework.IsSet(plan.SourceVolumeID):
		argument = "source_volume_id"
		if r.isMissing(ctx, plan.App.ValueString(), func(_ string, volume fly.Volume) (bool, error) {
			return volume.ID == plan.SourceVolumeID.ValueString() && !volume.IsGone(), nil
		}) {
			problem = fmt.Sprintf("The organization has no volume %s. `fly volumes list` shows the IDs.", plan.SourceVolumeID)
		}
	}
	const summary = "The volume cannot be filled"
	if problem != "" && isReplacement {
		diags.AddAttributeError(path.Root(argument), summary, problem+" The apply would delete the old volume, and then fail. "+
			"To try it anyway, put "+argument+" on a second fly_volume.")
	} else if problem != "" {
		diags.AddAttributeWarning(path.Root(argument), summary, problem)
	}
}

func (r *volumeResource) snapshotProblem(ctx context.Context, plan model) string {
	var found fly.Snapshot
	missing := r.isMissing(ctx, plan.App.ValueString(), func(app string, volume fly.Volume) (bool, error) {
		snapshots, err := r.Plans.Snapshots(ctx, app, volume.ID)
		i := slices.IndexFunc(snapshots, func(snapshot fly.Snapshot) bool { return snapshot.ID == plan.SnapshotID.ValueString() })
		if i >= 0 {
			found = snapshots[i]
		}
		return i >= 0, err
	})
	if missing {
		return fmt.Sprintf("No volume that the organization lists has the snapshot %s. The fly_volume_snapshots data source shows the IDs.", plan.SnapshotID)
	}
	if needed := found.VolumeSizeBytes >> 30; framework.IsSet(plan.Size) && plan.Size.ValueInt64() < needed {
		return fmt.Sprintf("The snapshot is of a volume of %d GB, so size must be at least %[1]d.", needed)
	}
	return ""
}

// isMissing reports whether no volume of the app, or else of its organization, matches. It reports false if a lookup fails.
func (r *volumeResource) isMissing(ctx context.Context, app string, matches func(app string, volume fly.Volume) (bool, error)) bool {
	mayBeIn := func(app string) bool {
		volumes, err := r.Plans.Volumes(ctx, app)
		return err != nil || slices.ContainsFunc(volumes, func(volume fly.Volume) bool {
			found, err := matches(app, volume)
			return found || err != nil
		})
	}
	if mayBeIn(app) {
		return false
	}
	others, err := r.Plans.AppsBeside(ctx, app)
	return err == nil && !slices.ContainsFunc(others, func(other fly.App) bool { return mayBeIn(other.Name) })
}

// warnOfNewOrigin warns that giving an existing volume an origin does not fill it.
func warnOfNewOrigin(argument string, planned, prior types.String, diags *diag.Diagnostics) {
	if !planned.IsNull() && !planned.Equal(prior) {
		diags.AddAttributeWarning(path.Root(argument), "Changing "+argument+" does not change the volume's data",
			"Fly uses "+argument+" only when it creates a volume. Put it on a second fly_volume and mount that one. "+
				"Or apply with -replace on this volume, which deletes the data that it has now.")
	}
}
