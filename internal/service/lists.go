package service

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// ListSchema returns the schema of a list resource, which `terraform query` runs, for objects that
// belong to apps. Its arguments are org and app.
func ListSchema(description string) schema.Schema {
	listSchema := OrgListSchema(description)
	listSchema.Attributes["app"] = schema.StringAttribute{
		MarkdownDescription: "The one app to look in. Default: every app of the organization.", Optional: true, Validators: framework.NotEmpty(),
	}
	return listSchema
}

// OrgListSchema returns the schema of a list resource for an organization's apps. Its only argument is org.
func OrgListSchema(description string) schema.Schema {
	return schema.Schema{MarkdownDescription: description, Attributes: map[string]schema.Attribute{
		"org": schema.StringAttribute{MarkdownDescription: "The organization's slug. Default: the provider's.", Optional: true, Validators: framework.NotEmpty()},
	}}
}

// ListItem is one object that a list resource found.
type ListItem struct {
	// Name is what `terraform query` displays for the object.
	Name string
	// Fill sets the attributes of the result's resource, or at least its keys.
	Fill func(context.Context, *list.ListResult)
}

// ListItemInApp returns the ListItem of an object in an app. fill sets the resource's model, whose
// attributes start as null.
func ListItemInApp[Model any](name string, fill func(*Model)) ListItem {
	return ListItem{Name: name, Fill: func(ctx context.Context, result *list.ListResult) {
		state := framework.Decode[Model](ctx, result.Resource, &result.Diagnostics)
		fill(&state)
		result.Diagnostics.Append(result.Resource.Set(ctx, state)...)
	}}
}

// StreamList calls find for each app that the query covers, and streams the results.
func (r *Keyed) StreamList(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream, find func(ctx context.Context, app string) ([]ListItem, error)) {
	stream.Results = func(push func(list.ListResult) bool) {
		var diags diag.Diagnostics
		apps, explicit := r.appsToList(ctx, req, &diags)
		remaining := req.Limit
		for _, app := range apps {
			appCtx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
			results, err := find(appCtx, app)
			if err = r.Apps.ConfirmAppGone(appCtx, app, err); !explicit && errors.Is(err, fly.ErrAppGone) {
				err = nil // The app was deleted after the apps were listed.
			}
			cancel()
			if framework.Failed(&diags, "list "+r.TypeName+" in the app "+app, err) {
				break
			}
			for _, item := range results {
				if remaining--; !push(r.newListResult(ctx, req, item)) || remaining == 0 {
					return
				}
			}
		}
		if diags.HasError() {
			push(list.ListResult{Diagnostics: diags})
		}
	}
}

func (r *Keyed) newListResult(ctx context.Context, req list.ListRequest, item ListItem) list.ListResult {
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	result := req.NewListResult(ctx)
	result.DisplayName = item.Name
	// Every attribute starts null, as at an import, so that Fill can load the resource's model.
	objectType, _ := result.Resource.Raw.Type().(tftypes.Object)
	nulls := make(map[string]tftypes.Value, len(objectType.AttributeTypes))
	for name, attributeType := range objectType.AttributeTypes {
		nulls[name] = tftypes.NewValue(attributeType, nil)
	}
	result.Resource.Raw = tftypes.NewValue(objectType, nulls)
	item.Fill(ctx, &result)
	r.StoreIdentity(ctx, tfsdk.State(*result.Resource), result.Identity, &result.Diagnostics)
	return result
}

// appsToList returns the app that the query's app argument names, with explicit set, or else every
// app of the organization.
func (r *Resource) appsToList(ctx context.Context, req list.ListRequest, diags *diag.Diagnostics) (names []string, explicit bool) {
	var app, org types.String
	diags.Append(req.Config.GetAttribute(ctx, path.Root("org"), &org)...)
	if _, hasApp := req.Config.Schema.GetAttributes()["app"]; hasApp {
		diags.Append(req.Config.GetAttribute(ctx, path.Root("app"), &app)...)
	}
	if framework.IsSet(app) {
		return []string{app.ValueString()}, true
	}
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	slug, err := r.ResolveOrg(ctx, org.ValueString())
	var apps []fly.App
	if err == nil {
		apps, err = r.Client.ListApps(ctx, slug)
	}
	framework.Failed(diags, "list the organization's apps", err)
	for _, app := range apps {
		names = append(names, app.Name)
	}
	slices.Sort(names)
	return names, false
}
