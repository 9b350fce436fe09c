package platform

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

type regionsData struct{ tfconv.DataSource }

// NewRegions is the data source fly_regions.
func NewRegions() datasource.DataSource {
	return &regionsData{tfconv.DataSource{TypeName: "fly_regions"}}
}

type region struct {
	Code             string  `tfsdk:"code"`
	Name             string  `tfsdk:"name"`
	Latitude         float64 `tfsdk:"latitude"`
	Longitude        float64 `tfsdk:"longitude"`
	GatewayAvailable bool    `tfsdk:"gateway_available"`
	RequiresPaidPlan bool    `tfsdk:"requires_paid_plan"`
	Deprecated       bool    `tfsdk:"deprecated"`
}

type regions struct {
	Regions []region `tfsdk:"regions"`
	Nearest string   `tfsdk:"nearest"`
}

func (*regionsData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists Fly's regions.", Attributes: reported.Attributes{
		"nearest": reported.Text("The code of the region nearest to where Terraform runs. It differs between a laptop and CI, so place nothing by it."),
		"regions": reported.Objects("The regions, by code.", reported.Attributes{
			"code":               reported.Text("The region's code, such as `ams`."),
			"name":               reported.Text("Where it is."),
			"latitude":           schema.Float64Attribute{MarkdownDescription: "Its latitude in degrees.", Computed: true},
			"longitude":          schema.Float64Attribute{MarkdownDescription: "Its longitude in degrees.", Computed: true},
			"gateway_available":  reported.Flag("Whether it has a WireGuard gateway."),
			"requires_paid_plan": reported.Flag("Whether it needs a paid plan."),
			"deprecated":         reported.Flag("Whether Fly is retiring it."),
		}),
	}}
}

func (d *regionsData) Read(ctx context.Context, _ datasource.ReadRequest, resp *datasource.ReadResponse) {
	reported.Answer(ctx, resp, "Fly's regions", func(ctx context.Context) (regions, error) {
		all, err := d.Client.ListRegions(ctx)
		slices.SortFunc(all.Regions, func(a, b fly.Region) int { return cmp.Compare(a.Code, b.Code) })
		return regions{reported.Each(all.Regions, func(found fly.Region) region { return region(found) }), all.Nearest}, err
	})
}
