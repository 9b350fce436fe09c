package ip

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/reported"
)

// NewList lists addresses for terraform query.
func NewList() list.ListResource { return newResource() }

func (*ipResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = tfconv.ListSchema("Lists the addresses through which apps are reached.")
}

func (r *ipResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(ctx context.Context, app string) ([]tfconv.Found, error) {
		ips, err := r.Client.ListIPs(ctx, app)
		slices.SortFunc(ips, func(a, b fly.IP) int { return cmp.Compare(a.Address, b.Address) })
		return reported.Each(ips, func(ip fly.IP) tfconv.Found {
			return tfconv.FoundIn(app+" "+ip.Address, func(state *model) tfconv.Identity {
				state.App = types.StringValue(app)
				state.adopt(ip)
				return state.identity()
			})
		}), err
	})
}
