package field

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// List is a JSON array of objects.
type List struct {
	of    Object
	rules []Rule[types.List]
	// key is set by Unordered.
	key string
}

// ListOf describes an array. It takes its description from the object.
func ListOf(of Object, rules ...Rule[types.List]) List { return List{of: of, rules: rules} }

// ElementType returns the type of the list's elements.
func (l List) ElementType() types.ObjectType { return l.of.objectType() }

func (l List) Attribute() schema.Attribute {
	return schema.ListNestedAttribute{MarkdownDescription: l.of.doc, Optional: true, NestedObject: l.of.nested()}
}

func (l List) Null() attr.Value   { return types.ListNull(l.of.objectType()) }
func (l List) Owns([]string) bool { return true }

// ToAPI keeps the keys that the schema does not know by copying them from the
// matching live element. An element matches an equivalent live one, or else the
// one at the same position among those that are left.
func (l List) ToAPI(value attr.Value, live any) any {
	elements := value.(types.List).Elements()
	liveItems, _ := live.([]any)
	unmatched := slices.Clone(liveItems)
	items := make([]any, len(elements))
	var edited []int
	for i, element := range elements {
		if j := slices.IndexFunc(unmatched, func(item any) bool { return Matches(l.of, element, item) }); j >= 0 {
			items[i] = l.of.ToAPI(element, unmatched[j])
			unmatched = slices.Delete(unmatched, j, j+1)
		} else {
			edited = append(edited, i)
		}
	}
	for n, i := range edited {
		var former any
		// If elements were also added or removed, it is not possible to tell which live one was edited.
		if len(edited) == len(unmatched) {
			former = unmatched[n]
		}
		items[i] = l.of.ToAPI(elements[i], former)
	}
	return omitEmpty(items, len(items))
}

func (l List) FromAPI(remote any) attr.Value { return l.Refresh(l.Null(), remote) }

func (l List) Refresh(prior attr.Value, remote any) attr.Value {
	was := prior.(types.List).Elements()
	items, _ := remote.([]any)
	if len(items) == 0 && len(was) == 0 {
		return prior
	}
	if l.key != "" {
		return types.ListValueMust(l.of.objectType(), l.refreshUnordered(was, items))
	}
	elements := make([]attr.Value, len(items))
	for i, item := range items {
		if i < len(was) {
			elements[i] = l.of.Refresh(was[i], item)
		} else {
			elements[i] = l.of.element(item)
		}
	}
	return types.ListValueMust(l.of.objectType(), elements)
}

func (l List) Plan(config, prior attr.Value) attr.Value {
	if !framework.IsSet(config) {
		return config
	}
	priorList, _ := prior.(types.List)
	elements, was := config.(types.List).Elements(), priorList.Elements()
	for i, element := range elements {
		var priorElement attr.Value
		if i < len(was) {
			priorElement = was[i]
		}
		elements[i] = l.of.Plan(element, priorElement)
	}
	return types.ListValueMust(l.of.objectType(), elements)
}

func (l List) Check(value attr.Value, at path.Path, diags *diag.Diagnostics) {
	if !framework.IsSet(value) {
		return
	}
	list := value.(types.List)
	for i, element := range list.Elements() {
		l.of.checkElement(element, at.AtListIndex(i), diags)
	}
	for _, rule := range l.rules {
		if problem := rule(list); problem != "" {
			Refuse(diags, at, problem)
		}
	}
}

// Map is a JSON object of objects, under names of the user's choosing.
type Map struct{ of Object }

// MapOf describes a map. It takes its description from the object.
func MapOf(of Object) Map { return Map{of: of} }

func (m Map) Attribute() schema.Attribute {
	return schema.MapNestedAttribute{MarkdownDescription: m.of.doc, Optional: true, NestedObject: m.of.nested()}
}

func (m Map) Null() attr.Value                     { return types.MapNull(m.of.objectType()) }
func (m Map) Owns([]string) bool                   { return true }
func (m Map) Plan(config, _ attr.Value) attr.Value { return config }
func (m Map) FromAPI(remote any) attr.Value        { return m.Refresh(m.Null(), remote) }

func (m Map) ToAPI(value attr.Value, live any) any {
	liveObject, _ := live.(map[string]any)
	object := map[string]any{}
	for name, element := range value.(types.Map).Elements() {
		object[name] = m.of.ToAPI(element, liveObject[name])
	}
	return omitEmpty(object, len(object))
}

func (m Map) Refresh(prior attr.Value, remote any) attr.Value {
	was := prior.(types.Map).Elements()
	object, _ := remote.(map[string]any)
	if len(object) == 0 && len(was) == 0 {
		return prior
	}
	elements := make(map[string]attr.Value, len(object))
	for name, item := range object {
		if priorElement, ok := was[name]; ok {
			elements[name] = m.of.Refresh(priorElement, item)
		} else {
			elements[name] = m.of.element(item)
		}
	}
	return types.MapValueMust(m.of.objectType(), elements)
}

func (m Map) Check(value attr.Value, at path.Path, diags *diag.Diagnostics) {
	elements := value.(types.Map).Elements()
	for _, name := range slices.Sorted(maps.Keys(elements)) {
		m.of.checkElement(elements[name], at.AtMapKey(name), diags)
	}
}
