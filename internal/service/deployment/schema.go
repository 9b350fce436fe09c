// Package deployment is fly_deployment.
package deployment

import (
	"context"
	"regexp"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

const deployTimeout = time.Hour

func (*deploymentResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const noRestart = " Changing it does not restart any machine."
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "All of an app's process groups, deployed from its `fly.toml` as `fly deploy` would. A deploy runs the release command, " +
			"waits for every machine to be healthy, and rolls every group back if one fails. flyctl keeps working on the app. " +
			"It creates the volumes that the file mounts, and never deletes one. It allocates no addresses: use `fly_ip`.",
		Blocks: framework.TimeoutsBlock(ctx, deployTimeout),
		Attributes: map[string]schema.Attribute{
			"app": schema.StringAttribute{
				MarkdownDescription: "The app's name. It outranks the file's `app`. Changing it replaces the deployment.",
				Required:            true, Validators: framework.NotEmpty(), PlanModifiers: framework.RequiresReplace(),
			},
			"config": schema.StringAttribute{
				MarkdownDescription: "The text of the app's configuration, such as `file(\"fly.toml\")`. At most 1 MB, and the files that it refers to at most 4 MB in all. " +
					"While the machines differ from it, a refresh adds a note at its end. With `ignore_changes = [config]`, what `fly deploy` has shipped then stays.",
				Required: true,
			},
			"config_format": service.ConfigFormatAttribute(),
			"base_dir": schema.StringAttribute{
				MarkdownDescription: "Where the relative paths in `config` start, such as `path.module`. Default: the working directory, as for flyctl.",
				Optional:            true,
			},
			"image": schema.StringAttribute{
				MarkdownDescription: "The image to run, such as the `ref` of a `fly_image_build`. Default: the `image` of the file's `[build]` table. While it is unchanged, updates and new machines keep the digest that is running. " +
					"With `ignore_changes = [image]`, `fly deploy` may ship other images. While the machines run several, a refresh lists them here, with commas between.",
				Optional: true, Computed: true, Validators: framework.NotEmpty(),
			},
			"env": schema.MapAttribute{
				MarkdownDescription: "Environment variables that add to the file's and override them, as `fly deploy --env` does. " + envLimit.String(),
				Optional:            true, ElementType: types.StringType, Validators: []validator.Map{mapvalidator.KeysAre(framework.NotEmpty()...), service.HasBucketKeys()},
			},
			"primary_region": schema.StringAttribute{
				MarkdownDescription: "Overrides the file's `primary_region`, which is where the release command runs and where a new group's first machines go. " +
					"Changing it moves no machine, and restarts them all for their `PRIMARY_REGION`.",
				Optional: true, Validators: []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(`^[a-z0-9]+$`), `must be one region's code, such as "ams"`)},
			},
			"scale": schema.MapAttribute{
				MarkdownDescription: "How many machines each process group has in each region, such as `{ web = { iad = 2, lhr = 1 } }`. A group that is named has none in any other region. " +
					"A group that is omitted gets flyctl's first machines, and its counts are then left alone. Standbys are not counted. Changing it does not restart the machines that stay.",
				Optional: true, ElementType: countsType, Validators: []validator.Map{mapvalidator.NoNullValues(), mapvalidator.ValueMapsAre(service.RegionCounts()...)},
			},
			"volumes": schema.MapNestedAttribute{
				MarkdownDescription: "Settings for the volumes of each process group that has a mount, such as `{ app = { size = 10 } }`.",
				Optional:            true, Validators: []validator.Map{mapvalidator.NoNullValues()},
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					idsAttribute: schema.ListAttribute{
						MarkdownDescription: "The group's first volumes, in order. They must have the name that the file mounts. Use it when several free volumes have that name. " +
							"Changing it moves the members onto the new volumes and keeps the former ones, which is how to restore a snapshot or to move data to another region. " +
							"The choice is recorded, so you may remove it afterwards.",
						Optional: true, ElementType: types.StringType,
						Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.UniqueValues(), listvalidator.ValueStringsAre(framework.NotEmpty()...)},
					},
					sizeAttribute: schema.Int64Attribute{
						MarkdownDescription: "The least size of each volume, in GB. A smaller one is extended in place, and its machine restarts if Fly asks for that. It cannot be lowered.",
						Optional:            true, Validators: []validator.Int64{int64validator.Between(1, fly.MaxVolumeGB)},
					},
				}},
			},
			"schedules": schema.MapAttribute{
				MarkdownDescription: "Makes jobs of process groups, such as `{ report = \"daily\" }`. Fly starts their machines about `hourly`, `daily`, `weekly` or `monthly`, " +
					"counted from a first run when the machine is created or gets a schedule. Such a group has one machine by default, no standby, no services and no checks. " +
					"A deploy gives it the release without running it, and waits for a run that is under way. Fly cannot hold a schedule back, so a run that begins in the instant of the update is cut off. A schedule that was set by hand is left alone.",
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Map{mapvalidator.NoNullValues(), mapvalidator.ValueStringsAre(stringvalidator.OneOf("hourly", "daily", "weekly", "monthly"))},
			},
			"ha": schema.BoolAttribute{
				MarkdownDescription: "As `fly deploy --ha`: a new group with a service gets two first machines, and a new group with neither a service nor a mount gets a standby. " +
					"Default `true`. It does not affect a group that exists.",
				Optional: true,
			},
			"min_secrets_version": schema.Int64Attribute{
				MarkdownDescription: "The `version` of a `fly_secrets`. When it changes, every machine is updated so that it gets the new secrets. The release command does not run for that.",
				Optional:            true, Validators: []validator.Int64{int64validator.AtLeast(0)},
			},
			"rollback": schema.BoolAttribute{
				MarkdownDescription: "Returns every changed machine of every group to its former config and image digest when a deploy fails. Default `true`." + noRestart,
				Optional:            true,
			},
			"skip_release_command": schema.BoolAttribute{
				MarkdownDescription: "Deploys without the release command, as when you go back to an older image. Default `false`." + noRestart,
				Optional:            true,
			},
			"id": schema.StringAttribute{MarkdownDescription: "The app's name.", Computed: true},
			"process_groups": schema.MapAttribute{
				MarkdownDescription: "Each process group, by name. `regions` holds its number of machines in each region. `config_hash` changes with its machines' config, apart from the image. " +
					"The data source `fly_machines` lists the machines.",
				Computed: true, ElementType: groupType,
			},
			"volume_ids": schema.MapAttribute{
				MarkdownDescription: "The IDs of each process group's volumes, in the order in which it takes them. Those that a scale-down has freed stay in the list.",
				Computed:            true, ElementType: idsType,
			},
			"image_digest": schema.StringAttribute{MarkdownDescription: "The digest of the image that the machines run. It is null while there are none.", Computed: true},
			"release_version": schema.Int64Attribute{
				MarkdownDescription: "The version of the latest release that was deployed, as `fly releases` shows it. It is null if Fly has recorded none.",
				Computed:            true,
			},
			"change_summary": schema.StringAttribute{
				MarkdownDescription: "One line that says what the plan does, such as `Runs the release command in iad; restarts 5 machines, 1 at a time; destroys 2`. " +
					fleet.SummaryNote,
				Computed: true,
			},
		},
	}
}
