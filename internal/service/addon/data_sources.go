package addon

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type (
	redisData  struct{ service.DataSource }
	bucketData struct{ service.DataSource }
)

var (
	_ datasource.DataSourceWithConfigure = (*redisData)(nil)
	_ datasource.DataSourceWithConfigure = (*bucketData)(nil)
)

// NewRedisDataSource is the data source fly_redis.
func NewRedisDataSource() datasource.DataSource {
	return &redisData{service.DataSource{TypeName: "fly_redis"}}
}

// NewBucketDataSource is the data source fly_tigris_bucket.
func NewBucketDataSource() datasource.DataSource {
	return &bucketData{service.DataSource{TypeName: "fly_tigris_bucket"}}
}

// found holds the attributes that both data sources have.
type found struct {
	Name string `tfsdk:"name"`
	Org  string `tfsdk:"org"`
	ID   string `tfsdk:"id"`
}

func dataSchema(description string, attributes data.Attributes) schema.Schema {
	attributes["name"] = data.RequiredString("Its name at Fly.")
	attributes["org"] = data.OptionalString("The organization's slug. Default: the provider's.")
	attributes["id"] = data.String("The add-on's ID at Fly.")
	return schema.Schema{MarkdownDescription: description + restsOnGraphQL, Attributes: attributes}
}

func find(ctx context.Context, d *service.Dependencies, kind fly.AddOnType, namedOrg, name string) (fly.AddOn, found, error) {
	slug, err := d.ResolveOrg(ctx, namedOrg)
	if err != nil {
		return fly.AddOn{}, found{}, err
	}
	org, err := d.Client.GetOrganization(ctx, slug)
	if err != nil {
		return fly.AddOn{}, found{}, err
	}
	addOn, err := d.AddOns.Find(ctx, org.RawSlug, kind, name)
	return addOn, found{Name: name, Org: slug, ID: addOn.ID}, err
}

// reportedFlag is null for an option that Fly does not report.
func reportedFlag(options fly.Object, name string) types.Bool {
	if value, isReported := options[name].(bool); isReported {
		return types.BoolValue(value)
	}
	return types.BoolNull()
}

type redisDetails struct {
	found
	Region      string     `tfsdk:"region"`
	Plan        string     `tfsdk:"plan"`
	ReadRegions []string   `tfsdk:"read_regions"`
	Eviction    types.Bool `tfsdk:"eviction"`
	URL         string     `tfsdk:"url"`
}

func (*redisData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataSchema("Reads an Upstash Redis database by its name.", data.Attributes{
		"region":       data.String("Its primary region."),
		"plan":         data.String("The plan that it has now."),
		"read_regions": data.StringList("The regions of its read replicas, sorted."),
		"eviction":     data.Bool("Whether it evicts keys when it is full. It is null if Fly does not say."),
		"url": schema.StringAttribute{
			MarkdownDescription: "Its URL with the password, for a secret such as `REDIS_URL`. It is stored in state.",
			Computed:            true, Sensitive: true,
		},
	})
}

func (d *redisData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	org, name := data.StringArgument(ctx, req, resp, "org"), data.StringArgument(ctx, req, resp, "name")
	data.Read(ctx, resp, "the Redis database "+name, func(ctx context.Context) (redisDetails, error) {
		addOn, common, err := find(ctx, d.Dependencies, fly.Redis, org, name)
		if err == nil && addOn.URL == "" {
			// A fly_secrets would take a null URL for a secret to remove.
			err = errors.New("its URL is not shown; wait until it is ready, and use a token that is not read-only")
		}
		regions := append([]string{}, addOn.ReadRegions...)
		slices.Sort(regions)
		return redisDetails{
			found: common, Region: addOn.Region, Plan: addOn.Plan.DisplayName, ReadRegions: regions,
			Eviction: reportedFlag(addOn.Options, "eviction"), URL: addOn.URL,
		}, err
	})
}

type bucketDetails struct {
	found
	Public       types.Bool   `tfsdk:"public"`
	CustomDomain types.String `tfsdk:"custom_domain"`
	Endpoint     string       `tfsdk:"endpoint"`
}

func (*bucketData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataSchema("Reads a Tigris bucket by its name. It has no keys, because Fly gives them only at create.", data.Attributes{
		"public":        data.Bool("Whether anybody can read its objects. It is null if Fly does not say."),
		"custom_domain": data.String("The hostname that serves its objects, or `\"\"` for none. It is null if Fly does not say."),
		"endpoint":      data.String("The URL of the S3 API."),
	})
}

func (d *bucketData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	org, name := data.StringArgument(ctx, req, resp, "org"), data.StringArgument(ctx, req, resp, "name")
	data.Read(ctx, resp, "the bucket "+name, func(ctx context.Context) (bucketDetails, error) {
		addOn, common, err := find(ctx, d.Dependencies, fly.Tigris, org, name)
		details := bucketDetails{found: common, Public: reportedFlag(addOn.Options, "public"), Endpoint: defaultEndpoint}
		if domain, isReported := addOn.Options.Get("website", "domain_name").(string); isReported {
			details.CustomDomain = types.StringValue(domain)
		}
		return details, err
	})
}
