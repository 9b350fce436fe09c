package app

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const defaultTokenExpiry = "1h"

type deployToken struct{ service.Ephemeral }

var _ ephemeral.EphemeralResourceWithConfigure = (*deployToken)(nil)

// NewDeployToken returns the ephemeral resource fly_deploy_token.
func NewDeployToken() ephemeral.EphemeralResource {
	return &deployToken{service.Ephemeral{TypeName: "fly_deploy_token"}}
}

type tokenModel struct {
	App    types.String `tfsdk:"app"`
	Expiry types.String `tfsdk:"expiry"`
	Token  types.String `tfsdk:"token"`
}

func (*deployToken) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A short-lived token for one app. It is not stored in plans or state. Each plan and each apply creates a new one, so the app must already exist at plan time. " +
			"It is not revoked, and stays valid until it expires. " +
			"Fly may refuse to create one if the provider's own token is scoped.",
		Attributes: map[string]schema.Attribute{
			"app": schema.StringAttribute{MarkdownDescription: "The app's name.", Required: true, Validators: framework.NotEmpty()},
			"expiry": schema.StringAttribute{
				MarkdownDescription: "How long the token lasts, such as `20m`. Default `" + defaultTokenExpiry + "`.",
				Optional:            true, Validators: []validator.String{framework.Duration{AtLeast: time.Second}},
			},
			"token": schema.StringAttribute{MarkdownDescription: "The token.", Computed: true, Sensitive: true},
		},
	}
}

func (t *deployToken) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	config := framework.Decode[tokenModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	app := config.App.ValueString()
	token, err := t.Apps.CreateDeployToken(ctx, app, cmp.Or(config.Expiry.ValueString(), defaultTokenExpiry))
	if !framework.Failed(&resp.Diagnostics, "make a deploy token for the app "+app, err) {
		config.Token = types.StringValue(token)
		resp.Diagnostics.Append(resp.Result.Set(ctx, config)...)
	}
}
