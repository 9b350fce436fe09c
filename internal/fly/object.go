package fly

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

// Object is a JSON object that keeps every key, known or not. Its numbers are
// json.Number, its arrays []any and its nested objects map[string]any.
type Object map[string]any

// UnmarshalJSON keeps numbers exact.
func (o *Object) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(o))
}

// Get returns the value at a path of object keys, or nil.
func (o Object) Get(path ...string) any {
	var value any = map[string]any(o)
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// Set puts a value at a path, and creates the objects on the way to it. A nil value removes the key.
func (o Object) Set(value any, path ...string) {
	// Get and Clone descend only into plain maps, so an Object is stored as one.
	if nested, ok := value.(Object); ok {
		if value = map[string]any(nested); nested == nil {
			value = nil
		}
	}
	object := map[string]any(o)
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

// String returns the string at a path, or "".
func (o Object) String(path ...string) string {
	text, _ := o.Get(path...).(string)
	return text
}

// Bool reports whether the value at a path is true.
func (o Object) Bool(path ...string) bool { return o.Get(path...) == true }

// Int64 returns the whole number at a path, or 0.
func (o Object) Int64(path ...string) int64 {
	number, _ := Int64Of(o.Get(path...))
	return number
}

// Duration returns the duration at a path, or 0. Fly writes one as text or as nanoseconds.
func (o Object) Duration(path ...string) time.Duration {
	if duration, err := time.ParseDuration(o.String(path...)); err == nil {
		return duration
	}
	return time.Duration(o.Int64(path...))
}

// List returns the array at a path, or nil.
func (o Object) List(path ...string) []any {
	list, _ := o.Get(path...).([]any)
	return list
}

// Object returns the object at a path, or nil. Changes to it change o.
func (o Object) Object(path ...string) Object {
	object, _ := o.Get(path...).(map[string]any)
	return object
}

// Objects returns the objects of the array at a path. Changes to them change o.
func (o Object) Objects(path ...string) []Object {
	var objects []Object
	for _, item := range o.List(path...) {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// Strings returns the strings in the array at a path.
func (o Object) Strings(path ...string) (texts []string) {
	for _, item := range o.List(path...) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// StringMap returns a copy of the string values of the object at a path.
func (o Object) StringMap(path ...string) map[string]string {
	values := map[string]string{}
	for key, value := range o.Object(path...) {
		if text, ok := value.(string); ok {
			values[key] = text
		}
	}
	return values
}

// Clone returns a deep copy, which is never nil.
func (o Object) Clone() Object {
	clone := make(Object, len(o))
	for key, value := range o {
		clone[key] = cloneJSON(value)
	}
	return clone
}

func cloneJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return map[string]any(Object(value).Clone())
	case []any:
		clone := make([]any, len(value))
		for i, item := range value {
			clone[i] = cloneJSON(item)
		}
		return clone
	}
	return value
}

// Number returns a whole number in the form that an Object holds it.
func Number(value int64) json.Number { return json.Number(strconv.FormatInt(value, 10)) }

// Int64Of reads a JSON number. It reports false for a fraction, or for another kind of value.
func Int64Of(value any) (int64, bool) {
	number, _ := value.(json.Number)
	whole, err := number.Int64()
	return whole, err == nil
}

func stringList(values []string) []any {
	list := make([]any, len(values))
	for i, value := range values {
		list[i] = value
	}
	return list
}
