package appconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

// MaxBytes bounds a configuration file.
const MaxBytes = 1 << 20

// Format is the syntax of a configuration file.
type Format string

// The formats.
const (
	TOML Format = "toml"
	JSON Format = "json"
	YAML Format = "yaml"
)

// ErrSyntax is the cause of an error for a text that does not have the syntax of its format.
var ErrSyntax = errors.New("the file is not valid")

// table is a part of the file before it is decoded. Its values are raw, as the parser of its format returns them.
type table = map[string]any

func parse(text string, format Format) (table, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the file has %d bytes, and the provider's limit is 1 MB; move large content to a file that local_path names", len(text))
	}
	data, err := plainText(text)
	if err != nil {
		return nil, fmt.Errorf("the file %w", err)
	}
	var tree table
	switch format {
	case JSON:
		err = withJSONLine(data, json.Unmarshal(data, &tree))
	case YAML:
		if err = yaml.Unmarshal(data, &tree); err == nil {
			withTextKeys(tree)
		}
	default:
		format, err = TOML, toml.Unmarshal(data, &tree)
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
	}
	if err != nil {
		if before, _, found := strings.Cut(text, "\u00a0"); found {
			err = fmt.Errorf("%w; line %d has a no-break space, which does not count as a space", err, 1+strings.Count(before, "\n"))
		}
		return nil, fmt.Errorf("%w %s: %w", ErrSyntax, strings.ToUpper(string(format)), err)
	}
	if tree == nil {
		tree = table{}
	}
	return tree, nil
}

var errNotUTF8 = errors.New("is not UTF-8 text; save it with the encoding UTF-8")

// plainText removes a byte order mark, and turns Windows line ends into newlines. TOML's parser would keep
// them in a multi-line string, where they break scripts and give each checkout of a file another config.
func plainText(text string) ([]byte, error) {
	// UTF-16 without a byte order mark can be valid UTF-8, with NULs that none of the formats allows.
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errNotUTF8
	}
	return []byte(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")), nil
}

// withJSONLine adds its line to a syntax error.
func withJSONLine(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+strings.Count(string(data[:max(0, syntax.Offset-1)]), "\n"), err)
	}
	return err
}

// withTextKeys converts the keys that YAML has read as numbers or booleans.
func withTextKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		converted := make(table, len(value))
		for key, child := range value {
			converted[fmt.Sprint(key)] = withTextKeys(child)
		}
		return converted
	case table:
		for key, child := range value {
			value[key] = withTextKeys(child)
		}
	case []any:
		for i, child := range value {
			value[i] = withTextKeys(child)
		}
	}
	return value
}

// decode applies the rules of encoding/json, as flyctl does: keys match in any case, and unknown ones are ignored.
func decode(tree table) (decoded file, err error) {
	text, err := json.Marshal(tree)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return decoded, fmt.Errorf("%s must be %s", keyPath(wrong.Field), describe(wrong.Type))
	} else if err != nil {
		return decoded, fmt.Errorf("the file cannot be read: %w", err)
	}
	return decoded, nil
}

// keyPath removes the names of embedded structs, which encoding/json puts into a path, and which no file has.
func keyPath(field string) string {
	return strings.NewReplacer("scope.", "", "scaling.", "", "timing.", "", "httpCheck.", "", "guest.", "").Replace(field)
}

func describe(wanted reflect.Type) string {
	switch {
	case wanted == reflect.TypeFor[duration]():
		return `a duration with a unit, such as "30s"`
	case wanted == reflect.TypeFor[autostop]():
		return `true, false, "off", "stop" or "suspend"`
	case wanted.Kind() == reflect.Slice && wanted.Elem().Kind() == reflect.Struct:
		return "a list of tables, written in TOML with double brackets"
	}
	switch wanted.Kind() {
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "one table, written in TOML with single brackets"
	case reflect.String:
		return "text, in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number, without quotes"
	default:
		return "a whole number, without quotes"
	}
}
