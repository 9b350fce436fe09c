package postgres

import (
	"context"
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
	// IsOutdated is set if the last refresh found that the secret must be written, or looked into.
	IsOutdated bool `json:"outdated,omitempty"`
	// LacksRecord is set if Fly has not confirmed that the cluster lists the app.
	LacksRecord bool `json:"lacks_record,omitempty"`
	// ForeignDigest is that of a value which somebody else is known to have set.
	ForeignDigest string `json:"foreign_digest,omitempty"`
	// MayHaveWritten is set if a write has had no answer, so that a digest that state lacks may be the resource's own.
	MayHaveWritten bool `json:"may_have_written,omitempty"`
	// OwesRestart is set until the machines have the URL that was written last.
	OwesRestart bool `json:"owes_restart,omitempty"`

	// The rest is what the last refresh found.

	// IsInDoubt is set if both the password and the secret have changed, and the app has no machine that could record by whom.
	// A rotation then takes itself for the second try of one that was killed. Any other apply needs proof.
	IsInDoubt bool `json:"in_doubt,omitempty"`
	// AwaitsPassword is set if the same plan gives the user a new password.
	AwaitsPassword bool `json:"awaits_password,omitempty"`
}

// isLeftAlone reports whether the secret was imported, and the configuration does not say what it holds.
func (m attachmentModel) isLeftAlone() bool { return m.User.IsNull() && !m.SecretDigest.IsNull() }

func (m attachmentModel) describe() string {
	return "the attachment of the cluster " + m.ClusterID.ValueString() + " to the app " + m.App.ValueString()
}

func (m attachmentModel) describeSecret() string {
	return "the secret " + m.SecretName.ValueString() + " of the app " + m.App.ValueString()
}

func (*attachmentResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion, Blocks: framework.TimeoutsBlock(ctx, service.DeliveryTimeout),
		MarkdownDescription: "Gives an app the URL of a database as a secret, as `fly mpg attach` does. The password is in no plan or state. " +
			"When the URL changes, it restarts the app's machines, one at a time in each group, so that none keeps a dead password. " +
			"It never overwrites a secret that it did not set, unless you import it and give both `user` and `database`. " +
			"Destroying it removes the secret, and no data. It costs nothing." + service.NotRunAgainstFly,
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
				MarkdownDescription: "The `password_version` of the `fly_postgres_user`. A change writes the current password. It is needed only if `user` does not refer to that resource, and must then refer to it, so that Terraform rotates first.", Optional: true,
			},
			"id": schema.StringAttribute{MarkdownDescription: "The same as `secret_name`.", Computed: true},
			"secrets_version": schema.Int64Attribute{
				MarkdownDescription: "The version of the app's secrets that has the URL. Give it to `min_secrets_version`, with `max()` if there are several, so that the machines come after the secret, and have it when they first boot.", Computed: true,
			},
			"secret_digest": schema.StringAttribute{MarkdownDescription: "Fly's digest of the secret, as `fly secrets list` shows it. It tells whether somebody else has set the secret since.", Computed: true},
		},
	}
}
