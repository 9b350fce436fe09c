package postgres

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const (
	clusterTimeout = 30 * time.Minute
	// These are flyctl's. They are sent because Fly documents no defaults of its own.
	defaultDiskGB  = 10
	defaultVersion = "16"
)

type clusterModel struct {
	Org                types.String   `tfsdk:"org"`
	Name               types.String   `tfsdk:"name"`
	Region             types.String   `tfsdk:"region"`
	Plan               types.String   `tfsdk:"plan"`
	DiskSizeGB         types.Int64    `tfsdk:"disk_size_gb"`
	MajorVersion       types.String   `tfsdk:"pg_major_version"`
	PostGISEnabled     types.Bool     `tfsdk:"postgis_enabled"`
	PoolMode           types.String   `tfsdk:"pool_mode"`
	SourceClusterID    types.String   `tfsdk:"source_cluster_id"`
	BackupID           types.String   `tfsdk:"backup_id"`
	RestoreTime        types.String   `tfsdk:"restore_time"`
	DeletionProtection types.Bool     `tfsdk:"deletion_protection"`
	ID                 types.String   `tfsdk:"id"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
	clusterFacts
}

// clusterFacts holds the computed attributes that the resource and the data source share.
type clusterFacts struct {
	Status            types.String `tfsdk:"status"`
	CurrentPlan       types.String `tfsdk:"current_plan"`
	CurrentDiskSizeGB types.Int64  `tfsdk:"current_disk_size_gb"`
	Host              types.String `tfsdk:"host"`
	Port              types.Int64  `tfsdk:"port"`
	PoolerHost        types.String `tfsdk:"pooler_host"`
	PoolerPort        types.Int64  `tfsdk:"pooler_port"`
}

var factDescriptions = map[string]string{
	"status":               "Its status, such as `ready`.",
	"current_plan":         "The plan that it has now, which can be changed in Fly's dashboard.",
	"current_disk_size_gb": "The size of its disk now, in GB. Fly grows it by itself.",
	"host":                 "The host for direct connections, which only the organization's private network reaches. It is null until the cluster is ready.",
	"port":                 "The port of `host`.",
	"pooler_host":          "The host of its connection pooler, or null on the plan `dev-256`, which has none.",
	"pooler_port":          "The port of `pooler_host`.",
}

// fromAPI keeps an endpoint that Fly leaves out, as it may while a cluster is not ready.
func (f *clusterFacts) fromAPI(cluster fly.Cluster) {
	f.Status, f.CurrentPlan, f.CurrentDiskSizeGB = types.StringValue(string(cluster.Status)), types.StringValue(cluster.Plan), types.Int64Value(cluster.DiskSizeGB)
	if direct := cluster.Endpoints.Primary.Direct; direct.Host != "" {
		f.Host, f.Port = types.StringValue(direct.Host), types.Int64Value(direct.Port)
	}
	if pooler := cluster.Pooler(); pooler.Host != "" {
		f.PoolerHost, f.PoolerPort = types.StringValue(pooler.Host), types.Int64Value(pooler.Port)
	} else if fly.IsDeveloperPlan(cluster.Plan) {
		f.PoolerHost, f.PoolerPort = types.StringNull(), types.Int64Null()
	}
}

// clusterPrivate holds what Fly last said of the arguments that have no current_ attribute.
type clusterPrivate struct {
	inCluster
	Name           string `json:"name"`
	Region         string `json:"region"`
	MajorVersion   string `json:"pg_major_version"`
	PostGISEnabled bool   `json:"postgis_enabled"`
}

func privateOf(cluster fly.Cluster) clusterPrivate {
	return clusterPrivate{inCluster{Org: cluster.Organization.Slug}, cluster.Name, cluster.Region, cluster.MajorVersion, cluster.PostGISEnabled}
}

func (m clusterModel) describe() string { return "the Postgres cluster " + m.Name.ValueString() }

func (*clusterResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	optional := func(doc string, validators ...validator.String) schema.StringAttribute {
		return schema.StringAttribute{MarkdownDescription: doc, Optional: true, Validators: append(validators, framework.NotEmpty()...)}
	}
	needsSource := stringvalidator.AlsoRequires(path.MatchRoot("source_cluster_id"))
	unlessCopied := stringvalidator.AtLeastOneOf(path.MatchRoot("source_cluster_id"))
	attributes := map[string]schema.Attribute{
		"org":    service.OrgAttribute("A copy is in its source's."),
		"name":   requiredString("A name that no other cluster of the organization has."),
		"region": optional("A region that offers Managed Postgres. Required, except for a copy.", unlessCopied),
		"plan":   optional("`basic`, `starter`, `launch`, `scale`, `performance`, `dev-256`, or a plan that Fly has added. Required, except for a copy.", unlessCopied),
		"disk_size_gb": schema.Int64Attribute{
			MarkdownDescription: "The first size of its disk, in GB. Default 10. On the plan `dev-256` it is at most 5, and Fly chooses the default.", Optional: true, Validators: []validator.Int64{int64validator.AtLeast(1)},
		},
		"pg_major_version": optional("The version of Postgres, such as `17`. Default `" + defaultVersion + "`."),
		"postgis_enabled":  schema.BoolAttribute{MarkdownDescription: "Makes the PostGIS extensions available. Default `false`.", Optional: true},
		"pool_mode": optional("`session` or `transaction`. Default: Fly's, which is `session`. Fly never reports it, so a change only records one that you made in the dashboard.",
			stringvalidator.OneOf("session", "transaction")),
		"source_cluster_id":   optional("Creates the cluster as a copy of this one, with its settings: a fork, or a restore if `backup_id` or `restore_time` is set. It can be removed afterwards."),
		"backup_id":           optional("The backup of the source to restore, from the data source `fly_postgres_backups`.", needsSource, stringvalidator.ConflictsWith(path.MatchRoot("restore_time"))),
		"restore_time":        optional("The time to restore the source to, such as `2026-03-01T12:00:00Z`.", needsSource),
		"deletion_protection": service.ProtectionAttribute("cluster"),
		"id":                  schema.StringAttribute{MarkdownDescription: "The cluster's ID.", Computed: true},
	}
	for _, name := range []string{"status", "current_plan", "host", "pooler_host"} {
		attributes[name] = schema.StringAttribute{MarkdownDescription: factDescriptions[name], Computed: true}
	}
	for _, name := range []string{"current_disk_size_gb", "port", "pooler_port"} {
		attributes[name] = schema.Int64Attribute{MarkdownDescription: factDescriptions[name], Computed: true}
	}
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion, Blocks: framework.TimeoutsBlock(ctx, clusterTimeout), Attributes: attributes,
		MarkdownDescription: "A Managed Postgres cluster. Fly bills it by its plan and its disk. Destroying it deletes all its databases for good, and may delete its backups.\n\n" +
			"Fly's API cannot change a cluster, so a changed argument is an error at plan, and never a replacement. " +
			"A change made in Fly's dashboard plans nothing, and you may then write the new value into the configuration." + service.NotRunAgainstFly,
	}
}
