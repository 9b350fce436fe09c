package driver

import (
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
)

// hasContent reports whether a value is known and not null.
func hasContent(value cty.Value) bool { return value.IsKnown() && !value.IsNull() }

// child returns an attribute of an object, or an element of a list or map. If
// the parent has no content or no such element, it returns a null of childType.
func child(parent, key cty.Value, childType cty.Type) cty.Value {
	switch {
	case !hasContent(parent):
	case parent.Type().IsObjectType():
		return parent.GetAttr(key.AsString())
	case parent.HasIndex(key).True():
		return parent.Index(key)
	}
	return cty.NullVal(childType)
}

// proposedState returns the configuration, with the prior value of each computed attribute that it omits.
// The values are objects with the given attributes, or lists or maps of such objects.
func proposedState(attributes []*tfprotov6.SchemaAttribute, prior, config cty.Value) cty.Value {
	if !hasContent(config) || config.LengthInt() == 0 {
		return config
	}
	if config.Type().IsListType() {
		var elements []cty.Value
		for index, element := range config.Elements() {
			elements = append(elements, proposedState(attributes, child(prior, index, element.Type()), element))
		}
		return cty.ListVal(elements)
	}
	values := config.AsValueMap()
	if config.Type().IsMapType() {
		for key, element := range values {
			values[key] = proposedState(attributes, child(prior, cty.StringVal(key), element.Type()), element)
		}
		return cty.MapVal(values)
	}
	for _, attribute := range attributes {
		value := values[attribute.Name]
		priorValue := child(prior, cty.StringVal(attribute.Name), value.Type())
		if attribute.Computed && value.IsNull() || attribute.WriteOnly {
			values[attribute.Name] = priorValue
		} else if attribute.NestedType != nil {
			values[attribute.Name] = proposedState(attribute.NestedType.Attributes, priorValue, value)
		}
	}
	return cty.ObjectVal(values)
}

// checkPlanned enforces Terraform's rules for a plan. A configured attribute must be planned with
// its configured or its prior value, and the provider may fill in only computed attributes.
func checkPlanned(attributes []*tfprotov6.SchemaAttribute, prior, config, planned cty.Value, path string) error {
	if planned.RawEquals(config) {
		return nil
	}
	if !hasContent(config) || !hasContent(planned) || planned.LengthInt() != config.LengthInt() {
		return fmt.Errorf("invalid plan: %s is configured as %#v and planned as %#v", path, config, planned)
	}
	if !config.Type().IsObjectType() {
		for key, element := range config.Elements() {
			if err := checkPlanned(attributes, child(prior, key, element.Type()), element, child(planned, key, element.Type()), path+"[]"); err != nil {
				return err
			}
		}
		return nil
	}
	for _, attribute := range attributes {
		configValue, plannedValue := config.GetAttr(attribute.Name), planned.GetAttr(attribute.Name)
		priorValue := child(prior, cty.StringVal(attribute.Name), configValue.Type())
		isComputed := attribute.Computed && configValue.IsNull()
		keepsPrior := !configValue.IsNull() && !priorValue.IsNull() && plannedValue.RawEquals(priorValue)
		if plannedValue.RawEquals(configValue) || attribute.WriteOnly || isComputed || keepsPrior {
			continue
		}
		if attribute.NestedType == nil {
			return fmt.Errorf("invalid plan: %s.%s is configured as %#v and planned as %#v", path, attribute.Name, configValue, plannedValue)
		}
		if err := checkPlanned(attribute.NestedType.Attributes, priorValue, configValue, plannedValue, path+"."+attribute.Name); err != nil {
			return err
		}
	}
	return nil
}

// checkConsistent returns an error unless every known part of a planned value is the same in a later value.
func checkConsistent(planned, actual cty.Value, path string) error {
	if !planned.IsKnown() || planned.RawEquals(actual) {
		return nil
	}
	areCollections := hasContent(planned) && hasContent(actual) && planned.CanIterateElements()
	isSet := planned.Type().IsSetType()
	if areCollections && isSet && setsAreConsistent(planned, actual) {
		return nil
	}
	if !areCollections || isSet || planned.LengthInt() != actual.LengthInt() {
		return fmt.Errorf("inconsistent result: %s was planned as %#v and is now %#v", path, planned, actual)
	}
	for key, element := range planned.Elements() {
		step := "[]"
		if key.Type() == cty.String {
			step = "." + key.AsString()
		}
		if err := checkConsistent(element, child(actual, key, element.Type()), path+step); err != nil {
			return err
		}
	}
	return nil
}

// setsAreConsistent reports whether each element of either set has a match in the other. The
// actual set may be the smaller one, because unknown elements can turn out to be equal.
func setsAreConsistent(planned, actual cty.Value) bool {
	plannedElements, actualElements := planned.AsValueSlice(), actual.AsValueSlice()
	matched := make([]bool, len(actualElements))
	for _, plannedElement := range plannedElements {
		found := false
		for i, actualElement := range actualElements {
			if checkConsistent(plannedElement, actualElement, "") == nil {
				found, matched[i] = true, true
			}
		}
		if !found {
			return false
		}
	}
	return len(actualElements) <= len(plannedElements) && !slices.Contains(matched, false)
}

// changesAt reports whether two values differ at a path. A path into a set stands for the whole set.
func changesAt(path *tftypes.AttributePath, prior, planned cty.Value) bool {
	for _, step := range path.Steps() {
		if !planned.IsKnown() {
			return true
		}
		var key cty.Value
		switch step := step.(type) {
		case tftypes.AttributeName:
			key = cty.StringVal(string(step))
		case tftypes.ElementKeyString:
			key = cty.StringVal(string(step))
		case tftypes.ElementKeyInt:
			key = cty.NumberIntVal(int64(step))
		default:
			return !planned.RawEquals(prior)
		}
		prior, planned = child(prior, key, cty.DynamicPseudoType), child(planned, key, cty.DynamicPseudoType)
	}
	if prior.IsNull() && planned.IsNull() {
		return false
	}
	return !planned.RawEquals(prior)
}
