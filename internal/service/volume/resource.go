package volume

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

const typeName = "fly_volume"

type volumeResource struct {
	tfconv.Resource
	legacy.Migration
}

// NewResource is fly_volume.
func NewResource() resource.Resource { return newResource() }

func newResource() *volumeResource {
	return &volumeResource{tfconv.Resource{TypeName: typeName, MutableIdentity: true}, legacy.Migration{Of: typeName}}
}

func (r *volumeResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := tfconv.Load[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Create.Bound(ctx, plan.Timeouts)
	defer cancel()

	app := plan.App.ValueString()
	created, err := r.Deployer.CreateVolume(ctx, app, plan.request())
	if r.CreateFailed(diags, plan.describe(), err) {
		return
	}
	volume, err := r.Deployer.AwaitVolume(ctx, app, created.Object)
	if err == nil && volume.SizeGB < plan.Size.ValueInt64() {
		// A fork can come with the size of its source.
		if _, err = r.Deployer.ExtendVolume(ctx, app, volume.ID, plan.Size.ValueInt64()); err == nil {
			volume.SizeGB = plan.Size.ValueInt64()
		}
	}
	plan.fill(volume)
	tfconv.Warn(diags, "Check "+plan.describe(), created.Warning)
	diags.Append(resp.State.Set(ctx, plan)...)
	plan.identity().Store(ctx, resp.Identity, diags)
	tfconv.Failed(diags, "finish creating "+plan.describe(), err,
		"The volume is in state as tainted, so the next apply replaces it. If it was only slow, `terraform untaint` keeps it.")
}

func (r *volumeResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, trail := tfconv.Load[model](ctx, req.State, diags), tfconv.Recall[deploy.VolumeTrail](ctx, req.Private, diags)
	state.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Read.Bound(ctx, state.Timeouts)
	defer cancel()

	id, importing := state.ID.ValueString(), state.Name.IsNull()
	volume, trail, err := r.Deployer.TrackVolume(ctx, state.App.ValueString(), id, state.Name.ValueString(), trail)
	switch {
	case tfconv.ReadEnded(ctx, resp, state.describe(), err):
		return
	case !volume.IsReachable() && !importing:
		diags.AddWarning("A volume's host is unreachable", "Fly cannot reach the host of "+state.describe()+", so the plan rests on its last known state.")
		return
	case volume.ID != id:
		diags.AddWarning("Fly moved a volume", fmt.Sprintf("Fly moved %s to another host, along with its machine. Its ID is now %s, and state follows that.", state.describe(), volume.ID))
	}
	state.refresh(volume)
	diags.Append(resp.State.Set(ctx, state)...)
	state.identity().Store(ctx, resp.Identity, diags)
	tfconv.Remember(ctx, resp.Private, trail, diags)
}

func (r *volumeResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan, prior := tfconv.Load[model](ctx, req.Plan, diags), tfconv.Load[model](ctx, req.State, diags)
	prior.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Update.Bound(ctx, plan.Timeouts)
	defer cancel()

	app, id := prior.App.ValueString(), prior.ID.ValueString()
	if !plan.SnapshotRetention.Equal(prior.SnapshotRetention) || !plan.AutoBackupEnabled.Equal(prior.AutoBackupEnabled) {
		if tfconv.Failed(diags, "change the backups of "+prior.describe(), r.Client.SetVolumeBackups(ctx, app, id, plan.backups())) {
			return
		}
	}
	if plan.CurrentSize.IsUnknown() {
		needsRestart, err := r.Deployer.ExtendVolume(ctx, app, id, plan.Size.ValueInt64())
		var volume fly.Volume
		if err == nil {
			volume, err = r.Deployer.AwaitVolume(ctx, app, fly.Volume{ID: id})
		}
		if tfconv.Failed(diags, "extend "+prior.describe(), err) {
			return
		}
		plan.CurrentSize = types.Int64Value(max(volume.SizeGB, plan.Size.ValueInt64()))
		if needsRestart {
			diags.AddWarning("Restart the machine to use the new space", fmt.Sprintf("Fly extended %s, and its machine sees that only after a restart: "+
				"`fly machine restart %s -a %s`, or the fly_machine_restart action.", prior.describe(), volume.AttachedMachineID, app))
		}
	}
	diags.Append(resp.State.Set(ctx, plan)...)
}

// Delete checks the protection again, since -replace and taint skip the plan's check.
func (r *volumeResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := tfconv.Load[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() || state.refuseIfProtected(&resp.Diagnostics) {
		return
	}
	ctx, cancel := tfconv.Delete.Bound(ctx, state.Timeouts)
	defer cancel()
	tfconv.Failed(&resp.Diagnostics, "destroy "+state.describe(), r.Deployer.DeleteVolume(ctx, state.App.ValueString(), state.ID.ValueString()))
}

func (r *volumeResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.Import(ctx, req, resp, "id", "vol_4m2k7v1zmp8l524y")
}
