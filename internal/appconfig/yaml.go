package appconfig

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlReader builds the tree from the library's nodes. yaml.Unmarshal expands aliases whatever
// their size, quotes values in its errors, and takes quadratic time to look for repeated keys.
type yamlReader struct{ meter }

// parseYAML returns nil for a document that is empty or null.
func parseYAML(text string, limit size) (table, error) {
	if err := checkYAMLMarks(text, limit); err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, withYAMLLookalike(text, withYAMLLineStart(text, withoutYAMLQuote(text, err)))
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	reader := yamlReader{meter{limit: limit}}
	value, err := reader.value("", document.Content[0], 0)
	if err != nil {
		return nil, err
	}
	tree, isTable := value.(table)
	if !isTable && value != nil {
		return nil, withYAMLLookalike(text, errors.New("it must be a mapping, with lines such as primary_region: ams"))
	}
	return tree, nil
}

// unknownAnchor matches the only error of the parser that quotes the text. A password that starts with * causes it.
var unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

func withoutYAMLQuote(text string, err error) error {
	match := unknownAnchor.FindStringSubmatch(err.Error())
	if match == nil {
		return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return syntaxErrorAt(text, max(0, strings.Index(text, "*"+match[1])), "the alias has no anchor; text that starts with * needs quotes")
}

// withYAMLLineStart adds the likely cause of the parser's error for a character that nothing can start with.
func withYAMLLineStart(text string, err error) error {
	if !strings.Contains(err.Error(), "cannot start any token") {
		return err
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case strings.HasPrefix(line, codeFence):
			return fmt.Errorf("%w; line %d has %s", err, number, aCodeFence)
		case strings.HasPrefix(line, "\t"):
			return fmt.Errorf("%w; line %d is indented with a tab, and YAML needs spaces", err, number)
		}
	}
	return err
}

// yamlSyntax matches the part of a line that is neither a value nor a comment, and the first character after it.
var yamlSyntax = regexp.MustCompile(`^[^:#"']*(:[ \t]*.?)?`)

// withYAMLLookalike adds a likely cause to an error. YAML takes such a character for text, and so fails elsewhere, if at all.
func withYAMLLookalike(text string, err error) error {
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		if lookalike := firstLookalike(yamlSyntax.FindString(line)); lookalike != "" {
			return fmt.Errorf("%w; line %d has %s", err, number, lookalike)
		}
	}
	return err
}

func yamlErrorAt(node *yaml.Node, problem string) error {
	return fmt.Errorf("line %d, column %d: %s", node.Line, node.Column, problem)
}

// target returns the node that an alias stands for, and any other node as it is.
func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// value counts a node each time that an alias leads to it. The limit on depth ends an alias that contains itself.
func (r *yamlReader) value(key string, node *yaml.Node, depth int) (any, error) {
	node = target(node)
	if err := r.count(key, node.Value, depth); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.MappingNode:
		return r.mapping(node, depth)
	case yaml.SequenceNode:
		list := []any{}
		for _, child := range node.Content {
			item, err := r.value("", child, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	default:
		return yamlScalar(node)
	}
}

func yamlScalar(node *yaml.Node) (any, error) {
	var value any
	if node.Decode(&value) != nil {
		return nil, yamlErrorAt(node, "the value does not suit its tag; text that starts with ! needs quotes")
	}
	return value, nil
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (table, error) {
	values := table{}
	isWritten := map[string]bool{}
	var merged *yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		keyNode, child := target(node.Content[i]), node.Content[i+1]
		key, err := yamlKey(keyNode)
		if err != nil {
			return nil, err
		}
		if isWritten[keyNode.Value] {
			return nil, yamlErrorAt(node.Content[i], "the key "+key+" is already defined")
		}
		isWritten[keyNode.Value] = true
		if key == "<<" && keyNode.ShortTag() == "!!merge" {
			merged = child
			continue
		}
		values[key], err = r.value(key, child, depth+1)
		if err != nil {
			return nil, err
		}
	}
	if merged == nil {
		return values, nil
	}
	return values, r.merge(values, merged, depth)
}

// yamlKey gives a key that YAML reads as a number or a boolean the text that flyctl gives it.
func yamlKey(node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", yamlErrorAt(node, "a key cannot be a list or a mapping; text that starts with a bracket needs quotes")
	}
	if len(node.Value) > maxKeyBytes {
		return "", errLongKey
	}
	key, err := yamlScalar(node)
	return fmt.Sprint(key), err
}

// merge adds the keys that a mapping lacks from the value of its <<, which is a mapping or a list of them.
func (r *yamlReader) merge(values table, node *yaml.Node, depth int) error {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	for _, source := range sources {
		value, err := r.value("", source, depth+1)
		if err != nil {
			return err
		}
		defaults, isTable := value.(table)
		if !isTable {
			return yamlErrorAt(source, "<< needs a mapping, or a list of mappings")
		}
		for key, child := range defaults {
			if _, isSet := values[key]; !isSet {
				values[key] = child
			}
		}
	}
	return nil
}
