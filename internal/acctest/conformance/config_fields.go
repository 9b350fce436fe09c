package conformance

import (
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// ConfigField is a field of a machine's config in Fly's OpenAPI description that has no fields inside it.
type ConfigField struct {
	// Path holds field names only. Array indexes and map keys are left out, so
	// services[0].ports[1].port is {"services", "ports", "port"}. An array or a map
	// of plain values, such as env, is one field.
	Path []string
	// Deprecated is set if the field, or an object that contains it, is deprecated.
	Deprecated bool
}

// String joins the path with dots.
func (f ConfigField) String() string { return strings.Join(f.Path, ".") }

// ConfigFields lists every ConfigField, sorted by path.
func (c *Checker) ConfigFields() []ConfigField {
	fields := slices.Clone(c.rest.configFields)
	for i := range fields {
		fields[i].Path = slices.Clone(fields[i].Path)
	}
	return fields
}

// configFieldsUnder returns the ConfigFields inside schema, which is at path.
// deprecated tells whether an object that contains schema is deprecated.
func configFieldsUnder(schema *openapi3.Schema, path []string, deprecated bool) []ConfigField {
	// Fly does not set OpenAPI's deprecated flag. It begins the description with "Deprecated".
	deprecated = deprecated || schema.Deprecated || strings.HasPrefix(schema.Description, "Deprecated")
	switch {
	case len(schema.AllOf) == 1:
		return configFieldsUnder(schema.AllOf[0].Value, path, deprecated)
	case schema.Items != nil:
		return configFieldsUnder(schema.Items.Value, path, deprecated)
	case schema.AdditionalProperties.Schema != nil:
		return configFieldsUnder(schema.AdditionalProperties.Schema.Value, path, deprecated)
	case len(schema.Properties) == 0:
		return []ConfigField{{Path: path, Deprecated: deprecated}}
	}
	var fields []ConfigField
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		fields = append(fields, configFieldsUnder(schema.Properties[name].Value, append(slices.Clip(path), name), deprecated)...)
	}
	return fields
}
