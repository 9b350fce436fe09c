package conformance

import (
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// ConfigField is a leaf of a machine's config, as Fly publishes it.
type ConfigField struct {
	// Path holds field names only. Array indexes and map keys are left out, as in
	// services, ports, port and checks, interval. An array or a map of plain
	// values, such as env, is one leaf.
	Path []string
	// Deprecated is set if the field or one above it is.
	Deprecated bool
}

// String joins the path with dots.
func (f ConfigField) String() string { return strings.Join(f.Path, ".") }

// ConfigFields lists every leaf of a machine's config, sorted by path.
func (c *Checker) ConfigFields() []ConfigField {
	fields := slices.Clone(c.rest.configFields)
	for i := range fields {
		fields[i].Path = slices.Clone(fields[i].Path)
	}
	return fields
}

func leaves(schema *openapi3.Schema, path []string, deprecated bool) []ConfigField {
	// Fly marks deprecation only in prose.
	deprecated = deprecated || schema.Deprecated || strings.HasPrefix(schema.Description, "Deprecated")
	switch {
	case len(schema.AllOf) == 1:
		return leaves(schema.AllOf[0].Value, path, deprecated)
	case schema.Items != nil:
		return leaves(schema.Items.Value, path, deprecated)
	case schema.AdditionalProperties.Schema != nil:
		return leaves(schema.AdditionalProperties.Schema.Value, path, deprecated)
	case len(schema.Properties) == 0:
		return []ConfigField{{Path: path, Deprecated: deprecated}}
	}
	var fields []ConfigField
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		fields = append(fields, leaves(schema.Properties[name].Value, append(slices.Clip(path), name), deprecated)...)
	}
	return fields
}
