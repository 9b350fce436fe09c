package deployment

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const releasesShown = 100

type releasesData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*releasesData)(nil)

// NewReleasesDataSource is the data source fly_releases.
func NewReleasesDataSource() datasource.DataSource {
	return &releasesData{service.DataSource{TypeName: "fly_releases"}}
}

type releaseList struct {
	App      string           `tfsdk:"app"`
	Releases []releaseDetails `tfsdk:"releases"`
}

type releaseDetails struct {
	Version   int64        `tfsdk:"version"`
	Image     types.String `tfsdk:"image"`
	Status    string       `tfsdk:"status"`
	CreatedAt string       `tfsdk:"created_at"`
}

func (*releasesData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Lists an app's releases, as `fly releases` does. To go back to one, choose it by its `version`. " +
			"Its place in the list changes with each deploy.",
		Attributes: data.Attributes{
			"app": data.App(),
			"releases": data.ObjectList(fmt.Sprintf("The newest %d releases, newest first.", releasesShown), data.Attributes{
				"version": data.Int64("Its number."),
				"image": data.String("Its image with the digest that ran, for the `image` of a `fly_deployment`. " +
					"If the release recorded only a tag, as flyctl may, the digest is known only while a machine has that release. " +
					"It is null if the release has no image."),
				"status":     data.String("`complete`, `failed`, `interrupted` or `running`. Fly may have others."),
				"created_at": data.String("When it began, in RFC 3339."),
			}),
		},
	}
}

func (d *releasesData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app := data.StringArgument(ctx, req, resp, "app")
	data.Read(ctx, resp, "the releases of the app "+app, func(ctx context.Context) (releaseList, error) {
		list := releaseList{App: app, Releases: []releaseDetails{}}
		machines, err := d.Client.ListMachines(ctx, app, fly.MachineFilter{})
		if err != nil {
			return list, err
		}
		releases, err := d.Releases.List(ctx, app, releasesShown)
		for _, release := range releases {
			image := imageThatRan(release.ID, release.Image, machines).Pinned()
			list.Releases = append(list.Releases, releaseDetails{
				Version: release.Version, Image: framework.StringOrNull(image), Status: string(release.Status), CreatedAt: release.CreatedAt,
			})
		}
		return list, err
	})
}
