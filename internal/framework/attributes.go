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

// SchemaVersion starts above the older providers' 0, so that their state reaches our upgrader.
const SchemaVersion = 1

// NotEmpty refuses "", which Fly would take to mean its default.
func NotEmpty() []validator.String { return []validator.String{stringvalidator.LengthAtLeast(1)} }

// RequiresReplace marks a string whose change needs a new object.
func RequiresReplace() []planmodifier.String {
	return []planmodifier.String{stringplanmodifier.RequiresReplace()}
}

// AppAttribute is the app argument of something that lives inside an app.
func AppAttribute(noun string) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: "The app's name. A change replaces the " + noun + ".",
		Required:            true, Validators: NotEmpty(), PlanModifiers: RequiresReplace(),
	}
}

// StableString is a computed string that an update does not change.
func StableString(description string) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: description,
		Computed:            true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
	}
}

// AliasOf describes the name that fly-apps/fly gave an attribute.
func AliasOf(name string) string {
	return "An alias of `" + name + "`, for configurations written for an older provider."
}

// Duration validates a Go duration of at least a minimum.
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
