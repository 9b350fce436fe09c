package appconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// decode applies the rules of encoding/json, as flyctl does: keys match in any case, and unknown ones are ignored.
// It passes on none of that package's errors, which quote values.
func decode(tree table) (file, error) {
	var decoded file
	text, err := json.Marshal(tree)
	if err != nil {
		return decoded, errors.New("the file has a number that is not finite, or a date that is out of range; if it is meant as text, put it in quotes")
	}
	err = json.Unmarshal(text, &decoded)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return decoded, fmt.Errorf("%s must be %s", keyPath(wrong.Field), describe(wrong.Type))
	}
	if err != nil {
		return decoded, errors.New("the file has a value that does not suit its key")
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
