package gql

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// Request is the body of a GraphQL request.
type Request struct {
	Query         string `json:"query"`
	OperationName string `json:"operationName"`
	// Variables has the form that the parser's validator takes.
	Variables map[string]any `json:"variables"`
}

// Response is the body of a GraphQL response.
type Response struct {
	Data   json.RawMessage `json:"data,omitempty"`
	Errors []ResponseError `json:"errors,omitempty"`
}

// ResponseError is one entry of a response's errors.
type ResponseError struct {
	Message    string     `json:"message"`
	Path       ast.Path   `json:"path,omitempty"`
	Extensions Extensions `json:"extensions,omitzero"`
}

// Extensions holds an error's code.
type Extensions struct {
	Code string `json:"code"`
}

// Describe returns the operation's name, or its first field's if it has none,
// and whether it is a mutation. The name is empty if the query does not parse.
func (r Request) Describe() (name string, mutation bool) {
	document, err := parser.ParseQuery(&ast.Source{Input: r.Query})
	if err != nil {
		return "", false
	}
	operation := document.Operations.ForName(r.OperationName)
	if operation == nil {
		return "", false
	}
	name = operation.Name
	for _, selection := range operation.SelectionSet {
		if field, ok := selection.(*ast.Field); ok {
			name = cmp.Or(name, field.Name)
		}
	}
	return name, operation.Operation == ast.Mutation
}

// Execute checks a request and runs it. The root has the fields of both the
// query and the mutation type.
func Execute(schema *ast.Schema, request Request, root Object) Response {
	document, problems := gqlparser.LoadQuery(schema, request.Query)
	if len(problems) > 0 {
		return rejection(problems...)
	}
	operation := document.Operations.ForName(request.OperationName)
	if operation == nil {
		return rejection(gqlerror.Errorf("No operation named %q", request.OperationName))
	}
	variables, err := validator.VariableValues(schema, operation, request.Variables)
	if err != nil {
		return rejection(gqlerror.Errorf("%v", err))
	}
	run := &execution{variables: variables}
	data := run.object(root, operation.SelectionSet, nil)
	return Response{Data: orNull(data), Errors: run.errors}
}

func rejection(problems ...*gqlerror.Error) Response {
	var response Response
	for _, problem := range problems {
		response.Errors = append(response.Errors, ResponseError{Message: problem.Message})
	}
	return response
}

// An execution is one run of an operation. Its methods return nil for null, so that a null in
// a non-null field can propagate to the parent.
type execution struct {
	variables map[string]any
	errors    []ResponseError
}

func orNull(encoded json.RawMessage) json.RawMessage {
	if encoded == nil {
		return json.RawMessage("null")
	}
	return encoded
}

func (e *execution) object(object Object, selections ast.SelectionSet, path ast.Path) json.RawMessage {
	var members [][]byte
	for _, field := range e.collect(selections, nil) {
		encoded := e.field(object, field, append(slices.Clip(path), ast.PathName(field.Alias)))
		if encoded == nil && field.Definition.Type.NonNull {
			return nil
		}
		members = append(members, fmt.Appendf(nil, "%q:%s", field.Alias, orNull(encoded)))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

// collect flattens fragments and merges fields that share a name. The schema has
// no abstract types, so every valid fragment applies.
func (e *execution) collect(selections ast.SelectionSet, fields []ast.Field) []ast.Field {
	for _, selection := range selections {
		switch selected := selection.(type) {
		case *ast.InlineFragment:
			if e.included(selected.Directives) {
				fields = e.collect(selected.SelectionSet, fields)
			}
		case *ast.FragmentSpread:
			if e.included(selected.Directives) {
				fields = e.collect(selected.Definition.SelectionSet, fields)
			}
		case *ast.Field:
			if !e.included(selected.Directives) {
				continue
			}
			if i := slices.IndexFunc(fields, func(f ast.Field) bool { return f.Alias == selected.Alias }); i >= 0 {
				fields[i].SelectionSet = slices.Concat(fields[i].SelectionSet, selected.SelectionSet)
			} else {
				fields = append(fields, *selected)
			}
		}
	}
	return fields
}

func (e *execution) included(directives ast.DirectiveList) bool {
	for _, directive := range directives {
		condition, _ := directive.ArgumentMap(e.variables)["if"].(bool)
		if directive.Name == "skip" && condition || directive.Name == "include" && !condition {
			return false
		}
	}
	return true
}

func (e *execution) field(object Object, field ast.Field, path ast.Path) json.RawMessage {
	value, err := e.resolve(object, field)
	if err != nil {
		coded := &Error{Message: err.Error()}
		errors.As(err, &coded)
		e.errors = append(e.errors, ResponseError{coded.Message, path, Extensions{coded.Code}})
		return nil
	}
	return e.value(value, field.SelectionSet, path)
}

func (e *execution) resolve(object Object, field ast.Field) (Value, error) {
	resolver := object[field.Name]
	if field.Name == "__typename" {
		resolver = Is(field.ObjectDefinition.Name)
	}
	if resolver == nil {
		return nil, fmt.Errorf("the field %s is not served", field.Name)
	}
	args, err := json.Marshal(field.ArgumentMap(e.variables))
	if err != nil {
		return nil, err
	}
	return resolver(args)
}

func (e *execution) value(value Value, selections ast.SelectionSet, path ast.Path) json.RawMessage {
	switch value := value.(type) {
	case scalar:
		return json.RawMessage(value)
	case Object:
		return e.object(value, selections, path)
	case List:
		items := make([][]byte, len(value))
		for i, item := range value {
			items[i] = orNull(e.value(item, selections, append(slices.Clip(path), ast.PathIndex(i))))
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",")))
	default:
		return nil
	}
}
