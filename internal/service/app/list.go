package app

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// NewList lists apps for terraform query.
func NewList() list.ListResource { return newResource() }

func (*appResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.OrgListSchema("Lists an organization's apps, apart from flyctl's builders.")
}

func (r *appResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(_ context.Context, name string) ([]service.ListItem, error) {
		return []service.ListItem{{Name: name, Fill: func(ctx context.Context, result *list.ListResult) {
			state := framework.Decode[model](ctx, result.Resource, &result.Diagnostics)
			state.Name = types.StringValue(name)
			if req.IncludeResource {
				framework.Failed(&result.Diagnostics, "read "+state.describe(), r.refresh(ctx, &state))
			}
			result.Diagnostics.Append(result.Resource.Set(ctx, state)...)
		}}}, nil
	})
}
