package postgres

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type databaseResource struct{ service.Protected }

var (
	_ resource.ResourceWithConfigure   = (*databaseResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*databaseResource)(nil)
	_ resource.ResourceWithImportState = (*databaseResource)(nil)
	_ resource.ResourceWithIdentity    = (*databaseResource)(nil)
)

// NewDatabase is fly_postgres_database.
func NewDatabase() resource.Resource { return newDatabase() }

func newDatabase() *databaseResource {
	return &databaseResource{service.Protected{
		Keyed: keyed("fly_postgres_database", "cluster_id", "name"),
		HowToRestore: "To restore it, add a second fly_postgres_cluster with source_cluster_id and a restore_time from before the " +
			"loss, and apply that with -target. " +
			"Then either run `terraform state rm` on this resource and import the copy's database, " +
			"or create a database of this name with flyctl and load a dump of the copy's into it.",
	}}
}

type databaseModel struct {
	ClusterID          types.String   `tfsdk:"cluster_id"`
	Name               types.String   `tfsdk:"name"`
	DeletionProtection types.Bool     `tfsdk:"deletion_protection"`
	ID                 types.String   `tfsdk:"id"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
}

func (m databaseModel) describe() string {
	return "the database " + m.Name.ValueString() + " of the cluster " + m.ClusterID.ValueString()
}

func (*databaseResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion, Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		MarkdownDescription: "A database in a Managed Postgres cluster. Destroying it drops all its data. Every cluster has `" + fly.DefaultDatabase +
			"` already, which is never dropped, and only leaves state." + partOfCluster,
		Attributes: map[string]schema.Attribute{
			"cluster_id":          requiredString("The cluster's `id`. Changing it replaces the database."),
			"name":                requiredString("The database's name. Changing it replaces the database.", databaseName),
			"deletion_protection": service.ProtectionAttribute("database"),
			"id":                  framework.StableString("The same as `name`."),
		},
	}
}

func (r *databaseResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	service.RefuseRenameOf(ctx, &r.Resource, req, &resp.Diagnostics, databaseModel.describe)
	var prior databaseModel
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[databaseModel](ctx, req.State, &resp.Diagnostics)
	} else {
		plan := framework.Decode[databaseModel](ctx, req.Plan, &resp.Diagnostics)
		r.Plans.Note("new database", plan.ClusterID.ValueString(), plan.Name.ValueString())
	}
	cluster := prior.ClusterID.ValueString()
	switch r.PlanProtection(ctx, req, resp, prior.describe(), framework.ChangedArguments(req, "cluster_id", "name")) {
	case service.KeptProtected:
		r.Plans.ForbidParentDeleted(service.SourceDeleted(cluster), "cluster", prior.describe(), &resp.Diagnostics)
	case service.Deleted:
		if prior.Name.ValueString() != fly.DefaultDatabase {
			r.Plans.Announce(service.SourceEmptied(cluster), &resp.Diagnostics)
		}
	default:
	}
}

func (r *databaseResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[databaseModel](ctx, req.Plan, diags)
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	cluster, err := createUnique(ctx, &r.Keyed, plan.describe(), func() (fly.Cluster, error) {
		return r.Postgres.CreateDatabase(ctx, inCluster{}.ref(plan.ClusterID), plan.Name.ValueString())
	})
	if !r.CreateFailed(diags, plan.describe(), err) {
		plan.ID = plan.Name
		service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
		framework.SetPrivate(ctx, resp.Private, inCluster{Org: cluster.Organization.Slug}, diags)
	}
}

func (r *databaseResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[databaseModel](ctx, req.State, diags), framework.GetPrivate[inCluster](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	_, cluster, err := r.Postgres.Database(private.ref(state.ClusterID), state.Name.ValueString()).Read(ctx)
	if isUnready(resp, state.describe(), state.ID.IsNull(), err) || r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	if state.ID.IsNull() {
		state.ID, state.DeletionProtection = state.Name, types.BoolValue(true)
		diags.Append(resp.State.Set(ctx, state)...)
		framework.SetPrivate(ctx, resp.Private, inCluster{Org: cluster.Organization.Slug}, diags)
	}
}

// Update makes no API call. Only the protection and the timeouts can change in place.
func (r *databaseResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	prior := framework.Decode[databaseModel](ctx, req.State, &resp.Diagnostics)
	if !r.RefuseIfVanished(ctx, req, resp, prior.describe()) {
		resp.State.Raw = req.Plan.Raw
	}
	r.StoreIdentity(ctx, resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *databaseResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[databaseModel](ctx, req.State, diags), framework.GetPrivate[inCluster](ctx, req.Private, diags)
	if !r.MayDelete(ctx, req, resp, state.describe()) || state.Name.ValueString() == fly.DefaultDatabase {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	r.Failed(diags, "drop "+state.describe(), r.DeleteUnique(state.describe(), func() error {
		return r.Postgres.DeleteDatabase(ctx, private.ref(state.ClusterID), state.Name.ValueString())
	}))
}
