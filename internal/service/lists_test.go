package service_test

import (
	"context"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type thingModel struct {
	App types.String `tfsdk:"app"`
	ID  types.String `tfsdk:"id"`
}

// listThings runs a query in acme, and returns the identity of each result as "app,id". app is a string or nil.
func listThings(app any, limit int64) func(context.Context, *fake.API) (any, error) {
	return func(ctx context.Context, api *fake.API) (any, error) {
		listSchema := service.ListSchema("Lists things.")
		config := tftypes.NewValue(listSchema.Type().TerraformType(ctx), map[string]tftypes.Value{
			"org": tftypes.NewValue(tftypes.String, "acme"), "app": tftypes.NewValue(tftypes.String, app),
		})
		req := list.ListRequest{
			Config: tfsdk.Config{Schema: listSchema, Raw: config}, Limit: limit,
			ResourceSchema: thingSchema, ResourceIdentitySchema: thingIdentitySchema(ctx),
		}
		var stream list.ListResultsStream
		newResource(api).StreamList(ctx, req, &stream, func(_ context.Context, app string) ([]service.ListItem, error) {
			ids, err := fake.List[string](api, "Find", app)
			return framework.MapSlice(ids, func(id string) service.ListItem {
				return service.ListItemOf(id, func(m *thingModel) { m.App, m.ID = types.StringValue(app), types.StringValue(id) })
			}), err
		})
		var found []string
		for result := range stream.Results {
			if err := asError(result.Diagnostics); err != nil {
				return found, err
			}
			var identity thing
			if err := asError(result.Identity.Get(ctx, &identity)); err != nil {
				return found, err
			}
			found = append(found, identity.App+","+identity.ID)
		}
		return found, nil
	}
}

func TestListOfAnOrganization(t *testing.T) {
	apps := []fly.App{{Name: "shop"}, {Name: "blog"}}
	fake.Cases{
		"the apps come in order, up to the limit": {
			Script: fake.Script{"ListApps acme": {apps}, "Find": {[]string{"1", "2"}}}, Want: []string{"blog,1", "blog,2", "shop,1"},
		},
		"an app that was deleted meanwhile is skipped": {
			Script: fake.Script{"ListApps acme": {apps}, "Find blog": {fake.ErrNotFound}, "ConfirmAppGone": {fly.ErrAppGone}, "Find shop": {[]string{"1"}}},
			Want:   []string{"shop,1"},
		},
		"an app that fails does not end the rest": {
			Script: fake.Script{"ListApps acme": {apps}, "Find blog": {fake.ErrForbidden}, "Find shop": {[]string{"1"}}}, Want: []string{"shop,1"},
		},
		"it is an error if all fail": {Script: fake.Script{"ListApps acme": {apps}, "Find": {fake.ErrForbidden}}, ErrText: "the app blog"},
		"the apps cannot be listed":  {Script: fake.Script{"ListApps acme": {fake.ErrForbidden}}, ErrText: "HTTP 403"},
	}.Run(t, listThings(nil, 3))
}

func TestListOfOneApp(t *testing.T) {
	fake.Cases{
		"no other app is read":    {Script: fake.Script{"Find shop": {[]string{"1", "2"}}}, Want: []string{"shop,1", "shop,2"}},
		"its absence is an error": {Script: fake.Script{"Find shop": {fake.ErrNotFound}, "ConfirmAppGone": {fly.ErrAppGone}}, ErrText: "does not exist"},
	}.Run(t, listThings("shop", 0))
}
