package appconfig

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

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

// parse reads a text, in time and memory that its length and the limit bound.
func parse(text string, format Format, limit size) (table, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the file has %d bytes, and the provider's limit is 1 MB; "+
			"move large content to a file that local_path names", len(text))
	}
	text, err := plainText(text)
	if err != nil {
		return nil, fmt.Errorf("the file %w", err)
	}
	var tree table
	switch format {
	case JSON:
		tree, err = parseJSON(text, limit)
		withDecimals(tree)
	case YAML:
		tree, err = parseYAML(text, limit)
	default:
		format = TOML
		tree, err = parseTOML(text, limit)
	}
	if _, isOverLimit := errors.AsType[limitError](err); isOverLimit {
		return nil, fmt.Errorf("the file %w", err)
	}
	if err != nil {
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
func plainText(text string) (string, error) {
	// UTF-16 without a byte order mark can be valid UTF-8, with NULs that none of the formats allows.
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", errNotUTF8
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), nil
}
