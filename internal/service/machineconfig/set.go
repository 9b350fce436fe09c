// Package machineconfig maps a machine's config between Terraform and Fly, for
// every resource that has one.
package machineconfig

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/field"
)

const secretsVersion = "min_secrets_version"

// MisspellingNote is for the description of a resource that has a config.
const MisspellingNote = "Terraform drops a misspelt key inside `services`, `checks` and the like before any provider sees it, " +
	"so check that the plan shows each key that you wrote."

// Values are the config's attributes in a configuration, a plan or a state.
type Values map[string]attr.Value

// Text gives a string attribute.
func (v Values) Text(name string) types.String { return v[name].(types.String) }

// Flag gives a bool attribute, with null as false.
func (v Values) Flag(name string) bool { return v[name].(types.Bool).ValueBool() }

// SecretsVersion gives min_secrets_version, or 0.
func (v Values) SecretsVersion() int64 { return v[secretsVersion].(types.Int64).ValueInt64() }

// Set is the config attributes of one kind of resource.
type Set struct {
	typed  []section
	extra  extraSection
	fields field.Fields
}

func newSet(typed []section) *Set {
	set := &Set{typed: typed, fields: field.Fields{
		secretsVersion: field.Int("The `version` of a `fly_secrets`. When it changes, the machine restarts with the new secrets."),
	}}
	set.extra = extraSection{typedName: set.typedName}
	for _, s := range set.sections() {
		maps.Copy(set.fields, s.fields())
	}
	return set
}

// sections puts extra_config last, since it adds to objects that the others write.
func (s *Set) sections() []section { return append(s.typed[:len(s.typed):len(s.typed)], s.extra) }

// typedName gives the attribute that owns a path of the JSON, or "".
func (s *Set) typedName(jsonPath []string) string {
	for _, typed := range s.typed {
		if !typed.owns(jsonPath) {
			continue
		}
		if single, ok := typed.(interface{ attributeName() string }); ok {
			return single.attributeName()
		}
		return "cpu_type, cpus and memory"
	}
	return ""
}

func (p placed) attributeName() string { return p.name }

// IsTyped reports whether an attribute other than extra_config owns a path of the JSON.
func (s *Set) IsTyped(jsonPath ...string) bool { return s.typedName(jsonPath) != "" }

// Attributes gives the schema.
func (s *Set) Attributes() map[string]schema.Attribute {
	attributes := make(map[string]schema.Attribute, len(s.fields))
	for name, f := range s.fields {
		attributes[name] = f.Attribute()
	}
	return attributes
}

// Nulls gives values in which nothing is set.
func (s *Set) Nulls() Values {
	values := make(Values, len(s.fields))
	for name, f := range s.fields {
		values[name] = f.Null()
	}
	return values
}

// Plan gives the planned values for a configuration, and refuses what Fly would.
// prior is Nulls for a create. claimed is from Claimed at the last apply.
func (s *Set) Plan(config, prior Values, claimed []string, diags *diag.Diagnostics) Values {
	planned := maps.Clone(config)
	for _, section := range s.sections() {
		section.plan(planned, prior)
	}
	keepUnclaimed(planned, config, prior, claimed)
	for _, section := range s.sections() {
		section.check(planned, prior, diags)
	}
	checkCombinations(planned, prior, diags)
	return planned
}

// Changed reports whether the plan asks anything of Fly.
func (s *Set) Changed(prior, planned Values) bool {
	for _, section := range s.sections() {
		if section.changed(prior, planned) {
			return true
		}
	}
	return NeedsNewSecrets(prior, planned)
}

// ChangedAttribute reports whether one attribute changes in more than spelling.
func (s *Set) ChangedAttribute(name string, prior, planned Values) bool {
	for _, section := range s.sections() {
		if _, ok := section.fields()[name]; ok {
			return section.changed(prior, planned)
		}
	}
	return false
}

// NeedsNewSecrets reports whether the machine must restart for its secrets.
func NeedsNewSecrets(prior, planned Values) bool {
	return !planned[secretsVersion].IsNull() && !planned[secretsVersion].Equal(prior[secretsVersion])
}

// Build makes the config of a new machine.
func (s *Set) Build(planned Values) fly.Config {
	config := fly.Config{}
	s.Apply(config, s.Nulls(), planned)
	return config
}

// Apply changes in a live config only what the plan changes.
func (s *Set) Apply(live fly.Config, prior, planned Values) {
	for _, section := range s.typed {
		if section.changed(prior, planned) {
			section.write(live, prior, planned)
		}
	}
	s.extra.write(live, prior, planned)
}

// Enforce makes a live config all that the plan says, whatever it was: the
// members of a group need not all be as state has them. One that is right
// already stays as it is, to the letter.
func (s *Set) Enforce(live fly.Config, prior, planned Values) {
	if len(live) == 0 {
		s.Apply(live, s.Nulls(), planned)
		return
	}
	managed := maps.Clone(planned)
	for name, value := range planned {
		if value.IsNull() {
			managed[name] = prior[name] // so that it is cleared
		}
	}
	s.Apply(live, s.Refresh(managed, live), planned)

	// In these, only the prior value tells which keys were ours and must now go.
	keyed := maps.Clone(planned)
	for _, name := range []string{"env", "metadata", extraConfig} {
		keyed[name] = prior[name]
	}
	s.Apply(live, keyed, planned)
}

// Refresh gives the values as they now are, for the attributes that are managed.
func (s *Set) Refresh(prior Values, live fly.Config) Values {
	values := maps.Clone(prior)
	for _, section := range s.sections() {
		section.refresh(values, live)
	}
	return values
}

// Adopt gives the values of an imported config.
func (s *Set) Adopt(live fly.Config) Values {
	values := s.Nulls()
	for _, section := range s.sections() {
		section.adopt(values, live)
	}
	return values
}

// Equal reports whether two sets of values are the same, spelling included.
func (v Values) Equal(other Values) bool { return maps.EqualFunc(v, other, attr.Value.Equal) }
