package ip

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// NewList lists addresses for terraform query.
func NewList() list.ListResource { return newResource() }

func (*ipResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.ListSchema("Lists the addresses through which apps are reached.")
}

func (r *ipResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(ctx context.Context, app string) ([]service.ListItem, error) {
		ips, err := r.Client.ListIPs(ctx, app)
		slices.SortFunc(ips, func(a, b fly.IP) int { return cmp.Compare(a.Address, b.Address) })
		return framework.MapSlice(ips, func(ip fly.IP) service.ListItem {
			return service.ListItemInApp(app+" "+ip.Address, func(state *model) {
				state.App = types.StringValue(app)
				state.fromAPI(ip)
			})
		}), err
	})
}
