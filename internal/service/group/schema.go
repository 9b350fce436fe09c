// Package group is fly_machine_group.
package group

import (
	"context"
	"regexp"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

const (
	deployTimeout        = time.Hour
	defaultHealthTimeout = 5 * time.Minute
)

// layout is built only once, because the framework creates a new resource value for every call.
var layout = sync.OnceValue(func() *machineconfig.Layout[model] {
	return machineconfig.NewLayout[model](ownSchema(), machineconfig.ForGroup())
})

func ownSchema() schema.Schema {
	const noRestart = " Changing it does not restart any machine."
	return schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "A group of stateless machines, its members, that share one config. A deploy waits for them to be healthy, and rolls back if it fails. " +
			"Changes to the config are deployed to the members according to `strategy`.\n\n" + machineconfig.MisspellingNote,
		Blocks: framework.TimeoutsBlock(context.Background(), deployTimeout),
		Attributes: map[string]schema.Attribute{
			"app": framework.AppAttribute("group"),
			"name": schema.StringAttribute{
				MarkdownDescription: "A name that is unique among the app's groups. The members carry it as the metadata `" + lifecycle.GroupKey + "`. Changing it replaces the group.",
				Required:            true, PlanModifiers: framework.RequiresReplace(),
				Validators: []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`),
					"must be up to 40 lower-case letters, digits, dashes and underscores")},
			},
			"regions": schema.MapAttribute{
				MarkdownDescription: "How many machines run in each region, by region code. Changing it adds machines before it removes any, and does not restart the others.",
				Required:            true, ElementType: types.Int64Type,
				Validators: service.RegionCounts(),
			},
			"strategy": schema.StringAttribute{
				MarkdownDescription: "`rolling` updates `max_unavailable` machines at a time. `canary` first tests the config on one extra machine. " +
					"`bluegreen` starts a second set and moves the traffic to it. `immediate` updates all at once. Default `rolling`." + noRestart,
				Optional: true,
				Validators: []validator.String{stringvalidator.OneOf(
					string(plan.Rolling), string(plan.Canary), string(plan.BlueGreen), string(plan.Immediate))},
			},
			"max_unavailable": schema.Int64Attribute{
				MarkdownDescription: "How many members may be down at once during a deploy or a rollback, counting those that were down already. The `immediate` strategy ignores it. Default 1." + noRestart,
				Optional:            true, Validators: []validator.Int64{int64validator.AtLeast(1)},
			},
			"health_timeout": schema.StringAttribute{
				MarkdownDescription: "How long each machine has from its boot to become healthy before the deploy fails, as a duration. Default `5m`." + noRestart,
				Optional:            true, Validators: []validator.String{framework.Duration{AtLeast: time.Millisecond}},
			},
			"release_command": schema.ListAttribute{
				MarkdownDescription: "A command that runs once in a temporary machine, before any member changes, at create and whenever `image` changes. " +
					"It runs in the `PRIMARY_REGION` of `env`, or else in the region with the most members. It takes the place of `cmd`, and a non-zero exit stops the deploy." + noRestart,
				Optional: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.NoNullValues()},
			},
			"rollback": schema.BoolAttribute{
				MarkdownDescription: "Returns every changed machine to its former config and image digest when a deploy fails. Default `true`." + noRestart,
				Optional:            true,
			},
			"id": schema.StringAttribute{MarkdownDescription: "The group's name.", Computed: true},
			"change_summary": schema.StringAttribute{
				MarkdownDescription: "One line that says what the plan does to the members, such as `Restarts 5 machines, 1 at a time; destroys 2`. " +
					fleet.SummaryNote,
				Computed: true,
			},
			// This is not a nested attribute, because the framework would then visit every member in every plan.
			"machines": schema.ListAttribute{MarkdownDescription: "The group's machines, sorted by region and then by name.", Computed: true, ElementType: memberType()},
		},
	}
}

func (*groupResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = layout().Schema()
}
