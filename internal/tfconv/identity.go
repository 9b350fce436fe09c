package tfconv

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Identity names an object inside an app.
type Identity struct {
	App string `tfsdk:"app"`
	ID  string `tfsdk:"id"`
}

// IdentitySchema is the schema of an Identity whose ID has the given meaning.
func IdentitySchema(idMeaning string) identityschema.Schema {
	return identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"app": identityschema.StringAttribute{RequiredForImport: true, Description: "The app's name."},
		"id":  identityschema.StringAttribute{RequiredForImport: true, Description: idMeaning},
	}}
}

// Store records the identity. Read must do so before anything else: a CLI that
// keeps no identities fails when a Read ends without one.
func (i Identity) Store(ctx context.Context, target *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	if target != nil {
		diags.Append(target.Set(ctx, i)...)
	}
}

// Raw gives the identity as the protocol carries it.
func (i Identity) Raw() (*tfprotov6.ResourceIdentityData, error) {
	objectType := tftypes.Object{AttributeTypes: map[string]tftypes.Type{"app": tftypes.String, "id": tftypes.String}}
	data, err := tfprotov6.NewDynamicValue(objectType, tftypes.NewValue(objectType, map[string]tftypes.Value{
		"app": tftypes.NewValue(tftypes.String, i.App), "id": tftypes.NewValue(tftypes.String, i.ID),
	}))
	return &tfprotov6.ResourceIdentityData{IdentityData: &data}, err
}

// ParseImportID reads "app,id" or "app/id".
func ParseImportID(text string) (Identity, bool) {
	parts := strings.Split(strings.ReplaceAll(text, "/", ","), ",")
	if len(parts) != 2 {
		return Identity{}, false
	}
	identity := Identity{App: strings.TrimSpace(parts[0]), ID: strings.TrimSpace(parts[1])}
	return identity, identity.App != "" && identity.ID != ""
}

// CanImport refuses an import that no read can follow. The plan would take the
// bare ID for the whole object, and replace it.
func (r *Resource) CanImport(diags *diag.Diagnostics) bool {
	return !r.ConfigUnknown || !Failed(diags, "import this "+r.TypeName, ErrConfigUnknown)
}

// Import puts an import's app into state, and its ID into the attribute that
// Read looks the object up by. example is an ID to show in an error.
func (r *Resource) Import(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse, attribute, example string) {
	if !r.CanImport(&resp.Diagnostics) {
		return
	}
	identity, ok := ParseImportID(req.ID)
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
