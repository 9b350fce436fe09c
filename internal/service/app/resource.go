package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

const typeName = "fly_app"

type appResource struct {
	tfconv.Resource
	legacy.Migration
}

// NewResource is fly_app.
func NewResource() resource.Resource { return newResource() }

func newResource() *appResource {
	return &appResource{tfconv.Resource{TypeName: typeName}, legacy.Migration{Of: typeName}}
}

func (m model) describe() string { return "the app " + m.Name.ValueString() }

func (m model) storeIdentity(ctx context.Context, target *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	diags.Append(target.Set(ctx, identity{Name: m.Name.ValueString()})...)
}

func (r *appResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := tfconv.Load[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Create.Bound(ctx, plan.Timeouts)
	defer cancel()

	name := plan.Name.ValueString()
	org, err := r.ResolveOrg(ctx, plan.Org.ValueString())
	if err == nil {
		err = r.Deployer.CreateApp(ctx, name, org, plan.Network.ValueString())
	}
	if r.CreateFailed(diags, plan.describe(), err) {
		return
	}

	plan.Org, plan.SharedIP = types.StringValue(org), types.StringNull()
	if _, err = r.Deployer.AwaitApp(ctx, name); err == nil && plan.AssignSharedIP.ValueBool() {
		err = r.assignSharedIP(ctx, &plan, diags)
	}
	r.lookUpOrgID(ctx, &plan)
	diags.Append(resp.State.Set(ctx, plan)...)
	plan.storeIdentity(ctx, resp.Identity, diags)
	tfconv.Failed(diags, "finish creating "+plan.describe(), err, "The app exists, and is in state as tainted.")
}

func (r *appResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := tfconv.Load[model](ctx, req.State, &resp.Diagnostics)
	state.storeIdentity(ctx, resp.Identity, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := tfconv.Read.Bound(ctx, state.Timeouts)
	defer cancel()
	if !tfconv.ReadEnded(ctx, resp, state.describe(), r.refresh(ctx, &state)) {
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	}
}

func (r *appResource) refresh(ctx context.Context, state *model) error {
	app, err := lookUp(ctx, r.Client, state.Name.ValueString(), state.Network.IsNull())
	if err != nil {
		return err
	}
	if state.ID.IsNull() {
		state.deriveFromName()
		state.AssignSharedIP = types.BoolValue(false)
	}
	if state.Network.IsNull() || app.Network != "" && !fly.SameNetwork(app.Network, state.Network.ValueString()) {
		state.Network = tfconv.TextOrNull(app.Network)
	}
	// When GraphQL cannot say whether two slugs are one, the user's stands.
	slug := app.Organization.Slug
	if same, err := r.Client.SameOrg(ctx, cmp.Or(state.Org.ValueString(), slug), slug); slug != "" && (state.Org.IsNull() || err == nil && !same) {
		state.Org, state.OrgID = types.StringValue(slug), types.StringNull()
	}
	r.lookUpOrgID(ctx, state)

	if !state.AssignSharedIP.ValueBool() {
		return nil
	}
	ips, err := r.Client.ListIPs(ctx, app.Name)
	shared, assigned := deploy.SharedIP(ips)
	state.AssignSharedIP, state.SharedIP = types.BoolValue(assigned), tfconv.TextOrNull(shared.Address)
	return err
}

// lookUp reads an app, or gives fly.ErrGone. Fly may name the network only in its list of apps.
func lookUp(ctx context.Context, client *fly.Client, name string, needNetwork bool) (fly.App, error) {
	app, err := client.GetApp(ctx, name)
	if fly.IsNotFound(err) {
		return app, fly.ErrGone
	}
	if err != nil || app.Network != "" || !needNetwork {
		return app, err
	}
	// A deploy token may not list apps, and the network then stays unknown.
	listed, err := client.ListApps(ctx, app.Organization.Slug)
	for _, entry := range listed {
		if entry.Name == name {
			app.Network = cmp.Or(entry.Network, fly.DefaultNetwork)
		}
	}
	if fly.IsTransient(err) {
		return app, err
	}
	return app, nil
}

// lookUpOrgID leaves the ID null when GraphQL fails, for a later refresh to fill in.
func (r *appResource) lookUpOrgID(ctx context.Context, m *model) {
	if m.OrgID.ValueString() == "" {
		org, _ := r.Client.TryOrganization(ctx, m.Org.ValueString())
		m.OrgID = tfconv.TextOrNull(org.ID)
	}
	m.OldOrgID = m.OrgID
}

func (r *appResource) assignSharedIP(ctx context.Context, m *model, diags *diag.Diagnostics) error {
	name := m.Name.ValueString()
	created, err := r.Deployer.AllocateIP(ctx, name, fly.IPRequest{Type: fly.IPSharedV4, Region: fly.GlobalRegion})
	if _, has := errors.AsType[*deploy.ExistsError](err); has {
		// An app has at most one, so the one that is there is the one that was asked for.
		var ips []fly.IP
		ips, err = r.Client.ListIPs(ctx, name)
		created.Object, _ = deploy.SharedIP(ips)
	}
	tfconv.Warn(diags, "Check the shared address of "+m.describe(), created.Warning)
	m.SharedIP = tfconv.TextOrNull(created.Object.Address)
	return err
}

func (r *appResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan, prior := tfconv.Load[model](ctx, req.Plan, diags), tfconv.Load[model](ctx, req.State, diags)
	prior.storeIdentity(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Update.Bound(ctx, plan.Timeouts)
	defer cancel()

	var err error
	switch {
	case plan.AssignSharedIP.Equal(prior.AssignSharedIP):
	case plan.AssignSharedIP.ValueBool():
		err = r.assignSharedIP(ctx, &plan, diags)
	case prior.SharedIP.ValueString() != "":
		err = r.Deployer.ReleaseIP(ctx, plan.Name.ValueString(), prior.SharedIP.ValueString())
	}
	if !tfconv.Failed(diags, "change the shared address of "+plan.describe(), err) {
		diags.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *appResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := tfconv.Load[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := tfconv.Delete.Bound(ctx, state.Timeouts)
	defer cancel()
	tfconv.Failed(&resp.Diagnostics, "destroy "+state.describe(), r.Deployer.DeleteApp(ctx, state.Name.ValueString(), state.ForceDestroy.ValueBool()))
}

func (r *appResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if r.CanImport(&resp.Diagnostics) {
		resource.ImportStatePassthroughWithIdentity(ctx, path.Root("name"), path.Root("name"), req, resp)
	}
}
