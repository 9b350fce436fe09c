package service

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// importedKey marks the private state of an object that was imported.
const importedKey = "imported"

// KeepImported is for a computed argument whose default would change an imported object. While the configuration omits it,
// the object keeps its value. Once an apply has had the argument, removing it brings the default back.
// List it before a modifier that requires replacement.
type KeepImported struct{}

func (KeepImported) Description(context.Context) string {
	return "An import that omits it keeps the value that Fly has."
}

func (k KeepImported) MarkdownDescription(ctx context.Context) string { return k.Description(ctx) }

func (KeepImported) PlanModifyString(ctx context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	diags, namedKey := &resp.Diagnostics, "named "+req.Path.String()
	switch {
	case req.State.Raw.IsNull() || !framework.HasMark(ctx, req.Private, importedKey, diags):
	case !req.ConfigValue.IsNull():
		framework.SetMark(ctx, resp.Private, namedKey, true, diags)
	case !framework.HasMark(ctx, req.Private, namedKey, diags):
		resp.PlanValue = req.StateValue
	}
}
