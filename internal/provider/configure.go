package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/logs"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// Configure builds the API client. It makes no request, so it cannot hang.
func (p *Provider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	diags := &resp.Diagnostics
	config := framework.Decode[model](ctx, req.Config, diags)
	options := fly.Options{
		UserAgent:      fmt.Sprintf("terraform-provider-fly/%s Terraform/%s", p.version, req.TerraformVersion),
		RequestTimeout: cmp.Or(field.DurationOf(config.RequestTimeout), fly.DefaultRequestTimeout),
		MaxRetries:     fly.DefaultMaxRetries,
		Timing:         p.Timing,
		Transport:      p.Transport,
		Log:            logAttempt,
	}
	if framework.IsSet(config.MaxRetries) {
		options.MaxRetries = int(config.MaxRetries.ValueInt64())
	}
	org, _ := p.setting(config.Org, "FLY_ORG")

	if config.connectionIsUnknown() {
		// Falling back on an environment variable could send the plan's calls to a different account than the apply's.
		options.Unusable = framework.ErrConfigUnknown
	} else {
		options.Token = p.token(config, diags)
		options.Endpoint = p.endpoint(config.Endpoint, "fly_http_endpoint", fly.PublicEndpoint, fly.ParseEndpoint, diags)
		options.GraphQLEndpoint = p.endpoint(config.GraphQLEndpoint, "fly_graphql_endpoint", fly.PublicGraphQLEndpoint, fly.ParseGraphQLEndpoint, diags)
	}
	if diags.HasError() {
		return
	}
	if config.UseTunnel.ValueBool() && options.Unusable == nil {
		options = p.newRoute(options, config, org)
	}

	client := fly.New(options)
	p.onClose(client.Close)
	crashWatch := lifecycle.DefaultCrashWatch
	if framework.IsSet(config.CrashWatch) {
		crashWatch = field.DurationOf(config.CrashWatch)
	}
	quoting := logs.Options{Lines: logs.DefaultLines}
	if !config.FailureLogLines.IsNull() {
		// A value that is not known may be meant to keep logs out, and counts as 0.
		quoting = logs.Options{Lines: int(config.FailureLogLines.ValueInt64()), DespiteSecrets: true}
	}
	dependencies := service.NewDependencies(client, crashWatch, quoting)
	dependencies.Org, dependencies.ConfigUnknown = org, config.connectionIsUnknown()
	dependencies.Registry = p.newRegistry(ctx, config, options, client, diags)
	dependencies.Builder = p.newBuilder(config, options, client, dependencies.Registry, quoting, diags)
	if diags.HasError() {
		return
	}
	p.dependencies.Store(dependencies)
	resp.ResourceData, resp.DataSourceData, resp.ListResourceData = dependencies, dependencies, dependencies
	resp.ActionData, resp.EphemeralResourceData = dependencies, dependencies
}

// connectionIsUnknown reports whether an endpoint, the token or the tunnel is not known until apply.
func (m model) connectionIsUnknown() bool {
	tunnelUnknown := m.TunnelOrg.IsUnknown() || m.TunnelRegion.IsUnknown() || m.TunnelTransport.IsUnknown() || m.Org.IsUnknown()
	return m.Token.IsUnknown() || m.Endpoint.IsUnknown() || m.GraphQLEndpoint.IsUnknown() ||
		m.UseTunnel.IsUnknown() || m.UseTunnel.ValueBool() && tunnelUnknown
}

// setting returns the argument's value if it has one. Otherwise it returns the value and the name of
// the first environment variable that is set.
func (p *Provider) setting(argument types.String, variables ...string) (value, variable string) {
	if value = strings.TrimSpace(argument.ValueString()); value != "" || argument.IsUnknown() {
		return value, ""
	}
	for _, variable = range variables {
		if value = strings.TrimSpace(p.Getenv(variable)); value != "" {
			return value, variable
		}
	}
	return "", ""
}

// variableOf returns the environment variable that stands in for an argument.
func variableOf(argument string) string {
	return "FLY_" + strings.ToUpper(strings.TrimPrefix(argument, "fly_"))
}

func (p *Provider) token(config model, diags *diag.Diagnostics) fly.Token {
	const argument = "fly_api_token"
	text, variable := p.setting(config.Token, "FLY_API_TOKEN", "FLY_ACCESS_TOKEN")
	token, err := fly.ParseToken(text)
	switch {
	case text == "":
		diags.AddAttributeError(path.Root(argument), "No Fly API token",
			"Make a token with `fly tokens create org`, and set it as FLY_API_TOKEN or as fly_api_token in the provider block.")
	case err != nil:
		diags.AddAttributeError(path.Root(argument), "Malformed token in "+cmp.Or(variable, argument), framework.Explain(err))
	}
	return token
}

func (p *Provider) endpoint(value types.String, argument, fallback string, parse func(string) (*url.URL, error), diags *diag.Diagnostics) *url.URL {
	text, variable := p.setting(value, variableOf(argument))
	endpoint, err := parse(cmp.Or(text, fallback))
	if err != nil {
		diags.AddAttributeError(path.Root(argument), "Invalid endpoint in "+cmp.Or(variable, argument), framework.Explain(err))
	}
	return endpoint
}

func logAttempt(ctx context.Context, attempt fly.Attempt) {
	fields := map[string]any{
		"method": attempt.Method, "path": attempt.Path, "status": attempt.Status,
		"fly_request_id": attempt.RequestID, "duration_ms": attempt.Took.Milliseconds(),
	}
	if attempt.Err != nil {
		fields["error"] = attempt.Err.Error()
	}
	tflog.Debug(ctx, "Fly API call", fields)
}
