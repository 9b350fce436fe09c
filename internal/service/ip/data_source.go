package ip

import (
	"cmp"
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/datasourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type ipData struct{ service.DataSource }

var (
	_ datasource.DataSourceWithConfigure        = (*ipData)(nil)
	_ datasource.DataSourceWithConfigValidators = (*ipData)(nil)
)

// NewDataSource is the data source fly_ip.
func NewDataSource() datasource.DataSource { return &ipData{service.DataSource{TypeName: typeName}} }

type details struct {
	App     string `tfsdk:"app"`
	ID      string `tfsdk:"id"`
	Address string `tfsdk:"address"`
	Type    string `tfsdk:"type"`
	Region  string `tfsdk:"region"`
}

func (*ipData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Reads an address of an app, by `address` or by `id`.", Attributes: data.Attributes{
		"app":     data.App(),
		"address": data.OptionalString("The address."),
		"id":      data.OptionalString("The address, or an `ip_` ID from an older provider."),
		"type":    data.String("`v4`, `v6`, `shared_v4` or `private_v6`."),
		"region":  data.String("The region that announces it, or `global`."),
	}}
}

func (*ipData) ConfigValidators(context.Context) []datasource.ConfigValidator {
	return []datasource.ConfigValidator{datasourcevalidator.ExactlyOneOf(path.MatchRoot("address"), path.MatchRoot("id"))}
}

func (d *ipData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app, id, address := data.StringArgument(ctx, req, resp, "app"), data.StringArgument(ctx, req, resp, "id"), data.StringArgument(ctx, req, resp, "address")
	data.Read(ctx, resp, "the address "+id+address+" of the app "+app, func(ctx context.Context) (found details, err error) {
		wanted := id + address
		if strings.HasPrefix(id, "ip_") {
			if wanted, err = d.Client.ResolveIPID(ctx, id); err != nil {
				return found, err
			}
		}
		ip, err := d.IPs.Get(ctx, app, wanted)
		return details{App: app, ID: cmp.Or(id, ip.Address), Address: cmp.Or(address, ip.Address), Type: string(ip.Type()), Region: ip.Region()}, err
	})
}
