// Package volume is fly_volume, with its data sources, list and snapshot action.
package volume

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

func (*volumeResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const replaces, createOnly = " Changing it replaces the volume, which needs `deletion_protection = false`.", " It is used only " +
		"when the volume is created, and changing it later has no effect."
	required := func(doc string) schema.Attribute {
		return schema.StringAttribute{MarkdownDescription: doc + replaces, Required: true, Validators: framework.NotEmpty()}
	}
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "A disk on one host, for one machine to mount. A change of `app`, `name`, " +
			"`region` or `encrypted` would replace it and lose its data, " +
			"so the plan refuses that unless `deletion_protection` is `false`.",
		Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		Attributes: map[string]schema.Attribute{
			"app":  required("The app's name."),
			"name": required("Up to 30 lower-case letters, digits and underscores. Several volumes may share a name."),
			"region": schema.StringAttribute{
				MarkdownDescription: "The region's code. Changing it to anything but `current_region` replaces the volume, " +
					"which needs `deletion_protection = false`.",
				Required: true, Validators: framework.NotEmpty(),
			},
			"size": schema.Int64Attribute{
				MarkdownDescription: "The minimum size in GB, from 1 to 500. Raising it extends the volume in place, and it cannot be lowered. If the volume grows outside Terraform, the plan shows no change.",
				Required:            true,
			},
			"encrypted": schema.BoolAttribute{MarkdownDescription: "Encrypts the disk. Default `true`." + replaces, Optional: true, Computed: true},
			"snapshot_retention": schema.Int64Attribute{
				MarkdownDescription: "Days for which snapshots are kept, from 1 to 60. Default 5. If you remove it later, the current value is kept.",
				Optional:            true, Computed: true,
			},
			"auto_backup_enabled": schema.BoolAttribute{
				MarkdownDescription: "Takes a snapshot every day. Default `true`. If you remove it later, the current value is kept.", Optional: true, Computed: true,
			},
			"require_unique_zone": schema.BoolAttribute{
				MarkdownDescription: "Places the volume on a different host from other volumes with the same name. Default `true`." + createOnly, Optional: true,
			},
			"snapshot_id": schema.StringAttribute{
				MarkdownDescription: "A snapshot to restore, which must fit in `size`." + createOnly, Optional: true,
				Validators: append(framework.NotEmpty(), stringvalidator.ConflictsWith(path.MatchRoot("source_volume_id"))),
			},
			"source_volume_id": schema.StringAttribute{MarkdownDescription: "A volume to fork." + createOnly, Optional: true, Validators: framework.NotEmpty()},
			"compute":          computeAttribute("The size of the machine that will mount the volume, so that Fly picks a host with room for it." + createOnly),
			"deletion_protection": schema.BoolAttribute{
				MarkdownDescription: service.ProtectionDescription("volume") +
					" Default: a destroy, `-replace` and a taint are allowed, and an edit that would replace the volume is refused.",
				Optional: true,
			},
			"id":             framework.StableString("The volume's ID. It changes when Fly moves the volume to another host, and a refresh records the new ID."),
			"zone":           framework.StableString("The hardware zone that it is in."),
			"current_region": framework.StableString("The region that it is in."),
			"current_size":   schema.Int64Attribute{MarkdownDescription: "Its size in GB.", Computed: true},
		},
	}
}

func computeAttribute(doc string) schema.Attribute {
	return schema.SingleNestedAttribute{MarkdownDescription: doc, Optional: true, Attributes: map[string]schema.Attribute{
		"cpu_type": schema.StringAttribute{
			MarkdownDescription: "`shared` or `performance`.", Optional: true, Validators: []validator.String{stringvalidator.OneOf("shared", "performance")},
		},
		"cpus":               schema.Int64Attribute{MarkdownDescription: "How many CPUs.", Optional: true},
		"memory":             schema.Int64Attribute{MarkdownDescription: "Memory in MB.", Optional: true},
		"gpu_kind":           schema.StringAttribute{MarkdownDescription: "Refused for a new volume, since Fly no longer offers GPUs.", Optional: true},
		"gpus":               schema.Int64Attribute{MarkdownDescription: "Must be 0 for a new volume.", Optional: true},
		"host_dedication_id": schema.StringAttribute{MarkdownDescription: "The dedicated hosts to use.", Optional: true},
	}}
}
