package service

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// NotRunAgainstFly ends the description of a resource whose API is known only from Fly's descriptions.
const NotRunAgainstFly = " It has been tested against the emulator, and has not been run against Fly.io."

// UntaintNote is for an object with data whose create has failed after the object came to exist.
const UntaintNote = "It exists, is billed, and is in state as tainted. To keep it, run `terraform untaint` with this resource's address, and apply again. " +
	"To delete it, untaint it, apply deletion_protection = false, and then replace or destroy it."

// ProtectionAttribute returns the deletion_protection of an object that holds data.
func ProtectionAttribute(noun string) schema.BoolAttribute {
	return schema.BoolAttribute{
		MarkdownDescription: "Makes Terraform refuse to destroy or replace the " + noun + ". To remove the protection, apply `false` first. Only Terraform enforces it, not Fly. Default `true`.",
		Optional:            true, Computed: true, Default: booldefault.StaticBool(true),
	}
}

// RefuseIfProtected adds an error unless deletion_protection is false. Delete must call it, since taint skips the plan's check.
func RefuseIfProtected(diags *diag.Diagnostics, protection types.Bool, what string, notes ...string) bool {
	isProtected := !protection.Equal(types.BoolValue(false))
	if isProtected {
		framework.Failed(diags, "destroy "+what, errors.New("it has deletion_protection. To destroy or replace it with all its data, first apply deletion_protection = false by itself. "+
			"If it is tainted, run `terraform untaint` before that. If create_before_destroy has left it deposed, delete it with flyctl, and Terraform forgets it"), notes...)
	}
	return isProtected
}

type protectedPredecessor struct {
	What      string `json:"what"`
	Protected bool   `json:"protected"`
}

// PlanProtection refuses a plan that destroys or replaces a protected object, and warns of one that replaces any other.
// what describes the object in state, and replacing holds the changed arguments that need a new one.
func PlanProtection(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, what string, replacing path.Paths) {
	diags := &resp.Diagnostics
	if req.State.Raw.IsNull() {
		if replaced, _ := framework.Predecessor[protectedPredecessor](ctx, req, diags); replaced.Protected {
			RefuseIfProtected(diags, types.BoolValue(true), replaced.What)
		}
		return
	}
	var protection, planned types.Bool
	if diags.Append(req.State.GetAttribute(ctx, path.Root("deletion_protection"), &protection)...); req.Plan.Raw.IsNull() {
		RefuseIfProtected(diags, protection, what)
		return
	}
	// Protection starts as soon as it is in the configuration, and lasts until its removal has been applied.
	if diags.Append(req.Plan.GetAttribute(ctx, path.Root("deletion_protection"), &planned)...); planned.ValueBool() {
		protection = planned
	}
	framework.NotePredecessor(ctx, resp, protectedPredecessor{what, !protection.Equal(types.BoolValue(false))})
	if len(replacing) == 0 {
		return
	}
	cause, _ := framework.ReplacementCause(req, replacing)
	if resp.RequiresReplace = replacing; !RefuseIfProtected(diags, protection, what, cause) {
		diags.AddWarning("Data will be deleted", "The plan deletes "+what+" with all its data, and creates an empty one. "+cause)
	}
}

// ChangesOrg reports whether a configuration names another organization than state has. realSlug is what Fly calls that one.
func (d *Dependencies) ChangesOrg(ctx context.Context, configured, prior types.String, realSlug string, diags *diag.Diagnostics) bool {
	if configured.IsNull() || configured.Equal(prior) || configured.ValueString() == realSlug {
		return false
	}
	if configured.IsUnknown() || configured.ValueString() != fly.PersonalOrg {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	same, err := d.Client.SameOrg(ctx, configured.ValueString(), realSlug)
	return !framework.Failed(diags, "tell whether "+realSlug+" is the personal organization", err) && !same
}

// OrgAttribute returns the org argument of an object that belongs to an organization.
func OrgAttribute(onChange string) schema.StringAttribute {
	attribute := framework.StableString("The organization's slug. Default: the provider's. " + onChange)
	attribute.Optional, attribute.Validators = true, framework.NotEmpty()
	return attribute
}
