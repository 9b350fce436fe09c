package cert

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type certData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*certData)(nil)

// NewDataSource is the data source fly_cert.
func NewDataSource() datasource.DataSource { return &certData{service.DataSource{TypeName: typeName}} }

type details struct {
	App      string `tfsdk:"app"`
	Hostname string `tfsdk:"hostname"`
	status
}

func (*certData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := data.Attributes{
		"app": data.App(), "hostname": data.RequiredString("The hostname."),
		"check": data.Bool(checkDoc), "status": data.String(statusDoc),
		"dns_requirements": schema.ObjectAttribute{MarkdownDescription: requirementsDoc, Computed: true, AttributeTypes: requirementsType.AttrTypes},
	}
	for name, doc := range validationDocs() {
		attributes[name] = data.String(doc)
	}
	attributes["id"] = data.String("The hostname.")
	resp.Schema = schema.Schema{MarkdownDescription: "Reads a custom hostname of an app.", Attributes: attributes}
}

func (d *certData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	found := details{App: data.StringArgument(ctx, req, resp, "app"), Hostname: data.StringArgument(ctx, req, resp, "hostname")}
	data.Read(ctx, resp, describe(found.App, found.Hostname), func(ctx context.Context) (details, error) {
		certificate, err := d.Certificates.Get(ctx, found.App, found.Hostname)
		found.fromAPI(certificate)
		return found, err
	})
}
