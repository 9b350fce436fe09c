// Package ip is fly_ip, with its data source and list.
package ip

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type model struct {
	App      types.String   `tfsdk:"app"`
	Type     types.String   `tfsdk:"type"`
	Region   types.String   `tfsdk:"region"`
	Network  types.String   `tfsdk:"network"`
	ID       types.String   `tfsdk:"id"`
	Address  types.String   `tfsdk:"address"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

// privateState is the resource's private state.
type privateState struct {
	// NetworkUnknown is set if an import could not learn a Flycast address's network. The first network
	// that the configuration names is then accepted without a replacement.
	NetworkUnknown bool `json:"network_untold,omitempty"`
}

func (m model) describe() string {
	return "the address " + m.Address.ValueString() + " of the app " + m.App.ValueString()
}

// uniqueName names the app's one shared address. It is empty for the other types, of which an app can have several.
func (m model) uniqueName() string {
	if fly.IPType(m.Type.ValueString()) != fly.IPSharedV4 || !framework.IsSet(m.App) {
		return ""
	}
	return "the shared IPv4 address of the app " + m.App.ValueString()
}

// fromAPI sets every attribute from the API, as an import needs. An address never changes afterwards.
func (m *model) fromAPI(ip fly.IP) privateState {
	m.ID, m.Address = types.StringValue(ip.Address), types.StringValue(ip.Address)
	m.Type, m.Region = types.StringValue(string(ip.Type())), types.StringValue(ip.Region())
	network, known := ip.Network()
	if ip.Type() == fly.IPPrivateV6 && !fly.SameNetwork(network, "") {
		m.Network = types.StringValue(network)
	}
	return privateState{NetworkUnknown: ip.Type() == fly.IPPrivateV6 && !known}
}

func (*ipResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version:             framework.SchemaVersion,
		MarkdownDescription: "An address through which Fly's proxy reaches an app. An app has none until it is given one.",
		Blocks:              framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		Attributes: map[string]schema.Attribute{
			"app": framework.AppAttribute("address"),
			"type": schema.StringAttribute{
				MarkdownDescription: "`v6`, `shared_v4` (one for each app), `private_v6` (Flycast), or `v4`, which is dedicated and billed monthly. Changing it replaces the address.",
				Required:            true, PlanModifiers: framework.RequiresReplace(),
				Validators: []validator.String{stringvalidator.OneOf(string(fly.IPv4), string(fly.IPv6), string(fly.IPSharedV4), string(fly.IPPrivateV6))},
			},
			"region": schema.StringAttribute{
				MarkdownDescription: "The one region that announces a `v4` or `v6` address. Default `global`. If you remove it later, the current value is kept. Changing it replaces the address.",
				Optional:            true, Computed: true,
			},
			"network": schema.StringAttribute{
				MarkdownDescription: "The private network from which a `private_v6` address is reached. Default: the organization's default network, " +
					"even if the app is in another. Changing it replaces the address. An import that omits it keeps the network that the address has.",
				Optional: true, Computed: true, PlanModifiers: []planmodifier.String{nullIfOmitted{}, service.KeepImported{}},
			},
			"id":      framework.StableString("The address. A resource that was migrated from an older provider keeps its `ip_` ID."),
			"address": framework.StableString("The address."),
		},
	}
}

// nullIfOmitted makes a computed argument behave as an optional one, for a later modifier to overrule.
type nullIfOmitted struct{}

func (nullIfOmitted) Description(context.Context) string { return "It is null if it is omitted." }

func (n nullIfOmitted) MarkdownDescription(ctx context.Context) string { return n.Description(ctx) }

func (nullIfOmitted) PlanModifyString(_ context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	resp.PlanValue = req.ConfigValue
}
