package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

// The methods in this file are for an object whose name Fly keeps unique. In each, name
// describes the object in words, and is the same for any two resources that would clash.
// It is empty if the object has no such name, or if that is not known yet.

// CreateUnique calls create, and calls it again if this apply was destroying the object that had the name.
func (r *Resource) CreateUnique(ctx context.Context, name string, create func() error) error {
	if name == "" {
		return create()
	}
	return r.names.Create(ctx, name, create)
}

// DeleteUnique calls remove, unless this apply has failed to create the object's successor.
func (r *Resource) DeleteUnique(name string, remove func() error) error {
	if name == "" {
		return remove()
	}
	err := r.names.Delete(name, remove)
	if errors.Is(err, lifecycle.ErrNameWanted) {
		return fmt.Errorf("%w. %s", err, framework.MovedAdvice)
	}
	return err
}

// RefuseRename fails a run that takes a name from an object under one resource, and gives it to one under another.
// Terraform does not order those two, so the apply would succeed or fail by chance. prior is the name
// in state, and planned the one in the plan. Either is empty if there is none.
func (r *Resource) RefuseRename(prior, planned string, diags *diag.Diagnostics) {
	if prior == planned {
		return
	}
	if prior != "" {
		r.Plans.Announce(NewEvent("name freed", prior), diags)
	}
	if planned != "" {
		r.Plans.Forbid(NewEvent("name freed", planned), diag.NewErrorDiagnostic("Cannot destroy and create "+planned,
			"The plan destroys it under one resource, and creates it under another. "+framework.MovedAdvice+
				" If the resource is tainted, run `terraform untaint`. To start afresh, remove the old one in one apply, "+
				"and add the new one in the next."), diags)
	}
}

// RefuseRenameOf is RefuseRename for a resource whose model has a function that returns the name.
func RefuseRenameOf[Model any](
	ctx context.Context, r *Resource, req resource.ModifyPlanRequest, diags *diag.Diagnostics, name func(Model) string,
) {
	var prior, planned string
	if !req.State.Raw.IsNull() {
		prior = name(framework.Decode[Model](ctx, req.State, diags))
	}
	if !req.Plan.Raw.IsNull() {
		planned = name(framework.Decode[Model](ctx, req.Plan, diags))
	}
	r.RefuseRename(prior, planned, diags)
}
