package tfconv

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

// Load decodes a Source. Check diags before using the result.
func Load[Model any](ctx context.Context, source Source, diags *diag.Diagnostics) (model Model) {
	diags.Append(source.Get(ctx, &model)...)
	return model
}

// IsSet reports a value that is neither null nor unknown.
func IsSet(value attr.Value) bool { return !value.IsNull() && !value.IsUnknown() }

// TextOrNull is null for the empty string.
func TextOrNull(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

// Fill gives an unknown value its answer, and leaves a planned one as it was planned.
func Fill[V attr.Value](planned *V, answer V) {
	if (*planned).IsUnknown() {
		*planned = answer
	}
}

// TextList makes a list, which is empty rather than null.
func TextList(texts []string) types.List {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, elements)
}

// TextMap makes a map, which is empty rather than null.
func TextMap(texts map[string]string) types.Map {
	elements := make(map[string]attr.Value, len(texts))
	for key, text := range texts {
		elements[key] = types.StringValue(text)
	}
	return types.MapValueMust(types.StringType, elements)
}

// Texts reads a list of strings.
func Texts(list types.List) []string {
	var texts []string
	for _, element := range list.Elements() {
		texts = append(texts, element.(types.String).ValueString())
	}
	return texts
}

// TextsByKey reads a map of strings. An entry that is null counts as left out.
func TextsByKey(value types.Map) map[string]string {
	texts := map[string]string{}
	for key, element := range value.Elements() {
		if !element.IsNull() {
			texts[key] = element.(types.String).ValueString()
		}
	}
	return texts
}

// IsWhollyKnown reports a value with nothing unknown at any depth.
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
