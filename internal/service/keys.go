package service

import (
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
)

// Keyed is a Resource whose identity is some of its string attributes. Its import ID is their values, with commas between.
type Keyed struct {
	Resource
	Keys []string
}

func (r *Keyed) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{}
	for _, key := range r.Keys {
		resp.IdentitySchema.Attributes[key] = identityschema.StringAttribute{RequiredForImport: true, Description: "The resource's `" + key + "`."}
	}
}

func (r *Keyed) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	if !r.CanImport(diags) {
		return
	}
	values := strings.Split(req.ID, ",")
	if req.ID == "" && req.Identity != nil {
		values = make([]string, len(r.Keys))
		for i, key := range r.Keys {
			diags.Append(req.Identity.GetAttribute(ctx, path.Root(key), &values[i])...)
		}
	}
	if len(values) != len(r.Keys) || slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" }) {
		diags.AddError("Invalid import ID", fmt.Sprintf("Write it as %q. Got %q.", strings.Join(r.Keys, ","), req.ID))
		return
	}
	for i, key := range r.Keys {
		diags.Append(resp.State.SetAttribute(ctx, path.Root(key), strings.TrimSpace(values[i]))...)
	}
}

// StoreIdentity copies the keys from a state into the identity. Read must call it before anything can fail.
func (r *Keyed) StoreIdentity(ctx context.Context, state tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	for _, key := range r.Keys {
		var value types.String
		if diags.Append(state.GetAttribute(ctx, path.Root(key), &value)...); identity != nil {
			diags.Append(identity.SetAttribute(ctx, path.Root(key), value)...)
		}
	}
}

// Save stores a model as the state, and its keys as the identity.
func Save[Model any](ctx context.Context, r *Keyed, model Model, state *tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	diags.Append(state.Set(ctx, model)...)
	r.StoreIdentity(ctx, *state, identity, diags)
}
