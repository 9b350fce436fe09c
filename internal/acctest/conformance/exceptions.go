package conformance

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// This file lists every known difference between Fly's published description and Fly's own
// client or documentation. The checker allows no others.

// futureKeyPrefix marks a config key that tests use to simulate a field that Fly adds later.
const futureKeyPrefix = "future_"

// isMetadataFilter reports whether a parameter is the documented filter metadata.{key}, whose
// name OpenAPI cannot express.
func isMetadataFilter(at endpoint, parameter string) bool {
	return at.method == http.MethodGet && at.path == "/apps/{app_name}/machines" && strings.HasPrefix(parameter, "metadata.")
}

// isTunnelProbe reports whether a request is the one that checks that a tunnel is up. flyctl
// sends the same request, and Fly answers it with 404.
func isTunnelProbe(request emulator.Request) bool {
	return request.ViaTunnel && request.Method == http.MethodGet && request.Path == "/"
}

func (s *restSpec) allowParameters() error {
	stringSchema, boolSchema, intSchema := openapi3.NewStringSchema(), openapi3.NewBoolSchema(), openapi3.NewIntegerSchema()
	for _, extra := range []struct {
		method, path, name string
		schema             *openapi3.Schema
	}{
		// Documented: it stops the app's machines first.
		{http.MethodDelete, "/apps/*", "force", boolSchema},
		// Fly's client asks the create of an app to wait until the app has spread.
		{http.MethodPost, "/apps", "wait", boolSchema},
		// Fly's client spells force as kill, gives a lease's TTL in the query, and spells min_version as version.
		{http.MethodDelete, "/apps/*/machines/*", "kill", boolSchema},
		{http.MethodPost, "/apps/*/machines/*/lease", "ttl", intSchema},
		{http.MethodGet, "/apps/*/secrets", "version", intSchema},
		// Newer clients page these lists. Ours sends a cursor only when it was given one.
		{http.MethodGet, "/apps", "cursor", stringSchema},
		{http.MethodGet, "/apps/*/machines", "cursor", stringSchema},
		{http.MethodGet, "/apps/*/volumes", "cursor", stringSchema},
	} {
		at, found := s.find(extra.method, "/v1"+extra.path)
		if !found {
			return fmt.Errorf("it does not describe %s %s", extra.method, extra.path)
		}
		at.operation.AddParameter(openapi3.NewQueryParameter(extra.name).WithSchema(extra.schema))
	}
	return nil
}

func (s *restSpec) allowFields() error {
	stringSchema := openapi3.NewStringSchema
	objects := openapi3.NewArraySchema().WithItems(openapi3.NewObjectSchema())
	for _, extra := range []struct {
		schema, field string
		also          *openapi3.Schema
	}{
		// The documentation's spelling of name.
		{"CreateAppRequest", "app_name", stringSchema()},
		// Fly's client and a newer revision of the description have it.
		{"CreateAppRequest", "idempotency_key", stringSchema()},
		// Fly's client deletes a secret with null.
		{"AppSecretsUpdateRequest", "values", openapi3.NewObjectSchema().WithAdditionalProperties(stringSchema().WithNullable())},
		// Fly's client takes any value for a response header, which the description renders as an object.
		{"fly.HTTPResponseOptions", "headers", openapi3.NewObjectSchema()},
		// Fly returns these values, and an update sends them back unchanged.
		{"fly.MachineService", "autostop", openapi3.NewBoolSchema()},
		{"fly.MachineService", "force_instance_key", stringSchema().WithNullable()},
		{"fly.MachineRestart", "policy", stringSchema().WithEnum("")},
		// Fly's client has these sections, and the description does not yet.
		{configSchema, "volumes", objects},
		{configSchema, "spot", openapi3.NewObjectSchema()},
		{"fly.ContainerConfig", "mounts", objects},
	} {
		owner := s.document.Components.Schemas[extra.schema]
		if owner == nil {
			return fmt.Errorf("it does not describe %s", extra.schema)
		}
		allowed := extra.also
		if published := owner.Value.Properties[extra.field]; published != nil {
			allowed = openapi3.NewAnyOfSchema(published.Value, extra.also)
			allowed.Nullable = extra.also.Nullable
		}
		owner.Value.WithProperty(extra.field, allowed)
	}
	s.fixEnumTypes()
	return nil
}

// fixEnumTypes corrects fields, such as a dependency's condition, that are published as both
// an object and a string enum. No value could satisfy both.
func (s *restSpec) fixEnumTypes() {
	for _, owner := range s.document.Components.Schemas {
		for _, field := range owner.Value.Properties {
			if all := field.Value.AllOf; len(all) == 1 && all[0].Value.Type.Is(openapi3.TypeString) {
				field.Value.Type = nil
			}
		}
	}
}

func dropFutureKeys(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if strings.HasPrefix(key, futureKeyPrefix) {
				delete(value, key)
			} else {
				dropFutureKeys(child)
			}
		}
	case []any:
		for _, item := range value {
			dropFutureKeys(item)
		}
	}
}
