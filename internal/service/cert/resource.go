package cert

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

const typeName = "fly_cert"

type certResource struct {
	tfconv.Resource
	legacy.Migration
}

// NewResource is fly_cert.
func NewResource() resource.Resource { return newResource() }

func newResource() *certResource {
	return &certResource{tfconv.Resource{TypeName: typeName}, legacy.Migration{Of: typeName}}
}

func (r *certResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	config, plan := tfconv.Load[model](ctx, req.Config, diags), tfconv.Load[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Create.Bound(ctx, plan.Timeouts)
	defer cancel()

	certificate, err := r.Deployer.CreateCertificate(ctx, plan.App.ValueString(), plan.identity().ID, config.keyPair())
	if !r.CreateFailed(diags, plan.describe(), err) {
		plan.refresh(certificate)
		diags.Append(resp.State.Set(ctx, plan)...)
		plan.identity().Store(ctx, resp.Identity, diags)
	}
}

func (r *certResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := tfconv.Load[model](ctx, req.State, diags)
	state.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Read.Bound(ctx, state.Timeouts)
	defer cancel()

	certificate, err := r.Deployer.GetCertificate(ctx, state.App.ValueString(), state.Hostname.ValueString())
	if tfconv.ReadEnded(ctx, resp, state.describe(), err) {
		return
	}
	if state.refresh(certificate); !certificate.HasCustom() {
		state.Fullchain = types.StringNull()
	}
	diags.Append(resp.State.Set(ctx, state)...)
}

func (r *certResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	config, plan, prior := tfconv.Load[model](ctx, req.Config, diags), tfconv.Load[model](ctx, req.Plan, diags), tfconv.Load[model](ctx, req.State, diags)
	prior.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Update.Bound(ctx, plan.Timeouts)
	defer cancel()

	if !plan.hasKeyPairOf(prior) {
		certificate, err := r.Deployer.ReplaceCertificate(ctx, plan.App.ValueString(), plan.identity().ID, config.keyPair())
		if tfconv.Failed(diags, "change "+plan.describe(), err) {
			return
		}
		plan.Check, plan.Status = types.BoolValue(certificate.Configured), types.StringValue(certificate.Status)
	}
	diags.Append(resp.State.Set(ctx, plan)...)
}

func (r *certResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := tfconv.Load[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := tfconv.Delete.Bound(ctx, state.Timeouts)
	defer cancel()
	app := state.App.ValueString()
	err := r.Client.DeleteCertificate(ctx, app, state.Hostname.ValueString())
	tfconv.Failed(&resp.Diagnostics, "remove "+state.describe(), fly.IgnoreGone(r.Client.Confirm(ctx, app, err)))
}

func (r *certResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.Import(ctx, req, resp, "hostname", "www.example.com")
}
