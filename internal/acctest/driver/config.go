package driver

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// module is a parsed configuration.
type configuration struct {
	provider  *hclsyntax.Body
	resources map[string]*hclsyntax.Body
	// needs lists the addresses that each resource refers to.
	dependencies map[string][]string
}

func parse(text string) (*configuration, error) {
	file, diags := hclsyntax.ParseConfig([]byte(text), "main.tf", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, diags
	}
	parsed := &configuration{provider: &hclsyntax.Body{}, resources: map[string]*hclsyntax.Body{}, dependencies: map[string][]string{}}
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		switch block.Type {
		case "provider":
			parsed.provider = block.Body
		case "resource":
			address := block.Labels[0] + "." + block.Labels[1]
			parsed.resources[address], parsed.dependencies[address] = block.Body, references(block.Body)
			delete(block.Body.Attributes, "depends_on")
		default:
			return nil, fmt.Errorf("the driver has no %s blocks; use a real CLI", block.Type)
		}
	}
	return parsed, nil
}

func references(body *hclsyntax.Body) []string {
	found := map[string]bool{}
	for _, attribute := range body.Attributes {
		for _, traversal := range attribute.Expr.Variables() {
			found[traversal.RootName()+"."+traversal[1].(hcl.TraverseAttr).Name] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// evaluate gives a block's value. objects holds the resources that it may refer to.
func evaluate(body *hclsyntax.Body, of blockSchema, objects map[string]cty.Value) (cty.Value, error) {
	byType := map[string]map[string]cty.Value{}
	for address, object := range objects {
		typeName, name := splitAddress(address)
		if byType[typeName] == nil {
			byType[typeName] = map[string]cty.Value{}
		}
		byType[typeName][name] = object
	}
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{"jsonencode": stdlib.JSONEncodeFunc}}
	for typeName, named := range byType {
		scope.Variables[typeName] = cty.ObjectVal(named)
	}
	written, err := bodyValue(body, scope)
	if err != nil {
		return written, err
	}
	if err := checkNames(written, of.exact); err != nil {
		return written, err
	}
	return convert.Convert(written, of.writable)
}

func bodyValue(body *hclsyntax.Body, scope *hcl.EvalContext) (value cty.Value, err error) {
	values := map[string]cty.Value{}
	for name, attribute := range body.Attributes {
		var diags hcl.Diagnostics
		if values[name], diags = attribute.Expr.Value(scope); diags.HasErrors() {
			return cty.NilVal, diags
		}
	}
	for _, block := range body.Blocks {
		if values[block.Type], err = bodyValue(block.Body, scope); err != nil {
			return cty.NilVal, err
		}
	}
	return cty.ObjectVal(values), nil
}

// checkNames refuses a misspelt attribute, which the conversion would drop in silence.
func checkNames(value cty.Value, of cty.Type) error {
	if !hasContent(value) || !value.CanIterateElements() || of.IsPrimitiveType() {
		return nil
	}
	for key, element := range value.Elements() {
		var elementType cty.Type
		switch {
		case !of.IsObjectType():
			elementType = of.ElementType()
		case key.Type() == cty.String && of.HasAttribute(key.AsString()):
			elementType = of.AttributeType(key.AsString())
		default:
			return fmt.Errorf("unsupported argument %#v", key)
		}
		if err := checkNames(element, elementType); err != nil {
			return err
		}
	}
	return nil
}
