package postgres

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type userResource struct{ service.Keyed }

var (
	_ resource.ResourceWithConfigure   = (*userResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*userResource)(nil)
	_ resource.ResourceWithImportState = (*userResource)(nil)
	_ resource.ResourceWithIdentity    = (*userResource)(nil)
)

// NewUser is fly_postgres_user.
func NewUser() resource.Resource { return newUser() }

func newUser() *userResource {
	return &userResource{keyed("fly_postgres_user", "cluster_id", "name")}
}

type userModel struct {
	ClusterID       types.String   `tfsdk:"cluster_id"`
	Name            types.String   `tfsdk:"name"`
	Role            types.String   `tfsdk:"role"`
	PasswordVersion types.Int64    `tfsdk:"password_version"`
	ID              types.String   `tfsdk:"id"`
	Timeouts        timeouts.Value `tfsdk:"timeouts"`
}

func (m userModel) describe() string {
	return "the user " + m.Name.ValueString() + " of the cluster " + m.ClusterID.ValueString()
}

func (*userResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion, Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		MarkdownDescription: "A user of a Managed Postgres cluster. Fly makes its password, which is in no plan or state. Destroying it deletes no data, and Fly refuses that while the user owns any. " +
			"Every cluster has `" + fly.DefaultPostgresUser + "` already, which is never deleted, and only leaves state." + partOfCluster,
		Attributes: map[string]schema.Attribute{
			"cluster_id": clusterIDAttribute(),
			"name":       replacing(requiredString("The user's name.", userName)),
			"role":       keptAtImport(defaultedString("`schema_admin`, `writer` or `reader`. It applies to every database.", "schema_admin")),
			"password_version": schema.Int64Attribute{
				MarkdownDescription: "Setting it to another number rotates the password, except for the first number that an imported user gets. Open sessions go on, and new ones need the new password. " +
					"The same apply rewrites each attachment that refers to this user, and restarts its app's machines.",
				Optional: true,
			},
			"id": framework.StableString("The same as `name`."),
		},
	}
}

func (r *userResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[userModel](ctx, req.Plan, diags)
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	cluster, err := createUnique(ctx, &r.Keyed, plan.describe(), func() (fly.Cluster, error) {
		return r.Postgres.CreateUser(ctx, inCluster{}.ref(plan.ClusterID), fly.PostgresUser{Name: plan.Name.ValueString(), Role: plan.Role.ValueString()})
	})
	if !r.CreateFailed(diags, plan.describe(), err) {
		plan.ID = plan.Name
		service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
		framework.SetPrivate(ctx, resp.Private, inCluster{Org: cluster.Organization.Slug}, diags)
	}
}

func (r *userResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[userModel](ctx, req.State, diags), framework.GetPrivate[inCluster](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	user, cluster, err := r.Postgres.User(private.ref(state.ClusterID), state.Name.ValueString()).Read(ctx)
	if readFailed(ctx, &r.Keyed, resp, state.describe(), state.ID.IsNull(), err) {
		return
	}
	framework.SetPrivate(ctx, resp.Private, inCluster{Org: cluster.Organization.Slug, IsImported: private.IsImported || state.ID.IsNull()}, diags)
	state.ID, state.Role = state.Name, types.StringValue(user.Role)
	diags.Append(resp.State.Set(ctx, state)...)
}

func (r *userResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, plan := framework.Decode[userModel](ctx, req.State, diags), framework.Decode[userModel](ctx, req.Plan, diags)
	private := framework.GetPrivate[inCluster](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	cluster, name := private.ref(plan.ClusterID), plan.Name.ValueString()
	if !plan.Role.Equal(prior.Role) && r.Failed(diags, "change the role of "+plan.describe(), r.Postgres.SetRole(ctx, cluster, name, plan.Role.ValueString())) {
		return
	}
	if rotates(prior, plan, private) && r.Failed(diags, "rotate the password of "+plan.describe(), r.Postgres.RotatePassword(ctx, cluster, name)) {
		return
	}
	if rotates(prior, plan, private) && ctx.Err() != nil {
		diags.AddWarning("The password has been rotated", "The run was interrupted before any app got the new password of "+plan.describe()+". Apply again now.")
	}
	diags.Append(resp.State.Set(ctx, plan)...)
	framework.SetPrivate(ctx, resp.Private, inCluster{Org: private.Org, IsImported: private.IsImported && plan.PasswordVersion.IsNull()}, diags)
}

func rotates(prior, plan userModel, private inCluster) bool {
	return !plan.PasswordVersion.IsNull() && !plan.PasswordVersion.Equal(prior.PasswordVersion) && !private.IsImported
}

// ModifyPlan tells the attachments of a new password, and says when a password_version does not rotate it.
func (r *userResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	service.RefuseRenameOf(ctx, &r.Resource, req, &resp.Diagnostics, userModel.describe)
	diags := &resp.Diagnostics
	if req.Plan.Raw.IsNull() {
		framework.Decode[userModel](ctx, req.State, diags).login().noteDeletion(r.Plans, diags)
		return
	}
	plan := framework.Decode[userModel](ctx, req.Plan, diags)
	if req.State.Raw.IsNull() {
		plan.login().noteNewPassword(r.Plans, diags)
		if r.exists(ctx, plan) {
			plan.login().noteRotation(r.Plans, diags)
			r.warnOfOtherHolders(ctx, inCluster{}.ref(plan.ClusterID), plan, diags)
		}
		return
	}
	prior, private := framework.Decode[userModel](ctx, req.State, diags), framework.GetPrivate[inCluster](ctx, req.Private, diags)
	switch {
	case plan.login() != prior.login():
		prior.login().noteDeletion(r.Plans, diags)
		if r.canBeFollowed(ctx, prior, plan, private) {
			prior.login().noteSuccessor(plan.login(), r.Plans)
		}
	case rotates(prior, plan, private):
		plan.login().noteNewPassword(r.Plans, diags)
		plan.login().noteRotation(r.Plans, diags)
		r.warnOfOtherHolders(ctx, private.ref(prior.ClusterID), prior, diags)
	case private.IsImported && !plan.PasswordVersion.Equal(prior.PasswordVersion):
		diags.AddWarning("The password is not rotated", "The first password_version of an imported user is only recorded. Change it again to rotate the password.")
	}
}

// canBeFollowed reports whether an attachment may go with a user that is replaced.
// That is so for a new name that is free, and for a cluster that is itself replaced, which no app can use meanwhile.
func (r *userResource) canBeFollowed(ctx context.Context, prior, plan userModel, private inCluster) bool {
	if plan.ClusterID.Equal(prior.ClusterID) {
		return !r.exists(ctx, plan)
	}
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	former, err := r.Postgres.Get(ctx, private.ref(prior.ClusterID))
	return errors.Is(err, fly.ErrGone) || err == nil && r.Plans.Count("new cluster", former.Name) > 0
}

// exists reports whether Fly has the user already, as it has a tainted one, which Terraform plans as a create.
func (r *userResource) exists(ctx context.Context, plan userModel) bool {
	if !framework.IsSet(plan.ClusterID) || !framework.IsSet(plan.Name) {
		return false
	}
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	_, _, err := r.Postgres.User(inCluster{}.ref(plan.ClusterID), plan.Name.ValueString()).Read(ctx)
	return err == nil
}

func (r *userResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[userModel](ctx, req.State, diags), framework.GetPrivate[inCluster](ctx, req.Private, diags)
	if diags.HasError() || state.Name.ValueString() == fly.DefaultPostgresUser {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	r.Failed(diags, "delete "+state.describe(), r.DeleteUnique(state.describe(), func() error {
		return r.Postgres.DeleteUser(ctx, private.ref(state.ClusterID), state.Name.ValueString())
	}))
}
