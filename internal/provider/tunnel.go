package provider

import (
	"cmp"
	"context"
	"log"
	"net/url"
	"strings"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tunnel"
)

// newRoute changes the client's options so that Machines API calls go through the tunnel.
func (p *Provider) newRoute(options fly.Options, config model, org string) fly.Options {
	public := options
	// An old configuration may set the endpoint to a local proxy, which is not an address inside the tunnel.
	if isInternal(options.Endpoint) {
		public.Endpoint, public.Unusable = fly.ParseEndpoint(fly.PublicEndpoint)
	} else {
		options.Endpoint, options.Unusable = fly.ParseEndpoint(fly.InternalEndpoint)
	}
	client := fly.New(public)
	route := tunnel.New(tunnel.Options{
		Client:    client,
		Org:       cmp.Or(strings.TrimSpace(config.TunnelOrg.ValueString()), org),
		Region:    strings.TrimSpace(config.TunnelRegion.ValueString()),
		Transport: tunnel.Transport(config.TunnelTransport.ValueString()),
		Warn:      p.warnings.add,
		Log:       func(ctx context.Context, message string) { tflog.Info(ctx, message) },
	})
	p.onClose(func() {
		defer client.Close()
		// Terraform no longer accepts diagnostics at this point, but it still records the log.
		if err := route.Close(); err != nil {
			log.Printf("[WARN] %v", err)
		}
	})
	options.Route = route
	return options
}

func isInternal(endpoint *url.URL) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(endpoint.Hostname()), "."), ".internal")
}
