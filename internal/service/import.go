package service

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// CanImport refuses an import while the provider block is not known. No read could
// follow it, so the plan would take the bare ID for the whole object, and replace it.
func (r *Resource) CanImport(diags *diag.Diagnostics) bool {
	return !r.ConfigUnknown || !r.Failed(diags, "import this "+r.TypeName, framework.ErrConfigUnknown)
}

// Import puts an import's app into state, and its ID into the attribute that
// Read looks the object up by. example is an ID to show in an error.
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
