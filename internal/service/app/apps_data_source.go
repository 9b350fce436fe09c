package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type appsData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*appsData)(nil)

// NewAppsDataSource is the data source fly_apps.
func NewAppsDataSource() datasource.DataSource {
	return &appsData{service.DataSource{TypeName: "fly_apps"}}
}

type summary struct {
	Name         string `tfsdk:"name"`
	Network      string `tfsdk:"network"`
	MachineCount int64  `tfsdk:"machine_count"`
	VolumeCount  int64  `tfsdk:"volume_count"`
}

type summaries struct {
	Org  string    `tfsdk:"org"`
	Apps []summary `tfsdk:"apps"`
}

func (*appsData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists an organization's apps.", Attributes: data.Attributes{
		"org": data.OptionalString("The organization's slug. Default: the provider's."),
		"apps": data.ObjectList("The apps, sorted by name.", data.Attributes{
			"name":          data.String("The app's name."),
			"network":       data.String("Its private network."),
			"machine_count": data.Int64("How many machines it has."),
			"volume_count":  data.Int64("How many volumes it has."),
		}),
	}}
}

func (d *appsData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	named := data.StringArgument(ctx, req, resp, "org")
	data.Read(ctx, resp, "the organization's apps", func(ctx context.Context) (summaries, error) {
		org, err := d.ResolveOrg(ctx, named)
		if err != nil {
			return summaries{}, err
		}
		apps, err := d.Client.ListApps(ctx, org)
		slices.SortFunc(apps, func(a, b fly.App) int { return cmp.Compare(a.Name, b.Name) })
		return summaries{Org: org, Apps: framework.MapSlice(apps, func(app fly.App) summary {
			return summary{app.Name, cmp.Or(app.Network, fly.DefaultNetwork), app.MachineCount, app.VolumeCount}
		})}, err
	})
}
