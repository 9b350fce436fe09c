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
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// source is the volume that a new one is forked from, or whose snapshot it restores. It is zero if there is none.
type source struct {
	app    string
	volume fly.Volume
	// isUnknown is set if a lookup has failed.
	isUnknown bool
}

// checkOrigin looks for the snapshot or the volume that a new volume is filled from. If that
// cannot work, it adds an error for a replacement, which deletes the old volume first, and otherwise a warning.
func (r *volumeResource) checkOrigin(ctx context.Context, plan model, isReplacement bool, diags *diag.Diagnostics) source {
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	var found source
	var argument, problem string
	switch {
	case framework.IsSet(plan.SnapshotID):
		argument = "snapshot_id"
		found, problem = r.findSnapshot(ctx, plan)
	case framework.IsSet(plan.SourceVolumeID):
		argument = "source_volume_id"
		found, problem = r.findForked(ctx, plan)
	}
	if found.app != "" {
		r.Plans.Forbid(service.AppDeleted(found.app), diag.NewErrorDiagnostic(service.SourceGoesFirst, fmt.Sprintf(
			"The plan fills %s from the app %s, and deletes that app with its volumes and their snapshots. %s",
			plan.describe(), found.app, service.CopyFirst)), diags)
	}
	const summary = "The volume cannot be filled"
	if problem != "" && isReplacement {
		diags.AddAttributeError(path.Root(argument), summary, problem+" The apply would delete the old volume, and then fail. "+
			"To try it anyway, put "+argument+" on a second fly_volume.")
	} else if problem != "" {
		diags.AddAttributeWarning(path.Root(argument), summary, problem)
	}
	return found
}

func (r *volumeResource) findForked(ctx context.Context, plan model) (found source, problem string) {
	found = r.findSource(ctx, plan.App, func(_ string, volume fly.Volume) (bool, error) {
		return volume.ID == plan.SourceVolumeID.ValueString() && !volume.IsGone(), nil
	})
	if found == (source{}) {
		problem = fmt.Sprintf("The organization has no volume %s. `fly volumes list` shows the IDs.", plan.SourceVolumeID)
	}
	return found, problem
}

func (r *volumeResource) findSnapshot(ctx context.Context, plan model) (found source, problem string) {
	var snapshot fly.Snapshot
	found = r.findSource(ctx, plan.App, func(app string, volume fly.Volume) (bool, error) {
		snapshots, err := r.Plans.Snapshots(ctx, app, volume.ID)
		i := slices.IndexFunc(snapshots, func(snapshot fly.Snapshot) bool { return snapshot.ID == plan.SnapshotID.ValueString() })
		if i >= 0 {
			snapshot = snapshots[i]
		}
		return i >= 0, err
	})
	neededGB := snapshot.VolumeSizeBytes >> 30
	switch {
	case found == (source{}):
		problem = fmt.Sprintf("No volume that the organization lists has the snapshot %s. "+
			"The fly_volume_snapshots data source shows the IDs.", plan.SnapshotID)
	case framework.IsSet(plan.Size) && plan.Size.ValueInt64() < neededGB:
		problem = fmt.Sprintf("The snapshot is of a volume of %d GB, so size must be at least %[1]d.", neededGB)
	}
	return found, problem
}

// findSource looks for a volume that matches in an app, and then in the rest of its organization.
func (r *volumeResource) findSource(
	ctx context.Context, app types.String, matches func(app string, volume fly.Volume) (bool, error),
) source {
	lookIn := func(app string) source {
		volumes, err := r.Plans.Volumes(ctx, app)
		for _, volume := range volumes {
			if isMatch, err := matches(app, volume); err != nil {
				return source{isUnknown: true}
			} else if isMatch {
				return source{app: app, volume: volume}
			}
		}
		// An app that this plan creates has no volumes yet.
		return source{isUnknown: err != nil && !fly.IsNotFound(err)}
	}
	if !framework.IsSet(app) {
		return source{isUnknown: true}
	}
	if found := lookIn(app.ValueString()); found != (source{}) {
		return found
	}
	others, err := r.Plans.AppsBeside(ctx, app.ValueString())
	isNewApp := fly.IsNotFound(err)
	if isNewApp {
		others, err = r.appsOfDefaultOrg(ctx)
	}
	for _, other := range others {
		if found := lookIn(other.Name); found != (source{}) {
			return found
		}
	}
	// A new app may be in another organization.
	return source{isUnknown: err != nil || isNewApp}
}

func (r *volumeResource) appsOfDefaultOrg(ctx context.Context) ([]fly.App, error) {
	org, err := r.ResolveOrg(ctx, "")
	if err != nil {
		return nil, err
	}
	return r.Client.ListApps(ctx, org)
}

// warnOfNewOrigin warns that giving an existing volume an origin does not fill it.
func warnOfNewOrigin(argument string, planned, prior types.String, diags *diag.Diagnostics) {
	if !planned.IsNull() && !planned.Equal(prior) {
		diags.AddAttributeWarning(path.Root(argument), "Changing "+argument+" does not change the volume's data",
			"Fly uses "+argument+" only when it creates a volume. Put it on a second fly_volume and mount that one. "+
				"Or apply with -replace on this volume, which deletes the data that it has now.")
	}
}
