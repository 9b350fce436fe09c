package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

// The methods in this file are for an object whose name Fly keeps unique. In each, name
// describes the object in words, and is the same for any two resources that would clash.
// It is empty if the object has no such name, or if that is not known yet.

// CreateUnique calls create, and calls it again once this apply has destroyed the object that had the name.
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

// PlansRename reports whether the plan destroys an object under one resource, and creates it
// under another. Call it in the plans of creates and destroys; the later of the two gets true.
func (r *Resource) PlansRename(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, name string) bool {
	const created, destroyed = "created", "destroyed"
	if _, isReplacement := framework.Predecessor[struct{}](ctx, req, &resp.Diagnostics); isReplacement || name == "" {
		return false
	}
	if req.Plan.Raw.IsNull() {
		r.Plans.Note(destroyed, name)
	} else {
		r.Plans.Note(created, name)
	}
	return r.Plans.Count(created, name) > 0 && r.Plans.Count(destroyed, name) > 0
}

// WarnOfRename is PlansRename, with a warning if that reports true.
func (r *Resource) WarnOfRename(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, name string) bool {
	isRenamed := r.PlansRename(ctx, req, resp, name)
	if isRenamed {
		resp.Diagnostics.AddWarning("A renamed resource is destroyed and created again",
			"The plan destroys "+name+" under one resource and creates it under another, so it is gone for a while. "+framework.MovedAdvice)
	}
	return isRenamed
}

// WarnOfLostData is WarnOfRename for an object that holds data. describe returns the name of the object in a plan or a state.
func WarnOfLostData[Model any](ctx context.Context, r *Resource, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, describe func(Model) string) {
	var name string
	switch {
	case req.Plan.Raw.IsNull():
		name = describe(framework.Decode[Model](ctx, req.State, &resp.Diagnostics))
	case req.State.Raw.IsNull():
		name = describe(framework.Decode[Model](ctx, req.Plan, &resp.Diagnostics))
	}
	if r.PlansRename(ctx, req, resp, name) {
		resp.Diagnostics.AddWarning("Data will be deleted", "The plan deletes "+name+" with all its data under one resource, and creates an empty one under another. "+framework.MovedAdvice)
	}
}
