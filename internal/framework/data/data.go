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

// RequiredString returns a required string attribute that must not be empty.
func RequiredString(doc string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: doc, Required: true, Validators: framework.NotEmpty()}
}

// App returns the required app attribute.
func App() schema.StringAttribute { return RequiredString("The app's name.") }

// OptionalString returns an optional string attribute that is computed when it is omitted.
func OptionalString(doc string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: doc, Optional: true, Computed: true, Validators: framework.NotEmpty()}
}

// String returns a computed string attribute.
func String(doc string) schema.Attribute {
	return schema.StringAttribute{MarkdownDescription: doc, Computed: true}
}

// Int64 returns a computed integer attribute.
func Int64(doc string) schema.Attribute {
	return schema.Int64Attribute{MarkdownDescription: doc, Computed: true}
}

// Bool returns a computed bool attribute.
func Bool(doc string) schema.Attribute {
	return schema.BoolAttribute{MarkdownDescription: doc, Computed: true}
}

// StringList returns a computed attribute for a list of strings.
func StringList(doc string) schema.Attribute {
	return schema.ListAttribute{MarkdownDescription: doc, Computed: true, ElementType: types.StringType}
}

// StringMap returns a computed attribute for a map of strings.
func StringMap(doc string) schema.Attribute {
	return schema.MapAttribute{MarkdownDescription: doc, Computed: true, ElementType: types.StringType}
}

// ObjectList returns a computed attribute for a list of nested objects.
func ObjectList(doc string, attributes Attributes) schema.Attribute {
	return schema.ListNestedAttribute{MarkdownDescription: doc, Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
}

// StringArgument returns a string argument, or "" if it is omitted.
func StringArgument(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse, name string) string {
	var value types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root(name), &value)...)
	return value.ValueString()
}

// Read calls lookup with the read timeout, and stores the model that it returns in state.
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
