package framework

import (
	"bytes"
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Terraform never tells a provider that it is replacing an object, but private state shows it:
//
//   - It plans a replacement twice. The second plan has no prior state, but has the first plan's
//     private state. Terraform shows the errors of the second plan, and drops its warnings.
//   - It plans a tainted object only once, as a create with no private state.
//   - In both cases, Delete gets the private state of the plan for the create, except with create_before_destroy.
//   - At apply it plans the create again, with no private state. So Create knows nothing of what it replaces.
const (
	predecessorKey = "predecessor"
	successorKey   = "successor"
)

// NotePredecessor leaves a note for the second plan, in case Terraform replaces this object.
func NotePredecessor[T any](ctx context.Context, resp *resource.ModifyPlanResponse, note T) {
	setKey(ctx, resp.Private, predecessorKey, note, &resp.Diagnostics)
}

// Predecessor reports whether this is the second plan of a replacement, and returns the first plan's
// note, if it left one. A resource that has no private state of its own must leave one.
func Predecessor[T any](ctx context.Context, req resource.ModifyPlanRequest, diags *diag.Diagnostics) (note T, isReplacement bool) {
	if !req.State.Raw.IsNull() {
		return note, false
	}
	note, noted := getKey[T](ctx, req.Private, predecessorKey, diags)
	stored, _ := req.Private.GetKey(ctx, privateKey)
	return note, noted || len(stored) > 0
}

// forgetPrivate is for a refresh that finds its object gone. Terraform would hand the
// private state to the plan that creates the object again, which would then look like a replacement.
func forgetPrivate(ctx context.Context, resp *resource.ReadResponse) {
	if resp.Private != nil {
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, privateKey, nil)...)
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, predecessorKey, nil)...)
	}
}

// NoteSuccessor leaves a note, in the plan of a create, for the Delete of the object that it may replace.
func NoteSuccessor[T any](ctx context.Context, resp *resource.ModifyPlanResponse, note T) {
	setKey(ctx, resp.Private, successorKey, note, &resp.Diagnostics)
}

// Successor returns the note from the plan of the object that replaces this one, or the zero value.
func Successor[T any](ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) T {
	note, noted := getKey[T](ctx, req.Private, successorKey, &resp.Diagnostics)
	if noted {
		// If Delete fails, Terraform stores its private state, and a later destroy must not find the note.
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, successorKey, nil)...)
	}
	return note
}

// ChangedArguments returns those of the named attributes that the plan changes, or does not know yet.
func ChangedArguments(req resource.ModifyPlanRequest, names ...string) (changed path.Paths) {
	for _, name := range names {
		if !attributeOf(req.Plan.Raw, name).Equal(attributeOf(req.State.Raw, name)) {
			changed.Append(path.Root(name))
		}
	}
	return changed
}

// WithPriorComputed returns the plan of an update, with its prior value for each attribute that only the provider has left unknown.
func WithPriorComputed(req resource.ModifyPlanRequest) tftypes.Value {
	var planned map[string]tftypes.Value
	_ = req.Plan.Raw.As(&planned) // A resource's value is always an object.
	planned = maps.Clone(planned)
	for name, value := range planned {
		if !value.IsKnown() && attributeOf(req.Config.Raw, name).IsNull() {
			planned[name] = attributeOf(req.State.Raw, name)
		}
	}
	return tftypes.NewValue(req.Plan.Raw.Type(), planned)
}

func attributeOf(object tftypes.Value, name string) tftypes.Value {
	var attributes map[string]tftypes.Value
	_ = object.As(&attributes) // A resource's value is always an object.
	return attributes[name]
}

// ReplacementCause says in sentences which top-level arguments force a replacement.
// onlyUnknown is set if none of them is known to change.
func ReplacementCause(req resource.ModifyPlanRequest, arguments path.Paths) (text string, onlyUnknown bool) {
	var changed, unknown []string
	for _, argument := range arguments {
		if name := argument.String(); attributeOf(req.Config.Raw, name).IsFullyKnown() {
			changed = append(changed, name)
		} else {
			unknown = append(unknown, name)
		}
	}
	if len(changed) > 0 {
		return "The cause is the change of " + strings.Join(changed, " and ") + ".", false
	}
	return "The only cause is that the value of " + strings.Join(unknown, " and ") + " is not known until apply. Terraform replaces the resource even if " +
		"the value turns out to be the same. To avoid that, first apply what the value depends on, with -target.", true
}

// ProposesNoChange reports whether no configured value has changed. Terraform's proposed state holds them all, so it then equals the prior state.
func ProposesNoChange(req *tfprotov6.PlanResourceChangeRequest) bool {
	if req.PriorState == nil || req.ProposedNewState == nil || req.Config == nil {
		return false
	}
	return len(req.PriorState.MsgPack) > 0 && bytes.Equal(req.PriorState.MsgPack, req.ProposedNewState.MsgPack)
}
