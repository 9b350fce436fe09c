// Package image is fly_image_build, fly_registry_image and the data source fly_image.
package image

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
)

const pushTimeout = time.Hour

type model struct {
	App                  types.String   `tfsdk:"app"`
	Source               types.String   `tfsdk:"source"`
	Archive              types.String   `tfsdk:"archive"`
	KeepIfArchiveMissing types.Bool     `tfsdk:"keep_if_archive_missing"`
	Tag                  types.String   `tfsdk:"tag"`
	ID                   types.String   `tfsdk:"id"`
	Digest               types.String   `tfsdk:"digest"`
	Ref                  types.String   `tfsdk:"ref"`
	Timeouts             timeouts.Value `tfsdk:"timeouts"`
}

func (m model) describe() string { return describeImage(m.App) }

// setDigest sets the digest, and the attributes that follow from it.
func (m *model) setDigest(digest types.String) {
	m.Digest, m.Ref = digest, types.StringUnknown()
	if !digest.IsUnknown() && !m.App.IsUnknown() {
		m.Ref = types.StringValue(registry.Ref(m.App.ValueString(), digest.ValueString()))
	}
	m.ID = m.Ref
}

func (*imageResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "An image in an app's repository at `registry.fly.io`, copied from another registry or pushed from an archive. Fly can pull a private image only from there. " +
			"Of an image for several platforms, it takes `linux/amd64`. An image that Fly has pruned is pushed again. " +
			"Destroying it removes it only from state, so there is nothing to import: a new resource skips the layers that are there.",
		Blocks: framework.TimeoutsBlock(ctx, pushTimeout),
		Attributes: map[string]schema.Attribute{
			"app": framework.AppAttribute("resource"),
			"source": schema.StringAttribute{
				MarkdownDescription: "A reference in any registry, such as `ghcr.io/example/shop:1.4`. The provider's `registry_auth` holds its login. " +
					"It is not copied again while it is unchanged, even if its tag moves: to follow a tag, use the `ref` of the data source `fly_image`. Set either this or `archive`.",
				Optional: true, Validators: append(framework.NotEmpty(), stringvalidator.ExactlyOneOf(path.MatchRoot("archive"))),
			},
			"archive": schema.StringAttribute{
				MarkdownDescription: "The path of a tar that `docker save` or `docker buildx build --output` wrote, in the Docker or OCI layout, gzipped or not. " +
					"Its layers are pushed as they are. A rebuilt archive shows in the plan, and must then stay the same until the apply. " +
					"If it is absent at plan, the image is unknown, and the apply fails unless the archive is there by then. " +
					"If the same apply builds it, take the path from an attribute of that resource that is unknown until then, " +
					"such as the `output` of a `terraform_data`. With only `depends_on`, the plan reads any older file at that path.",
				Optional: true, Validators: framework.NotEmpty(),
			},
			"keep_if_archive_missing": schema.BoolAttribute{
				MarkdownDescription: "Keeps the image in state if `archive` is absent at plan, for applies that build nothing. " +
					"Any other change is then deployed on that image, even if the archive is only absent by mistake. Default `false`.",
				Optional: true,
			},
			"tag":    tagAttribute("Default: `terraform-` and the start of its digest."),
			"id":     schema.StringAttribute{MarkdownDescription: "The same as `ref`.", Computed: true},
			"digest": schema.StringAttribute{MarkdownDescription: "The image's digest. For an archive that exists, it is known in the plan.", Computed: true},
			"ref":    refAttribute(),
		},
	}
}
