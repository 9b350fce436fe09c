package ip

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// ModifyPlan keeps the prior region if the configuration omits it, and warns if a dedicated address is released.
func (r *ipResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, diags, model.role)
	prior := model{Region: types.StringValue(fly.GlobalRegion)}
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[model](ctx, req.State, diags)
	}
	if req.Plan.Raw.IsNull() {
		prior.warnOfRelease(resp, "If you only renamed the resource, add a moved block.")
		return
	}
	config, plan := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags)
	if config.Region.IsNull() {
		plan.Region = prior.Region
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
	r.Plans.NoteAddress(plan.App)
	if plan.Type.IsUnknown() || plan.toAPI().Type == fly.IPv4 {
		r.Plans.NoteDedicatedIPv4(plan.App)
	}
	if req.State.Raw.IsNull() {
		r.checkCreate(ctx, req, resp, plan)
		return
	}

	framework.NotePredecessor(ctx, resp, struct{}{})
	want, have := plan.toAPI(), prior.toAPI()
	if plan.Region.IsUnknown() || want.Region != have.Region {
		resp.RequiresReplace.Append(path.Root("region"))
	}
	// If an import could not learn the network, accept the configured one without a replacement.
	networkUnknown := framework.GetPrivate[privateState](ctx, req.Private, diags).NetworkUnknown && prior.Network.IsNull()
	if !networkUnknown && (plan.Network.IsUnknown() || !fly.SameNetwork(want.Network, have.Network)) {
		resp.RequiresReplace.Append(path.Root("network"))
	}
	if arguments := append(framework.ChangedArguments(req, "app", "type"), resp.RequiresReplace...); len(arguments) > 0 {
		cause, _ := framework.ReplacementCause(req, arguments)
		prior.warnOfRelease(resp, cause)
	}
}

// checkCreate rejects a region or a network that the type cannot have.
func (r *ipResource) checkCreate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, plan model) {
	diags, want := &resp.Diagnostics, plan.toAPI()
	if want.Region != fly.GlobalRegion && (want.Type == fly.IPSharedV4 || want.Type == fly.IPPrivateV6) {
		field.Refuse(diags, path.Root("region"), fmt.Sprintf("is only for v4 and v6; remove it, since a %s address is always global", want.Type))
	}
	if want.Network != "" && want.Type != "" && want.Type != fly.IPPrivateV6 {
		field.Refuse(diags, path.Root("network"), `is only for Flycast; remove it, or set type = "private_v6"`)
	}
	_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
	r.Plans.CheckRegion(ctx, path.Root("region"), want.Region, isReplacement, diags)
}

// role describes an address by all that a configuration says of it. It is empty if nothing is lost when another takes its place.
func (m model) role() string {
	if want := m.toAPI(); want.Type == fly.IPv4 || want.Type == fly.IPv6 {
		return fmt.Sprintf("a %s address (%s) of the app %s", want.Type, want.Region, m.App.ValueString())
	}
	return m.uniqueName()
}

func (m model) warnOfRelease(resp *resource.ModifyPlanResponse, note string) {
	if kind := m.toAPI().Type; kind == fly.IPv4 || kind == fly.IPv6 {
		resp.Diagnostics.AddWarning("A dedicated address will be released",
			"The plan releases "+m.describe()+". Fly does not give it back, so DNS records and allow-lists that hold it stop working. "+note)
	}
}
