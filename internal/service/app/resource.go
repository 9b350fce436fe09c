package app

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
)

const typeName = "fly_app"

var keys = service.Keys{service.AppKey("name")}

type appResource struct {
	service.Keyed
	legacy.Migration
}

var (
	_ resource.ResourceWithConfigure    = (*appResource)(nil)
	_ resource.ResourceWithModifyPlan   = (*appResource)(nil)
	_ resource.ResourceWithImportState  = (*appResource)(nil)
	_ resource.ResourceWithIdentity     = (*appResource)(nil)
	_ list.ListResourceWithConfigure    = (*appResource)(nil)
	_ resource.ResourceWithUpgradeState = (*appResource)(nil)
	_ resource.ResourceWithMoveState    = (*appResource)(nil)
)

// NewResource is fly_app.
func NewResource() resource.Resource { return newResource() }

func newResource() *appResource {
	return &appResource{
		service.Keyed{Resource: service.Resource{TypeName: typeName, Advisor: advice}, Keys: keys},
		legacy.Migration{TypeName: typeName},
	}
}

func (m model) describe() string { return "the app " + m.Name.ValueString() }

func (r *appResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	name := plan.Name.ValueString()
	org, err := r.ResolveOrg(ctx, plan.Org.ValueString())
	if err == nil {
		err = r.CreateUnique(ctx, plan.describe(), func() error { return r.Apps.Create(ctx, name, org, plan.Network.ValueString()) })
	}
	if r.CreateFailed(diags, plan.describe(), err) {
		return
	}

	plan.Org, plan.SharedIP = types.StringValue(org), types.StringNull()
	if err = r.Apps.AwaitVisible(ctx, name); err == nil && plan.AssignSharedIP.ValueBool() {
		err = r.assignSharedIP(ctx, &plan, diags)
	}
	r.lookUpOrgID(ctx, &plan)
	diags.Append(resp.State.Set(ctx, plan)...)
	r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
	framework.Failed(diags, "finish creating "+plan.describe(), err, "The app exists, and is in state as tainted.")
}

func (r *appResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	r.StoreIdentity(ctx, req.State, resp.Identity, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	if !r.ReadFailed(ctx, resp, state.describe(), r.refresh(ctx, &state)) {
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

func (r *appResource) refresh(ctx context.Context, state *model) error {
	app, err := r.Apps.Get(ctx, state.Name.ValueString(), state.Network.IsNull())
	if err != nil {
		return err
	}
	if state.ID.IsNull() {
		state.deriveFromName()
		state.AssignSharedIP = types.BoolValue(false)
	}
	if state.Network.IsNull() || app.Network != "" && !fly.SameNetwork(app.Network, state.Network.ValueString()) {
		state.Network = framework.StringOrNull(app.Network)
	}
	// If GraphQL cannot tell whether two slugs name the same organization, keep the slug that the user wrote.
	slug := app.Organization.Slug
	if same, err := r.Client.SameOrg(ctx, cmp.Or(state.Org.ValueString(), slug), slug); slug != "" && (state.Org.IsNull() || err == nil && !same) {
		state.Org, state.OrgID = types.StringValue(slug), types.StringNull()
	}
	r.lookUpOrgID(ctx, state)

	if !state.AssignSharedIP.ValueBool() {
		return nil
	}
	shared, assigned, err := r.IPs.FindShared(ctx, app.Name)
	state.AssignSharedIP, state.SharedIP = types.BoolValue(assigned), framework.StringOrNull(shared.Address)
	return err
}

// lookUpOrgID fills in the organization's ID. If GraphQL fails, it leaves the ID null for a later refresh to fill in.
func (r *appResource) lookUpOrgID(ctx context.Context, m *model) {
	if m.OrgID.ValueString() == "" {
		org, _ := r.Client.TryOrganization(ctx, m.Org.ValueString())
		m.OrgID = framework.StringOrNull(org.ID)
	}
	m.OldOrgID = m.OrgID
}

func (r *appResource) assignSharedIP(ctx context.Context, m *model, diags *diag.Diagnostics) error {
	created, err := r.IPs.EnsureShared(ctx, m.Name.ValueString())
	framework.Warn(diags, "Check the shared address of "+m.describe(), created.Warning)
	m.SharedIP = framework.StringOrNull(created.Object.Address)
	return err
}

func (r *appResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan, prior := framework.Decode[model](ctx, req.Plan, diags), framework.Decode[model](ctx, req.State, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	var err error
	switch {
	case plan.AssignSharedIP.Equal(prior.AssignSharedIP):
	case plan.AssignSharedIP.ValueBool():
		err = r.assignSharedIP(ctx, &plan, diags)
	case prior.SharedIP.ValueString() != "":
		err = r.IPs.Release(ctx, plan.Name.ValueString(), prior.SharedIP.ValueString())
	}
	if !framework.Failed(diags, "change the shared address of "+plan.describe(), err) {
		diags.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *appResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	name := state.Name.ValueString()
	next := framework.Successor[successor](ctx, req, resp)
	if r.Failed(&resp.Diagnostics, "replace "+state.describe(), r.checkSuccessor(ctx, state, next)) {
		return
	}
	r.Failed(&resp.Diagnostics, "destroy "+state.describe(), r.DeleteUnique(state.describe(), func() error {
		return r.Apps.Delete(ctx, name, state.ForceDestroy.ValueBool() && !next.isPlanned())
	}))
}
