package framework

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Source is a configuration, plan, state or identity.
type Source interface {
	Get(ctx context.Context, target any) diag.Diagnostics
}

// Decode decodes a Source. Check diags before using the result.
func Decode[Model any](ctx context.Context, source Source, diags *diag.Diagnostics) (model Model) {
	diags.Append(source.Get(ctx, &model)...)
	return model
}

// IsSet reports whether a value is neither null nor unknown.
func IsSet(value attr.Value) bool { return !value.IsNull() && !value.IsUnknown() }

// StringOrNull returns text as a Terraform string, or null if it is empty.
func StringOrNull(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

// SetIfUnknown sets a value that the plan left unknown. A known value must stay as it was planned.
func SetIfUnknown[V attr.Value](planned *V, value V) {
	if (*planned).IsUnknown() {
		*planned = value
	}
}

// StringList converts strings to a Terraform list. For no strings it returns an empty list, not null.
func StringList(texts []string) types.List {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, elements)
}

// StringMap converts strings to a Terraform map. For no strings it returns an empty map, not null.
func StringMap(texts map[string]string) types.Map {
	elements := make(map[string]attr.Value, len(texts))
	for key, text := range texts {
		elements[key] = types.StringValue(text)
	}
	return types.MapValueMust(types.StringType, elements)
}

// ToStrings reads a list of strings.
func ToStrings(list types.List) []string {
	var texts []string
	for _, element := range ElementsOf[types.String](list) {
		texts = append(texts, element.ValueString())
	}
	return texts
}

// ToStringMap reads a map of strings. An entry that is null counts as left out.
func ToStringMap(value types.Map) map[string]string {
	texts := map[string]string{}
	for key, element := range value.Elements() {
		if text, ok := element.(types.String); ok && !text.IsNull() {
			texts[key] = text.ValueString()
		}
	}
	return texts
}

// CountMap converts counts to a Terraform map. For no counts it returns an empty map, not null.
func CountMap(counts map[string]int) types.Map {
	elements := make(map[string]attr.Value, len(counts))
	for key, count := range counts {
		elements[key] = types.Int64Value(int64(count))
	}
	return types.MapValueMust(types.Int64Type, elements)
}

// ToCounts reads a map of whole numbers. An entry that is not known yet counts as 0.
func ToCounts(value types.Map) map[string]int {
	counts, elements := map[string]int{}, value.Elements()
	for key := range elements {
		counts[key] = int(Attribute[types.Int64](elements, key).ValueInt64())
	}
	return counts
}

// IsWhollyKnown reports whether a value contains nothing unknown at any depth.
func IsWhollyKnown(value attr.Value) bool {
	if !IsSet(value) {
		return value.IsNull()
	}
	var children map[string]attr.Value
	switch value := value.(type) {
	case types.List:
		for _, element := range value.Elements() {
			if !IsWhollyKnown(element) {
				return false
			}
		}
	case types.Map:
		children = value.Elements()
	case types.Object:
		children = value.Attributes()
	}
	for _, child := range children {
		if !IsWhollyKnown(child) {
			return false
		}
	}
	return true
}

// Attribute returns one attribute of an object, or a null value if it has none of that
// name and type. Give it the same constant that names the attribute in the schema.
func Attribute[V attr.Value](attributes map[string]attr.Value, name string) V {
	value, _ := attributes[name].(V)
	return value
}

// ElementsOf returns the elements of a list as the type V. It skips any element of another type.
func ElementsOf[V attr.Value](list types.List) []V {
	var values []V
	for _, element := range list.Elements() {
		if value, ok := element.(V); ok {
			values = append(values, value)
		}
	}
	return values
}

// MapSlice converts each item. The result is never nil, so Terraform sees an empty list and not null.
func MapSlice[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
