package platform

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

// RegionAdvice is what to try when Fly does not know a region.
const RegionAdvice = "`fly platform regions` and the fly_regions data source list the region codes."

type regionsData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*regionsData)(nil)

// NewRegions is the data source fly_regions.
func NewRegions() datasource.DataSource {
	return &regionsData{service.DataSource{TypeName: "fly_regions"}}
}

type region struct {
	Code             string  `tfsdk:"code"`
	Name             string  `tfsdk:"name"`
	Latitude         float64 `tfsdk:"latitude"`
	Longitude        float64 `tfsdk:"longitude"`
	GatewayAvailable bool    `tfsdk:"gateway_available"`
	RequiresPaidPlan bool    `tfsdk:"requires_paid_plan"`
	Deprecated       bool    `tfsdk:"deprecated"`
	HasPostgres      bool    `tfsdk:"postgres_available"`
}

type regions struct {
	Regions []region `tfsdk:"regions"`
	Nearest string   `tfsdk:"nearest"`
}

func (*regionsData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists Fly's regions.", Attributes: data.Attributes{
		"nearest": data.String("The code of the region nearest to where Terraform runs. It differs between a laptop and CI, so do not use it to place resources."),
		"regions": data.ObjectList("The regions, sorted by code.", data.Attributes{
			"code":               data.String("The region's code, such as `ams`."),
			"name":               data.String("The name of its location."),
			"latitude":           schema.Float64Attribute{MarkdownDescription: "Its latitude in degrees.", Computed: true},
			"longitude":          schema.Float64Attribute{MarkdownDescription: "Its longitude in degrees.", Computed: true},
			"gateway_available":  data.Bool("Whether it has a WireGuard gateway."),
			"requires_paid_plan": data.Bool("Whether it needs a paid plan."),
			"deprecated":         data.Bool("Whether Fly is retiring it."),
			"postgres_available": data.Bool("Whether it offers Managed Postgres."),
		}),
	}}
}

func (d *regionsData) Read(ctx context.Context, _ datasource.ReadRequest, resp *datasource.ReadResponse) {
	data.Read(ctx, resp, "Fly's regions", func(ctx context.Context) (regions, error) {
		all, err := d.Client.ListRegions(ctx)
		slices.SortFunc(all.Regions, func(a, b fly.Region) int { return cmp.Compare(a.Code, b.Code) })
		return regions{framework.MapSlice(all.Regions, func(found fly.Region) region { return region(found) }), all.Nearest}, err
	})
}
