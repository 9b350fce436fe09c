package cert

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

// DNS changes can take this long to be seen.
const validationTimeout = 30 * time.Minute

type validationResource struct{ tfconv.Resource }

// NewValidation is fly_cert_validation.
func NewValidation() resource.Resource {
	return &validationResource{tfconv.Resource{TypeName: "fly_cert_validation"}}
}

type validationModel struct {
	App      types.String   `tfsdk:"app"`
	Hostname types.String   `tfsdk:"hostname"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

func (*validationResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: tfconv.SchemaVersion,
		MarkdownDescription: "Waits until a `fly_cert` is issued. Make it depend on the DNS records. It stands for nothing at Fly, so destroying it does nothing " +
			"and it cannot be imported. If the certificate is later lost, the next apply waits again.",
		Blocks: tfconv.TimeoutsBlock(ctx, validationTimeout),
		Attributes: map[string]schema.Attribute{
			"app": tfconv.AppAttribute("resource, which waits again"),
			"hostname": schema.StringAttribute{
				MarkdownDescription: "The certificate's hostname. A change replaces the resource, which waits again.",
				Required:            true, Validators: tfconv.NotEmpty(), PlanModifiers: tfconv.Replaces(),
			},
		},
	}
}

func (r *validationResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	plan := tfconv.Load[validationModel](ctx, req.Plan, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tfconv.Create.Limit(plan.Timeouts, validationTimeout))
	defer cancel()
	app, hostname := plan.App.ValueString(), plan.Hostname.ValueString()
	if !tfconv.Failed(&resp.Diagnostics, "validate "+describe(app, hostname), r.Deployer.AwaitCertificate(ctx, app, hostname)) {
		resp.State.Raw = req.Plan.Raw
	}
}

func (r *validationResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := tfconv.Load[validationModel](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := tfconv.Read.Bound(ctx, state.Timeouts)
	defer cancel()
	app, hostname := state.App.ValueString(), state.Hostname.ValueString()
	certificate, err := r.Deployer.GetCertificate(ctx, app, hostname)
	if !tfconv.ReadEnded(ctx, resp, describe(app, hostname), err) && !certificate.IsIssued() {
		resp.State.RemoveResource(ctx)
	}
}

func (*validationResource) Update(_ context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (*validationResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {
}
