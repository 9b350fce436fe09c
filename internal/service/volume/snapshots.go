package volume

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type snapshotsData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*snapshotsData)(nil)

// NewSnapshotsDataSource is the data source fly_volume_snapshots.
func NewSnapshotsDataSource() datasource.DataSource {
	return &snapshotsData{service.DataSource{TypeName: "fly_volume_snapshots"}}
}

type snapshot struct {
	ID            string             `tfsdk:"id"`
	Status        fly.SnapshotStatus `tfsdk:"status"`
	SizeBytes     int64              `tfsdk:"size"`
	Digest        string             `tfsdk:"digest"`
	RetentionDays int64              `tfsdk:"retention_days"`
	CreatedAt     string             `tfsdk:"created_at"`
}

type target struct {
	App      string `tfsdk:"app"`
	VolumeID string `tfsdk:"volume_id"`
}

func (t target) describe() string { return "the volume " + t.VolumeID + " of the app " + t.App }

type snapshots struct {
	target
	Snapshots []snapshot `tfsdk:"snapshots"`
}

func (*snapshotsData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists a volume's snapshots.", Attributes: data.Attributes{
		"app":       data.App(),
		"volume_id": data.RequiredString("The volume's ID."),
		"snapshots": data.ObjectList("The snapshots, newest first.", data.Attributes{
			"id":             data.String("The snapshot's ID, for a volume's `snapshot_id`."),
			"status":         data.String("`created` once it is complete."),
			"size":           data.Int64("Its size in bytes."),
			"digest":         data.String("Its digest."),
			"retention_days": data.Int64("Days for which it is kept."),
			"created_at":     data.String("When it was taken, in RFC 3339."),
		}),
	}}
}

func (d *snapshotsData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	volume := target{data.StringArgument(ctx, req, resp, "app"), data.StringArgument(ctx, req, resp, "volume_id")}
	data.Read(ctx, resp, "the snapshots of "+volume.describe(), func(ctx context.Context) (snapshots, error) {
		all, err := d.Client.ListSnapshots(ctx, volume.App, volume.VolumeID)
		slices.SortFunc(all, func(a, b fly.Snapshot) int { return cmp.Or(takenAt(b).Compare(takenAt(a)), cmp.Compare(a.ID, b.ID)) })
		return snapshots{volume, framework.MapSlice(all, func(found fly.Snapshot) snapshot {
			return snapshot{found.ID, found.Status, found.SizeBytes, found.Digest, found.RetentionDays, found.CreatedAt}
		})}, err
	})
}

func takenAt(snapshot fly.Snapshot) time.Time {
	taken, _ := time.Parse(time.RFC3339, snapshot.CreatedAt)
	return taken
}
