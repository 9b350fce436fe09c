package conformance

import (
	"errors"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

const configSchema = "fly.MachineConfig"

// restSpec is Fly's OpenAPI description, with the exceptions added and unknown fields
// forbidden. It does not change once loaded.
type restSpec struct {
	document     *openapi3.T
	endpoints    []endpoint
	configFields []ConfigField
}

// endpoint is one method on one path.
type endpoint struct {
	method, path string
	segments     []string
	operation    *openapi3.Operation
}

func loadREST(path string) (*restSpec, error) {
	document, err := openapi3.NewLoader().LoadFromFile(path)
	if err != nil {
		return nil, err
	}
	if document.Components == nil || document.Components.Schemas[configSchema] == nil {
		return nil, errors.New("it does not describe " + configSchema)
	}
	spec := &restSpec{document: document, configFields: configFieldsUnder(document.Components.Schemas[configSchema].Value, nil, false)}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			spec.endpoints = append(spec.endpoints, endpoint{method, path, strings.Split("/v1"+path, "/"), operation})
		}
	}
	spec.endpoints = append(spec.endpoints, postgresEndpoints()...)
	spec.endpoints = append(spec.endpoints, networkPolicyEndpoints()...)
	// OpenAPI allows unknown fields by default, which would let every misspelling through.
	for _, schema := range document.Components.Schemas {
		if len(schema.Value.Properties) > 0 && schema.Value.AdditionalProperties.Schema == nil {
			schema.Value.WithoutAdditionalProperties()
		}
	}
	if err := errors.Join(spec.allowParameters(), spec.allowFields()); err != nil {
		return nil, err
	}
	return spec, nil
}

// find returns the endpoint that matches a path. Of several, it picks the one with the fewest
// placeholders.
func (s *restSpec) find(method, path string) (best endpoint, found bool) {
	segments := strings.Split(path, "/")
	for _, candidate := range s.endpoints {
		if candidate.method == method && candidate.matches(segments) &&
			(!found || strings.Count(candidate.path, "{") < strings.Count(best.path, "{")) {
			best, found = candidate, true
		}
	}
	return best, found
}

func (e endpoint) matches(segments []string) bool {
	if len(segments) != len(e.segments) {
		return false
	}
	for i, want := range e.segments {
		if got := segments[i]; got != want && (got == "" || !strings.HasPrefix(want, "{")) {
			return false
		}
	}
	return true
}
