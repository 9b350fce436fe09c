package export

import (
	"maps"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// expression is HCL. Whatever Fly has said becomes one only through text, which escapes it.
type expression = hclwrite.Tokens

func text(value string) expression { return hclwrite.TokensForValue(cty.StringVal(value)) }

func number(value int64) expression { return hclwrite.TokensForValue(cty.NumberIntVal(value)) }

func boolean(value bool) expression { return hclwrite.TokensForValue(cty.BoolVal(value)) }

func texts(values []string) expression {
	var items []expression
	for _, value := range values {
		items = append(items, text(value))
	}
	return hclwrite.TokensForTuple(items)
}

func reference(root string, attributes ...string) expression {
	traversal := hcl.Traversal{hcl.TraverseRoot{Name: root}}
	for _, name := range attributes {
		traversal = append(traversal, hcl.TraverseAttr{Name: name})
	}
	return hclwrite.TokensForTraversal(traversal)
}

var (
	plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	keywords = []string{"for", "null", "true", "false"}
)

func object(attributes map[string]expression) expression {
	var entries []hclwrite.ObjectAttrTokens
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		key := text(name)
		if plainKey.MatchString(name) && !slices.Contains(keywords, name) {
			key = hclwrite.TokensForIdentifier(name)
		}
		entries = append(entries, hclwrite.ObjectAttrTokens{Name: key, Value: attributes[name]})
	}
	return hclwrite.TokensForObject(entries)
}

// readFile returns a call of file or filebase64. The path is one that the export has made up, and so needs no escaping.
func readFile(function, path string) expression {
	return hclwrite.TokensForFunctionCall(function, expression{
		{Type: hclsyntax.TokenOQuote, Bytes: []byte(`"`)},
		{Type: hclsyntax.TokenQuotedLit, Bytes: []byte("${path.module}/" + path)},
		{Type: hclsyntax.TokenCQuote, Bytes: []byte(`"`)},
	})
}

// appendBlock adds a block, with an empty line before it unless it is the first.
func appendBlock(body *hclwrite.Body, isFirst bool, kind string, labels ...string) *hclwrite.Body {
	if !isFirst {
		body.AppendNewline()
	}
	return body.AppendNewBlock(kind, labels).Body()
}
