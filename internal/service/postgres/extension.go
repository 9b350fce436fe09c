package postgres

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type extensionResource struct{ service.Keyed }

var (
	_ resource.ResourceWithConfigure   = (*extensionResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*extensionResource)(nil)
	_ resource.ResourceWithImportState = (*extensionResource)(nil)
	_ resource.ResourceWithIdentity    = (*extensionResource)(nil)
)

// NewExtension is fly_postgres_extension.
func NewExtension() resource.Resource {
	return &extensionResource{keyed("fly_postgres_extension", "cluster_id", "database", "name")}
}

type extensionModel struct {
	ClusterID    types.String   `tfsdk:"cluster_id"`
	Database     types.String   `tfsdk:"database"`
	Name         types.String   `tfsdk:"name"`
	Schema       types.String   `tfsdk:"schema"`
	ForceDestroy types.Bool     `tfsdk:"force_destroy"`
	ID           types.String   `tfsdk:"id"`
	Version      types.String   `tfsdk:"version"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`
}

func (m extensionModel) describe() string {
	return "the extension " + m.Name.ValueString() + " of the database " + m.Database.ValueString() + " of the cluster " + m.ClusterID.ValueString()
}

func (r *extensionResource) object(m extensionModel, private inCluster) lifecycle.Object[fly.Extension] {
	return r.Postgres.Extension(private.ref(m.ClusterID), m.Database.ValueString(), m.Name.ValueString())
}

func (*extensionResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	inSchema := framework.StableString("The schema to install it in, which is created if need be. Default: the extension's own choice. It cannot be changed.")
	inSchema.Optional, inSchema.Validators = true, framework.NotEmpty()
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion, Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		MarkdownDescription: "An extension in one database of a Managed Postgres cluster. Destroying it drops the extension's own tables, and fails while anything depends on it, " +
			"unless `force_destroy` is set. One that is always on only leaves state." + partOfCluster,
		Attributes: map[string]schema.Attribute{
			"cluster_id": clusterIDAttribute(),
			"database":   replacing(keptAtImport(defaultedString("The database's name.", fly.DefaultDatabase, databaseName))),
			"name":       replacing(requiredString("The extension's name, such as `vector` or `pgcrypto`.")),
			"schema":     inSchema,
			"force_destroy": schema.BoolAttribute{
				MarkdownDescription: "Makes a destroy also drop whatever depends on the extension, such as the columns of its types with their data. It must be applied first. Default `false`.",
				Optional:            true,
			},
			"id":      framework.StableString("The same as `name`."),
			"version": framework.StableString("The version that is installed. Fly chooses it."),
		},
	}
}

func (r *extensionResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	service.RefuseRenameOf(ctx, &r.Resource, req, &resp.Diagnostics, extensionModel.describe)
	if req.State.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	prior := framework.Decode[extensionModel](ctx, req.State, diags)
	if req.Plan.Raw.IsNull() || len(framework.ChangedArguments(req, "cluster_id", "database", "name")) > 0 {
		r.Plans.Announce(service.SourceEmptied(prior.ClusterID.ValueString()), diags)
		if prior.ForceDestroy.ValueBool() {
			diags.AddWarning("Data may be deleted", "The plan removes "+prior.describe()+". With force_destroy, that drops whatever depends on it, such as the columns of its types.")
		}
	} else if wanted := framework.Decode[extensionModel](ctx, req.Plan, diags).Schema; framework.IsSet(wanted) && !wanted.Equal(prior.Schema) {
		diags.AddAttributeError(path.Root("schema"), "An extension's schema cannot be changed",
			fmt.Sprintf("Fly's API cannot move %s. Write schema = %s, or first move it with ALTER EXTENSION.", prior.describe(), prior.Schema))
	}
}

func (r *extensionResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[extensionModel](ctx, req.Plan, diags)
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	cluster, err := createUnique(ctx, &r.Keyed, plan.describe(), func() (fly.Cluster, error) {
		return r.Postgres.CreateExtension(ctx, inCluster{}.ref(plan.ClusterID), plan.Database.ValueString(), plan.Name.ValueString(), plan.Schema.ValueString())
	})
	if r.CreateFailed(diags, plan.describe(), err) {
		return
	}
	private, installedIn := inCluster{Org: cluster.Organization.Slug}, types.StringNull()
	plan.ID, plan.Version = plan.Name, types.StringNull()
	// If this read fails, the next refresh fills these in.
	if extension, _, err := r.object(plan, private).Read(ctx); err == nil {
		plan.Version, installedIn = types.StringValue(extension.Installed.Version), types.StringValue(extension.Installed.Schema)
	}
	framework.SetIfUnknown(&plan.Schema, installedIn)
	service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

func (r *extensionResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[extensionModel](ctx, req.State, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	extension, cluster, err := r.object(state, framework.GetPrivate[inCluster](ctx, req.Private, diags)).Read(ctx)
	if !readFailed(ctx, &r.Keyed, resp, state.describe(), state.ID.IsNull(), err) {
		state.ID, state.Version, state.Schema = state.Name, types.StringValue(extension.Installed.Version), types.StringValue(extension.Installed.Schema)
		diags.Append(resp.State.Set(ctx, state)...)
		framework.SetPrivate(ctx, resp.Private, inCluster{Org: cluster.Organization.Slug}, diags)
	}
}

// Update makes no API call. Only force_destroy and the timeouts can change in place.
func (r *extensionResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
	r.StoreIdentity(ctx, resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *extensionResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[extensionModel](ctx, req.State, diags), framework.GetPrivate[inCluster](ctx, req.Private, diags)
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	extension, _, err := r.object(state, private).Read(ctx)
	if err == nil && !extension.IsSystem {
		err = r.DeleteUnique(state.describe(), func() error {
			return r.Postgres.DeleteExtension(ctx, private.ref(state.ClusterID), state.Database.ValueString(), state.Name.ValueString(), state.ForceDestroy.ValueBool())
		})
	}
	r.Failed(diags, "remove "+state.describe(), fly.IgnoreGone(err))
}
