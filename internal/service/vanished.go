package service

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// A protected object that is gone from Fly has vanished. It stays in state, so that no plan makes an empty one.
//
// Neither the refresh nor the plan can fail, because `terraform destroy` begins with an ordinary plan. So the refresh sets
// deletion_protection to null, the plan is an update that sets it again, and that update fails. Terraform then skips
// whatever depends on the object.
const vanishedKey = "vanished"

// HasVanished reports whether a refresh has found a protected object gone.
func HasVanished(ctx context.Context, private framework.Private, diags *diag.Diagnostics) bool {
	return framework.HasMark(ctx, private, vanishedKey, diags)
}

// ReadFailed is Advisor.ReadFailed, except that a protected object stays in state when it is gone.
func (r *Protected) ReadFailed(ctx context.Context, resp *resource.ReadResponse, what string, err error) bool {
	diags := &resp.Diagnostics
	hadVanished := HasVanished(ctx, resp.Private, diags)
	isProtected := hadVanished || protectionOf(ctx, resp.State, diags).ValueBool()
	switch {
	case errors.Is(err, fly.ErrGone) && isProtected:
		framework.SetMark(ctx, resp.Private, vanishedKey, true, diags)
		diags.Append(resp.State.SetAttribute(ctx, protectionPath, types.BoolNull())...)
		return true
	case err == nil && hadVanished:
		// Somebody has restored it under the same keys.
		framework.SetMark(ctx, resp.Private, vanishedKey, false, diags)
		diags.Append(resp.State.SetAttribute(ctx, protectionPath, true)...)
	}
	return r.Advisor.ReadFailed(ctx, resp, what, err)
}

// planVanished plans a new object if the configuration accepts the loss or restores the data, and otherwise an update that fails.
func (r *Protected) planVanished(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, what string) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	mayReplace := protectionOf(ctx, req.Config, diags).Equal(types.BoolValue(false)) || r.hasNewOrigin(ctx, req, diags)
	noteReplaced(ctx, req, resp, what, !mayReplace)
	if mayReplace {
		// Terraform replaces an object only for an attribute that changes.
		resp.RequiresReplace = path.Paths{path.Root("id")}
		diags.Append(resp.Plan.SetAttribute(ctx, path.Root("id"), types.StringUnknown())...)
		return
	}
	// An unknown ID would have Terraform destroy whatever refers to it, before the update fails.
	resp.Plan.Raw = framework.WithPriorComputed(req)
	diags.AddWarning("The apply will fail, because protected data is gone", r.explainVanished(what))
}

func (r *Protected) hasNewOrigin(ctx context.Context, req resource.ModifyPlanRequest, diags *diag.Diagnostics) bool {
	for _, changed := range framework.ChangedArguments(req, r.Origins...) {
		var origin types.String
		diags.Append(req.Plan.GetAttribute(ctx, changed, &origin)...)
		if framework.IsSet(origin) {
			return true
		}
	}
	return false
}

// RefuseIfVanished adds an error, and reports true, if the object has vanished.
func (r *Protected) RefuseIfVanished(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse, what string) bool {
	hasVanished := HasVanished(ctx, req.Private, &resp.Diagnostics)
	if hasVanished {
		resp.Diagnostics.AddError("Protected data is gone", r.explainVanished(what))
	}
	return hasVanished
}

func (r *Protected) explainVanished(what string) string {
	return "Fly no longer has " + what + ". It had deletion_protection, so Terraform does not make an empty one in its place.\n\n" +
		r.HowToRestore + "\n\n" +
		"To accept the loss and get an empty one, apply once with deletion_protection = false, or run `terraform state rm` on the resource."
}
