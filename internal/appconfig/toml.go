package appconfig

import (
	"errors"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlReader builds the tree from the expressions of go-toml's parser. toml.Unmarshal cannot be
// stopped at a limit, and it compares each key with all before it, which takes quadratic time.
type tomlReader struct {
	meter
	text string
}

// tomlOrigin is how a table came to be, which decides what may add to it.
type tomlOrigin int

const (
	// impliedByHeader is that of a in [a.b].
	impliedByHeader tomlOrigin = iota
	ownHeader
	listHeader
	dottedKey
)

// tomlTable is a table that later lines may add to.
type tomlTable struct {
	values table
	// open holds those of the values that are such tables too. For a list of tables, it holds the last.
	open   map[string]*tomlTable
	origin tomlOrigin
	depth  int
}

func newTOMLTable(origin tomlOrigin, depth int) *tomlTable {
	return &tomlTable{values: table{}, open: map[string]*tomlTable{}, origin: origin, depth: depth}
}

func parseTOML(text string, limit size) (table, error) {
	reader := tomlReader{meter: meter{limit: limit}, text: text}
	root := newTOMLTable(ownHeader, 0)
	current := root
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		var err error
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			err = reader.assign(current, expression)
		} else {
			current, err = reader.openHeader(root, expression)
		}
		if err != nil {
			return nil, err
		}
	}
	if fault, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		return nil, syntaxErrorAt(text, int(parser.Range(fault.Highlight).Offset), withoutTOMLQuote(fault.Message))
	}
	return root.values, parser.Error()
}

// quotedInTOMLError matches a character of the text, as the parser quotes it.
var quotedInTOMLError = regexp.MustCompile(`(:| but got)? U\+[0-9A-F]+( '.')?`)

func withoutTOMLQuote(message string) string {
	// The parser takes a bare word for true, false, inf or nan by its first letter.
	if strings.HasPrefix(message, "expected keyword") || strings.HasPrefix(message, `expected "`) {
		message = "unexpected character at start of value"
	}
	message = quotedInTOMLError.ReplaceAllString(message, "")
	if strings.HasSuffix(message, "at start of value") {
		return "expected a value; text needs quotes"
	}
	return message
}

// openHeader returns the table that a header in single or double brackets begins.
func (r *tomlReader) openHeader(root *tomlTable, header *unstable.Node) (*tomlTable, error) {
	parent, key, err := r.descend(root, header, impliedByHeader)
	if err != nil {
		return nil, err
	}
	origin := ownHeader
	if header.Kind == unstable.ArrayTable {
		origin = listHeader
	}
	former := parent.open[string(key.Data)]
	switch {
	case former != nil && former.origin == impliedByHeader && origin == ownHeader:
		former.origin = ownHeader
		return former, nil
	case former != nil && former.origin == listHeader && origin == listHeader:
	case parent.has(key):
		return nil, r.definedTwice(key)
	}
	return r.addTable(parent, key, origin)
}

func (t *tomlTable) has(key *unstable.Node) bool {
	_, found := t.values[string(key.Data)]
	return found
}

// descend follows all parts of an expression's key but the last, which it returns. The tables that it adds have the given origin.
func (r *tomlReader) descend(parent *tomlTable, expression *unstable.Node, origin tomlOrigin) (*tomlTable, *unstable.Node, error) {
	parts := expression.Key()
	for parts.Next() && !parts.IsLast() {
		key := parts.Node()
		child := parent.open[string(key.Data)]
		// A header may lead through any table, and a dotted key only through those of other dotted keys.
		mayEnter := child != nil && (origin != dottedKey || child.origin == dottedKey)
		if mayEnter {
			parent = child
			continue
		}
		if parent.has(key) {
			return nil, nil, r.definedTwice(key)
		}
		var err error
		parent, err = r.addTable(parent, key, origin)
		if err != nil {
			return nil, nil, err
		}
	}
	return parent, parts.Node(), nil
}

func (r *tomlReader) addTable(parent *tomlTable, key *unstable.Node, origin tomlOrigin) (*tomlTable, error) {
	name := string(key.Data)
	child := newTOMLTable(origin, parent.depth+1)
	parent.open[name] = child
	if origin == listHeader {
		list, _ := parent.values[name].([]any)
		parent.values[name] = append(list, child.values)
	} else {
		parent.values[name] = child.values
	}
	return child, r.count(name, "", child.depth)
}

func (r *tomlReader) assign(within *tomlTable, pair *unstable.Node) error {
	parent, key, err := r.descend(within, pair, dottedKey)
	if err != nil {
		return err
	}
	if parent.has(key) {
		return r.definedTwice(key)
	}
	name := string(key.Data)
	parent.values[name], err = r.value(name, pair.Value(), parent.depth+1)
	return err
}

func (r *tomlReader) definedTwice(key *unstable.Node) error {
	return syntaxErrorAt(r.text, int(key.Raw.Offset), "the key "+string(key.Data)+" is already defined")
}

func (r *tomlReader) value(key string, node *unstable.Node, depth int) (any, error) {
	if err := r.count(key, "", depth); err != nil {
		return nil, err
	}
	switch node.Kind {
	case unstable.String:
		return string(node.Data), nil
	case unstable.Array:
		list := []any{}
		for items := node.Children(); items.Next(); {
			item, err := r.value("", items.Node(), depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	case unstable.InlineTable:
		inline := newTOMLTable(ownHeader, depth)
		for pairs := node.Children(); pairs.Next(); {
			if err := r.assign(inline, pairs.Node()); err != nil {
				return nil, err
			}
		}
		return inline.values, nil
	default:
		return r.scalar(node)
	}
}

// scalar has the library read a number, a boolean or a date.
func (r *tomlReader) scalar(node *unstable.Node) (any, error) {
	var document table
	if toml.Unmarshal(append([]byte("value = "), node.Data...), &document) != nil {
		return nil, syntaxErrorAt(r.text, int(node.Raw.Offset), "the number or date is malformed or out of range; text needs quotes")
	}
	return document["value"], nil
}
