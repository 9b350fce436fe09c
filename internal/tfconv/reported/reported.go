// Package reported builds the attributes of data sources.
package reported

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

// Attributes are the attributes of a data source, or of an object in one.
type Attributes = map[string]schema.Attribute

// Argument is a string that the user must give.
func Argument(doc string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: doc, Required: true, Validators: tfconv.NotEmpty()}
}

// App is the app argument.
func App() schema.StringAttribute { return Argument("The app's name.") }

// Lookup is a string that the user may give, and that is otherwise reported.
func Lookup(doc string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: doc, Optional: true, Computed: true, Validators: tfconv.NotEmpty()}
}

// Text is a reported string.
func Text(doc string) schema.Attribute {
	return schema.StringAttribute{MarkdownDescription: doc, Computed: true}
}

// Number is a reported whole number.
func Number(doc string) schema.Attribute {
	return schema.Int64Attribute{MarkdownDescription: doc, Computed: true}
}

// Flag is a reported bool.
func Flag(doc string) schema.Attribute {
	return schema.BoolAttribute{MarkdownDescription: doc, Computed: true}
}

// Texts is a reported list of strings.
func Texts(doc string) schema.Attribute {
	return schema.ListAttribute{MarkdownDescription: doc, Computed: true, ElementType: types.StringType}
}

// TextsByKey is a reported map of strings.
func TextsByKey(doc string) schema.Attribute {
	return schema.MapAttribute{MarkdownDescription: doc, Computed: true, ElementType: types.StringType}
}

// Object is a reported object.
func Object(doc string, attributes Attributes) schema.Attribute {
	return schema.SingleNestedAttribute{MarkdownDescription: doc, Computed: true, Attributes: attributes}
}

// Objects is a reported list of objects.
func Objects(doc string, attributes Attributes) schema.Attribute {
	return schema.ListNestedAttribute{MarkdownDescription: doc, Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
}

// Given reads a string argument. It is "" when omitted.
func Given(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse, name string) string {
	var value types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root(name), &value)...)
	return value.ValueString()
}

// Answer runs a lookup under the read deadline, and stores the model that it gives.
func Answer[Model any](ctx context.Context, resp *datasource.ReadResponse, what string, lookup func(context.Context) (Model, error)) {
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tfconv.ReadTimeout)
	defer cancel()
	if model, err := lookup(ctx); !tfconv.Failed(&resp.Diagnostics, "read "+what, err) {
		resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
	}
}

// Each converts a list. The result is empty rather than null.
func Each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
