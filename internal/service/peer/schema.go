// Package peer is fly_wireguard_peer.
package peer

import (
	"context"
	"encoding/base64"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

type model struct {
	Org              types.String   `tfsdk:"org"`
	Name             types.String   `tfsdk:"name"`
	Region           types.String   `tfsdk:"region"`
	Network          types.String   `tfsdk:"network"`
	PublicKey        types.String   `tfsdk:"public_key"`
	PeerIP           types.String   `tfsdk:"peer_ip"`
	Endpoint         types.String   `tfsdk:"endpoint"`
	GatewayPublicKey types.String   `tfsdk:"gateway_public_key"`
	DNS              types.String   `tfsdk:"dns"`
	AllowedIPs       types.List     `tfsdk:"allowed_ips"`
	Timeouts         timeouts.Value `tfsdk:"timeouts"`
}

func (m model) describe() string { return "the WireGuard peer " + m.Name.ValueString() }

// fromAPI sets the attributes that a WireGuard configuration needs. Those that Fly did not return are null.
func (m *model) fromAPI(gateway fly.PeerGateway) error {
	m.PeerIP, m.DNS, m.AllowedIPs = types.StringNull(), types.StringNull(), types.ListNull(types.StringType)
	m.Endpoint, m.GatewayPublicKey = types.StringNull(), types.StringNull()
	network, err := fly.PrivateNetworkOf(gateway.PeerIP)
	if err != nil {
		return err
	}
	m.PeerIP, m.DNS = types.StringValue(gateway.PeerIP), types.StringValue(network.DNS.String())
	m.AllowedIPs = types.ListValueMust(types.StringType, []attr.Value{types.StringValue(network.Prefix.String())})
	m.Endpoint, m.GatewayPublicKey = types.StringValue(gateway.UDPAddress()), types.StringValue(gateway.PublicKey)
	return nil
}

func (*peerResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	keptWhenOmitted := stringplanmodifier.UseStateForUnknown()
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "VPN access to an organization's private network, for a WireGuard key of your own. " +
			"It cannot be imported, because Fly returns a peer's gateway only when the peer is added.",
		Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		Attributes: map[string]schema.Attribute{
			"org": schema.StringAttribute{
				MarkdownDescription: "The organization's slug. Default: the provider's. If you remove it later, the current value is kept. Changing it replaces the peer.",
				Optional:            true, Computed: true, Validators: framework.NotEmpty(), PlanModifiers: []planmodifier.String{keptWhenOmitted},
			},
			"name": schema.StringAttribute{
				MarkdownDescription: "A name of letters, digits and hyphens that is unique in the organization. Changing it replaces the peer.",
				Required:            true, PlanModifiers: framework.RequiresReplace(),
				Validators: []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(`^[A-Za-z0-9-]+$`), "must be letters, digits and hyphens")},
			},
			"region": schema.StringAttribute{
				MarkdownDescription: "A region that has a gateway. Default: the one nearest to where Terraform runs. " +
					"If you remove it later, the current value is kept. Changing it replaces the peer.",
				Optional: true, Computed: true, Validators: framework.NotEmpty(),
				PlanModifiers: []planmodifier.String{keptWhenOmitted, stringplanmodifier.RequiresReplace()},
			},
			"network": schema.StringAttribute{
				MarkdownDescription: "The private network to join. Default: the organization's default network. Changing it replaces the peer.",
				Optional:            true,
			},
			"public_key": schema.StringAttribute{
				MarkdownDescription: "The peer's public key, as `wg pubkey` prints it. The private key stays with you. Changing it replaces the peer.",
				Required:            true, PlanModifiers: framework.RequiresReplace(), Validators: []validator.String{wireGuardKey{}},
			},
			"peer_ip":            framework.StableString("The peer's address in the private network. WireGuard's `Address` is this with `/120`."),
			"endpoint":           framework.StableString("The gateway's host and UDP port, for WireGuard's `Endpoint`."),
			"gateway_public_key": framework.StableString("The gateway's public key, for WireGuard's `PublicKey`."),
			"dns":                framework.StableString("The DNS server that resolves `.internal` and `.flycast` names."),
			"allowed_ips": schema.ListAttribute{
				MarkdownDescription: "The ranges to send through the gateway, for WireGuard's `AllowedIPs`.",
				ElementType:         types.StringType, Computed: true, PlanModifiers: []planmodifier.List{listplanmodifier.UseStateForUnknown()},
			},
		},
	}
}

const keyBytes = 32

type wireGuardKey struct{}

func (wireGuardKey) Description(context.Context) string {
	return "must be 44 characters of base64, as `wg pubkey` prints them; trimspace() drops a file's final newline"
}

func (k wireGuardKey) MarkdownDescription(ctx context.Context) string { return k.Description(ctx) }

// ValidateString does not quote the value, which could be a private key given by mistake.
func (k wireGuardKey) ValidateString(ctx context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	text := req.ConfigValue.ValueString()
	key, _ := base64.StdEncoding.DecodeString(text)
	// The decoder skips newlines, so the text is compared too.
	if framework.IsSet(req.ConfigValue) && (len(key) != keyBytes || base64.StdEncoding.EncodeToString(key) != text) {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid WireGuard key", req.Path.String()+" "+k.Description(ctx)+".")
	}
}
