package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

type model struct {
	Token            types.String `tfsdk:"fly_api_token"`
	Endpoint         types.String `tfsdk:"fly_http_endpoint"`
	GraphQLEndpoint  types.String `tfsdk:"fly_graphql_endpoint"`
	RegistryEndpoint types.String `tfsdk:"fly_registry_endpoint"`
	RegistryAuth     types.List   `tfsdk:"registry_auth"`
	BuildkitAddress  types.String `tfsdk:"buildkit_address"`
	BuildkitTLS      types.Object `tfsdk:"buildkit_tls"`
	DepotEndpoint    types.String `tfsdk:"depot_endpoint"`
	Org              types.String `tfsdk:"org"`
	RequestTimeout   types.String `tfsdk:"request_timeout"`
	MaxRetries       types.Int64  `tfsdk:"max_retries"`
	CrashWatch       types.String `tfsdk:"crash_watch"`
	FailureLogLines  types.Int64  `tfsdk:"failure_log_lines"`
	UseTunnel        types.Bool   `tfsdk:"useinternaltunnel"`
	TunnelOrg        types.String `tfsdk:"internaltunnelorg"`
	TunnelRegion     types.String `tfsdk:"internaltunnelregion"`
	TunnelTransport  types.String `tfsdk:"tunnel_transport"`
}

func (*Provider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	text := func(doc string, validators ...validator.String) schema.Attribute {
		return schema.StringAttribute{MarkdownDescription: doc, Optional: true, Validators: validators}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Builds and deploys Fly.io apps, and manages their images, machines, addresses, volumes, secrets, certificates, Postgres, Redis and buckets.",
		Attributes: map[string]schema.Attribute{
			"fly_api_token": schema.StringAttribute{
				MarkdownDescription: "A Fly.io API token, in any form that flyctl prints. Default: `FLY_API_TOKEN`, then `FLY_ACCESS_TOKEN`.",
				Optional:            true, Sensitive: true,
			},
			"fly_http_endpoint": text("The address of the Machines API, with or without a scheme or `/v1`. Without a scheme it uses HTTPS, except for a loopback, private-range, " +
				"`.internal` or `.flycast` host. Only those hosts may use plain HTTP. Default: `FLY_HTTP_ENDPOINT`, then `https://api.machines.dev`."),
			"fly_graphql_endpoint": text("The address of the GraphQL API. Releases and logs use its host. Default: `FLY_GRAPHQL_ENDPOINT`, then `https://api.fly.io/graphql`."),
			"fly_registry_endpoint": text("The address of Fly's image registry, by the same rule for plain HTTP as `fly_http_endpoint`. References call it `registry.fly.io` all the same. " +
				"Default: `FLY_REGISTRY_ENDPOINT`, then `registry.fly.io`."),
			"registry_auth": registryAuthAttribute(),
			"buildkit_address": text("A BuildKit daemon that `fly_image_build` uses in place of Fly's builder, as `unix://PATH` or `tcp://HOST:PORT`. " +
				"Without `buildkit_tls`, `tcp` follows the same rule as plain HTTP in `fly_http_endpoint`. Default: `FLY_BUILDKIT_ADDRESS`."),
			"buildkit_tls":   buildkitTLSAttribute(),
			"depot_endpoint": text("The address of the API of Fly's builder, which Depot runs. Default: `FLY_DEPOT_ENDPOINT`, then `https://api.depot.dev`."),
			"org": text("The organization for new apps that do not set `org`. Changing it does not move existing apps. " +
				"Default: `FLY_ORG`, then the token's only organization, then `personal`."),
			"request_timeout": text("How long one request may take, as a duration. Default `30s`.", framework.Duration{AtLeast: time.Millisecond}),
			"max_retries": schema.Int64Attribute{
				MarkdownDescription: "How many times a failed call is retried, where that is safe. Retries after a rate limit do not count. Default 6.",
				Optional:            true, Validators: []validator.Int64{int64validator.Between(0, 100)},
			},
			"crash_watch": text("How long a machine without checks must stay up to count as healthy, as a duration. Default `5s`.", framework.Duration{}),
			"failure_log_lines": schema.Int64Attribute{
				MarkdownDescription: "How many of a failed machine's last log lines an error quotes. " +
					"By default it is 20 for an app without secrets, and no output is shown for any other: no log lines, " +
					"no output of checks, and none of `fly_machine_exec`. Setting it shows all three for every app, with the values that " +
					"the run knows masked. Fly does not give secrets back, so others may then be printed. With 0, no app's output is shown. " +
					"It also applies to a failed step of a build, whose output is withheld by default only if it mounts a secret.",
				Optional: true, Validators: []validator.Int64{int64validator.Between(0, 100)},
			},
			"useinternaltunnel": schema.BoolAttribute{
				MarkdownDescription: "Reaches the Machines API through a userspace WireGuard tunnel into Fly's private network. Every resource works without it. Default `false`.",
				Optional:            true,
			},
			"internaltunnelorg":    text("The organization whose network the tunnel joins. Default: the provider's."),
			"internaltunnelregion": text("The region of the tunnel's gateway. Default: the nearest."),
			"tunnel_transport": text("The tunnel's transport: `udp`, `websocket`, or `auto` for whichever works. Default `auto`.",
				stringvalidator.OneOf("auto", "udp", "websocket")),
		},
	}
}
