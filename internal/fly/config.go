package fly

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// Config is a machine's config as raw JSON. Fly replaces the whole config on
// update, so a typed struct would erase every field that it does not know.
// Numbers are json.Number, arrays []any and objects map[string]any.
type Config map[string]any

// UnmarshalJSON keeps numbers exact.
func (c *Config) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(c))
}

// Get gives the value at a path of object keys, or nil.
func (c Config) Get(path ...string) any {
	var value any = map[string]any(c)
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// Set puts a value at a path, making the objects on the way. A nil value removes the key.
func (c Config) Set(value any, path ...string) {
	// Get and Clone descend only plain maps, and Object gives a nil Config for what is absent.
	if nested, ok := value.(Config); ok {
		if value = map[string]any(nested); nested == nil {
			value = nil
		}
	}
	object := map[string]any(c)
	for _, key := range path[:len(path)-1] {
		child, ok := object[key].(map[string]any)
		if !ok {
			if value == nil {
				return
			}
			child = map[string]any{}
			object[key] = child
		}
		object = child
	}
	if last := path[len(path)-1]; value == nil {
		delete(object, last)
	} else {
		object[last] = value
	}
}

// Text gives the string at a path, or "".
func (c Config) Text(path ...string) string {
	text, _ := c.Get(path...).(string)
	return text
}

// List gives the array at a path, or nil.
func (c Config) List(path ...string) []any {
	list, _ := c.Get(path...).([]any)
	return list
}

// Object gives the object at a path, or nil. Changes to it change c.
func (c Config) Object(path ...string) Config {
	object, _ := c.Get(path...).(map[string]any)
	return object
}

// Objects gives the objects of the array at a path. Changes to them change c.
func (c Config) Objects(path ...string) []Config {
	var objects []Config
	for _, item := range c.List(path...) {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// Strings gives the string values of the object at a path.
func (c Config) Strings(path ...string) map[string]string {
	texts := map[string]string{}
	for key, value := range c.Object(path...) {
		if text, ok := value.(string); ok {
			texts[key] = text
		}
	}
	return texts
}

// Clone copies c deeply. The copy is never nil.
func (c Config) Clone() Config {
	clone := make(Config, len(c))
	for key, value := range c {
		clone[key] = cloneJSON(value)
	}
	return clone
}

func cloneJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return map[string]any(Config(value).Clone())
	case []any:
		clone := make([]any, len(value))
		for i, item := range value {
			clone[i] = cloneJSON(item)
		}
		return clone
	}
	return value
}

// Equal reports whether two configs are the same JSON.
func (c Config) Equal(other Config) bool { return reflect.DeepEqual(c, other) }

// Mount gives the one mount that a machine can have, or nil.
func (c Config) Mount() Config {
	if mounts := c.Objects("mounts"); len(mounts) > 0 {
		return mounts[0]
	}
	return nil
}

// CheckCount counts the machine's own checks and those of its services.
func (c Config) CheckCount() int {
	count := len(c.Object("checks"))
	for _, service := range c.Objects("services") {
		count += len(service.List("checks"))
	}
	return count
}

// IsStandby reports a machine that stays stopped until another one fails.
func (c Config) IsStandby() bool { return len(c.List("standbys")) > 0 }
