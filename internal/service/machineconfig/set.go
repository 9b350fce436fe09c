// Package machineconfig maps a machine's config between Terraform and Fly, for
// every resource that has one.
package machineconfig

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// MisspellingNote is for the description of a resource that has a config.
const MisspellingNote = "Terraform drops a misspelt key inside `services`, `checks` and the like before any provider sees it, " +
	"so check that the plan shows each key that you wrote."

// Set holds the machine config attributes of one resource type.
type Set struct {
	typed  []section
	extra  extraSection
	fields field.Fields
}

func newSet(o owner, typed []section) *Set {
	set := &Set{typed: typed, fields: field.Fields{
		SecretsVersionAttribute: field.Int64("The `version` of a `fly_secrets`. " + o.doc(
			"When it changes, the machine restarts with the new secrets.",
			"When it changes, the new secrets are deployed to the members according to `strategy`. Stopped members get a new version with them, and stay stopped.",
		)),
	}}
	set.extra = extraSection{typedName: set.typedName}
	for _, s := range set.sections() {
		maps.Copy(set.fields, s.fields())
	}
	return set
}

// sections returns all sections. extra_config is last, because it adds to objects that the others write.
func (s *Set) sections() []section { return append(s.typed[:len(s.typed):len(s.typed)], s.extra) }

// typedName returns the attribute that owns a path of the JSON, or "".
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

func (p attributeSection) attributeName() string { return p.name }

// Attributes returns the schema's attributes.
func (s *Set) Attributes() map[string]schema.Attribute {
	attributes := make(map[string]schema.Attribute, len(s.fields))
	for name, f := range s.fields {
		attributes[name] = f.Attribute()
	}
	return attributes
}

// Nulls returns values in which nothing is set.
func (s *Set) Nulls() Values {
	values := make(Values, len(s.fields))
	for name, f := range s.fields {
		values[name] = f.Null()
	}
	return values
}

// Plan returns the planned values for a configuration, and adds an error for each
// value that Fly would reject. For a create, prior is the result of Nulls. managed
// is the result of Managed at the last apply.
func (s *Set) Plan(config, prior Values, managed []string, diags *diag.Diagnostics) Values {
	planned := maps.Clone(config)
	if !withinLimits(config, prior, diags) {
		return planned
	}
	for _, section := range s.sections() {
		section.plan(planned, prior)
	}
	keepUnmanaged(planned, config, prior, managed)
	for _, section := range s.sections() {
		section.check(planned, prior, diags)
	}
	checkGPUs(planned, prior, diags)
	if checkCombinations(planned, prior, diags); !diags.HasError() {
		s.warnOfMistakes(prior, planned, diags)
	}
	return planned
}

// Changed reports whether the plan requires an update of the machine.
func (s *Set) Changed(prior, planned Values) bool {
	for _, section := range s.sections() {
		if section.changed(prior, planned) {
			return true
		}
	}
	return NeedsNewSecrets(prior, planned)
}

// ImageChanged reports whether the planned image differs from the one that is running.
func (s *Set) ImageChanged(prior, planned Values) bool {
	return imageSection{at(ImageAttribute, s.fields[ImageAttribute])}.changed(prior, planned)
}

// NeedsNewSecrets reports whether the machine must restart for its secrets.
func NeedsNewSecrets(prior, planned Values) bool {
	return !planned[SecretsVersionAttribute].IsNull() && !planned[SecretsVersionAttribute].Equal(prior[SecretsVersionAttribute])
}

// ToAPI makes the config of a new machine.
func (s *Set) ToAPI(planned Values) fly.Config {
	config := fly.Config{}
	s.Apply(config, s.Nulls(), planned)
	return config
}

// Apply edits a live config. It changes only what differs between the prior and the planned values.
func (s *Set) Apply(live fly.Config, prior, planned Values) {
	for _, section := range s.typed {
		if section.changed(prior, planned) {
			section.write(live, prior, planned)
		}
	}
	s.extra.write(live, prior, planned)
}

// Refresh returns the prior values, with the managed attributes updated from the live config.
func (s *Set) Refresh(prior Values, live fly.Config) Values {
	values := maps.Clone(prior)
	for _, section := range s.sections() {
		section.refresh(values, live)
	}
	return values
}

// WithoutDefaults is FromAPI for a configuration that people read. It leaves out the attributes that are at their defaults.
func (s *Set) WithoutDefaults(live fly.Config) Values {
	values := s.FromAPI(live)
	for _, typed := range s.typed {
		if single, ok := typed.(attributeSection); ok {
			values[single.name] = single.field.Refresh(single.field.Null(), live.JSON().Get(single.jsonPath...))
		}
	}
	size := LiveSize(live)
	limits, _ := fly.LimitsOf(size.CPUKind)
	for name, isDefault := range map[string]bool{
		cpuTypeAttribute: size.CPUKind == defaultCPUType,
		cpusAttribute:    size.CPUs == 1,
		memoryAttribute:  size.MemoryMB == size.CPUs*limits.MinPerCPU,
	} {
		if isDefault {
			values[name] = s.fields[name].Null()
		}
	}
	return values
}

// FromAPI returns the values of an imported config.
func (s *Set) FromAPI(live fly.Config) Values {
	values := s.Nulls()
	for _, section := range s.sections() {
		section.fromAPI(values, live)
	}
	return values
}
