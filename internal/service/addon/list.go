package addon

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/list"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// NewRedisList lists Redis databases for terraform query.
func NewRedisList() list.ListResource { return newRedis() }

// NewBucketList lists buckets for terraform query.
func NewBucketList() list.ListResource { return newBucket() }

func (b *base) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.OrgListSchema("Lists an organization's " + b.noun + "s.")
}

func (r *redisResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.list(ctx, req, stream, r)
}

func (r *bucketResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.list(ctx, req, stream, r)
}

func (b *base) list(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream, reader service.Reader) {
	b.StreamOrgList(ctx, req, stream, func(ctx context.Context, org string) ([]service.ListItem, error) {
		addOns, err := b.Client.ListAddOns(ctx, org, b.kind)
		slices.SortFunc(addOns, func(a, b fly.AddOn) int { return cmp.Compare(a.Name, b.Name) })
		return framework.MapSlice(addOns, func(addOn fly.AddOn) service.ListItem {
			return b.ListItemByRead(req, reader, addOn.Name, addOn.ID)
		}), err
	})
}
