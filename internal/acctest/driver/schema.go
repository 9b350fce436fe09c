package driver

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// providerSchemas holds the schemas of a provider block and of each resource type.
type providerSchemas struct {
	provider  blockSchema
	resources map[string]blockSchema
	// unsupported says why a resource type is missing from resources. The error
	// is reported only when that type is used, so the other types still work.
	unsupported map[string]error
}

func newProviderSchemas(resp *tfprotov6.GetProviderSchemaResponse) (*providerSchemas, error) {
	provider, err := newBlockSchema(resp.Provider.Block)
	if err != nil {
		return nil, fmt.Errorf("the provider's schema: %w", err)
	}
	schemas := &providerSchemas{provider: provider, resources: map[string]blockSchema{}, unsupported: map[string]error{}}
	for typeName, resource := range resp.ResourceSchemas {
		if schema, err := newBlockSchema(resource.Block); err != nil {
			schemas.unsupported[typeName] = fmt.Errorf("the schema of %s: %w", typeName, err)
		} else {
			schemas.resources[typeName] = schema
		}
	}
	return schemas, nil
}

// checkTypes returns an error unless each address has a resource type that the driver can use.
func (s *providerSchemas) checkTypes(addresses []string) error {
	for _, address := range addresses {
		typeName, _ := splitAddress(address)
		if err := s.unsupported[typeName]; err != nil {
			return err
		}
		if _, ok := s.resources[typeName]; !ok {
			return fmt.Errorf("%s: the provider has no resource type %s", address, typeName)
		}
	}
	return nil
}

// blockSchema is the schema of a provider block, a resource block or a nested block.
type blockSchema struct {
	// attributes includes each nested block as an optional attribute, because plans treat the two alike.
	attributes []*tfprotov6.SchemaAttribute
	blocks     map[string]blockSchema
	// valueType is the type of the block's value. configType is the same type
	// with every attribute optional, since a configuration may omit attributes.
	valueType, configType cty.Type
}

func newBlockSchema(block *tfprotov6.SchemaBlock) (blockSchema, error) {
	schema := blockSchema{attributes: slices.Clone(block.Attributes), blocks: map[string]blockSchema{}}
	for _, nested := range block.BlockTypes {
		if nested.Nesting != tfprotov6.SchemaNestedBlockNestingModeSingle {
			return schema, fmt.Errorf("%s: %w", nested.TypeName, unsupported("blocks with the nesting mode "+nested.Nesting.String()))
		}
		nestedSchema, err := newBlockSchema(nested.Block)
		if err != nil {
			return schema, fmt.Errorf("%s: %w", nested.TypeName, err)
		}
		schema.blocks[nested.TypeName] = nestedSchema
		schema.attributes = append(schema.attributes, &tfprotov6.SchemaAttribute{
			Name: nested.TypeName, Optional: true,
			NestedType: &tfprotov6.SchemaObject{Attributes: nestedSchema.attributes, Nesting: tfprotov6.SchemaObjectNestingModeSingle},
		})
	}
	err := checkNoNestedSets(block.Attributes)
	if err == nil {
		schema.configType, err = configTypeOf(block.ValueType())
	}
	if err != nil {
		return schema, err
	}
	schema.valueType = schema.configType.WithoutOptionalAttributesDeep()
	return schema, nil
}

// checkNoNestedSets refuses sets of nested attributes. Terraform matches their
// prior and configured elements by a heuristic that the driver does not copy.
func checkNoNestedSets(attributes []*tfprotov6.SchemaAttribute) error {
	for _, attribute := range attributes {
		if attribute.NestedType == nil {
			continue
		}
		err := checkNoNestedSets(attribute.NestedType.Attributes)
		if attribute.NestedType.Nesting == tfprotov6.SchemaObjectNestingModeSet {
			err = unsupported("sets of nested attributes")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", attribute.Name, err)
		}
	}
	return nil
}

// configTypeOf converts a protocol type to a cty type in which every attribute of an object is optional.
func configTypeOf(protocolType tftypes.Type) (cty.Type, error) {
	switch t := protocolType.(type) {
	case tftypes.List:
		element, err := configTypeOf(t.ElementType)
		return cty.List(element), err
	case tftypes.Set:
		element, err := configTypeOf(t.ElementType)
		return cty.Set(element), err
	case tftypes.Map:
		element, err := configTypeOf(t.ElementType)
		return cty.Map(element), err
	case tftypes.Object:
		names := slices.Sorted(maps.Keys(t.AttributeTypes))
		attributes := make(map[string]cty.Type, len(names))
		for _, name := range names {
			var err error
			if attributes[name], err = configTypeOf(t.AttributeTypes[name]); err != nil {
				return cty.NilType, fmt.Errorf("%s: %w", name, err)
			}
		}
		return cty.ObjectWithOptionalAttrs(attributes, names), nil
	}
	switch {
	case protocolType.Is(tftypes.String):
		return cty.String, nil
	case protocolType.Is(tftypes.Number):
		return cty.Number, nil
	case protocolType.Is(tftypes.Bool):
		return cty.Bool, nil
	}
	return cty.NilType, unsupported("the type " + protocolType.String())
}

// encode converts a value for the protocol. It panics if the value does not
// have the schema's type, because only a bug in the driver can cause that.
func (s blockSchema) encode(value cty.Value) *tfprotov6.DynamicValue {
	data, err := msgpack.Marshal(value, s.valueType)
	if err != nil {
		panic(err)
	}
	return &tfprotov6.DynamicValue{MsgPack: data}
}

// decode is the inverse of encode. A missing value is null.
func (s blockSchema) decode(encoded *tfprotov6.DynamicValue) cty.Value {
	if encoded == nil {
		return s.null()
	}
	value, err := msgpack.Unmarshal(encoded.MsgPack, s.valueType)
	if err != nil {
		panic(err)
	}
	return value
}

func (s blockSchema) null() cty.Value { return cty.NullVal(s.valueType) }
