package postgres

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type credentials struct{ service.Ephemeral }

var _ ephemeral.EphemeralResourceWithConfigure = (*credentials)(nil)

// NewCredentials is the ephemeral resource fly_postgres_credentials.
func NewCredentials() ephemeral.EphemeralResource {
	return &credentials{service.Ephemeral{TypeName: "fly_postgres_credentials"}}
}

type credentialsModel struct {
	ClusterID types.String `tfsdk:"cluster_id"`
	User      types.String `tfsdk:"user"`
	Database  types.String `tfsdk:"database"`
	Password  types.String `tfsdk:"password"`
	URL       types.String `tfsdk:"url"`
	DirectURL types.String `tfsdk:"direct_url"`
}

func (*credentials) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	secret := func(doc string) schema.Attribute {
		return schema.StringAttribute{MarkdownDescription: doc, Computed: true, Sensitive: true}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "The password and the URLs of a user of a Managed Postgres cluster. They are not stored in plans or state. Only the organization's private network reaches the URLs. " +
			"For a user or a database that the same apply creates, give its `id`, which makes Terraform wait for it." + service.NotRunAgainstFly,
		Attributes: map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{MarkdownDescription: "The cluster's ID.", Required: true, Validators: framework.NotEmpty()},
			"user":       schema.StringAttribute{MarkdownDescription: "The user. Default `" + fly.DefaultPostgresUser + "`.", Optional: true, Validators: framework.NotEmpty()},
			"database":   schema.StringAttribute{MarkdownDescription: "The database in the URLs. Default `" + fly.DefaultDatabase + "`.", Optional: true, Validators: framework.NotEmpty()},
			"password":   secret("The user's password."),
			"url":        secret("The URL through the cluster's pooler, if it has one."),
			"direct_url": secret("The URL that bypasses the pooler, as migrations may need."),
		},
	}
}

func (c *credentials) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	config := framework.Decode[credentialsModel](ctx, req.Config, &resp.Diagnostics)
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	user := cmp.Or(config.User.ValueString(), fly.DefaultPostgresUser)
	var connection lifecycle.Connection
	cluster, err := c.Postgres.AwaitReady(ctx, config.ClusterID.ValueString())
	if err == nil {
		connection, err = c.Postgres.Connect(ctx, cluster, user, cmp.Or(config.Database.ValueString(), fly.DefaultDatabase))
	}
	if !framework.Advisor(advice).Failed(&resp.Diagnostics, "read the credentials of the Postgres user "+user, err) {
		config.Password, config.URL, config.DirectURL = types.StringValue(connection.Password), types.StringValue(connection.PooledURL), types.StringValue(connection.DirectURL)
		resp.Diagnostics.Append(resp.Result.Set(ctx, config)...)
	}
}
