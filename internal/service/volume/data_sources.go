package volume

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/reported"
)

type details struct {
	ID                string       `tfsdk:"id"`
	Name              string       `tfsdk:"name"`
	Region            string       `tfsdk:"region"`
	Zone              string       `tfsdk:"zone"`
	State             string       `tfsdk:"state"`
	Size              int64        `tfsdk:"size"`
	Encrypted         bool         `tfsdk:"encrypted"`
	SnapshotRetention int64        `tfsdk:"snapshot_retention"`
	AutoBackupEnabled bool         `tfsdk:"auto_backup_enabled"`
	AttachedMachineID types.String `tfsdk:"attached_machine_id"`
}

func detailAttributes() reported.Attributes {
	return reported.Attributes{
		"id":                  reported.Text("The volume's ID."),
		"name":                reported.Text("Its name."),
		"region":              reported.Text("The region that it is in."),
		"zone":                reported.Text("The hardware zone that it is in."),
		"state":               reported.Text("Its state, such as `created`."),
		"size":                reported.Number("Its size in GB."),
		"encrypted":           reported.Flag("Whether it is encrypted."),
		"snapshot_retention":  reported.Number("Days for which its snapshots are kept."),
		"auto_backup_enabled": reported.Flag("Whether it gets a snapshot every day."),
		"attached_machine_id": reported.Text("The machine that mounts it, if any."),
	}
}

func detailsOf(volume fly.Volume) details {
	return details{
		ID: volume.ID, Name: volume.Name, Region: volume.Region, Zone: volume.Zone, State: volume.State, Size: volume.SizeGB,
		Encrypted: volume.Encrypted, SnapshotRetention: volume.SnapshotRetention, AutoBackupEnabled: volume.AutoBackupEnabled,
		AttachedMachineID: tfconv.TextOrNull(volume.AttachedMachineID),
	}
}

type volumeData struct{ tfconv.DataSource }

// NewDataSource is the data source fly_volume.
func NewDataSource() datasource.DataSource { return &volumeData{tfconv.DataSource{TypeName: typeName}} }

type oneVolume struct {
	App string `tfsdk:"app"`
	details
}

func (*volumeData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := detailAttributes()
	attributes["app"], attributes["id"] = reported.App(), reported.Argument("The volume's ID.")
	resp.Schema = schema.Schema{MarkdownDescription: "Reads a volume.", Attributes: attributes}
}

func (d *volumeData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app, id := reported.Given(ctx, req, resp, "app"), reported.Given(ctx, req, resp, "id")
	reported.Answer(ctx, resp, "the volume "+id+" of the app "+app, func(ctx context.Context) (oneVolume, error) {
		volume, err := d.Deployer.GetVolume(ctx, app, id)
		return oneVolume{app, detailsOf(volume)}, err
	})
}

type volumesData struct{ tfconv.DataSource }

// NewVolumesDataSource is the data source fly_volumes.
func NewVolumesDataSource() datasource.DataSource {
	return &volumesData{tfconv.DataSource{TypeName: "fly_volumes"}}
}

type manyVolumes struct {
	App     string    `tfsdk:"app"`
	Volumes []details `tfsdk:"volumes"`
}

func (*volumesData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists an app's volumes, without the deleted ones.", Attributes: reported.Attributes{
		"app":     reported.App(),
		"volumes": reported.Objects("The volumes, by name and then by ID.", detailAttributes()),
	}}
}

func (d *volumesData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app := reported.Given(ctx, req, resp, "app")
	reported.Answer(ctx, resp, "the volumes of the app "+app, func(ctx context.Context) (manyVolumes, error) {
		volumes, err := liveVolumes(ctx, d.Client, app)
		return manyVolumes{app, reported.Each(volumes, detailsOf)}, err
	})
}
