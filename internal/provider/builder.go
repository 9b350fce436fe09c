package provider

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/build"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/logs"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

func buildkitTLSAttribute() schema.Attribute {
	pem := func(description string) schema.Attribute {
		return schema.StringAttribute{MarkdownDescription: description, Optional: true}
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: "TLS for `buildkit_address`. Each value is text in PEM, not a path.",
		Optional:            true, Sensitive: true,
		Attributes: map[string]schema.Attribute{
			"ca":   pem("The authority that signed the daemon's certificate. Default: those of the system."),
			"cert": pem("The client's certificate, if the daemon asks for one."),
			"key":  pem("That certificate's private key."),
		},
	}
}

// newBuilder returns what builds images. A value that only it needs, and that is not known yet, leaves the rest of the provider usable.
func (p *Provider) newBuilder(config model, api fly.Options, client *fly.Client, images *registry.Client, quoting logs.Options, diags *diag.Diagnostics) *build.Builder {
	if api.Unusable != nil || config.BuildkitAddress.IsUnknown() || config.DepotEndpoint.IsUnknown() || !framework.IsWhollyKnown(config.BuildkitTLS) {
		return build.New(build.Options{Unusable: framework.ErrConfigUnknown})
	}
	return build.New(build.Options{
		API: client, Registry: images, Token: api.Token,
		Daemon:    p.daemon(config, diags),
		Depot:     p.endpoint(config.DepotEndpoint, "depot_endpoint", fly.PublicDepotEndpoint, fly.ParseDepotEndpoint, diags),
		UserAgent: api.UserAgent, RequestTimeout: api.RequestTimeout, Policy: retry.PolicyOf(client),
		Lines: quoting.Lines, QuotesDespiteSecrets: quoting.DespiteSecrets,
		Log: func(ctx context.Context, message string) { tflog.Info(ctx, message) },
	})
}

// daemon returns the BuildKit daemon that the configuration names, or nil.
func (p *Provider) daemon(config model, diags *diag.Diagnostics) *build.Daemon {
	const argument = "buildkit_address"
	address, variable := p.setting(config.BuildkitAddress, variableOf(argument))
	if address == "" {
		return nil
	}
	var secured *build.TLS
	if !config.BuildkitTLS.IsNull() {
		pem := func(name string) string {
			return framework.Attribute[types.String](config.BuildkitTLS.Attributes(), name).ValueString()
		}
		secured = &build.TLS{CA: pem("ca"), Cert: pem("cert"), Key: pem("key")}
	}
	daemon, err := build.NewDaemon(address, secured)
	switch {
	case errors.Is(err, build.ErrInvalidTLS):
		diags.AddAttributeError(path.Root("buildkit_tls"), "Invalid buildkit_tls", framework.Explain(err))
	case err != nil:
		diags.AddAttributeError(path.Root(argument), "Invalid address in "+cmp.Or(variable, argument), framework.Explain(err))
	}
	return &daemon
}
