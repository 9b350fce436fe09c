// Package token is fly_token.
package token

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/resourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/token"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// defaultExpiry is that of flyctl.
const defaultExpiry = "175200h"

type model struct {
	Name      types.String   `tfsdk:"name"`
	App       types.String   `tfsdk:"app"`
	Org       types.String   `tfsdk:"org"`
	Expiry    types.String   `tfsdk:"expiry"`
	ID        types.String   `tfsdk:"id"`
	Token     types.String   `tfsdk:"token"`
	ExpiresAt types.String   `tfsdk:"expires_at"`
	Timeouts  timeouts.Value `tfsdk:"timeouts"`
}

func (m model) describe() string { return "the token " + m.Name.ValueString() }

func (m model) scope() lifecycle.Scope {
	return lifecycle.Scope{App: m.App.ValueString(), Org: m.Org.ValueString()}
}

func (m model) expiry() time.Duration {
	expiry, _ := time.ParseDuration(cmp.Or(m.Expiry.ValueString(), defaultExpiry)) // The validator has parsed it.
	return expiry
}

func (m model) hasExpired() bool {
	end, err := time.Parse(time.RFC3339, m.ExpiresAt.ValueString())
	return err == nil && !time.Now().Before(end)
}

func (*tokenResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	secret := framework.StableString("The token, as `FLY_API_TOKEN` takes it. It is stored in state.")
	secret.Sensitive = true
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "A token for one app or for a whole organization, as for CI. Destroying it revokes it. " +
			"If it has expired or was revoked, the next apply makes another.\n\n" +
			"Fly lets only a user's own token make one, such as that of `fly auth token`. " +
			"It cannot be imported, because Fly shows a token only once. " +
			"To rotate it without a gap, use `-replace` with `create_before_destroy`." + service.NotRunAgainstFly,
		Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				MarkdownDescription: "What the token is for. Fly lists it with a random mark, as in `ci (terraform k3x7q2m5ab)`, " +
					"which tells it from others of that name. Changing it replaces the token.",
				Required: true, Validators: framework.NotEmpty(), PlanModifiers: framework.RequiresReplace(),
			},
			"app": schema.StringAttribute{
				MarkdownDescription: "The one app that the token may manage. Set either this or `org`. Changing it replaces the token.",
				Optional:            true, Validators: framework.NotEmpty(), PlanModifiers: framework.RequiresReplace(),
			},
			"org": schema.StringAttribute{
				MarkdownDescription: "The slug of the organization whose apps the token may create and manage. Changing it replaces the token.",
				Optional:            true, Validators: framework.NotEmpty(),
			},
			"expiry": schema.StringAttribute{
				MarkdownDescription: "How long the token lasts, such as `720h`. Default `" + defaultExpiry + "`, which is 20 years. " +
					"Changing it replaces the token.",
				Optional: true, Validators: []validator.String{framework.Duration{AtLeast: time.Second}},
			},
			"id":         framework.StableString("The ID that `fly tokens list` shows."),
			"token":      secret,
			"expires_at": framework.StableString("When it expires, in RFC 3339."),
		},
	}
}

func (*tokenResource) ConfigValidators(context.Context) []resource.ConfigValidator {
	return []resource.ConfigValidator{resourcevalidator.ExactlyOneOf(path.MatchRoot("app"), path.MatchRoot("org"))}
}
