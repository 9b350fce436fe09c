package cert

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// DNS changes can take this long to be seen.
const validationTimeout = 30 * time.Minute

type validationResource struct{ service.Resource }

var _ resource.ResourceWithConfigure = (*validationResource)(nil)

// NewValidation is fly_cert_validation.
func NewValidation() resource.Resource {
	return &validationResource{service.Resource{TypeName: "fly_cert_validation"}}
}

type validationModel struct {
	App      types.String   `tfsdk:"app"`
	Hostname types.String   `tfsdk:"hostname"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

func (*validationResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "Waits until a `fly_cert` is issued. Make it depend on the DNS records. It has no object at Fly, so destroying it does nothing " +
			"and it cannot be imported. If the certificate is later lost, the next apply waits again.",
		Blocks: framework.TimeoutsBlock(ctx, validationTimeout),
		Attributes: map[string]schema.Attribute{
			"app": framework.AppAttribute("resource, which waits again"),
			"hostname": schema.StringAttribute{
				MarkdownDescription: "The certificate's hostname. Changing it replaces the resource, which waits again.",
				Required:            true, Validators: framework.NotEmpty(), PlanModifiers: framework.RequiresReplace(),
			},
		},
	}
}

func (r *validationResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	plan := framework.Decode[validationModel](ctx, req.Plan, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, framework.Create.Timeout(plan.Timeouts, validationTimeout))
	defer cancel()
	app, hostname := plan.App.ValueString(), plan.Hostname.ValueString()
	if !framework.Failed(&resp.Diagnostics, "validate "+describe(app, hostname), r.Certificates.AwaitIssued(ctx, app, hostname)) {
		resp.State.Raw = req.Plan.Raw
	}
}

func (r *validationResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := framework.Decode[validationModel](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	app, hostname := state.App.ValueString(), state.Hostname.ValueString()
	certificate, err := r.Certificates.Get(ctx, app, hostname)
	if !r.ReadFailed(ctx, resp, describe(app, hostname), err) && !certificate.IsIssued() {
		resp.State.RemoveResource(ctx)
	}
}

func (*validationResource) Update(_ context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (*validationResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {
}
