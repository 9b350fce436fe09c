package cert

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
)

const typeName = "fly_cert"

var keys = service.KeysInApp(service.Key{
	Attribute: "hostname", Description: "The hostname, in lower case.", Example: "www.example.com", Canonical: fly.CanonicalHostname,
})

type certResource struct {
	service.Keyed
	legacy.Migration
}

var (
	_ resource.ResourceWithConfigure        = (*certResource)(nil)
	_ resource.ResourceWithModifyPlan       = (*certResource)(nil)
	_ resource.ResourceWithImportState      = (*certResource)(nil)
	_ resource.ResourceWithIdentity         = (*certResource)(nil)
	_ resource.ResourceWithConfigValidators = (*certResource)(nil)
	_ list.ListResourceWithConfigure        = (*certResource)(nil)
	_ resource.ResourceWithUpgradeState     = (*certResource)(nil)
	_ resource.ResourceWithMoveState        = (*certResource)(nil)
)

// NewResource is fly_cert.
func NewResource() resource.Resource { return newResource() }

func newResource() *certResource {
	return &certResource{
		service.Keyed{Resource: service.Resource{TypeName: typeName}, Keys: keys},
		legacy.Migration{TypeName: typeName},
	}
}

func (r *certResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	config, plan := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	var certificate fly.Certificate
	err := r.CreateUnique(ctx, plan.uniqueName(), func() (err error) {
		certificate, err = r.Certificates.Create(ctx, plan.App.ValueString(), plan.canonicalHostname(), config.keyPair())
		return err
	})
	if !r.CreateFailed(diags, plan.describe(), err) {
		if needs := certificate.DNSRequirements; len(needs.A)+len(needs.AAAA) == 0 {
			diags.AddWarning("The certificate's app has no address", "The app "+plan.App.ValueString()+" had no public address when the certificate was added, so "+
				"dns_requirements.a and aaaa are empty until the next refresh. Give the app a fly_ip, and list that in the depends_on of the fly_cert.")
		}
		plan.fromAPI(certificate)
		diags.Append(resp.State.Set(ctx, plan)...)
		r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
	}
}

func (r *certResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	certificate, err := r.Certificates.Get(ctx, state.App.ValueString(), state.Hostname.ValueString())
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	if state.fromAPI(certificate); !certificate.HasCustom() {
		state.Fullchain = types.StringNull()
	}
	diags.Append(resp.State.Set(ctx, state)...)
}

func (r *certResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	config, plan, prior := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags), framework.Decode[model](ctx, req.State, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	if !plan.hasKeyPairOf(prior) {
		certificate, err := r.Certificates.Replace(ctx, plan.App.ValueString(), plan.canonicalHostname(), prior.keyPair(), config.keyPair())
		if framework.Failed(diags, "change "+plan.describe(), err) {
			return
		}
		plan.Check, plan.Status = types.BoolValue(certificate.Configured), types.StringValue(certificate.Status)
	}
	diags.Append(resp.State.Set(ctx, plan)...)
}

func (r *certResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	framework.Failed(&resp.Diagnostics, "remove "+state.describe(), r.DeleteUnique(state.uniqueName(), func() error {
		return r.Certificates.Delete(ctx, state.App.ValueString(), state.Hostname.ValueString())
	}))
}
