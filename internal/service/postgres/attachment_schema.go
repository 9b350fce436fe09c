package postgres

import (
	"context"
	"fmt"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type attachmentModel struct {
	ClusterID       types.String   `tfsdk:"cluster_id"`
	App             types.String   `tfsdk:"app"`
	Database        types.String   `tfsdk:"database"`
	User            types.String   `tfsdk:"user"`
	Pooled          types.Bool     `tfsdk:"pooled"`
	SecretName      types.String   `tfsdk:"secret_name"`
	PasswordVersion types.Int64    `tfsdk:"password_version"`
	ID              types.String   `tfsdk:"id"`
	SecretsVersion  types.Int64    `tfsdk:"secrets_version"`
	SecretDigest    types.String   `tfsdk:"secret_digest"`
	Timeouts        timeouts.Value `tfsdk:"timeouts"`
}

// attachmentPrivate is an attachment's private state.
type attachmentPrivate struct {
	inCluster
	// URLHash is a salted hash of the URL that was written, by which a refresh notices a new password.
	URLHash string `json:"url_hash,omitempty"`
	// IsOutdated is set if the last refresh found the secret missing or its URL out of date, and LacksRecord if the cluster does not list the app.
	IsOutdated  bool `json:"outdated,omitempty"`
	LacksRecord bool `json:"lacks_record,omitempty"`
}

func (m attachmentModel) describe() string {
	return "the attachment of the cluster " + m.ClusterID.ValueString() + " to the app " + m.App.ValueString()
}

func (m attachmentModel) describeSecret() string {
	return "the secret " + m.SecretName.ValueString() + " of the app " + m.App.ValueString()
}

func (*attachmentResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion, Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		MarkdownDescription: "Gives an app the URL of a database as a secret, as `fly mpg attach` does. The password is in no plan or state. It never overwrites a secret that it did not set, " +
			"unless you import it. Destroying it removes the secret, and no data. It costs nothing." + service.NotRunAgainstFly,
		Attributes: map[string]schema.Attribute{
			"cluster_id": requiredString("The cluster's `id`. After a change, the secret keeps its URL until the new cluster is ready."),
			"app":        framework.AppAttribute("attachment"),
			"database":   defaultedString("The database in the URL.", fly.DefaultDatabase, databaseName),
			"user":       defaultedString("The user in the URL.", fly.DefaultPostgresUser, userName),
			"pooled": schema.BoolAttribute{
				MarkdownDescription: "Connects through the cluster's pooler, if it has one. Default `true`.", Optional: true, Computed: true, Default: booldefault.StaticBool(true),
			},
			"secret_name": replacing(defaultedString("The secret's name.", "DATABASE_URL",
				stringvalidator.RegexMatches(regexp.MustCompile(`^\w+$`), "must be letters, digits and underscores"))),
			"password_version": schema.Int64Attribute{
				MarkdownDescription: "The `password_version` of the `fly_postgres_user`. A change writes the new password in the same apply. Without it, the next plan does.", Optional: true,
			},
			"id": schema.StringAttribute{MarkdownDescription: "The same as `secret_name`.", Computed: true},
			"secrets_version": schema.Int64Attribute{
				MarkdownDescription: "The version of the app's secrets that has the URL. Give it to `min_secrets_version`, with `max()` if there are several, so that a new URL reaches the machines.", Computed: true,
			},
			"secret_digest": schema.StringAttribute{MarkdownDescription: "Fly's digest of the secret, as `fly secrets list` shows it. It tells whether somebody else has set the secret since.", Computed: true},
		},
	}
}

func (*attachmentResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.State.Raw.IsNull() || req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	prior, plan := framework.Decode[attachmentModel](ctx, req.State, diags), framework.Decode[attachmentModel](ctx, req.Plan, diags)
	private := framework.GetPrivate[attachmentPrivate](ctx, req.Private, diags)
	plan.ID, plan.SecretsVersion, plan.SecretDigest = plan.SecretName, prior.SecretsVersion, prior.SecretDigest
	if private.IsOutdated || len(framework.ChangedArguments(req, "cluster_id", "app", "secret_name", "database", "user", "pooled", "password_version")) > 0 {
		plan.SecretsVersion, plan.SecretDigest = types.Int64Unknown(), types.StringUnknown()
	}
	if prior.User.IsNull() && !prior.SecretDigest.IsNull() {
		diags.AddWarning("An imported secret will be overwritten", fmt.Sprintf("Fly does not show what %s holds. The apply sets it to the URL of the user %s and the database %s. "+
			"If the app uses others, set user and database first, or it will lose sight of its data.", plan.describeSecret(), plan.User, plan.Database))
	}
	if private.LacksRecord {
		plan.ID = types.StringUnknown() // This makes the plan an update that restarts nothing.
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}
