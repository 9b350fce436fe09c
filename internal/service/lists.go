package service

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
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

// OrgListSchema returns the schema of a list resource for what belongs to an organization. Its only argument is org.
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

// ListItemOf returns the ListItem of an object. fill sets the resource's model, whose
// attributes start as null.
func ListItemOf[Model any](name string, fill func(*Model)) ListItem {
	return ListItem{Name: name, Fill: func(ctx context.Context, result *list.ListResult) {
		state := framework.Decode[Model](ctx, result.Resource, &result.Diagnostics)
		fill(&state)
		result.Diagnostics.Append(result.Resource.Set(ctx, state)...)
	}}
}

// ListItemByRead returns the ListItem of an object whose attributes are those that an import would give it.
// keys are the values of the resource's keys.
func (r *Keyed) ListItemByRead(req list.ListRequest, reader Reader, name string, keys ...string) ListItem {
	return ListItem{Name: name, Fill: func(ctx context.Context, result *list.ListResult) {
		for i, key := range r.Keys {
			result.Diagnostics.Append(result.Resource.SetAttribute(ctx, path.Root(key.Attribute), keys[i])...)
		}
		if !req.IncludeResource {
			return
		}
		state := tfsdk.State(*result.Resource)
		resp := resource.ReadResponse{State: state}
		framework.GivePrivateState(&resp)
		reader.Read(ctx, resource.ReadRequest{State: state, Private: resp.Private}, &resp)
		// The import that follows gives the warnings.
		result.Diagnostics.Append(resp.Diagnostics.Errors()...)
		if resp.State.Raw.IsNull() {
			framework.Failed(&result.Diagnostics, "read "+name, fly.ErrGone)
		} else {
			result.Resource.Raw = resp.State.Raw
		}
	}}
}

// Reader is a resource that can be refreshed.
type Reader interface {
	Read(context.Context, resource.ReadRequest, *resource.ReadResponse)
}

// ListPlace is an app, a cluster or an organization in which a list looks.
type ListPlace struct {
	// Name follows "in", as in "the app shop".
	Name string
	Find func(context.Context) ([]ListItem, error)
}

// StreamList calls find for each app that the query covers, and streams the results.
func (r *Keyed) StreamList(
	ctx context.Context, req list.ListRequest, stream *list.ListResultsStream, find func(ctx context.Context, app string) ([]ListItem, error),
) {
	var diags diag.Diagnostics
	apps, explicit := r.appsToList(ctx, req, &diags)
	r.StreamPlaces(ctx, req, stream, diags, framework.MapSlice(apps, func(app string) ListPlace {
		return ListPlace{Name: "the app " + app, Find: func(ctx context.Context) ([]ListItem, error) {
			items, err := find(ctx, app)
			if err = r.Apps.ConfirmAppGone(ctx, app, err); !explicit && errors.Is(err, fly.ErrAppGone) {
				return nil, nil // The app was deleted after the apps were listed.
			}
			return items, err
		}}
	}))
}

// StreamOrgList calls find for the organization that the query covers, and streams the results.
func (r *Keyed) StreamOrgList(
	ctx context.Context, req list.ListRequest, stream *list.ListResultsStream, find func(ctx context.Context, org string) ([]ListItem, error),
) {
	var diags diag.Diagnostics
	org := r.OrgToList(ctx, req, &diags)
	place := ListPlace{Name: "the organization " + org, Find: func(ctx context.Context) ([]ListItem, error) { return find(ctx, org) }}
	r.StreamPlaces(ctx, req, stream, diags, []ListPlace{place})
}

// StreamPlaces streams what the places hold. diags are those of finding the places.
//
// Terraform drops all of a list's results at an error. So what cannot be read is a warning, unless nothing could be.
func (r *Keyed) StreamPlaces(
	ctx context.Context, req list.ListRequest, stream *list.ListResultsStream, diags diag.Diagnostics, places []ListPlace,
) {
	if diags.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	stream.Results = func(push func(list.ListResult) bool) {
		var failures diag.Diagnostics
		remaining, hasRead := req.Limit, false
		for _, place := range places {
			findCtx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
			items, err := place.Find(findCtx)
			cancel()
			if framework.Failed(&failures, "list "+r.TypeName+" in "+place.Name, err) {
				continue
			}
			hasRead = hasRead || len(items) == 0
			for _, item := range items {
				result := r.newListResult(ctx, req, item)
				if result.Diagnostics.HasError() {
					failures.Append(result.Diagnostics.Errors()...)
					continue
				}
				// Terraform stops reading at a result without an object, so the warnings go with the next object.
				result.Diagnostics.Append(asWarnings(failures)...)
				failures, hasRead = nil, true
				remaining--
				if !push(result) || remaining == 0 {
					return
				}
			}
		}
		if hasRead && ctx.Err() == nil {
			failures = asWarnings(failures)
		}
		if len(failures) > 0 {
			push(list.ListResult{Diagnostics: failures})
		}
	}
}

func asWarnings(failures diag.Diagnostics) (warnings diag.Diagnostics) {
	for _, failure := range failures {
		warnings.AddWarning(failure.Summary(), failure.Detail()+"\n\nThe list goes on without it.")
	}
	return warnings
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

// OrgToList returns the organization that a query covers.
func (r *Resource) OrgToList(ctx context.Context, req list.ListRequest, diags *diag.Diagnostics) string {
	var org types.String
	diags.Append(req.Config.GetAttribute(ctx, path.Root("org"), &org)...)
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	slug, err := r.ResolveOrg(ctx, org.ValueString())
	framework.Failed(diags, "find the organization", err)
	return slug
}

// appsToList returns the app that the query's app argument names, with explicit set, or else every
// app of the organization, apart from flyctl's builders.
func (r *Resource) appsToList(ctx context.Context, req list.ListRequest, diags *diag.Diagnostics) (names []string, explicit bool) {
	var app types.String
	if _, hasApp := req.Config.Schema.GetAttributes()["app"]; hasApp {
		diags.Append(req.Config.GetAttribute(ctx, path.Root("app"), &app)...)
	}
	if framework.IsSet(app) {
		return []string{app.ValueString()}, true
	}
	org := r.OrgToList(ctx, req, diags)
	if diags.HasError() {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	apps, err := r.Client.ListApps(ctx, org)
	framework.Failed(diags, "list the organization's apps", err)
	for _, app := range apps {
		names = append(names, app.Name)
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, fly.IsBuilderApp), false
}
