package netpolicy

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type policyResource struct{ service.Keyed }

var (
	_ resource.ResourceWithConfigure      = (*policyResource)(nil)
	_ resource.ResourceWithValidateConfig = (*policyResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*policyResource)(nil)
	_ resource.ResourceWithImportState    = (*policyResource)(nil)
	_ resource.ResourceWithIdentity       = (*policyResource)(nil)
)

// NewResource is fly_network_policy.
func NewResource() resource.Resource {
	keys := service.KeysInApp(service.Key{Attribute: "id", Description: "The policy's ID."})
	return &policyResource{service.Keyed{Resource: service.Resource{TypeName: "fly_network_policy"}, Keys: keys}}
}

func (r *policyResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	wanted := plan.toAPI(ctx, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	var created retry.Created[string]
	err := r.CreateUnique(ctx, plan.uniqueName(), func() (err error) {
		created, err = r.Policies.Create(ctx, plan.App.ValueString(), wanted)
		return err
	})
	if r.CreateFailed(diags, plan.describe(), err) {
		return
	}
	framework.Warn(diags, "Check "+plan.describe(), created.Warning)
	plan.ID = types.StringValue(created.Object)
	service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
}

func (r *policyResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	live, err := r.Policies.Get(ctx, state.App.ValueString(), state.ID.ValueString())
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	state.refresh(ctx, live, diags)
	diags.Append(resp.State.Set(ctx, state)...)
}

func (r *policyResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	wanted := plan.toAPI(ctx, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	if !r.Failed(diags, "update "+plan.describe(), r.Policies.Update(ctx, plan.App.ValueString(), wanted)) {
		diags.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *policyResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	r.Failed(&resp.Diagnostics, "delete "+state.describe(), r.DeleteUnique(state.uniqueName(), func() error {
		return r.Policies.Delete(ctx, state.App.ValueString(), state.ID.ValueString())
	}))
}
