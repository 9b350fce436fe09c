package cert

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/reported"
)

type certData struct{ tfconv.DataSource }

// NewDataSource is the data source fly_cert.
func NewDataSource() datasource.DataSource { return &certData{tfconv.DataSource{TypeName: typeName}} }

type details struct {
	App      string `tfsdk:"app"`
	Hostname string `tfsdk:"hostname"`
	status
}

func (*certData) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := reported.Attributes{
		"app": reported.App(), "hostname": reported.Argument("The hostname."),
		"check": reported.Flag(checkDoc), "status": reported.Text(statusDoc),
		"dns_requirements": schema.ObjectAttribute{MarkdownDescription: requirementsDoc, Computed: true, AttributeTypes: requirementsTypes(ctx)},
	}
	for name, doc := range validationDocs() {
		attributes[name] = reported.Text(doc)
	}
	attributes["id"] = reported.Text("The hostname.")
	resp.Schema = schema.Schema{MarkdownDescription: "Reads a custom hostname of an app.", Attributes: attributes}
}

func (d *certData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	found := details{App: reported.Given(ctx, req, resp, "app"), Hostname: reported.Given(ctx, req, resp, "hostname")}
	reported.Answer(ctx, resp, describe(found.App, found.Hostname), func(ctx context.Context) (details, error) {
		certificate, err := d.Deployer.GetCertificate(ctx, found.App, found.Hostname)
		found.refresh(certificate)
		return found, err
	})
}
