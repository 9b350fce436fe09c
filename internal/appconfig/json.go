package appconfig

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// parseJSON reads an object, whose numbers are json.Number. It returns nil for null.
func parseJSON(text string, limit size) (table, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty")
	}
	var checked json.RawMessage
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &checked)); ok {
		return nil, jsonSyntaxError(text, fault)
	}
	reader := jsonReader{meter: meter{limit: limit}, text: text, tokens: json.NewDecoder(strings.NewReader(text))}
	reader.tokens.UseNumber()
	value, err := reader.value("", 0)
	if err != nil {
		return nil, err
	}
	tree, isTable := value.(table)
	if !isTable && value != nil {
		return nil, errors.New("it must be one object, in braces")
	}
	return tree, nil
}

// jsonSyntaxError names what other languages allow and JSON does not. Any other fault keeps the parser's words.
func jsonSyntaxError(text string, fault *json.SyntaxError) error {
	offset := max(0, int(fault.Offset)-1)
	before, rest := strings.TrimRight(text[:offset], " \t\r\n"), text[offset:]
	startsWith := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(rest, prefix) })
	}
	switch {
	case startsWith("//", "/*", "#"):
		return syntaxErrorAt(text, offset, "JSON has no comments")
	case strings.HasSuffix(before, ",") && startsWith("}", "]"):
		return syntaxErrorAt(text, offset, "JSON allows no comma before a closing bracket")
	case strings.HasSuffix(fault.Error(), "looking for beginning of value"):
		return syntaxErrorAt(text, offset, "expected a value; text needs double quotes")
	}
	return syntaxErrorAt(text, offset, withoutJSONQuote(fault.Error()))
}

// quotedInJSONError matches a character of the text as the parser quotes it, and its guess at a bare word, which tells how that begins.
var quotedInJSONError = regexp.MustCompile(` '(\\.[0-9a-f]*|.)'| in literal .*`)

func withoutJSONQuote(message string) string { return quotedInJSONError.ReplaceAllString(message, "") }

// jsonReader builds the tree from the tokens of a text whose syntax is right. json.Unmarshal cannot be stopped at a limit.
type jsonReader struct {
	meter
	text   string
	tokens *json.Decoder
}

func (r *jsonReader) value(key string, depth int) (any, error) {
	if err := r.count(key, "", depth); err != nil {
		return nil, err
	}
	token, err := r.tokens.Token()
	switch token {
	case json.Delim('{'):
		return r.object(depth)
	case json.Delim('['):
		return r.list(depth)
	}
	if number, ok := token.(json.Number); ok && isOutOfRange(number) {
		return nil, syntaxErrorAt(r.text, int(r.tokens.InputOffset())-len(number), "the number is out of range; text needs quotes")
	}
	return token, err
}

func isOutOfRange(number json.Number) bool {
	_, err := number.Float64()
	return err != nil
}

func (r *jsonReader) object(depth int) (table, error) {
	object := table{}
	for r.tokens.More() {
		token, err := r.tokens.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		object[key], err = r.value(key, depth+1)
		if err != nil {
			return nil, err
		}
	}
	_, err := r.tokens.Token()
	return object, err
}

func (r *jsonReader) list(depth int) ([]any, error) {
	list := []any{}
	for r.tokens.More() {
		item, err := r.value("", depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := r.tokens.Token()
	return list, err
}
