package service

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Terraform orders a copy before the destroy of its source only if the copy refers to the source's resource, and then
// a replacement of the source still comes first. So a plan that holds both is refused, whatever deletion_protection says.
const (
	// SourceGoesFirst is the summary of that error.
	SourceGoesFirst = "The source would be deleted before its copy is made"
	// CopyFirst is its advice.
	CopyFirst = "Keep the source as it is, add the copy as a second resource, and apply. Remove the source in a later apply."
)

// SourceDeleted is the event of a plan that destroys or replaces the volume or the cluster with an ID.
func SourceDeleted(id string) Event { return NewEvent("deleted", id) }

// SourceEmptied is the event of a plan that deletes a part of the data of the object with an ID.
func SourceEmptied(id string) Event { return NewEvent("emptied", id) }

// Successor is the note that PlanCopy leaves for the Delete of the object that a create may replace.
type Successor struct {
	IsPlanned bool   `json:"planned"`
	SourceID  string `json:"source,omitempty"`
}

// RequireOtherSource returns an error if the successor is to be a copy of the object with an ID.
// Only Delete can tell that of a tainted object, whose plan knows nothing of it.
func (s Successor) RequireOtherSource(id string) error {
	if s.IsPlanned && s.SourceID == id {
		return errors.New("the one that replaces it is to be a copy of it, and would have no source. " +
			"If it is tainted, run `terraform untaint`. Add the copy as a second resource, and remove this one in a later apply")
	}
	return nil
}

// PlanCopy is for the plan of every create of a resource that can be a copy of another of its type. source is null if it is none.
func (r *Protected) PlanCopy(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, source types.String) {
	diags, id := &resp.Diagnostics, source.ValueString()
	framework.NoteSuccessor(ctx, resp, Successor{IsPlanned: true, SourceID: id})
	anyReplaced := NewEvent("replaced", r.TypeName)
	replaced, isReplacement := framework.Predecessor[Replaced](ctx, req, diags)
	if isReplacement && !HasVanished(ctx, req.Private, diags) {
		r.Plans.Announce(SourceDeleted(replaced.ID), diags)
		r.Plans.Announce(anyReplaced, diags)
	}

	forbid := func(event Event, problem string) {
		r.Plans.Forbid(event, diag.NewErrorDiagnostic(SourceGoesFirst, problem+" "+CopyFirst), diags)
	}
	switch {
	case framework.IsSet(source):
		forbid(SourceDeleted(id), "The plan makes a copy of "+id+", and deletes that.")
		forbid(SourceEmptied(id), "The plan makes a copy of "+id+", and deletes some of its data.")
	case source.IsUnknown() && !isReplacement:
		forbid(anyReplaced, "The plan replaces a "+r.TypeName+", and adds a copy of one whose ID is not known yet. "+
			"If those are the same, the copy would be of the empty replacement.")
	}
}
