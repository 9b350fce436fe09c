package ip

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/field"
)

const typeName = "fly_ip"

type ipResource struct {
	tfconv.Resource
	legacy.Migration
}

// NewResource is fly_ip.
func NewResource() resource.Resource { return newResource() }

func newResource() *ipResource {
	return &ipResource{tfconv.Resource{TypeName: typeName}, legacy.Migration{Of: typeName}}
}

func (m model) request() fly.IPRequest {
	return fly.IPRequest{Type: fly.IPType(m.Type.ValueString()), Region: cmp.Or(m.Region.ValueString(), fly.GlobalRegion), Network: m.Network.ValueString()}
}

func (*ipResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	config, plan := tfconv.Load[model](ctx, req.Config, diags), tfconv.Load[model](ctx, req.Plan, diags)
	prior := model{Region: types.StringValue(fly.GlobalRegion)}
	if !req.State.Raw.IsNull() {
		prior = tfconv.Load[model](ctx, req.State, diags)
	}
	if config.Region.IsNull() {
		plan.Region = prior.Region
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)

	want, have := plan.request(), prior.request()
	if req.State.Raw.IsNull() {
		if want.Region != fly.GlobalRegion && (want.Type == fly.IPSharedV4 || want.Type == fly.IPPrivateV6) {
			field.Refuse(diags, path.Root("region"), fmt.Sprintf("is only for v4 and v6; remove it, since a %s address is always global", want.Type))
		}
		if want.Network != "" && want.Type != "" && want.Type != fly.IPPrivateV6 {
			field.Refuse(diags, path.Root("network"), `is only for Flycast; remove it, or set type = "private_v6"`)
		}
		return
	}
	if plan.Region.IsUnknown() || want.Region != have.Region {
		resp.RequiresReplace.Append(path.Root("region"))
	}
	untold := tfconv.Recall[memory](ctx, req.Private, diags).NetworkUntold && prior.Network.IsNull()
	if !untold && (plan.Network.IsUnknown() || !fly.SameNetwork(want.Network, have.Network)) {
		resp.RequiresReplace.Append(path.Root("network"))
	}
}

func (r *ipResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := tfconv.Load[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Create.Bound(ctx, plan.Timeouts)
	defer cancel()

	app := plan.App.ValueString()
	created, err := r.Deployer.AllocateIP(ctx, app, plan.request())
	if r.CreateFailed(diags, "a "+plan.Type.ValueString()+" address for the app "+app, err) {
		return
	}
	plan.ID, plan.Address = types.StringValue(created.Object.Address), types.StringValue(created.Object.Address)
	tfconv.Warn(diags, "Check "+plan.describe(), created.Warning)
	diags.Append(resp.State.Set(ctx, plan)...)
	plan.identity().Store(ctx, resp.Identity, diags)
}

func (r *ipResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := tfconv.Load[model](ctx, req.State, diags)
	state.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Read.Bound(ctx, state.Timeouts)
	defer cancel()

	ip, err := r.Deployer.GetIP(ctx, state.App.ValueString(), state.Address.ValueString())
	if !tfconv.ReadEnded(ctx, resp, state.describe(), err) && state.Type.IsNull() {
		tfconv.Remember(ctx, resp.Private, state.adopt(ip), diags)
		diags.Append(resp.State.Set(ctx, state)...)
		state.identity().Store(ctx, resp.Identity, diags)
	}
}

// Update has only spellings and timeouts to record.
func (*ipResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
	tfconv.Load[model](ctx, req.Plan, &resp.Diagnostics).identity().Store(ctx, resp.Identity, &resp.Diagnostics)
}

func (r *ipResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := tfconv.Load[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := tfconv.Delete.Bound(ctx, state.Timeouts)
	defer cancel()
	tfconv.Failed(&resp.Diagnostics, "release "+state.describe(), r.Deployer.ReleaseIP(ctx, state.App.ValueString(), state.Address.ValueString()))
}

func (r *ipResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.Import(ctx, req, resp, "address", "2001:db8::1")
}
