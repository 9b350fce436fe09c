package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// NewClusterList lists clusters for terraform query.
func NewClusterList() list.ListResource { return newCluster() }

// NewDatabaseList lists databases for terraform query.
func NewDatabaseList() list.ListResource { return newDatabase() }

// NewUserList lists users for terraform query.
func NewUserList() list.ListResource { return newUser() }

func (*clusterResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.OrgListSchema("Lists an organization's Managed Postgres clusters.")
}

func (*databaseResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = inClusterListSchema("databases")
}

func (*userResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = inClusterListSchema("users")
}

func inClusterListSchema(objects string) schema.Schema {
	listSchema := service.OrgListSchema("Lists the " + objects + " of Managed Postgres clusters, " +
		"apart from those whose names Fly's API does not take.")
	listSchema.Attributes["cluster_id"] = schema.StringAttribute{
		MarkdownDescription: "The one cluster to look in. Default: every cluster of the organization.",
		Optional:            true, Validators: framework.NotEmpty(),
	}
	return listSchema
}

func (r *clusterResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamOrgList(ctx, req, stream, func(ctx context.Context, org string) ([]service.ListItem, error) {
		clusters, err := liveClusters(ctx, r.Client, org)
		return framework.MapSlice(clusters, func(cluster fly.Cluster) service.ListItem {
			return r.ListItemByRead(req, r, cluster.Name, cluster.ID)
		}), err
	})
}

func (r *databaseResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	streamInClusters(ctx, &r.Keyed, req, stream, func(ctx context.Context, cluster fly.Cluster) (items []service.ListItem, err error) {
		databases, err := r.Client.ListDatabases(ctx, cluster.ID)
		for _, database := range databases {
			if !DatabaseNamePattern.MatchString(database.Name) {
				continue
			}
			items = append(items, service.ListItemOf(cluster.Name+" "+database.Name, func(state *databaseModel) {
				state.ClusterID, state.Name = types.StringValue(cluster.ID), types.StringValue(database.Name)
				state.ID, state.DeletionProtection = state.Name, types.BoolValue(true)
			}))
		}
		return items, err
	})
}

func (r *userResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	streamInClusters(ctx, &r.Keyed, req, stream, func(ctx context.Context, cluster fly.Cluster) (items []service.ListItem, err error) {
		users, err := r.Client.ListPostgresUsers(ctx, cluster.ID)
		for _, user := range users {
			if !UserNamePattern.MatchString(user.Name) {
				continue
			}
			items = append(items, service.ListItemOf(cluster.Name+" "+user.Name, func(state *userModel) {
				state.ClusterID, state.Name = types.StringValue(cluster.ID), types.StringValue(user.Name)
				state.ID, state.Role = state.Name, types.StringValue(user.Role)
			}))
		}
		return items, err
	})
}

func liveClusters(ctx context.Context, client service.Lookups, org string) ([]fly.Cluster, error) {
	clusters, err := client.ListClusters(ctx, org)
	slices.SortStableFunc(clusters, func(a, b fly.Cluster) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(clusters, fly.Cluster.IsGone), err
}

// streamInClusters calls find for each cluster that the query covers, and streams the results.
func streamInClusters(
	ctx context.Context, r *service.Keyed, req list.ListRequest, stream *list.ListResultsStream,
	find func(context.Context, fly.Cluster) ([]service.ListItem, error),
) {
	var diags diag.Diagnostics
	places := framework.MapSlice(clustersToList(ctx, r, req, &diags), func(cluster fly.Cluster) service.ListPlace {
		return service.ListPlace{Name: "the cluster " + cluster.Name, Find: func(ctx context.Context) ([]service.ListItem, error) {
			return find(ctx, cluster)
		}}
	})
	r.StreamPlaces(ctx, req, stream, diags, places)
}

func clustersToList(ctx context.Context, r *service.Keyed, req list.ListRequest, diags *diag.Diagnostics) []fly.Cluster {
	var id types.String
	diags.Append(req.Config.GetAttribute(ctx, path.Root("cluster_id"), &id)...)
	if framework.IsSet(id) {
		return []fly.Cluster{{ID: id.ValueString(), Name: id.ValueString()}}
	}
	org := r.OrgToList(ctx, req, diags)
	if diags.HasError() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	clusters, err := liveClusters(ctx, r.Client, org)
	r.Failed(diags, "list the organization's clusters", err)
	return clusters
}
