package ip

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type egressResource struct{ service.Keyed }

var (
	_ resource.ResourceWithConfigure   = (*egressResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*egressResource)(nil)
	_ resource.ResourceWithImportState = (*egressResource)(nil)
	_ resource.ResourceWithIdentity    = (*egressResource)(nil)
)

// NewEgressResource is fly_egress_ip.
func NewEgressResource() resource.Resource { return newEgressResource() }

func newEgressResource() *egressResource {
	return &egressResource{service.Keyed{Resource: service.Resource{TypeName: "fly_egress_ip"}, Keys: service.KeysOf("app", "v4", "v6")}}
}

type egressModel struct {
	App      types.String   `tfsdk:"app"`
	Region   types.String   `tfsdk:"region"`
	ID       types.String   `tfsdk:"id"`
	V4       types.String   `tfsdk:"v4"`
	V6       types.String   `tfsdk:"v6"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

func (m egressModel) pair() fly.EgressPair {
	return fly.EgressPair{V4: m.V4.ValueString(), V6: m.V6.ValueString()}
}

func (m egressModel) describe() string {
	return "the egress addresses " + m.V4.ValueString() + " and " + m.V6.ValueString() + " of the app " + m.App.ValueString()
}

func (*egressResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "A static IPv4 and IPv6 address from which an app's machines in one region connect to the outside, as for an allow-list. They receive no traffic. " +
			"Fly bills the pair. Running machines take 5 to 10 minutes to use it. Destroying it releases both addresses, which cannot be got back." + service.NotRunAgainstFly,
		Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		Attributes: map[string]schema.Attribute{
			"app":    framework.AppAttribute("addresses"),
			"region": service.RegionAttribute("The region whose machines use them. Changing it replaces the addresses.", framework.RequiresReplace()...),
			"id":     framework.StableString("The same as `v4`."),
			"v4":     framework.StableString("The IPv4 address."),
			"v6":     framework.StableString("The IPv6 address."),
		},
	}
}

func (r *egressResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	const summary, consequence = "Egress addresses will be released", ", which cannot be got back. Whatever allows only those will refuse the app."
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, diags, func(m egressModel) string {
		return "the egress addresses in " + m.Region.ValueString() + " of the app " + m.App.ValueString()
	})
	if req.State.Raw.IsNull() {
		_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
		r.Plans.CheckRegion(ctx, path.Root("region"), framework.Decode[egressModel](ctx, req.Plan, diags).Region.ValueString(), isReplacement, diags)
		return
	}
	prior := framework.Decode[egressModel](ctx, req.State, diags)
	if req.Plan.Raw.IsNull() {
		diags.AddWarning(summary, "The plan releases "+prior.describe()+consequence)
		return
	}
	framework.NotePredecessor(ctx, resp, struct{}{})
	if arguments := framework.ChangedArguments(req, "app", "region"); len(arguments) > 0 {
		cause, _ := framework.ReplacementCause(req, arguments)
		diags.AddWarning(summary, "The plan releases "+prior.describe()+consequence+" "+cause)
	}
}

func (r *egressResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[egressModel](ctx, req.Plan, diags)
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	created, err := r.IPs.AllocateEgress(ctx, plan.App.ValueString(), plan.Region.ValueString())
	if r.CreateFailed(diags, "egress addresses for the app "+plan.App.ValueString(), err) {
		return
	}
	plan.ID, plan.V4, plan.V6 = types.StringValue(created.Object.V4), types.StringValue(created.Object.V4), types.StringValue(created.Object.V6)
	framework.Warn(diags, "Check "+plan.describe(), created.Warning)
	service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
}

func (r *egressResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[egressModel](ctx, req.State, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	found, err := r.IPs.GetEgress(ctx, state.App.ValueString(), state.pair())
	switch {
	case r.ReadFailed(ctx, resp, state.describe(), err):
		return
	case state.Region.IsNull() && (len(found) < 2 || found[0].Region() != found[1].Region() || !found[0].Is(state.V4.ValueString()) && found[0].Type() == fly.IPv4):
		diags.AddError("Cannot import "+state.describe(), "Give an egress IPv4 address and then an egress IPv6 address of one region, as `fly ips list` shows them.")
	case len(found) < 2:
		diags.AddWarning("An egress address is gone", fmt.Sprintf("Of %s, only %s is left. Replace the resource with -replace to get a new pair.", state.describe(), found[0].Address))
	}
	state.ID, state.Region = state.V4, types.StringValue(found[0].Region())
	diags.Append(resp.State.Set(ctx, state)...)
}

// Update makes no API call. Only the timeouts can change in place.
func (r *egressResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
	r.StoreIdentity(ctx, resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *egressResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := framework.Decode[egressModel](ctx, req.State, &resp.Diagnostics)
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	r.Failed(&resp.Diagnostics, "release "+state.describe(), r.IPs.ReleaseEgress(ctx, state.App.ValueString(), state.pair()))
}
