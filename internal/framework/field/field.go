// Package field describes a piece of JSON once, and derives its Terraform schema, its validation and
// its conversions in both directions from that description.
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
	// ToAPI returns the JSON for a value, or nil to omit it. Anything in live that the field does not know is kept.
	ToAPI(value attr.Value, live any) any
	// FromAPI returns the value for JSON when there is no prior value, as in an import.
	FromAPI(remote any) attr.Value
	// Refresh is like FromAPI, but keeps the prior value wherever the JSON is equivalent to it.
	Refresh(prior attr.Value, remote any) attr.Value
	// Plan returns the configured value with its computed parts filled in.
	Plan(config, prior attr.Value) attr.Value
	// Check adds an error for each value that Fly would reject. It skips unknown values.
	Check(value attr.Value, at path.Path, diags *diag.Diagnostics)
	// Owns reports whether the field manages the JSON at a path below it.
	Owns(below []string) bool
}

// Matches reports whether the remote JSON is equivalent to a value.
func Matches(f Field, value attr.Value, remote any) bool {
	return f.Refresh(value, remote).Equal(value)
}

// Same reports whether two values are equivalent, even if they are written differently.
func Same(f Field, a, b attr.Value) bool {
	if !framework.IsWhollyKnown(a) || !framework.IsWhollyKnown(b) {
		return false
	}
	return a.Equal(b) || Matches(f, a, f.ToAPI(b, nil)) && Matches(f, b, f.ToAPI(a, nil))
}

// Refuse adds an error for the value at a path. problem completes a sentence that begins with the path.
func Refuse(diags *diag.Diagnostics, at path.Path, problem string) {
	diags.AddAttributeError(at, "Invalid value for "+at.String(), at.String()+" "+problem+".")
}
