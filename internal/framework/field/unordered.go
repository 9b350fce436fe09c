package field

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Unordered marks a list whose order means nothing to Fly, and whose elements are known by the attribute key.
//
// A refresh then keeps each element at its index. That matters because Terraform remembers by index which
// values are sensitive: an element that moved, after somebody added or removed another, would be printed.
func (l List) Unordered(key string) List {
	l.key = key
	return l
}

func (l List) refreshUnordered(prior []attr.Value, items []any) []attr.Value {
	elements, unmatched := make([]attr.Value, len(prior)), slices.Clone(items)
	match := func(accept func(element attr.Value, item any) bool) {
		for i, element := range prior {
			if elements[i] != nil {
				continue
			}
			key := l.keyOf(element)
			if j := slices.IndexFunc(unmatched, func(item any) bool {
				object, _ := item.(map[string]any)
				return Matches(l.of.fields[l.key], key, object[l.key]) && accept(element, item)
			}); j >= 0 {
				elements[i] = l.of.Refresh(element, unmatched[j])
				unmatched = slices.Delete(unmatched, j, j+1)
			}
		}
	}
	if len(prior) > 1 || len(items) > 1 {
		match(func(element attr.Value, item any) bool { return Matches(l.of, element, item) })
	}
	match(func(attr.Value, any) bool { return true })

	for len(elements) > 0 && elements[len(elements)-1] == nil {
		elements = elements[:len(elements)-1]
	}
	for i, element := range elements {
		if element == nil {
			elements[i] = l.placeholder(prior[i])
		}
	}
	return slices.Concat(elements, framework.MapSlice(unmatched, l.of.element))
}

// placeholder returns an element that holds the place of one that is gone, and differs from it.
func (l List) placeholder(gone attr.Value) attr.Value {
	onlyKey := map[string]any{l.key: l.of.fields[l.key].ToAPI(l.keyOf(gone), nil)}
	if element := l.of.element(onlyKey); !Same(l.of, gone, element) {
		return element
	}
	return l.of.element(nil)
}

func (l List) keyOf(element attr.Value) attr.Value {
	if key, ok := element.(types.Object).Attributes()[l.key]; ok {
		return key
	}
	return l.of.fields[l.key].Null()
}
