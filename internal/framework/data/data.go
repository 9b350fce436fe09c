// Package data builds the attributes of data sources.
package data

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Attributes are the attributes of a data source, or of an object in one.
type Attributes = map[string]schema.Attribute

// RequiredString is a string that the user must give.
func RequiredString(doc string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: doc, Required: true, Validators: framework.NotEmpty()}
}

// App is the app argument.
func App() schema.StringAttribute { return RequiredString("The app's name.") }

// OptionalString is a string that the user may give, and that is otherwise reported.
func OptionalString(doc string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: doc, Optional: true, Computed: true, Validators: framework.NotEmpty()}
}

// String is a reported string.
func String(doc string) schema.Attribute {
	return schema.StringAttribute{MarkdownDescription: doc, Computed: true}
}

// Int64 is a reported whole number.
func Int64(doc string) schema.Attribute {
	return schema.Int64Attribute{MarkdownDescription: doc, Computed: true}
}

// Bool is a reported bool.
func Bool(doc string) schema.Attribute {
	return schema.BoolAttribute{MarkdownDescription: doc, Computed: true}
}

// StringList is a reported list of strings.
func StringList(doc string) schema.Attribute {
	return schema.ListAttribute{MarkdownDescription: doc, Computed: true, ElementType: types.StringType}
}

// StringMap is a reported map of strings.
func StringMap(doc string) schema.Attribute {
	return schema.MapAttribute{MarkdownDescription: doc, Computed: true, ElementType: types.StringType}
}

// Object is a reported object.
func Object(doc string, attributes Attributes) schema.Attribute {
	return schema.SingleNestedAttribute{MarkdownDescription: doc, Computed: true, Attributes: attributes}
}

// ObjectList is a reported list of objects.
func ObjectList(doc string, attributes Attributes) schema.Attribute {
	return schema.ListNestedAttribute{MarkdownDescription: doc, Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
}

// StringArgument reads a string argument. It is "" when omitted.
func StringArgument(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse, name string) string {
	var value types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root(name), &value)...)
	return value.ValueString()
}

// Read runs a lookup under the read deadline, and stores the model that it gives.
func Read[Model any](ctx context.Context, resp *datasource.ReadResponse, what string, lookup func(context.Context) (Model, error)) {
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	if model, err := lookup(ctx); !framework.Failed(&resp.Diagnostics, "read "+what, err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
	}
}
