package volume

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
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

func detailAttributes() data.Attributes {
	return data.Attributes{
		"id":                  data.String("The volume's ID."),
		"name":                data.String("Its name."),
		"region":              data.String("The region that it is in."),
		"zone":                data.String("The hardware zone that it is in."),
		"state":               data.String("Its state, such as `created`."),
		"size":                data.Int64("Its size in GB."),
		"encrypted":           data.Bool("Whether it is encrypted."),
		"snapshot_retention":  data.Int64("Days for which its snapshots are kept."),
		"auto_backup_enabled": data.Bool("Whether it gets a snapshot every day."),
		"attached_machine_id": data.String("The machine that mounts it, if any."),
	}
}

func detailsOf(volume fly.Volume) details {
	return details{
		ID: volume.ID, Name: volume.Name, Region: volume.Region, Zone: volume.Zone, State: string(volume.State), Size: volume.SizeGB,
		Encrypted: volume.Encrypted, SnapshotRetention: volume.SnapshotRetention, AutoBackupEnabled: volume.AutoBackupEnabled,
		AttachedMachineID: framework.StringOrNull(volume.AttachedMachineID),
	}
}

type volumeData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*volumeData)(nil)

// NewDataSource is the data source fly_volume.
func NewDataSource() datasource.DataSource {
	return &volumeData{service.DataSource{TypeName: typeName}}
}

type oneVolume struct {
	App string `tfsdk:"app"`
	details
}

func (*volumeData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := detailAttributes()
	attributes["app"], attributes["id"] = data.App(), data.RequiredString("The volume's ID.")
	resp.Schema = schema.Schema{MarkdownDescription: "Reads a volume.", Attributes: attributes}
}

func (d *volumeData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app, id := data.StringArgument(ctx, req, resp, "app"), data.StringArgument(ctx, req, resp, "id")
	data.Read(ctx, resp, "the volume "+id+" of the app "+app, func(ctx context.Context) (oneVolume, error) {
		volume, err := d.Volumes.Get(ctx, app, id)
		return oneVolume{app, detailsOf(volume)}, err
	})
}

type volumesData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*volumesData)(nil)

// NewVolumesDataSource is the data source fly_volumes.
func NewVolumesDataSource() datasource.DataSource {
	return &volumesData{service.DataSource{TypeName: "fly_volumes"}}
}

type manyVolumes struct {
	App     string    `tfsdk:"app"`
	Volumes []details `tfsdk:"volumes"`
}

func (*volumesData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists an app's volumes, without the deleted ones.", Attributes: data.Attributes{
		"app":     data.App(),
		"volumes": data.ObjectList("The volumes, sorted by name and then by ID.", detailAttributes()),
	}}
}

func (d *volumesData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app := data.StringArgument(ctx, req, resp, "app")
	data.Read(ctx, resp, "the volumes of the app "+app, func(ctx context.Context) (manyVolumes, error) {
		volumes, err := liveVolumes(ctx, d.Client, app)
		return manyVolumes{app, framework.MapSlice(volumes, detailsOf)}, err
	})
}
