package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
)

// lifecycle is a resource's lifecycle block.
type lifecycle struct {
	createBeforeDestroy bool
	ignoresAll          bool
	// ignored holds the paths in ignore_changes. A step is the name of an attribute or the key of a map.
	ignored [][]string
}

// takeLifecycle reads a resource's lifecycle block, and removes it from the body, of whose value it is no part.
func takeLifecycle(body *hclsyntax.Body) (lifecycle, error) {
	isLifecycle := func(block *hclsyntax.Block) bool { return block.Type == "lifecycle" }
	index := slices.IndexFunc(body.Blocks, isLifecycle)
	if index < 0 {
		return lifecycle{}, nil
	}
	block := body.Blocks[index].Body
	body.Blocks = slices.Delete(body.Blocks, index, index+1)
	if slices.ContainsFunc(body.Blocks, isLifecycle) {
		return lifecycle{}, errors.New("only one lifecycle block is allowed")
	}
	if len(block.Blocks) > 0 {
		return lifecycle{}, unsupported(block.Blocks[0].Type + " blocks")
	}

	var l lifecycle
	for name, attribute := range block.Attributes {
		var err error
		switch name {
		case "create_before_destroy":
			err = l.readCreateBeforeDestroy(attribute.Expr)
		case "ignore_changes":
			err = l.readIgnoreChanges(attribute.Expr)
		default:
			err = unsupported("the " + name + " argument")
		}
		if err != nil {
			return lifecycle{}, err
		}
	}
	return l, nil
}

func (l *lifecycle) readCreateBeforeDestroy(expression hcl.Expression) error {
	value, diags := expression.Value(nil)
	if diags.HasErrors() || value.Type() != cty.Bool {
		return errors.New("create_before_destroy must be true or false")
	}
	l.createBeforeDestroy = value.True()
	return nil
}

func (l *lifecycle) readIgnoreChanges(expression hcl.Expression) error {
	if hcl.ExprAsKeyword(expression) == "all" {
		l.ignoresAll = true
		return nil
	}
	elements, diags := hcl.ExprList(expression)
	if diags.HasErrors() {
		return diags
	}
	for _, element := range elements {
		traversal, diags := hcl.RelTraversalForExpr(element)
		if diags.HasErrors() {
			return diags
		}
		var path []string
		for _, step := range traversal {
			switch step := step.(type) {
			case hcl.TraverseAttr:
				path = append(path, step.Name)
			case hcl.TraverseIndex:
				if step.Key.Type() != cty.String {
					return unsupported("list elements in ignore_changes")
				}
				path = append(path, step.Key.AsString())
			}
		}
		l.ignored = append(l.ignored, path)
	}
	return nil
}

// checkIgnored refuses a path in ignore_changes that the resource's type does not have.
func (l lifecycle) checkIgnored(valueType cty.Type) error {
	for _, path := range l.ignored {
		current := valueType
		for _, step := range path {
			switch {
			case current.IsMapType():
				current = current.ElementType()
			case current.IsObjectType() && current.HasAttribute(step):
				current = current.AttributeType(step)
			default:
				return fmt.Errorf("ignore_changes names %s, which is not an attribute", step)
			}
		}
	}
	return nil
}

// withIgnoredValues returns the configuration with the prior value of all that ignore_changes names. Terraform
// passes that to the plan of an update. It validates and applies the configuration as it is written.
func (l lifecycle) withIgnoredValues(schema blockSchema, prior, config cty.Value) cty.Value {
	if prior.IsNull() {
		return config
	}
	if l.ignoresAll {
		return withoutComputed(schema.attributes, prior)
	}
	for _, path := range l.ignored {
		config = withPriorAt(path, prior, config)
	}
	return config
}

// withPriorAt returns config with the prior value at a path. A path through a missing object changes nothing.
func withPriorAt(path []string, prior, config cty.Value) cty.Value {
	if len(path) == 0 {
		return prior
	}
	if config.Type().IsMapType() && len(path) == 1 {
		return withPriorElement(path[0], prior, config)
	}
	if !hasContent(prior) || !hasContent(config) {
		return config
	}
	values := config.AsValueMap()
	priorChild, isInPrior := prior.AsValueMap()[path[0]]
	configChild, isInConfig := values[path[0]]
	if !isInPrior || !isInConfig {
		return config
	}
	values[path[0]] = withPriorAt(path[1:], priorChild, configChild)
	if config.Type().IsMapType() {
		return cty.MapVal(values)
	}
	return cty.ObjectVal(values)
}

// withPriorElement returns a configured map with the prior element for a key, or without the key if the prior map lacks it.
func withPriorElement(key string, prior, config cty.Value) cty.Value {
	if !config.IsKnown() {
		return config
	}
	values := map[string]cty.Value{}
	if !config.IsNull() && config.LengthInt() > 0 {
		values = config.AsValueMap()
	}
	delete(values, key)
	if !prior.IsNull() && prior.HasIndex(cty.StringVal(key)).True() {
		values[key] = prior.Index(cty.StringVal(key))
	}
	switch {
	case len(values) > 0:
		return cty.MapVal(values)
	case config.IsNull():
		return config
	}
	return cty.MapValEmpty(config.Type().ElementType())
}

// withoutComputed returns a value with null for each attribute that cannot be configured.
// The value is an object with the given attributes, or a list or map of such objects.
func withoutComputed(attributes []*tfprotov6.SchemaAttribute, value cty.Value) cty.Value {
	if !hasContent(value) || value.LengthInt() == 0 {
		return value
	}
	if value.Type().IsListType() {
		elements := value.AsValueSlice()
		for i, element := range elements {
			elements[i] = withoutComputed(attributes, element)
		}
		return cty.ListVal(elements)
	}
	values := value.AsValueMap()
	if value.Type().IsMapType() {
		for key, element := range values {
			values[key] = withoutComputed(attributes, element)
		}
		return cty.MapVal(values)
	}
	for _, attribute := range attributes {
		if attribute.Computed && !attribute.Optional {
			values[attribute.Name] = cty.NullVal(values[attribute.Name].Type())
		} else if attribute.NestedType != nil {
			values[attribute.Name] = withoutComputed(attribute.NestedType.Attributes, values[attribute.Name])
		}
	}
	return cty.ObjectVal(values)
}

// createsBeforeDestroy reports whether a resource has create_before_destroy, or inherits it from one that depends on it.
func (c *configuration) createsBeforeDestroy(address string) bool {
	for other, l := range c.lifecycles {
		if l.createBeforeDestroy && (other == address || slices.Contains(c.allDependencies(other), address)) {
			return true
		}
	}
	return false
}
