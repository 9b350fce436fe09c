// Package netpolicy is fly_network_policy.
package netpolicy

import (
	"context"
	"math"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const (
	ingress = "ingress"
	egress  = "egress"
)

func (*policyResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "Limits the ports on which an app's machines connect, or are reached. " +
			"**One rule closes the rest of its direction.** Rules cannot name hosts or addresses, so an allowed port is open to all. " +
			"Requests through Fly's proxy are not filtered, but connections to a Flycast address are.\n\n" +
			"A machine takes up a policy only when it boots. Give the machines a `depends_on` for a new policy, " +
			"and restart them after a change." + service.NotRunAgainstFly,
		Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		Attributes: map[string]schema.Attribute{
			"app": framework.AppAttribute("policy"),
			"name": schema.StringAttribute{
				MarkdownDescription: "A name that no other policy of the app has. Changing it replaces the policy.",
				Required:            true, Validators: framework.NotEmpty(), PlanModifiers: framework.RequiresReplace(),
			},
			"selector": selectorAttribute(),
			"rules":    rulesAttribute(),
			"id":       framework.StableString("The policy's ID."),
		},
	}
}

func selectorAttribute() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		MarkdownDescription: "The machines that it is for. With both `machines` and `metadata`, a machine must match both.",
		Required:            true,
		Attributes: map[string]schema.Attribute{
			"all": schema.BoolAttribute{MarkdownDescription: "Selects every machine of the app. Default `false`.", Optional: true},
			"machines": schema.SetAttribute{
				MarkdownDescription: "Selects machines by ID. A machine that replaces one has another ID.",
				Optional:            true, ElementType: types.StringType,
				Validators: []validator.Set{
					setvalidator.SizeAtLeast(1), setvalidator.NoNullValues(), setvalidator.ValueStringsAre(framework.NotEmpty()...),
				},
			},
			"metadata": schema.MapAttribute{
				MarkdownDescription: "Selects the machines that have any one of these entries, such as `fly_process_group = \"worker\"`.",
				Optional:            true, ElementType: types.StringType,
				Validators: []validator.Map{
					mapvalidator.SizeAtLeast(1), mapvalidator.NoNullValues(), mapvalidator.KeysAre(framework.NotEmpty()...),
				},
			},
		},
	}
}

func rulesAttribute() schema.ListNestedAttribute {
	notEmpty := []validator.List{listvalidator.SizeAtLeast(1), listvalidator.NoNullValues()}
	oneOf := func(values ...string) []validator.String { return []validator.String{stringvalidator.OneOf(values...)} }
	port := map[string]schema.Attribute{
		"protocol": schema.StringAttribute{MarkdownDescription: "`tcp` or `udp`.", Required: true, Validators: oneOf("tcp", "udp")},
		"port": schema.Int64Attribute{
			MarkdownDescription: "One port. Fly has no ranges.",
			Required:            true, Validators: []validator.Int64{int64validator.Between(1, math.MaxUint16)},
		},
	}
	return schema.ListNestedAttribute{
		MarkdownDescription: "What is allowed. A direction that has no rule stays open.",
		Required:            true, Validators: notEmpty,
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"action": schema.StringAttribute{
				MarkdownDescription: "`allow`, which is the default and Fly's only action.", Optional: true, Validators: oneOf(fly.AllowAction),
			},
			"direction": schema.StringAttribute{MarkdownDescription: "`ingress` or `egress`.", Required: true, Validators: oneOf(ingress, egress)},
			"ports": schema.ListNestedAttribute{
				MarkdownDescription: "The ports that stay open. For DNS, egress needs `udp` 53.",
				Required:            true, Validators: notEmpty, NestedObject: schema.NestedAttributeObject{Attributes: port},
			},
		}},
	}
}

// ValidateConfig refuses a selector that names no machines, or that names all and also some.
func (*policyResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	selector := framework.Decode[model](ctx, req.Config, &resp.Diagnostics).Selector
	if !framework.IsSet(selector) {
		return
	}
	all := framework.Attribute[types.Bool](selector.Attributes(), "all")
	machines, metadata := selector.Attributes()["machines"], selector.Attributes()["metadata"]
	switch {
	case all.ValueBool() && (framework.IsSet(machines) || framework.IsSet(metadata)):
		resp.Diagnostics.AddAttributeError(path.Root("selector"), "Invalid selector",
			"It has all = true, and also names some machines. Remove either all, or machines and metadata.")
	case !all.IsUnknown() && !all.ValueBool() && machines.IsNull() && metadata.IsNull():
		resp.Diagnostics.AddAttributeError(path.Root("selector"), "Invalid selector",
			"It selects no machine. Set all = true, machines or metadata.")
	}
}
