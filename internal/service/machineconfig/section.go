package machineconfig

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/field"
)

// section is a part of the config that is managed as one: enforced when the
// configuration sets it, and left alone when it does not.
type section interface {
	// fields are its top-level attributes.
	fields() field.Fields
	// owns reports whether the JSON at a path is the section's.
	owns(jsonPath []string) bool
	// plan fills in planned, which starts as the configuration. prior is all null at a create.
	plan(planned, prior Values)
	check(planned, prior Values, diags *diag.Diagnostics)
	// changed ignores spelling. An unknown value counts as a change.
	changed(prior, planned Values) bool
	// write makes a change in the live config.
	write(live fly.Config, prior, planned Values)
	refresh(values Values, live fly.Config)
	// adopt takes everything from the live config, as an import does.
	adopt(values Values, live fly.Config)
}

// placed is a section of one attribute at one place in the JSON.
type placed struct {
	name     string
	field    field.Field
	jsonPath []string
}

func at(name string, f field.Field, jsonPath ...string) placed {
	return placed{name: name, field: f, jsonPath: jsonPath}
}

func (p placed) fields() field.Fields { return field.Fields{p.name: p.field} }

func (p placed) owns(jsonPath []string) bool {
	shared := min(len(jsonPath), len(p.jsonPath))
	return slices.Equal(jsonPath[:shared], p.jsonPath[:shared]) && p.field.Owns(jsonPath[shared:])
}

func (p placed) plan(planned, prior Values) {
	planned[p.name] = p.field.Plan(planned[p.name], prior[p.name])
}

// check passes a value that is already in state: Fly has accepted it.
func (p placed) check(planned, prior Values, diags *diag.Diagnostics) {
	if !planned[p.name].Equal(prior[p.name]) {
		p.field.Check(planned[p.name], path.Root(p.name), diags)
	}
}

func (p placed) changed(prior, planned Values) bool {
	was, is := prior[p.name], planned[p.name]
	// Even an empty value is a change from null, since it clears whatever is there.
	return was.IsNull() && !is.IsNull() || !field.Same(p.field, was, is)
}

func (p placed) write(live fly.Config, prior, planned Values) {
	current := live.Get(p.jsonPath...)
	if !prior[p.name].IsNull() || !field.Matches(p.field, planned[p.name], current) {
		live.Set(p.field.Encode(planned[p.name], current), p.jsonPath...)
	}
}

func (p placed) refresh(values Values, live fly.Config) {
	if prior := values[p.name]; !prior.IsNull() {
		values[p.name] = p.field.Refresh(prior, live.Get(p.jsonPath...))
	}
}

func (p placed) adopt(values Values, live fly.Config) {
	values[p.name] = p.field.Decode(live.Get(p.jsonPath...))
}
