package driver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// configuration is parsed HCL. Its maps are keyed by resource address.
type configuration struct {
	provider  *hclsyntax.Body
	resources map[string]*hclsyntax.Body
	// dependencies lists the resources that each resource refers to directly.
	dependencies map[string][]string
	lifecycles   map[string]lifecycle
}

// parse reads HCL, and refuses the parts of the language that the driver does not implement.
func parse(text string) (*configuration, error) {
	file, diags := hclsyntax.ParseConfig([]byte(text), "main.tf", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, diags
	}
	body, ok := file.Body.(*hclsyntax.Body)
	if !ok || len(body.Attributes) > 0 {
		return nil, errors.New("a configuration may have only blocks at its top level")
	}
	config := &configuration{resources: map[string]*hclsyntax.Body{}, dependencies: map[string][]string{}, lifecycles: map[string]lifecycle{}}
	for _, block := range body.Blocks {
		var err error
		switch block.Type {
		case "provider":
			err = config.addProvider(block)
		case "resource":
			err = config.addResource(block)
		default:
			err = unsupported(block.Type + " blocks")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", block.DefRange(), err)
		}
	}
	if config.provider == nil {
		config.provider = &hclsyntax.Body{}
	}
	for _, address := range config.addresses() {
		for _, dependency := range config.dependencies[address] {
			if config.resources[dependency] == nil {
				return nil, fmt.Errorf("%s refers to %s, which is not declared", address, dependency)
			}
		}
	}
	return config, nil
}

func (c *configuration) addProvider(block *hclsyntax.Block) error {
	if c.provider != nil {
		return unsupported("more than one provider block")
	}
	c.provider = block.Body
	if err := refuseNames(block.Body, "alias", "version"); err != nil {
		return err
	}
	addresses, err := references(block.Body)
	if len(addresses) > 0 {
		return unsupported("references in a provider block")
	}
	return err
}

func (c *configuration) addResource(block *hclsyntax.Block) error {
	if len(block.Labels) != 2 {
		return errors.New("a resource block needs a type and a name")
	}
	address := strings.Join(block.Labels, ".")
	if c.resources[address] != nil {
		return fmt.Errorf("%s is declared twice", address)
	}
	if err := refuseNames(block.Body, "count", "for_each", "provider", "provisioner", "connection", "dynamic"); err != nil {
		return err
	}
	settings, err := takeLifecycle(block.Body)
	if err != nil {
		return err
	}
	c.lifecycles[address] = settings
	dependencies, err := references(block.Body)
	// depends_on only adds references. It is not part of the resource's value.
	delete(block.Body.Attributes, "depends_on")
	c.resources[address], c.dependencies[address] = block.Body, dependencies
	return err
}

func (c *configuration) addresses() []string { return slices.Sorted(maps.Keys(c.resources)) }

// allDependencies returns the sorted addresses of the resources that a resource depends on, directly or not.
func (c *configuration) allDependencies(address string) []string {
	found := map[string]bool{}
	var search func(address string)
	search = func(address string) {
		for _, dependency := range c.dependencies[address] {
			if !found[dependency] {
				found[dependency] = true
				search(dependency)
			}
		}
	}
	search(address)
	return slices.Sorted(maps.Keys(found))
}

func splitAddress(address string) (typeName, name string) {
	typeName, name, _ = strings.Cut(address, ".")
	return typeName, name
}

// refuseNames returns ErrUnsupported if the body has an argument or a block with one of the names.
func refuseNames(body *hclsyntax.Body, names ...string) error {
	for _, name := range names {
		if body.Attributes[name] != nil {
			return unsupported("the " + name + " argument")
		}
	}
	for _, block := range body.Blocks {
		if slices.Contains(names, block.Type) {
			return unsupported(block.Type + " blocks")
		}
	}
	return nil
}

// references returns the sorted addresses of the resources that a body and its
// nested blocks refer to. It refuses every other kind of reference.
func references(body *hclsyntax.Body) ([]string, error) {
	var addresses []string
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		for _, traversal := range body.Attributes[name].Expr.Variables() {
			address, err := referencedAddress(traversal)
			if err != nil {
				return nil, err
			}
			addresses = append(addresses, address)
		}
	}
	for _, block := range body.Blocks {
		nested, err := references(block.Body)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, nested...)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

func referencedAddress(traversal hcl.Traversal) (string, error) {
	root := traversal.RootName()
	switch root {
	case "count", "data", "each", "ephemeral", "local", "module", "path", "resource", "self", "terraform", "var":
		return "", unsupported("references to " + root)
	}
	if len(traversal) > 1 {
		if name, ok := traversal[1].(hcl.TraverseAttr); ok {
			return root + "." + name.Name, nil
		}
	}
	return "", fmt.Errorf("the reference to %s needs a resource type and a name", root)
}

// evaluate returns the value of a block. resources holds, by address, the values that it refers to.
func evaluate(body *hclsyntax.Body, schema blockSchema, resources map[string]cty.Value) (cty.Value, error) {
	byType := map[string]map[string]cty.Value{}
	for address, value := range resources {
		typeName, name := splitAddress(address)
		if byType[typeName] == nil {
			byType[typeName] = map[string]cty.Value{}
		}
		byType[typeName][name] = value
	}
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{
		"jsonencode": stdlib.JSONEncodeFunc, "max": stdlib.MaxFunc, "merge": stdlib.MergeFunc,
	}}
	for typeName, byName := range byType {
		scope.Variables[typeName] = cty.ObjectVal(byName)
	}
	value, err := evaluateBody(body, schema, scope)
	if err != nil {
		return cty.NilVal, err
	}
	if err := checkAttributeNames(value, schema.valueType); err != nil {
		return cty.NilVal, err
	}
	// The protocol carries no refinement of an unknown value, such as that it is not null.
	value, _ = cty.Transform(value, func(_ cty.Path, each cty.Value) (cty.Value, error) {
		if !each.IsKnown() {
			return cty.UnknownVal(each.Type()), nil
		}
		return each, nil
	})
	return convert.Convert(value, schema.configType)
}

func evaluateBody(body *hclsyntax.Body, schema blockSchema, scope *hcl.EvalContext) (cty.Value, error) {
	values := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		if _, isBlock := schema.blocks[name]; isBlock {
			return cty.NilVal, fmt.Errorf("%s must be written as a block", name)
		}
		var err error
		if values[name], err = evaluateExpression(body.Attributes[name].Expr, scope); err != nil {
			return cty.NilVal, err
		}
	}
	for _, block := range body.Blocks {
		nestedSchema, ok := schema.blocks[block.Type]
		if !ok {
			return cty.NilVal, fmt.Errorf("the schema has no %s block", block.Type)
		}
		if _, repeated := values[block.Type]; repeated {
			return cty.NilVal, fmt.Errorf("only one %s block is allowed", block.Type)
		}
		var err error
		if values[block.Type], err = evaluateBody(block.Body, nestedSchema, scope); err != nil {
			return cty.NilVal, err
		}
	}
	return cty.ObjectVal(values), nil
}

func evaluateExpression(expression hclsyntax.Expression, scope *hcl.EvalContext) (cty.Value, error) {
	value, diags := expression.Value(scope)
	for _, diagnostic := range diags {
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallUnknownDiagExtra](diagnostic); ok {
			return cty.NilVal, unsupported("the function " + call.CalledFunctionNamespace() + call.CalledFunctionName())
		}
	}
	if diags.HasErrors() {
		return cty.NilVal, diags
	}
	return value, nil
}

// checkAttributeNames refuses a misspelt attribute, which the conversion to the schema's type would silently drop.
func checkAttributeNames(value cty.Value, want cty.Type) error {
	if !hasContent(value) || !value.CanIterateElements() || want.IsPrimitiveType() {
		return nil
	}
	for key, element := range value.Elements() {
		var elementType cty.Type
		switch {
		case !want.IsObjectType():
			elementType = want.ElementType()
		case key.Type() == cty.String && want.HasAttribute(key.AsString()):
			elementType = want.AttributeType(key.AsString())
		default:
			return fmt.Errorf("unsupported argument %#v", key)
		}
		if err := checkAttributeNames(element, elementType); err != nil {
			return err
		}
	}
	return nil
}
