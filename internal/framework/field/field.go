// Package field describes a piece of JSON once, and derives from that its
// Terraform schema, its checks, and its conversions in both directions.
//
// A value of type any in this package is raw JSON, as fly.Config holds it.
package field

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Field maps one attribute to one JSON value.
type Field interface {
	Attribute() schema.Attribute
	Null() attr.Value
	// ToAPI gives the JSON for a value, or nil to leave it out. What live holds
	// that the field does not know is carried over.
	ToAPI(value attr.Value, live any) any
	// FromAPI gives the value for JSON that the user has no spelling of yet.
	FromAPI(remote any) attr.Value
	// Refresh is FromAPI, but keeps the prior value wherever the JSON means the same.
	Refresh(prior attr.Value, remote any) attr.Value
	// Plan gives the configured value with its computed parts filled in.
	Plan(config, prior attr.Value) attr.Value
	// Check reports what Fly would refuse. It skips what is unknown.
	Check(value attr.Value, at path.Path, diags *diag.Diagnostics)
	// Owns reports whether the JSON at a path below the field is the field's own.
	Owns(below []string) bool
}

// Matches reports whether JSON means the same as a value.
func Matches(f Field, value attr.Value, remote any) bool {
	return f.Refresh(value, remote).Equal(value)
}

// Same reports whether two values differ at most in spelling.
func Same(f Field, a, b attr.Value) bool {
	if !framework.IsWhollyKnown(a) || !framework.IsWhollyKnown(b) {
		return false
	}
	return a.Equal(b) || Matches(f, a, f.ToAPI(b, nil)) && Matches(f, b, f.ToAPI(a, nil))
}

// Refuse reports a problem with the value at a path. problem completes a sentence that begins with the path.
func Refuse(diags *diag.Diagnostics, at path.Path, problem string) {
	diags.AddAttributeError(at, "Invalid value for "+at.String(), at.String()+" "+problem+".")
}
