package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Key is one of the string attributes by which Read finds an object.
type Key struct {
	Attribute string
	// Name is the key's name in the identity. Default: Attribute.
	Name string
	// Description documents it in the identity. Default: a reference to Attribute.
	Description string
	// Example is a value to show in an error.
	Example string
	// Canonical is set if the attribute can spell one value in several ways. It returns the spelling that the identity has.
	Canonical func(string) string
}

func (k Key) name() string { return cmp.Or(k.Name, k.Attribute) }

func (k Key) valueIn(ctx context.Context, state attributes, diags *diag.Diagnostics) string {
	var value types.String
	diags.Append(state.GetAttribute(ctx, path.Root(k.Attribute), &value)...)
	if k.Canonical != nil {
		return k.Canonical(value.ValueString())
	}
	return value.ValueString()
}

// Keys make up a resource's identity. Its import ID is their values, with commas or slashes between them.
type Keys []Key

// KeysOf returns keys that are named as their attributes are.
func KeysOf(attributes ...string) Keys {
	return framework.MapSlice(attributes, func(attribute string) Key { return Key{Attribute: attribute} })
}

// AppKey returns the key for an attribute that holds an app's name.
func AppKey(attribute string) Key {
	return Key{Attribute: attribute, Description: "The app's name.", Example: "my-app"}
}

// KeysInApp returns the keys of an object inside an app, which the identity calls app and id.
func KeysInApp(id Key) Keys {
	id.Name = "id"
	return Keys{AppKey("app"), id}
}

// parse splits an import ID. In an ID that has commas or only one key, a slash is part of a value.
func (k Keys) parse(id string) []string {
	separator := ","
	if len(k) > 1 && !strings.Contains(id, ",") {
		separator = "/"
	}
	return strings.Split(id, separator)
}

// usage says how to write an import ID.
func (k Keys) usage() string {
	attributes := framework.MapSlice(k, func(key Key) string { return key.Attribute })
	examples := framework.MapSlice(k, func(key Key) string { return key.Example })
	text := fmt.Sprintf("Write it as %q", strings.Join(attributes, ","))
	if !slices.Contains(examples, "") {
		text += fmt.Sprintf(", such as %q", strings.Join(examples, ","))
	}
	return text + "."
}

// Encode returns the identity that has the given values, in the plugin protocol's encoding.
func (k Keys) Encode(values ...string) (*tfprotov6.ResourceIdentityData, error) {
	objectType := tftypes.Object{AttributeTypes: map[string]tftypes.Type{}}
	attributes := map[string]tftypes.Value{}
	for i, key := range k {
		objectType.AttributeTypes[key.name()] = tftypes.String
		attributes[key.name()] = tftypes.NewValue(tftypes.String, values[i])
	}
	data, err := tfprotov6.NewDynamicValue(objectType, tftypes.NewValue(objectType, attributes))
	return &tfprotov6.ResourceIdentityData{IdentityData: &data}, err
}

// Keyed is a Resource that has an identity, and can be imported. An import sets only the keys, and Read fills in the rest.
type Keyed struct {
	Resource
	Keys Keys
}

func (r *Keyed) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{}
	for _, key := range r.Keys {
		resp.IdentitySchema.Attributes[key.name()] = identityschema.StringAttribute{
			RequiredForImport: true,
			Description:       cmp.Or(key.Description, "The resource's `"+key.Attribute+"`."),
		}
	}
}

func (r *Keyed) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	if r.ConfigUnknown {
		// The object could not be read, so the plan would treat the bare keys as the whole object, and replace it.
		r.Failed(diags, "import this "+r.TypeName, framework.ErrConfigUnknown)
		return
	}
	values := r.Keys.parse(req.ID)
	if req.ID == "" && req.Identity != nil {
		values = make([]string, len(r.Keys))
		for i, key := range r.Keys {
			diags.Append(req.Identity.GetAttribute(ctx, path.Root(key.name()), &values[i])...)
		}
	}
	values = framework.MapSlice(values, strings.TrimSpace)
	if len(values) != len(r.Keys) || slices.Contains(values, "") {
		diags.AddError("Invalid import ID", fmt.Sprintf("%s Got %q.", r.Keys.usage(), req.ID))
		return
	}
	for i, key := range r.Keys {
		diags.Append(resp.State.SetAttribute(ctx, path.Root(key.Attribute), values[i])...)
	}
	if resp.Private != nil {
		framework.SetMark(ctx, resp.Private, importedKey, true, diags)
	}
}

// StoreIdentity copies the keys from a state into the identity. Read must call it before anything can fail,
// because with a CLI that does not store identities, a Read that returns without one fails.
func (r *Keyed) StoreIdentity(ctx context.Context, state tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	if identity == nil {
		return
	}
	for _, key := range r.Keys {
		diags.Append(identity.SetAttribute(ctx, path.Root(key.name()), key.valueIn(ctx, state, diags))...)
	}
}

// importID returns the ID that imports the object in a state.
func (r *Keyed) importID(ctx context.Context, state attributes, diags *diag.Diagnostics) string {
	values := make([]string, len(r.Keys))
	for i, key := range r.Keys {
		values[i] = key.valueIn(ctx, state, diags)
	}
	return strings.Join(values, ",")
}

// Save stores a model as the state, and its keys as the identity.
func Save[Model any](ctx context.Context, r *Keyed, model Model, state *tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	diags.Append(state.Set(ctx, model)...)
	r.StoreIdentity(ctx, *state, identity, diags)
}
