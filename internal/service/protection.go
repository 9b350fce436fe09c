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

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Protected is a Keyed resource whose object holds data, and which has the attributes id and deletion_protection.
// Its ModifyPlan calls PlanProtection, its Read calls ReadFailed, its Update calls RefuseIfVanished, and its Delete calls MayDelete.
//
// With deletion_protection = true, nothing deletes the object. With false, anything does. Null, which only a volume can be,
// allows what the user asks for outright: a destroy, -replace and taint. It refuses an edit that needs a new object.
type Protected struct {
	Keyed
	// HowToRestore says in sentences how to get the data back after the object was deleted outside Terraform.
	HowToRestore string
	// Origins names the arguments, if any, that fill a new object with data.
	Origins []string
}

// UntaintNote is for an object with data whose create has failed after the object came to exist.
const UntaintNote = "It exists, is billed, and is in state as tainted. To keep it, run `terraform untaint` with this resource's address, and apply again. " +
	"To delete it, untaint it, apply deletion_protection = false, and then replace or destroy it."

var (
	protectionPath = path.Root("deletion_protection")

	errProtected = errors.New("it has deletion_protection. To destroy or replace it with all its data, " +
		"first apply deletion_protection = false by itself")
)

// ProtectionAttribute returns a deletion_protection that is on by default.
func ProtectionAttribute(noun string) schema.BoolAttribute {
	return schema.BoolAttribute{
		MarkdownDescription: ProtectionDescription(noun) + " Default `true`.",
		Optional:            true, Computed: true, Default: booldefault.StaticBool(true),
	}
}

// ProtectionDescription describes deletion_protection, apart from its default.
func ProtectionDescription(noun string) string {
	return "Makes Terraform refuse to destroy or replace the " + noun + ", and to make an empty one if it is deleted outside Terraform. " +
		"To remove the protection, apply `false` first. Only Terraform enforces it, not Fly."
}

// attributes is a state, a plan or a configuration.
type attributes interface {
	GetAttribute(ctx context.Context, at path.Path, target any) diag.Diagnostics
}

func protectionOf(ctx context.Context, object attributes, diags *diag.Diagnostics) (protection types.Bool) {
	diags.Append(object.GetAttribute(ctx, protectionPath, &protection)...)
	return protection
}

// Fate is what a plan does to the object that is in state.
type Fate int

const (
	// Absent means that the plan creates the object. It may be the second plan of a replacement.
	Absent Fate = iota
	// Kept means that the object stays, and is not protected. Terraform may still replace it, for -replace.
	Kept
	// KeptProtected means that the object stays, and must outlive the apply.
	KeptProtected
	// Deleted means that the plan destroys or replaces the object, or has been refused for that.
	Deleted
	// Vanished means that the object is gone from Fly. The plan is complete, and the caller has nothing to add.
	Vanished
)

// Replaced is the note that the first plan of a replacement leaves for the second.
type Replaced struct {
	ID        string `json:"id"`
	What      string `json:"what"`
	Protected bool   `json:"protected"`
}

// PlanProtection refuses a plan that destroys or replaces a protected object, and warns of one that replaces any other.
// what describes the object in state, and replacing holds the changed arguments that need a new one.
// No attribute may have a plan modifier that requires replacement, since the plan of a vanished object could not undo that.
func (r *Protected) PlanProtection(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, what string, replacing path.Paths,
) Fate {
	diags := &resp.Diagnostics
	if req.State.Raw.IsNull() {
		if replaced, _ := framework.Predecessor[Replaced](ctx, req, diags); replaced.Protected {
			framework.Failed(diags, "destroy "+replaced.What, errProtected)
		}
		return Absent
	}
	if HasVanished(ctx, req.Private, diags) {
		r.planVanished(ctx, req, resp, what)
		return Vanished
	}
	applied := protectionOf(ctx, req.State, diags)
	if req.Plan.Raw.IsNull() {
		if applied.ValueBool() {
			framework.Failed(diags, "destroy "+what, errProtected, r.keepingAdvice(ctx, req.State, diags))
		}
		return Deleted
	}

	// Protection starts as soon as it is in the configuration, and lasts until its removal has been applied.
	planned := protectionOf(ctx, req.Plan, diags)
	isProtected := applied.ValueBool() || planned.ValueBool()
	noteReplaced(ctx, req, resp, what, isProtected)
	switch {
	case len(replacing) == 0 && isProtected:
		return KeptProtected
	case len(replacing) == 0:
		return Kept
	}

	resp.RequiresReplace = replacing
	cause, _ := framework.ReplacementCause(req, replacing)
	switch {
	case isProtected:
		framework.Failed(diags, "destroy "+what, errProtected, cause)
	case !planned.Equal(types.BoolValue(false)):
		diags.AddError("Cannot replace "+what, "The plan would delete it with all its data. "+cause+
			" To keep the data, put the value back, and add a second "+r.TypeName+" as a copy. To lose it, write deletion_protection = false.")
	default:
		diags.AddWarning("Data will be deleted", "The plan deletes "+what+" with all its data, and creates another. "+cause)
	}
	return Deleted
}

func noteReplaced(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, what string, isProtected bool) {
	var id types.String
	resp.Diagnostics.Append(req.State.GetAttribute(ctx, path.Root("id"), &id)...)
	framework.NotePredecessor(ctx, resp, Replaced{ID: id.ValueString(), What: what, Protected: isProtected})
}

// MayDelete reports whether Delete is to go on. It refuses a protected object, since a taint skips the plan's check.
// One that has vanished only leaves state, because whatever has its name by now is another object.
func (r *Protected) MayDelete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse, what string) bool {
	diags := &resp.Diagnostics
	if protectionOf(ctx, req.State, diags).ValueBool() {
		framework.Failed(diags, "destroy "+what, errProtected, r.keepingAdvice(ctx, req.State, diags))
	}
	return !HasVanished(ctx, req.Private, diags) && !diags.HasError()
}

// keepingAdvice says how to keep an object that Terraform wants to destroy, though its resource is still there.
func (r *Protected) keepingAdvice(ctx context.Context, state attributes, diags *diag.Diagnostics) string {
	return "If it is tainted, `terraform untaint` keeps it. If create_before_destroy has made another and left this one deposed, " +
		"run `terraform state rm` on the resource, delete the new one with flyctl, and import this one:\n\n" +
		framework.ImportBlock(r.TypeName, r.importID(ctx, state, diags))
}
