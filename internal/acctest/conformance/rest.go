package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const jsonType = "application/json"

func (s *restSpec) check(request emulator.Request) error {
	if isTunnelProbe(request) {
		return nil
	}
	// Prefer the route's pattern. The path is unescaped, so a slash inside a name looks like a
	// separator.
	path := request.Path
	if _, pattern, routed := strings.Cut(request.Route, " "); routed {
		path = pattern
	}
	at, found := s.find(request.Method, path)
	if !found {
		return errors.New("there is no such route")
	}
	return errors.Join(checkParameters(at, request), checkBody(at, request))
}

func checkParameters(at endpoint, request emulator.Request) error {
	var errs []error
	for name := range request.Query {
		if at.operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil && !isMetadataFilter(at, name) {
			errs = append(errs, fmt.Errorf("unknown query parameter %q", name))
		}
	}
	input := &openapi3filter.RequestValidationInput{
		Request: &http.Request{Method: request.Method, URL: &url.URL{RawQuery: request.Query.Encode()}, Header: request.Header},
		Options: &openapi3filter.Options{SkipSettingDefaults: true},
	}
	for _, parameter := range at.operation.Parameters {
		if parameter.Value.In != openapi3.ParameterInPath {
			errs = append(errs, openapi3filter.ValidateParameter(context.Background(), input, parameter.Value))
		}
	}
	return errors.Join(errs...)
}

func checkBody(at endpoint, request emulator.Request) error {
	described := at.operation.RequestBody
	switch empty := len(request.Body) == 0; {
	case empty && described != nil && described.Value.Required:
		return errors.New("the route needs a body")
	case empty:
		return nil
	case described == nil:
		return errors.New("the route takes no body")
	}
	content := described.Value.Content.Get(request.Header.Get("Content-Type"))
	if content == nil {
		return errors.New("the Content-Type is not " + jsonType)
	}
	var body map[string]any
	if err := json.Unmarshal(request.Body, &body); err != nil {
		return fmt.Errorf("the body is not a JSON object: %w", err)
	}
	dropFutureKeys(body["config"])
	return shortenError(content.Schema.Value.VisitJSON(body, openapi3.VisitAsRequest()))
}

// shortenError returns the location and the innermost reason, without the dump of the schema
// and the body.
func shortenError(err error) error {
	schemaErr, ok := errors.AsType[*openapi3.SchemaError](err)
	if !ok {
		return err
	}
	if _, nested := errors.AsType[*openapi3.SchemaError](schemaErr.Origin); nested {
		return shortenError(schemaErr.Origin)
	}
	return fmt.Errorf("body at /%s: %s", strings.Join(schemaErr.JSONPointer(), "/"), schemaErr.Reason)
}
