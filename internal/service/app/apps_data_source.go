package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/reported"
)

type appsData struct{ tfconv.DataSource }

// NewAppsDataSource is the data source fly_apps.
func NewAppsDataSource() datasource.DataSource {
	return &appsData{tfconv.DataSource{TypeName: "fly_apps"}}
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
	resp.Schema = schema.Schema{MarkdownDescription: "Lists an organization's apps.", Attributes: reported.Attributes{
		"org": reported.Lookup("The organization's slug. Default: the provider's."),
		"apps": reported.Objects("The apps, by name.", reported.Attributes{
			"name":          reported.Text("The app's name."),
			"network":       reported.Text("Its private network."),
			"machine_count": reported.Number("How many machines it has."),
			"volume_count":  reported.Number("How many volumes it has."),
		}),
	}}
}

func (d *appsData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	named := reported.Given(ctx, req, resp, "org")
	reported.Answer(ctx, resp, "the organization's apps", func(ctx context.Context) (summaries, error) {
		org, err := d.ResolveOrg(ctx, named)
		if err != nil {
			return summaries{}, err
		}
		apps, err := d.Client.ListApps(ctx, org)
		slices.SortFunc(apps, func(a, b fly.App) int { return cmp.Compare(a.Name, b.Name) })
		return summaries{Org: org, Apps: reported.Each(apps, func(app fly.App) summary {
			return summary{app.Name, cmp.Or(app.Network, fly.DefaultNetwork), app.MachineCount, app.VolumeCount}
		})}, err
	})
}
