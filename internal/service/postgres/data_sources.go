package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/datasourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type clusterData struct{ service.DataSource }

var (
	_ datasource.DataSourceWithConfigure        = (*clusterData)(nil)
	_ datasource.DataSourceWithConfigValidators = (*clusterData)(nil)
)

// NewClusterDataSource is the data source fly_postgres_cluster.
func NewClusterDataSource() datasource.DataSource {
	return &clusterData{service.DataSource{TypeName: "fly_postgres_cluster"}}
}

type foundCluster struct {
	ID             string `tfsdk:"id"`
	Org            string `tfsdk:"org"`
	Name           string `tfsdk:"name"`
	Region         string `tfsdk:"region"`
	MajorVersion   string `tfsdk:"pg_major_version"`
	PostGISEnabled bool   `tfsdk:"postgis_enabled"`
	clusterFacts
}

func (*clusterData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := data.Attributes{
		"id": data.OptionalString("The cluster's ID."), "name": data.OptionalString("Its name."),
		"org":    data.OptionalString("The organization in which to look for `name`. Default: the provider's."),
		"region": data.String("Its region."), "pg_major_version": data.String("Its version of Postgres."), "postgis_enabled": data.Bool("Whether it offers PostGIS."),
	}
	for _, name := range []string{"status", "current_plan", "host", "pooler_host"} {
		attributes[name] = data.String(factDescriptions[name])
	}
	for _, name := range []string{"current_disk_size_gb", "port", "pooler_port"} {
		attributes[name] = data.Int64(factDescriptions[name])
	}
	resp.Schema = schema.Schema{MarkdownDescription: "Reads a Managed Postgres cluster, by `id` or by `name`." + service.NotRunAgainstFly, Attributes: attributes}
}

func (*clusterData) ConfigValidators(context.Context) []datasource.ConfigValidator {
	return []datasource.ConfigValidator{datasourcevalidator.ExactlyOneOf(path.MatchRoot("id"), path.MatchRoot("name"))}
}

func (d *clusterData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	id, name, org := data.StringArgument(ctx, req, resp, "id"), data.StringArgument(ctx, req, resp, "name"), data.StringArgument(ctx, req, resp, "org")
	data.Read(ctx, resp, "the Postgres cluster "+id+name, func(ctx context.Context) (found foundCluster, err error) {
		if id == "" {
			if id, err = d.find(ctx, org, name); err != nil {
				return found, err
			}
		}
		cluster, err := d.Postgres.Get(ctx, lifecycle.Ref{ID: id})
		found = foundCluster{
			ID: id, Org: cmp.Or(org, cluster.Organization.Slug), Name: cluster.Name, Region: cluster.Region, MajorVersion: cluster.MajorVersion, PostGISEnabled: cluster.PostGISEnabled,
		}
		found.fromAPI(cluster)
		return found, err
	})
}

func (d *clusterData) find(ctx context.Context, org, name string) (id string, err error) {
	if org, err = d.ResolveOrg(ctx, org); err != nil {
		return "", err
	}
	clusters, err := d.Client.ListClusters(ctx, org)
	clusters = slices.DeleteFunc(clusters, func(cluster fly.Cluster) bool { return cluster.Name != name || cluster.IsGone() })
	if err == nil && len(clusters) != 1 {
		err = fmt.Errorf("the organization %s has %s of that name; `fly mpg list` shows their IDs", org, fly.Count(len(clusters), "cluster"))
	}
	if err != nil {
		return "", err
	}
	return clusters[0].ID, nil
}

type backupsData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*backupsData)(nil)

// NewBackupsDataSource is the data source fly_postgres_backups.
func NewBackupsDataSource() datasource.DataSource {
	return &backupsData{service.DataSource{TypeName: "fly_postgres_backups"}}
}

type backup struct {
	ID         string `tfsdk:"id"`
	Type       string `tfsdk:"type"`
	Status     string `tfsdk:"status"`
	SizeBytes  int64  `tfsdk:"size_bytes"`
	StartedAt  string `tfsdk:"started_at"`
	FinishedAt string `tfsdk:"finished_at"`
}

type foundBackups struct {
	ClusterID string   `tfsdk:"cluster_id"`
	Backups   []backup `tfsdk:"backups"`
}

func (*backupsData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists the backups of a Managed Postgres cluster." + service.NotRunAgainstFly, Attributes: data.Attributes{
		"cluster_id": data.RequiredString("The cluster's ID."),
		"backups": data.ObjectList("The backups, newest first.", data.Attributes{
			"id": data.String("The backup's ID."), "type": data.String("`full`, `incr` or `diff`."), "status": data.String("Its status, such as `completed`."),
			"size_bytes": data.Int64("Its size in bytes."), "started_at": data.String("When it began."), "finished_at": data.String("When it ended, or an empty string."),
		}),
	}}
}

func (d *backupsData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	id := data.StringArgument(ctx, req, resp, "cluster_id")
	data.Read(ctx, resp, "the backups of the cluster "+id, func(ctx context.Context) (foundBackups, error) {
		backups, err := d.Client.ListBackups(ctx, id)
		slices.SortStableFunc(backups, func(a, b fly.Backup) int { return cmp.Compare(b.StartedAt, a.StartedAt) })
		return foundBackups{id, framework.MapSlice(backups, func(each fly.Backup) backup { return backup(each) })}, err
	})
}
