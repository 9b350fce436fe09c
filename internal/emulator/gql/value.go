// Package gql runs GraphQL operations: it checks one against a schema and
// answers exactly the fields that it selects.
package gql

import "encoding/json"

// Value is a scalar, a [List] or an [Object]. A nil Value is null.
type Value interface{ isValue() }

// List is a GraphQL list.
type List []Value

// Object has a resolver for each field of its type.
type Object map[string]Resolver

// Resolver gives a field's value, from its arguments as a JSON object.
type Resolver func(args json.RawMessage) (Value, error)

type scalar json.RawMessage

func (scalar) isValue() {}
func (List) isValue()   {}
func (Object) isValue() {}

type scalarType interface {
	string | bool | int | float64 | []string | json.RawMessage
}

// Is returns the resolver of a field that holds a plain value.
func Is[T scalarType](value T) Resolver {
	return func(json.RawMessage) (Value, error) {
		encoded, err := json.Marshal(value)
		return scalar(encoded), err
	}
}

// Optional is like [Is], but gives null for the empty string.
func Optional(text string) Resolver {
	if text == "" {
		return Holds(nil)
	}
	return Is(text)
}

// Holds returns the resolver of a field that holds a list, an object or null.
func Holds(value Value) Resolver {
	return func(json.RawMessage) (Value, error) { return value, nil }
}

// With returns a resolver that is given its arguments decoded.
func With[Args any](resolve func(Args) (Value, error)) Resolver {
	return func(encoded json.RawMessage) (Value, error) {
		var args Args
		if err := json.Unmarshal(encoded, &args); err != nil {
			return nil, err
		}
		return resolve(args)
	}
}

// Error is a resolver's error with a code for the response's extensions.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Message }
