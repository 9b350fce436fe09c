// Package machine is fly_machine, with its data sources, list and actions.
package machine

import (
	"context"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// The attributes of rollout.
const (
	rolloutGroup          = "group"
	rolloutMaxUnavailable = "max_unavailable"
)

// layout is built only once, because the framework creates a new resource value for every call.
var layout = sync.OnceValue(func() *machineconfig.Layout[model] {
	return machineconfig.NewLayout[model](ownSchema(), machineconfig.ForMachine())
})

func ownSchema() schema.Schema {
	computedString := func(doc string) schema.Attribute {
		return schema.StringAttribute{MarkdownDescription: doc, Computed: true}
	}
	return schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "A machine. Terraform enforces the arguments that you set and leaves the others alone, so flyctl can manage the same machine. " +
			"Changing an argument restarts the machine in place, unless the argument's description says otherwise.\n\n" + machineconfig.MisspellingNote,
		Blocks: framework.TimeoutsBlock(context.Background(), framework.WriteTimeout),
		Attributes: map[string]schema.Attribute{
			"app": schema.StringAttribute{MarkdownDescription: "The app's name. Changing it replaces the machine.", Required: true, Validators: framework.NotEmpty()},
			"region": schema.StringAttribute{
				MarkdownDescription: "Where to create it: a code such as `ams`, an alias such as `eu`, or a list in order of preference such as `iad,ord`. " +
					"Changing it replaces the machine, unless the new value names `current_region`.",
				Required: true, Validators: framework.NotEmpty(),
			},
			"name": schema.StringAttribute{
				MarkdownDescription: "A name that is unique in the app. Default: a generated one. Changing it replaces the machine.",
				Optional:            true, Computed: true, Validators: framework.NotEmpty(),
			},
			"desired_state": schema.StringAttribute{
				MarkdownDescription: "`started`, `stopped` or `suspended`, which every apply then enforces. Default: the machine is started when it is created, " +
					"and its state is left alone after that.",
				Optional: true, Validators: []validator.String{stringvalidator.OneOf("started", "stopped", "suspended")},
			},
			"wait_for": schema.StringAttribute{
				MarkdownDescription: "What an apply waits for after a boot. `healthy`: the checks pass or, without checks, the machine stays up for the provider's `crash_watch`. " +
					"A machine with neither services nor checks may also exit with 0. " +
					"`started`: it has booted. `none`: only that Fly shows the machine. Default `healthy`. Changing it does not restart any machine.",
				Optional: true, Validators: []validator.String{stringvalidator.OneOf("healthy", "started", "none")},
			},
			"rollout": schema.SingleNestedAttribute{
				MarkdownDescription: "Makes the machines of one app and group update `max_unavailable` at a time, waiting for each to be healthy. The first one to fail is rolled back, " +
					"and the rest are not updated. It does not apply to replacements. Changing it does not restart any machine.",
				Optional: true,
				Attributes: map[string]schema.Attribute{
					rolloutGroup: schema.StringAttribute{MarkdownDescription: "A name that the machines of one rollout share.", Required: true, Validators: framework.NotEmpty()},
					rolloutMaxUnavailable: schema.Int64Attribute{
						MarkdownDescription: "How many of the rollout's machines may be down at once, counting those that were down already. Default 1.",
						Optional:            true, Validators: []validator.Int64{int64validator.AtLeast(1)},
					},
				},
			},
			"id":             computedString("The machine's ID."),
			"private_ip":     computedString("Its address on the private network. It changes only when Fly moves the machine to another host."),
			"privateip":      computedString(framework.AliasOf("private_ip")),
			"current_region": computedString("The region that it is in."),
			"state":          computedString("Its state when it was last read, such as `started` or `stopped`."),
			"instance_id":    computedString("The ID of the current version of its config."),
			"image_digest":   computedString("The digest of the image that it runs."),
		},
	}
}

func (*machineResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = layout().Schema()
}
