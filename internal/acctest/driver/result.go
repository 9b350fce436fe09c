package driver

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Action is what a plan does to a resource.
type Action string

// A resource that does not change has no action.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Unknown is the text of a planned value that is not known yet.
const Unknown = "(known after apply)"

// Result holds the plan, by address, and the provider's warnings.
// After a failed apply, some of the actions may not have been carried out.
type Result struct {
	Actions map[string]Action
	// Planned holds the value that the plan shows for each resource that it does not delete.
	Planned map[string]cty.Value
	// PlanWarnings are the warnings that a user sees before the apply begins.
	PlanWarnings []string
	// Warnings are those of the plan, and then those of the apply.
	Warnings []string
}

func newResult(changes map[string]change, provider *providerClient) Result {
	result := Result{
		Actions:      map[string]Action{},
		Planned:      map[string]cty.Value{},
		PlanWarnings: slices.Clone(provider.warnings),
		Warnings:     provider.warnings,
	}
	for address, change := range changes {
		if change.action != "" {
			result.Actions[address] = change.action
		}
		if !change.planned.Value.IsNull() {
			result.Planned[address] = change.planned.Value
		}
	}
	return result
}

// PlannedAttr is like [Workspace.Attr], for the planned value. It returns [Unknown] for a value that is not known yet.
func (r Result) PlannedAttr(address, path string) string {
	value, ok := r.Planned[address]
	if !ok {
		return ""
	}
	return textAt(value, path)
}
