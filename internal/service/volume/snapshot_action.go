package volume

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const snapshotTimeout = time.Hour

type snapshotAction struct{ service.Action }

var _ action.ActionWithConfigure = (*snapshotAction)(nil)

// NewSnapshotAction is fly_volume_snapshot.
func NewSnapshotAction() action.Action {
	return &snapshotAction{service.Action{TypeName: "fly_volume_snapshot", Advisor: advice}}
}

func (*snapshotAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Takes a snapshot of a volume, and waits up to an hour until it is complete. If one is under way already, it waits for that one.",
		Attributes: map[string]schema.Attribute{
			"app":       schema.StringAttribute{MarkdownDescription: "The app's name.", Required: true, Validators: framework.NotEmpty()},
			"volume_id": schema.StringAttribute{MarkdownDescription: "The volume's ID.", Required: true, Validators: framework.NotEmpty()},
		},
	}
}

func (a *snapshotAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	volume := framework.Decode[target](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	resp.SendProgress(action.InvokeProgressEvent{Message: "Taking a snapshot of " + volume.describe()})
	taken, err := a.Volumes.Snapshot(ctx, volume.App, volume.VolumeID)
	if !a.Failed(&resp.Diagnostics, "take a snapshot of "+volume.describe(), err) {
		resp.SendProgress(action.InvokeProgressEvent{Message: "Snapshot " + taken.ID + " is complete"})
	}
}
