package driver

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// ctyType converts a type. With optional, an object's attributes may be left out.
func ctyType(t tftypes.Type, optional bool) cty.Type {
	switch t := t.(type) {
	case tftypes.List:
		return cty.List(ctyType(t.ElementType, optional))
	case tftypes.Map:
		return cty.Map(ctyType(t.ElementType, optional))
	case tftypes.Object:
		attributes, mayOmit := map[string]cty.Type{}, []string{}
		for name, attribute := range t.AttributeTypes {
			if attributes[name] = ctyType(attribute, optional); optional {
				mayOmit = append(mayOmit, name)
			}
		}
		return cty.ObjectWithOptionalAttrs(attributes, mayOmit)
	}
	switch {
	case t.Is(tftypes.Number):
		return cty.Number
	case t.Is(tftypes.Bool):
		return cty.Bool
	}
	return cty.String
}

// kind is a schema with its types worked out.
type blockSchema struct {
	attributes      []*tfprotov6.SchemaAttribute
	exact, writable cty.Type
}

func newBlockSchema(schema *tfprotov6.Schema) blockSchema {
	valueType := schema.ValueType()
	return blockSchema{attributes: schema.Block.Attributes, exact: ctyType(valueType, false), writable: ctyType(valueType, true)}
}

// pack and unpack panic, since only a fault in the driver can make them fail.
func (k blockSchema) encode(value cty.Value) *tfprotov6.DynamicValue {
	data, err := msgpack.Marshal(value, k.exact)
	if err != nil {
		panic(err)
	}
	return &tfprotov6.DynamicValue{MsgPack: data}
}

func (k blockSchema) decode(value *tfprotov6.DynamicValue) cty.Value {
	if value == nil {
		return k.null()
	}
	unpacked, err := msgpack.Unmarshal(value.MsgPack, k.exact)
	if err != nil {
		panic(err)
	}
	return unpacked
}

func (k blockSchema) null() cty.Value { return cty.NullVal(k.exact) }

func hasContent(value cty.Value) bool { return value.IsKnown() && !value.IsNull() }

// child gives an attribute or element, or null if there is none.
func child(parent cty.Value, key cty.Value, of cty.Type) cty.Value {
	switch {
	case !hasContent(parent):
	case parent.Type().IsObjectType():
		return parent.GetAttr(key.AsString())
	case parent.HasIndex(key).True():
		return parent.Index(key)
	}
	return cty.NullVal(of)
}

// propose is the configuration with the prior values of the computed attributes that it omits.
func propose(attributes []*tfprotov6.SchemaAttribute, prior, config cty.Value) cty.Value {
	if !hasContent(config) || config.LengthInt() == 0 {
		return config
	}
	if !config.Type().IsObjectType() {
		list, byKey := []cty.Value{}, map[string]cty.Value{}
		for key, element := range config.Elements() {
			if proposed := propose(attributes, child(prior, key, element.Type()), element); key.Type() == cty.String {
				byKey[key.AsString()] = proposed
			} else {
				list = append(list, proposed)
			}
		}
		if len(list) > 0 {
			return cty.ListVal(list)
		}
		return cty.MapVal(byKey)
	}
	values := config.AsValueMap()
	for _, attribute := range attributes {
		value := values[attribute.Name]
		was := child(prior, cty.StringVal(attribute.Name), value.Type())
		if attribute.Computed && value.IsNull() || attribute.WriteOnly {
			values[attribute.Name] = was
		} else if attribute.NestedType != nil {
			values[attribute.Name] = propose(attribute.NestedType.Attributes, was, value)
		}
	}
	return cty.ObjectVal(values)
}

// checkPlanned holds a plan to Terraform's rule: a configured value is planned as
// written or as it was, and only a computed attribute may be filled in.
func checkPlanned(attributes []*tfprotov6.SchemaAttribute, prior, config, planned cty.Value, at string) error {
	if planned.RawEquals(config) {
		return nil
	}
	if !hasContent(config) || !hasContent(planned) || planned.LengthInt() != config.LengthInt() {
		return fmt.Errorf("invalid plan: %s is configured as %#v and planned as %#v", at, config, planned)
	}
	if !config.Type().IsObjectType() {
		for key, element := range config.Elements() {
			if err := checkPlanned(attributes, child(prior, key, element.Type()), element, child(planned, key, element.Type()), at+"[]"); err != nil {
				return err
			}
		}
		return nil
	}
	for _, attribute := range attributes {
		want, got := config.GetAttr(attribute.Name), planned.GetAttr(attribute.Name)
		was := child(prior, cty.StringVal(attribute.Name), want.Type())
		switch {
		case got.RawEquals(want), attribute.WriteOnly, want.IsNull() && attribute.Computed, !want.IsNull() && !was.IsNull() && got.RawEquals(was):
		case attribute.NestedType == nil:
			return fmt.Errorf("invalid plan: %s.%s is configured as %#v and planned as %#v", at, attribute.Name, want, got)
		default:
			if err := checkPlanned(attribute.NestedType.Attributes, was, want, got, at+"."+attribute.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkKept holds a later value to all that an earlier plan knew.
func checkConsistent(planned, actual cty.Value, at string) error {
	switch {
	case !planned.IsKnown() || planned.RawEquals(actual):
		return nil
	case !hasContent(planned) || !hasContent(actual) || !planned.CanIterateElements() || planned.LengthInt() != actual.LengthInt():
		return fmt.Errorf("inconsistent result: %s was planned as %#v and is now %#v", at, planned, actual)
	}
	for key, element := range planned.Elements() {
		name := "[]"
		if key.Type() == cty.String {
			name = "." + key.AsString()
		}
		if err := checkConsistent(element, child(actual, key, element.Type()), at+name); err != nil {
			return err
		}
	}
	return nil
}
