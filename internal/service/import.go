package service

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// CanImport adds an error and returns false while the provider block has unknown values. The imported
// object could not be read, so the plan would treat the bare ID as the whole object and replace it.
func (r *Resource) CanImport(diags *diag.Diagnostics) bool {
	return !r.ConfigUnknown || !r.Failed(diags, "import this "+r.TypeName, framework.ErrConfigUnknown)
}

// Import stores an import's app in state, and its ID in the attribute by which Read finds the object.
// example is an ID to show in an error.
func (r *Resource) Import(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse, attribute, example string) {
	if !r.CanImport(&resp.Diagnostics) {
		return
	}
	identity, ok := framework.ParseImportID(req.ID)
	if req.ID == "" && req.Identity != nil {
		resp.Diagnostics.Append(req.Identity.Get(ctx, &identity)...)
		ok = identity.App != "" && identity.ID != ""
	}
	if !ok {
		resp.Diagnostics.AddError("Invalid import ID",
			fmt.Sprintf(`Write it as "app,%s" or "app/%[1]s", such as "my-app,%s". Got %q.`, attribute, example, req.ID))
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("app"), identity.App)...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(attribute), identity.ID)...)
}
