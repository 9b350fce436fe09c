package image

import (
	"context"
	"errors"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// pushedResource is embedded in a resource that puts an image into an app's repository, and has the attributes app, digest and timeouts.
type pushedResource struct{ service.Resource }

// privateState is its private state.
type privateState struct {
	// IsPruned is set if the last refresh found that the registry no longer has the image.
	IsPruned bool `json:"pruned,omitempty"`
}

func describeImage(app types.String) string { return "the image of the app " + app.ValueString() }

func tagAttribute(details string) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: "The tag to give the image. " + details + " A tag that somebody moves later is left alone.",
		Optional:            true,
		Validators: []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(`^\w[\w.-]{0,127}$`),
			"must be up to 128 letters, digits, underscores, dots and dashes, and must not begin with a dot or a dash")},
	}
}

func refAttribute() schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: "`registry.fly.io/APP@DIGEST`, for the `image` of a deployment or a machine.", Computed: true}
}

func (r *pushedResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	var app, digest types.String
	var limits timeouts.Value
	diags.Append(req.State.GetAttribute(ctx, path.Root("app"), &app)...)
	diags.Append(req.State.GetAttribute(ctx, path.Root("digest"), &digest)...)
	diags.Append(req.State.GetAttribute(ctx, path.Root("timeouts"), &limits)...)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, limits)
	defer cancel()
	found, err := r.Registry.Has(ctx, app.ValueString(), digest.ValueString())
	failure, isRefused := errors.AsType[*registry.Error](err)
	isAppUnknown := isRefused && failure.UnknownApp != ""
	if isAppUnknown && failure.AppErr == nil {
		diags.AddWarning("The image was not refreshed", r.Explain(err, "The plan uses the last known state."))
		return
	}
	if !found && (err == nil || isAppUnknown || isRefused && failure.IsDenied()) {
		// An app's images go with it.
		if _, appErr := r.Apps.Get(ctx, app.ValueString(), false); errors.Is(appErr, fly.ErrGone) {
			err = appErr
		}
	}
	if !r.ReadFailed(ctx, resp, describeImage(app), err) {
		framework.SetPrivate(ctx, resp.Private, privateState{IsPruned: !found}, diags)
	}
}

// Delete only removes the image from state. Fly documents no way to delete one, and machines may still run it.
func (*pushedResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

func warnOfPruning(ref types.String, remedy string, diags *diag.Diagnostics) {
	diags.AddWarning("Fly no longer has the image", "The registry lacks "+ref.ValueString()+", as it may after a time without a deploy of it. "+remedy)
}
