package image

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type imageData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*imageData)(nil)

// NewDataSource is the data source fly_image.
func NewDataSource() datasource.DataSource {
	return &imageData{service.DataSource{TypeName: "fly_image"}}
}

type resolved struct {
	Reference string `tfsdk:"reference"`
	Digest    string `tfsdk:"digest"`
	Ref       string `tfsdk:"ref"`
}

func (*imageData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Resolves an image's tag in any registry, so that a plan shows when the tag has moved.", Attributes: data.Attributes{
		"reference": data.RequiredString("A reference, such as `nginx:1.27` or `registry.fly.io/my-app:v3`. The provider's `registry_auth` holds the logins for registries other than Fly's."),
		"digest":    data.String("The digest of its `linux/amd64` image."),
		"ref":       data.String("The reference with that digest in place of its tag."),
	}}
}

func (d *imageData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	reference := data.StringArgument(ctx, req, resp, "reference")
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	digest, err := d.Registry.Resolve(ctx, reference)
	if !framework.Advisor(advice).Failed(&resp.Diagnostics, "read the image "+reference, err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, resolved{reference, digest, registry.WithDigest(reference, digest)})...)
	}
}
