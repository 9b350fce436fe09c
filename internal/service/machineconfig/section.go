package machineconfig

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// section is a part of the config that is managed as one: enforced when the
// configuration sets it, and left alone when it does not.
type section interface {
	// fields returns the section's top-level attributes.
	fields() field.Fields
	// owns reports whether the section manages the JSON at a path.
	owns(jsonPath []string) bool
	// plan fills in planned, which starts as the configuration. prior is all null at a create.
	plan(planned, prior Values)
	check(planned, prior Values, diags *diag.Diagnostics)
	// changed reports whether the plan changes the section. An equivalent value that is written
	// differently is not a change, and an unknown value is one.
	changed(prior, planned Values) bool
	// write applies the planned change to the live config.
	write(live fly.Config, prior, planned Values)
	refresh(values Values, live fly.Config)
	// fromAPI sets all of the section's values from the live config, as an import needs.
	fromAPI(values Values, live fly.Config)
	// addParts adds the fields of the section that values set.
	addParts(parts map[fly.Field]part, values Values)
}

// attributeSection is a section of one attribute at one place in the JSON.
type attributeSection struct {
	name     string
	field    field.Field
	jsonPath []string
}

func at(name string, f field.Field, jsonPath ...string) attributeSection {
	return attributeSection{name: name, field: f, jsonPath: jsonPath}
}

func (p attributeSection) fields() field.Fields { return field.Fields{p.name: p.field} }

func (p attributeSection) owns(jsonPath []string) bool {
	shared := min(len(jsonPath), len(p.jsonPath))
	return slices.Equal(jsonPath[:shared], p.jsonPath[:shared]) && p.field.Owns(jsonPath[shared:])
}

func (p attributeSection) plan(planned, prior Values) {
	planned[p.name] = p.field.Plan(planned[p.name], prior[p.name])
}

// check skips a value that is already in state, because Fly has accepted it.
func (p attributeSection) check(planned, prior Values, diags *diag.Diagnostics) {
	if !planned[p.name].Equal(prior[p.name]) {
		p.field.Check(planned[p.name], path.Root(p.name), diags)
	}
}

func (p attributeSection) changed(prior, planned Values) bool {
	was, is := prior[p.name], planned[p.name]
	// Even an empty value is a change from null, since it clears whatever is there.
	return was.IsNull() && !is.IsNull() || !field.Same(p.field, was, is)
}

func (p attributeSection) write(live fly.Config, prior, planned Values) {
	current := live.JSON().Get(p.jsonPath...)
	if !prior[p.name].IsNull() || !field.Matches(p.field, planned[p.name], current) {
		live.JSON().Set(p.field.ToAPI(planned[p.name], current), p.jsonPath...)
	}
}

func (p attributeSection) refresh(values Values, live fly.Config) {
	if prior := values[p.name]; !prior.IsNull() {
		values[p.name] = p.field.Refresh(prior, live.JSON().Get(p.jsonPath...))
	}
}

func (p attributeSection) fromAPI(values Values, live fly.Config) {
	values[p.name] = p.field.FromAPI(live.JSON().Get(p.jsonPath...))
}
