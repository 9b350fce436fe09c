package cert

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// NewList lists certificates for terraform query.
func NewList() list.ListResource { return newResource() }

func (*certResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.ListSchema("Lists the custom hostnames of apps.")
}

func (r *certResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(ctx context.Context, app string) (found []service.ListItem, err error) {
		hostnames, err := r.Client.ListCertificateHostnames(ctx, app)
		for _, hostname := range slices.Sorted(slices.Values(hostnames)) {
			var certificate fly.Certificate
			if req.IncludeResource && err == nil {
				certificate, err = r.Client.GetCertificate(ctx, app, hostname)
			}
			found = append(found, service.ListItemOf(app+" "+hostname, func(state *model) {
				state.App, state.Hostname = types.StringValue(app), types.StringValue(hostname)
				state.fromAPI(certificate)
			}))
		}
		return found, err
	})
}
