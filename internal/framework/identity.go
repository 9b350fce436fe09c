package framework

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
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

// IdentitySchema returns the schema of an Identity. idMeaning is the description of its id attribute.
func IdentitySchema(idMeaning string) identityschema.Schema {
	return identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"app": identityschema.StringAttribute{RequiredForImport: true, Description: "The app's name."},
		"id":  identityschema.StringAttribute{RequiredForImport: true, Description: idMeaning},
	}}
}

// Store sets the resource's identity. Read must call it first, because with a CLI that does not store
// identities, a Read that returns without one fails.
func (i Identity) Store(ctx context.Context, target *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	if target != nil {
		diags.Append(target.Set(ctx, i)...)
	}
}

// Raw returns the identity in the plugin protocol's encoding.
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
