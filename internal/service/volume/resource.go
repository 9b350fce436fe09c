package volume

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
)

const typeName = "fly_volume"

var keys = service.KeysInApp(service.Key{Attribute: "id", Description: "The volume's ID.", Example: "vol_4m2k7v1zmp8l524y"})

type volumeResource struct {
	service.Protected
	legacy.Migration
}

var (
	_ resource.ResourceWithConfigure    = (*volumeResource)(nil)
	_ resource.ResourceWithModifyPlan   = (*volumeResource)(nil)
	_ resource.ResourceWithImportState  = (*volumeResource)(nil)
	_ resource.ResourceWithIdentity     = (*volumeResource)(nil)
	_ list.ListResourceWithConfigure    = (*volumeResource)(nil)
	_ resource.ResourceWithUpgradeState = (*volumeResource)(nil)
	_ resource.ResourceWithMoveState    = (*volumeResource)(nil)
)

// NewResource is fly_volume.
func NewResource() resource.Resource { return newResource() }

func newResource() *volumeResource {
	keyed := service.Keyed{Resource: service.Resource{TypeName: typeName, Advisor: advice, MutableIdentity: true}, Keys: keys}
	return &volumeResource{
		service.Protected{Keyed: keyed, HowToRestore: howToRestore, Origins: []string{"snapshot_id", "source_volume_id"}},
		legacy.Migration{TypeName: typeName},
	}
}

func (r *volumeResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	var compute *computeModel
	diags.Append(req.Plan.GetAttribute(ctx, path.Root("compute"), &compute)...)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	app := plan.App.ValueString()
	created, err := r.Volumes.Create(ctx, app, plan.toAPI(compute))
	if r.CreateFailed(diags, plan.describe(), err) {
		return
	}
	volume, err := r.Volumes.AwaitMountable(ctx, app, created.Object)
	if err == nil && !plan.SourceVolumeID.IsNull() {
		err = r.Volumes.AwaitForkFromAnotherApp(ctx, app, volume, plan.SourceVolumeID.ValueString())
	}
	if err == nil && volume.SizeGB < plan.Size.ValueInt64() {
		// A fork can come with the size of its source.
		if _, err = r.Volumes.Extend(ctx, app, volume.ID, plan.Size.ValueInt64()); err == nil {
			volume.SizeGB = plan.Size.ValueInt64()
		}
	}
	plan.setUnknowns(volume)
	framework.Warn(diags, "Check "+plan.describe(), created.Warning)
	diags.Append(resp.State.Set(ctx, plan)...)
	r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
	note := "The volume is in state as tainted, so the next apply replaces it. If it was only slow, `terraform untaint` keeps it."
	if plan.DeletionProtection.ValueBool() {
		note = service.UntaintNote
	}
	r.Failed(diags, "finish creating "+plan.describe(), err, note)
}

func (r *volumeResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, trail := framework.Decode[model](ctx, req.State, diags), framework.GetPrivate[lifecycle.Trail](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	// A deleted volume never comes back, and a later one of its name is not Fly's move of it.
	if diags.HasError() || service.HasVanished(ctx, req.Private, diags) {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	id, importing := state.ID.ValueString(), state.Name.IsNull()
	volume, trail, err := r.Volumes.Follow(ctx, state.App.ValueString(), id, state.Name.ValueString(), trail, state.matches)
	switch {
	case r.ReadFailed(ctx, resp, state.describe(), err):
		return
	case !volume.IsReachable() && !importing:
		diags.AddWarning("A volume's host is unreachable", "Fly cannot reach the host of "+state.describe()+", so the plan uses its last known state.")
		return
	case volume.ID != id:
		diags.AddWarning("Fly moved a volume", fmt.Sprintf("Fly moved %s to another host, along with its machine. Its ID is now %s, and state has been updated.", state.describe(), volume.ID))
	}
	state.fromAPI(volume)
	diags.Append(resp.State.Set(ctx, state)...)
	r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, trail, diags)
}

func (r *volumeResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan, prior := framework.Decode[model](ctx, req.Plan, diags), framework.Decode[model](ctx, req.State, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() || r.RefuseIfVanished(ctx, req, resp, prior.describe()) {
		return
	}
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	app, id := prior.App.ValueString(), prior.ID.ValueString()
	if !plan.SnapshotRetention.Equal(prior.SnapshotRetention) || !plan.AutoBackupEnabled.Equal(prior.AutoBackupEnabled) {
		if r.Failed(diags, "change the backups of "+prior.describe(), r.Volumes.SetBackups(ctx, app, id, plan.backups())) {
			return
		}
	}
	if plan.CurrentSize.IsUnknown() {
		needsRestart, err := r.Volumes.Extend(ctx, app, id, plan.Size.ValueInt64())
		var volume fly.Volume
		if err == nil {
			volume, err = r.Volumes.AwaitMountable(ctx, app, fly.Volume{ID: id})
		}
		if r.Failed(diags, "extend "+prior.describe(), err) {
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

func (r *volumeResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	if !r.MayDelete(ctx, req, resp, state.describe()) {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	app, id := state.App.ValueString(), state.ID.ValueString()
	err := framework.Successor[service.Successor](ctx, req, resp).RequireOtherSource(id)
	if err == nil {
		err = r.Volumes.AwaitForks(ctx, app, id)
	}
	if err == nil {
		err = r.Volumes.Delete(ctx, app, id)
	}
	r.Failed(&resp.Diagnostics, "destroy "+state.describe(), err)
}
