package field

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// String returns a string field.
func String(doc string, rules ...Rule[types.String]) Leaf[types.String] {
	empty := types.StringValue("")
	return Leaf[types.String]{
		doc: doc, rules: rules, null: types.StringNull(), unknown: types.StringUnknown(), zero: empty, fallback: empty,
		attribute: func(l Leaf[types.String]) schema.Attribute {
			return schema.StringAttribute{MarkdownDescription: l.doc, Required: l.required, Optional: !l.required, Computed: l.computed}
		},
		encode: func(value types.String) any { return value.ValueString() },
		decode: func(remote any) types.String {
			text, _ := remote.(string)
			return framework.StringOrNull(text)
		},
	}
}

// Int64 returns an integer field.
func Int64(doc string, rules ...Rule[types.Int64]) Leaf[types.Int64] {
	zero := types.Int64Value(0)
	return Leaf[types.Int64]{
		doc: doc, rules: rules, null: types.Int64Null(), unknown: types.Int64Unknown(), zero: zero, fallback: zero,
		attribute: func(l Leaf[types.Int64]) schema.Attribute {
			return schema.Int64Attribute{MarkdownDescription: l.doc, Required: l.required, Optional: !l.required, Computed: l.computed}
		},
		encode: func(value types.Int64) any { return fly.Number(value.ValueInt64()) },
		decode: func(remote any) types.Int64 {
			if whole, ok := fly.Int64Of(remote); ok {
				return types.Int64Value(whole)
			}
			return types.Int64Null()
		},
	}
}

// Bool returns a bool field.
func Bool(doc string) Leaf[types.Bool] {
	no := types.BoolValue(false)
	return Leaf[types.Bool]{
		doc: doc, null: types.BoolNull(), unknown: types.BoolUnknown(), zero: no, fallback: no,
		attribute: func(l Leaf[types.Bool]) schema.Attribute {
			return schema.BoolAttribute{MarkdownDescription: l.doc, Required: l.required, Optional: !l.required, Computed: l.computed}
		},
		encode: func(value types.Bool) any { return value.ValueBool() },
		decode: func(remote any) types.Bool {
			if flag, ok := remote.(bool); ok {
				return types.BoolValue(flag)
			}
			return types.BoolNull()
		},
	}
}

// Duration returns a field for a Go duration. Durations of the same length are equivalent, and Fly may
// return one as a number of nanoseconds.
func Duration(doc string, rules ...Rule[types.String]) Leaf[types.String] {
	leaf := String(doc, rules...)
	asText := leaf.decode
	return leaf.Satisfies(func(remote, wanted types.String) bool { return DurationOf(remote) == DurationOf(wanted) }).
		WithConversions(leaf.encode, func(remote any) types.String {
			if nanoseconds, ok := fly.Int64Of(remote); ok {
				return types.StringValue(time.Duration(nanoseconds).String())
			}
			return asText(remote)
		})
}

// DurationOf parses a duration. It returns zero for one that is empty or invalid.
func DurationOf(duration types.String) time.Duration {
	length, _ := time.ParseDuration(duration.ValueString())
	return length
}

// StringList returns a field for a list of strings. The rules apply to each element.
func StringList(doc string, rules ...Rule[types.String]) Leaf[types.List] {
	empty, null := framework.StringList(nil), types.ListNull(types.StringType)
	return Leaf[types.List]{
		doc: doc, null: null, unknown: types.ListUnknown(types.StringType), zero: empty, fallback: empty,
		rules: []Rule[types.List]{func(list types.List) string {
			if slices.ContainsFunc(list.Elements(), attr.Value.IsNull) {
				return "must not hold null; compact() removes it"
			}
			for _, element := range list.Elements() {
				for _, rule := range rules {
					if problem := rule(element.(types.String)); problem != "" {
						return problem
					}
				}
			}
			return ""
		}},
		attribute: func(l Leaf[types.List]) schema.Attribute {
			return schema.ListAttribute{MarkdownDescription: l.doc, ElementType: types.StringType, Required: l.required, Optional: !l.required}
		},
		encode: func(list types.List) any {
			var items []any
			for _, text := range framework.ToStrings(list) {
				items = append(items, text)
			}
			return omitEmpty(items, len(items))
		},
		decode: func(remote any) types.List {
			items, _ := remote.([]any)
			if len(items) == 0 {
				return null
			}
			texts := make([]string, len(items))
			for i, item := range items {
				texts[i], _ = item.(string)
			}
			return framework.StringList(texts)
		},
	}
}

// StringMap returns a field for a map of strings. If Fly returns a value
// that is not a string, it is read as its JSON text.
func StringMap(doc string, rules ...Rule[types.Map]) Leaf[types.Map] {
	empty, null := framework.StringMap(nil), types.MapNull(types.StringType)
	return Leaf[types.Map]{
		doc: doc, rules: rules, null: null, unknown: types.MapUnknown(types.StringType), zero: empty, fallback: empty,
		attribute: func(l Leaf[types.Map]) schema.Attribute {
			return schema.MapAttribute{MarkdownDescription: l.doc, ElementType: types.StringType, Optional: true, Computed: l.computed}
		},
		satisfies: func(remote, wanted types.Map) bool {
			return maps.Equal(framework.ToStringMap(remote), framework.ToStringMap(wanted))
		},
		encode: func(value types.Map) any {
			object := map[string]any{}
			for key, text := range framework.ToStringMap(value) {
				object[key] = text
			}
			return omitEmpty(object, len(object))
		},
		decode: func(remote any) types.Map {
			object, _ := remote.(map[string]any)
			if len(object) == 0 {
				return null
			}
			texts := map[string]string{}
			for key, value := range object {
				text, ok := value.(string)
				if !ok {
					encoded, _ := json.Marshal(value)
					text = string(encoded)
				}
				texts[key] = text
			}
			return framework.StringMap(texts)
		},
	}
}

func omitEmpty(collection any, length int) any {
	if length == 0 {
		return nil
	}
	return collection
}
