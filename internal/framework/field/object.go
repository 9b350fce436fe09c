package field

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Fields are an object's attributes by name. The names are also their JSON keys.
type Fields map[string]Field

// Attributes are the values of an object.
type Attributes map[string]attr.Value

// Translation adapts an object whose JSON is not shaped like its attributes.
// Both functions change the object that they are given.
type Translation struct {
	// ToAPI converts JSON in the shape of the attributes to Fly's shape. live is Fly's current object, or nil.
	ToAPI func(object, live map[string]any)
	// FromAPI does the reverse. prior is nil if there is no prior value.
	FromAPI func(object map[string]any, prior Attributes)
}

// Object is a JSON object with known keys. Keys that it does not know are kept.
type Object struct {
	doc         string
	fields      Fields
	types       map[string]attr.Type
	rules       []Rule[types.Object]
	translation Translation
}

// NewObject describes an object. Its rules must allow for attributes that are unknown.
func NewObject(doc string, fields Fields, rules ...Rule[types.Object]) Object {
	attributeTypes := make(map[string]attr.Type, len(fields))
	for name, child := range fields {
		attributeTypes[name] = child.Null().Type(context.Background())
	}
	return Object{doc: doc, fields: fields, types: attributeTypes, rules: rules}
}

// Translated adapts the object to JSON of another shape.
func (o Object) Translated(translation Translation) Object {
	o.translation = translation
	return o
}

func (o Object) attributes() map[string]schema.Attribute {
	attributes := make(map[string]schema.Attribute, len(o.fields))
	for name, child := range o.fields {
		attributes[name] = child.Attribute()
	}
	return attributes
}

// objectType returns the type that the schema declares as its custom type. Without one, the framework
// computes the type again for every value that it visits.
func (o Object) objectType() types.ObjectType { return types.ObjectType{AttrTypes: o.types} }

func (o Object) nested() schema.NestedAttributeObject {
	return schema.NestedAttributeObject{Attributes: o.attributes(), CustomType: o.objectType()}
}

func (o Object) Attribute() schema.Attribute {
	return schema.SingleNestedAttribute{MarkdownDescription: o.doc, Optional: true, Attributes: o.attributes(), CustomType: o.objectType()}
}

func (o Object) Null() attr.Value { return types.ObjectNull(o.types) }

func (o Object) Owns(below []string) bool {
	if len(below) == 0 {
		return true
	}
	child, ok := o.fields[below[0]]
	return ok && child.Owns(below[1:])
}

func (o Object) build(value func(name string, child Field) attr.Value) attr.Value {
	attributes := make(map[string]attr.Value, len(o.fields))
	for name, child := range o.fields {
		attributes[name] = value(name, child)
	}
	return types.ObjectValueMust(o.types, attributes)
}

func (o Object) ToAPI(value attr.Value, live any) any {
	if !framework.IsSet(value) {
		return nil
	}
	liveObject, _ := live.(map[string]any)
	object := map[string]any{}
	maps.Copy(object, liveObject)
	for name, childValue := range value.(types.Object).Attributes() {
		if object[name] = o.fields[name].ToAPI(childValue, liveObject[name]); object[name] == nil {
			delete(object, name)
		}
	}
	if o.translation.ToAPI != nil {
		o.translation.ToAPI(object, liveObject)
	}
	return object
}

func (o Object) translateFromAPI(remote any, prior Attributes) map[string]any {
	object, _ := remote.(map[string]any)
	if o.translation.FromAPI != nil && object != nil {
		object = maps.Clone(object)
		o.translation.FromAPI(object, prior)
	}
	return object
}

// element is like FromAPI, for an element of a list or map. It returns an object even if all its attributes are null.
func (o Object) element(remote any) attr.Value {
	object := o.translateFromAPI(remote, nil)
	return o.build(func(name string, child Field) attr.Value { return child.FromAPI(object[name]) })
}

func (o Object) FromAPI(remote any) attr.Value {
	value := o.element(remote)
	for _, child := range value.(types.Object).Attributes() {
		if !child.IsNull() {
			return value
		}
	}
	return o.Null()
}

func (o Object) Refresh(prior attr.Value, remote any) attr.Value {
	priorAttributes := Attributes(prior.(types.Object).Attributes())
	object := o.translateFromAPI(remote, priorAttributes)
	changed := false
	now := o.build(func(name string, child Field) attr.Value {
		was, ok := priorAttributes[name]
		if !ok {
			was = child.Null()
		}
		is := child.Refresh(was, object[name])
		changed = changed || !is.Equal(was)
		return is
	})
	if changed {
		return now
	}
	return prior
}

func (o Object) Plan(config, prior attr.Value) attr.Value {
	if !framework.IsSet(config) {
		return config
	}
	priorObject, _ := prior.(types.Object)
	configured, was := config.(types.Object).Attributes(), priorObject.Attributes()
	return o.build(func(name string, child Field) attr.Value { return child.Plan(configured[name], was[name]) })
}

func (o Object) Check(value attr.Value, at path.Path, diags *diag.Diagnostics) {
	if !framework.IsSet(value) {
		return
	}
	object := value.(types.Object)
	attributes := object.Attributes()
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		o.fields[name].Check(attributes[name], at.AtName(name), diags)
	}
	for _, rule := range o.rules {
		if problem := rule(object); problem != "" {
			Refuse(diags, at, problem)
		}
	}
}

func (o Object) checkElement(value attr.Value, at path.Path, diags *diag.Diagnostics) {
	if value.IsNull() {
		Refuse(diags, at, "must not be null; leave it out")
	}
	o.Check(value, at, diags)
}
