package volume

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

// NewList lists volumes for terraform query.
func NewList() list.ListResource { return newResource() }

func (*volumeResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.ListSchema("Lists volumes.")
}

func (r *volumeResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(ctx context.Context, app string) ([]service.ListItem, error) {
		volumes, err := liveVolumes(ctx, r.Client, app)
		return framework.MapSlice(volumes, func(volume fly.Volume) service.ListItem {
			return service.ListItemOf(app+" "+volume.Name, func(state *model) {
				state.App = types.StringValue(app)
				state.fromAPI(volume)
			})
		}), err
	})
}

func liveVolumes(ctx context.Context, client service.Lookups, app string) ([]fly.Volume, error) {
	volumes, err := client.ListVolumes(ctx, app)
	slices.SortFunc(volumes, func(a, b fly.Volume) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return slices.DeleteFunc(volumes, fly.Volume.IsGone), err
}
