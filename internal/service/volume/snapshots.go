package volume

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/reported"
)

type snapshotsData struct{ tfconv.DataSource }

// NewSnapshotsDataSource is the data source fly_volume_snapshots.
func NewSnapshotsDataSource() datasource.DataSource {
	return &snapshotsData{tfconv.DataSource{TypeName: "fly_volume_snapshots"}}
}

type snapshot struct {
	ID            string `tfsdk:"id"`
	Status        string `tfsdk:"status"`
	SizeBytes     int64  `tfsdk:"size"`
	Digest        string `tfsdk:"digest"`
	RetentionDays int64  `tfsdk:"retention_days"`
	CreatedAt     string `tfsdk:"created_at"`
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
	resp.Schema = schema.Schema{MarkdownDescription: "Lists a volume's snapshots.", Attributes: reported.Attributes{
		"app":       reported.App(),
		"volume_id": reported.Argument("The volume's ID."),
		"snapshots": reported.Objects("The snapshots, newest first.", reported.Attributes{
			"id":             reported.Text("The snapshot's ID, for a volume's `snapshot_id`."),
			"status":         reported.Text("`created` once it is complete."),
			"size":           reported.Number("Its size in bytes."),
			"digest":         reported.Text("Its digest."),
			"retention_days": reported.Number("Days for which it is kept."),
			"created_at":     reported.Text("When it was taken, in RFC 3339."),
		}),
	}}
}

func (d *snapshotsData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	volume := target{reported.Given(ctx, req, resp, "app"), reported.Given(ctx, req, resp, "volume_id")}
	reported.Answer(ctx, resp, "the snapshots of "+volume.describe(), func(ctx context.Context) (snapshots, error) {
		all, err := d.Client.ListSnapshots(ctx, volume.App, volume.VolumeID)
		slices.SortFunc(all, func(a, b fly.Snapshot) int { return cmp.Or(takenAt(b).Compare(takenAt(a)), cmp.Compare(a.ID, b.ID)) })
		return snapshots{volume, reported.Each(all, func(found fly.Snapshot) snapshot { return snapshot(found) })}, err
	})
}

func takenAt(snapshot fly.Snapshot) time.Time {
	taken, _ := time.Parse(time.RFC3339, snapshot.CreatedAt)
	return taken
}
