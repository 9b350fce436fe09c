// Package platform is the data sources for what Fly.io itself offers.
package platform

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type organizationData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*organizationData)(nil)

// NewOrganization is the data source fly_organization.
func NewOrganization() datasource.DataSource {
	return &organizationData{service.DataSource{TypeName: "fly_organization"}}
}

type organization struct {
	ID       string `tfsdk:"id"`
	Name     string `tfsdk:"name"`
	Slug     string `tfsdk:"slug"`
	RawSlug  string `tfsdk:"raw_slug"`
	Personal bool   `tfsdk:"personal"`
}

func (*organizationData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Reads an organization.", Attributes: data.Attributes{
		"slug":     data.OptionalString("The organization's slug. Default: the provider's organization."),
		"id":       data.String("Its ID."),
		"name":     data.String("Its display name."),
		"raw_slug": data.String("Its real slug. For a personal organization, this is the slug that `personal` is an alias of."),
		"personal": data.Bool("Whether it is a user's personal organization."),
	}}
}

func (d *organizationData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	named := data.StringArgument(ctx, req, resp, "slug")
	data.Read(ctx, resp, "the organization", func(ctx context.Context) (organization, error) {
		slug, err := d.ResolveOrg(ctx, named)
		if err != nil {
			return organization{}, err
		}
		org, err := d.Client.GetOrganization(ctx, slug)
		org.Slug = slug
		return organization(org), err
	})
}
