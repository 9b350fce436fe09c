package ip

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
)

const typeName = "fly_ip"

var keys = service.KeysInApp(service.Key{Attribute: "address", Description: "The address.", Example: "2001:db8::1"})

type ipResource struct {
	service.Keyed
	legacy.Migration
}

var (
	_ resource.ResourceWithConfigure    = (*ipResource)(nil)
	_ resource.ResourceWithModifyPlan   = (*ipResource)(nil)
	_ resource.ResourceWithImportState  = (*ipResource)(nil)
	_ resource.ResourceWithIdentity     = (*ipResource)(nil)
	_ list.ListResourceWithConfigure    = (*ipResource)(nil)
	_ resource.ResourceWithUpgradeState = (*ipResource)(nil)
	_ resource.ResourceWithMoveState    = (*ipResource)(nil)
)

// NewResource returns the resource fly_ip.
func NewResource() resource.Resource { return newResource() }

func newResource() *ipResource {
	return &ipResource{
		service.Keyed{Resource: service.Resource{TypeName: typeName, Advisor: advice}, Keys: keys},
		legacy.Migration{TypeName: typeName},
	}
}

func (m model) toAPI() fly.IPRequest {
	return fly.IPRequest{Type: fly.IPType(m.Type.ValueString()), Region: cmp.Or(m.Region.ValueString(), fly.GlobalRegion), Network: m.Network.ValueString()}
}

func (r *ipResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	app := plan.App.ValueString()
	var created retry.Created[fly.IP]
	err := r.CreateUnique(ctx, plan.uniqueName(), func() (err error) {
		created, err = r.IPs.Allocate(ctx, app, plan.toAPI())
		return err
	})
	if r.CreateFailed(diags, "a "+plan.Type.ValueString()+" address for the app "+app, err) {
		return
	}
	plan.ID, plan.Address = types.StringValue(created.Object.Address), types.StringValue(created.Object.Address)
	framework.Warn(diags, "Check "+plan.describe(), created.Warning)
	diags.Append(resp.State.Set(ctx, plan)...)
	r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
}

func (r *ipResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	ip, err := r.IPs.Get(ctx, state.App.ValueString(), state.Address.ValueString())
	// An address never changes, so only an import, which leaves type null, has attributes to fill in.
	if !r.ReadFailed(ctx, resp, state.describe(), err) && state.Type.IsNull() {
		framework.SetPrivate(ctx, resp.Private, state.fromAPI(ip), diags)
		diags.Append(resp.State.Set(ctx, state)...)
		r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
	}
}

// Update makes no API call. Only the timeouts, or a network that needs no replacement, can change in place.
func (r *ipResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
	r.StoreIdentity(ctx, resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *ipResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	r.Failed(&resp.Diagnostics, "release "+state.describe(), r.DeleteUnique(state.uniqueName(), func() error {
		return r.IPs.Release(ctx, state.App.ValueString(), state.Address.ValueString())
	}))
}
