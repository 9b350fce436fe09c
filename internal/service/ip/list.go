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
			return service.ListItemOf(app+" "+ip.Address, func(state *model) {
				state.App = types.StringValue(app)
				state.fromAPI(ip)
			})
		}), err
	})
}

// NewEgressList lists pairs of egress addresses for terraform query.
func NewEgressList() list.ListResource { return newEgressResource() }

func (*egressResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.ListSchema("Lists pairs of egress addresses. Fly does not say which two were made together, " +
		"so those of a region are paired in the order of its list. An address without a partner is left out.")
}

func (r *egressResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(ctx context.Context, app string) ([]service.ListItem, error) {
		ips, err := r.Client.ListEgressIPs(ctx, app)
		pairs, _ := fly.PairEgress(ips)
		return framework.MapSlice(pairs, func(pair fly.RegionalPair) service.ListItem {
			return service.ListItemOf(app+" "+pair.V4, func(state *egressModel) {
				state.App, state.Region = types.StringValue(app), types.StringValue(pair.Region)
				state.ID, state.V4, state.V6 = types.StringValue(pair.V4), types.StringValue(pair.V4), types.StringValue(pair.V6)
			})
		}), err
	})
}
