package image

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/build"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const buildTimeout = time.Hour

type buildModel struct {
	App          types.String   `tfsdk:"app"`
	Config       types.String   `tfsdk:"config"`
	ConfigFormat types.String   `tfsdk:"config_format"`
	Context      types.String   `tfsdk:"context"`
	Dockerfile   types.String   `tfsdk:"dockerfile"`
	Target       types.String   `tfsdk:"target"`
	Args         types.Map      `tfsdk:"args"`
	Secrets      types.Map      `tfsdk:"secrets_wo"`
	Triggers     types.Map      `tfsdk:"triggers"`
	Tag          types.String   `tfsdk:"tag"`
	SourceHash   types.String   `tfsdk:"source_hash"`
	Digest       types.String   `tfsdk:"digest"`
	Ref          types.String   `tfsdk:"ref"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`
}

func (m buildModel) describe() string { return describeImage(m.App) }

func (*buildResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "An image that is built from a Dockerfile, and pushed to an app's repository at `registry.fly.io`. " +
			"It needs no Docker: by default Fly's builder does the work, as for `fly deploy`. A plan builds nothing. " +
			"Destroying it removes it only from state, so there is nothing to import.",
		Blocks: framework.TimeoutsBlock(ctx, buildTimeout),
		Attributes: map[string]schema.Attribute{
			"app": framework.AppAttribute("resource"),
			"config": schema.StringAttribute{
				MarkdownDescription: "The text of the app's configuration, such as `file(\"fly.toml\")`. Its `[build]` table gives the defaults: " +
					"`dockerfile`, `ignorefile`, `build-target`, `args`, `compression` and `compression_level`. " +
					"Its paths start in the folder of the file that has this text, and in `context` if there is none, as for a template.",
				Optional: true,
			},
			"config_format": service.ConfigFormatAttribute(),
			"context": schema.StringAttribute{
				MarkdownDescription: fmt.Sprintf("The folder whose files the Dockerfile can copy. Default: the working directory. "+
					"Without what is ignored, it may hold at most %d GB in %d files.", build.MaxContextGB, build.MaxContextFiles),
				Optional: true, Validators: framework.NotEmpty(),
			},
			"dockerfile": schema.StringAttribute{
				MarkdownDescription: "The Dockerfile's path. A relative one starts in `context`. Default: that of `config`, then `Dockerfile`, then `dockerfile`.",
				Optional:            true, Validators: framework.NotEmpty(),
			},
			"target": schema.StringAttribute{
				MarkdownDescription: "The stage to build. Default: that of `config`, then the last.",
				Optional:            true, Validators: framework.NotEmpty(),
			},
			"args": schema.MapAttribute{
				MarkdownDescription: "Values for the Dockerfile's `ARG`s, which add to those of `config` and override them. " +
					"They can end up in the image's history, so use `secrets_wo` for a secret.",
				Optional: true, ElementType: types.StringType, Validators: []validator.Map{mapvalidator.KeysAre(framework.NotEmpty()...)},
			},
			"secrets_wo": schema.MapAttribute{
				MarkdownDescription: "Secrets for `RUN --mount=type=secret,id=KEY`, of at most 500 KB each. They reach neither state nor the image. " +
					"A new value does not build again, so change `triggers` with it. It needs Terraform or OpenTofu 1.11.",
				Optional: true, Sensitive: true, WriteOnly: true, ElementType: types.StringType,
				Validators: []validator.Map{mapvalidator.KeysAre(framework.NotEmpty()...), mapvalidator.ValueStringsAre(secretSize{})},
			},
			"triggers": schema.MapAttribute{
				MarkdownDescription: "Any values whose change builds again, without the builder's cache, as for a newer base image or a new secret. " +
					"While one is not known, the files are read at apply, so it can stand for a resource that writes into the context.",
				Optional: true, ElementType: types.StringType,
			},
			"tag": tagAttribute("Default: `terraform-` and a hash of what it is built from. Changing it does not build again."),
			"source_hash": schema.StringAttribute{
				MarkdownDescription: "A hash of the Dockerfile and the context. If they change after the plan, the apply fails and ships nothing. " +
					"Terraform reports that as an inconsistent final plan.",
				Computed: true,
			},
			"digest": schema.StringAttribute{MarkdownDescription: "The image's digest.", Computed: true},
			"ref":    refAttribute(),
		},
	}
}

// secretSize refuses a secret that BuildKit would. The library's validator would quote it.
type secretSize struct{}

func (secretSize) Description(context.Context) string { return "must be at most 500 KB" }

func (v secretSize) MarkdownDescription(ctx context.Context) string { return v.Description(ctx) }

func (v secretSize) ValidateString(ctx context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if len(req.ConfigValue.ValueString()) > build.MaxSecretBytes {
		resp.Diagnostics.AddAttributeError(req.Path, "A build secret is too large", req.Path.String()+" "+v.Description(ctx)+".")
	}
}
