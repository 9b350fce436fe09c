package framework

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
)

// SchemaVersion is higher than the older providers' 0, so that Terraform passes their state to our state upgrader.
const SchemaVersion = 1

// NotEmpty returns validators that reject "", which Fly would treat as a request for its default.
func NotEmpty() []validator.String { return []validator.String{stringvalidator.LengthAtLeast(1)} }

// RequiresReplace returns plan modifiers that replace the resource when the string changes.
func RequiresReplace() []planmodifier.String {
	return []planmodifier.String{stringplanmodifier.RequiresReplace()}
}

// AppAttribute returns the app argument of a resource that belongs to an app.
func AppAttribute(noun string) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: "The app's name. Changing it replaces the " + noun + ".",
		Required:            true, Validators: NotEmpty(), PlanModifiers: RequiresReplace(),
	}
}

// StableString returns a computed string attribute that an update does not change.
func StableString(description string) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: description,
		Computed:            true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
	}
}

// AliasOf returns the description of an attribute that is fly-apps/fly's name for the given one.
func AliasOf(name string) string {
	return "An alias of `" + name + "`, for configurations written for an older provider."
}

// Duration validates that a string is a Go duration no shorter than AtLeast.
type Duration struct{ AtLeast time.Duration }

func (d Duration) Description(context.Context) string {
	return `must be a duration of at least ` + d.AtLeast.String() + `, with a unit, such as "30s" or "5m"`
}

func (d Duration) MarkdownDescription(ctx context.Context) string { return d.Description(ctx) }

func (d Duration) ValidateString(ctx context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if parsed, err := time.ParseDuration(req.ConfigValue.ValueString()); IsSet(req.ConfigValue) && (err != nil || parsed < d.AtLeast) {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid duration", req.Path.String()+" "+d.Description(ctx)+". Got "+req.ConfigValue.String()+".")
	}
}
