package fleet

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// SummaryNote ends the description of change_summary.
const SummaryNote = "It keeps its value until the next change, and ends in `(again)` if that has the same summary. " +
	"It is unknown if it depends on an argument that is, such as a new `min_secrets_version`; a warning then gives the most that can happen."

// Change is what a plan does to a fleet.
type Change struct {
	State
	Spec plan.Spec
	// Plan takes each value that is not known yet for a change.
	Plan plan.Plan
	// HasUnknowns is set if any argument is not known yet, and HasUnknownSettings if one is that Spec cannot mark so, such as the strategy.
	HasUnknowns, HasUnknownSettings bool
}

// NewChange asks the planner what takes the machines that were last seen to a Spec.
func NewChange(state State, spec plan.Spec) Change {
	return Change{State: state, Spec: spec, Plan: plan.New(plan.Input{Snapshot: state.Snapshot, Record: state.Record, Spec: spec})}
}

// IsDue reports whether an apply is needed, even if no argument changes.
func (c Change) IsDue() bool { return c.NeedsRun() || c.Plan.FinishesEarlier || c.Plan.ForgetsVolume }

// NeedsRun reports whether the apply must look at the machines: to take a step, or to find out whether a refusal still holds.
func (c Change) NeedsRun() bool { return c.Plan.HasSteps() || len(c.Plan.Refusals) > 0 }

// IsPartial reports whether the apply may take steps of other kinds than the plan has.
func (c Change) IsPartial() bool { return c.Plan.IsPartial || c.HasUnknownSettings }

// isCreate reports whether there is no fleet yet.
func (c Change) isCreate() bool { return c.Record.IsFirstDeploy && len(c.Snapshot.Machines) == 0 }

// Summary returns change_summary. Terraform plans again at apply, and fails if a
// known value differs then. So the result is unknown if it depends on a value that is.
func (c Change) Summary(prior types.String) types.String {
	text := c.Plan.Summary()
	if c.IsPartial() || c.HasUnknowns && !c.isSummaryCertain() {
		return types.StringUnknown()
	}
	// Terraform shows only the values that change.
	if c.IsDue() && text == prior.ValueString() {
		text += " (again)"
	}
	return types.StringValue(text)
}

// isSummaryCertain reports whether the summary is the same, whatever the unknown values turn out to be.
func (c Change) isSummaryCertain() bool {
	switch {
	case c.Spec.PrimaryRegion.IsUnknown && c.Plan.Release != nil:
		return false
	case c.isCreate():
		return true
	case c.Record.IsImported() || c.Record.IsUnfinished(c.Snapshot) || len(c.Drifted()) > 0 || len(c.Record.Images(c.Snapshot)) > 1:
		return false // An unknown value may be one that only some machines have.
	}
	least := c.least()
	return least.HasSteps() && least.Summary() == c.Plan.Summary()
}

// least returns the plan in which each value that is not known yet stays as it is.
func (c Change) least() plan.Plan {
	spec := c.Spec
	if spec.Image.IsUnknown {
		spec.Image = plan.Known(c.Record.Image.Reference)
	}
	spec.HasNewSecrets = spec.HasNewSecrets && !spec.SecretsVersion.IsUnknown
	spec.Groups = slices.Clone(spec.Groups)
	for i := range spec.Groups {
		group := &spec.Groups[i]
		applied := c.Record.Applied.Groups[group.Name]
		fields := maps.Clone(group.Fields)
		maps.DeleteFunc(fields, func(_ fly.Field, hash string) bool { return hash == fly.UnknownHash })
		for field := range group.Fields {
			if hash, wasApplied := applied[field]; wasApplied && group.Fields[field] == fly.UnknownHash {
				fields[field] = hash
			}
		}
		group.Fields = fields
		if group.HostDedicationID != nil && group.HostDedicationID.IsUnknown {
			group.HostDedicationID = nil
		}
	}
	return NewChange(c.State, spec).Plan
}

// Drifted returns the members that differ from what the last apply enforced, and that no unfinished apply has written.
func (s State) Drifted() (drifted []plan.Machine) {
	applied := s.Record.Applied
	if applied.Version != s.Snapshot.Version {
		return nil
	}
	for name, members := range s.Snapshot.ByGroup(applied.DefaultGroup) {
		for _, m := range members {
			if len(s.differingFields(m, applied.Groups[name])) > 0 && !s.Record.HasUnfinishedConfig(m) {
				drifted = append(drifted, m)
			}
		}
	}
	return drifted
}

// differingFields returns the fields in which a machine is known to differ from a fingerprint.
func (s State) differingFields(m plan.Machine, wanted fly.Fingerprint) []fly.Field {
	shape, isKnown := s.Snapshot.Shapes[m.Shape]
	return slices.DeleteFunc(wanted.Fields(), func(field fly.Field) bool {
		return !isKnown || wanted[field] == fly.UnknownHash || s.Snapshot.HashOf(shape, field) == wanted[field]
	})
}
