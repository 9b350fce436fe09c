package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

func (r *imageResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Config, diags)
	var prior model
	var private privateState
	if !req.State.Raw.IsNull() {
		prior, private = framework.Decode[model](ctx, req.State, diags), framework.GetPrivate[privateState](ctx, req.Private, diags)
	}
	isUnchanged := !req.State.Raw.IsNull() && !private.IsPruned && len(framework.ChangedArguments(req, "app", "archive")) == 0

	switch plan.setDigest(types.StringUnknown()); {
	case framework.IsSet(plan.Archive):
		planArchive(ctx, &plan, prior, isUnchanged, diags)
	case !framework.IsSet(plan.Source):
	case plan.Source.Equal(prior.Source) && plan.App.Equal(prior.App):
		plan.setDigest(prior.Digest)
	default:
		if _, err := fly.ParseImage(plan.Source.ValueString()); err != nil {
			field.Refuse(diags, path.Root("source"), fmt.Sprintf(`must be a reference such as "ghcr.io/example/shop:1.4", not %s; for the path of a tar, use archive`, plan.Source))
		}
		r.forbidDeletedSource(plan.Source.ValueString(), diags)
	}
	if private.IsPruned {
		// This makes the plan an update, and leaves ref known, so that nothing restarts.
		plan.ID = types.StringUnknown()
		warnOfPruning(prior.Ref, "The apply pushes the image again.", diags)
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

// forbidDeletedSource refuses a plan that copies an image out of an app's registry, and also deletes that app.
func (r *imageResource) forbidDeletedSource(source string, diags *diag.Diagnostics) {
	name, isOnFly := strings.CutPrefix(source, fly.RegistryHost+"/")
	if app := strings.FieldsFunc(name, func(r rune) bool { return r == ':' || r == '@' }); isOnFly && len(app) > 0 {
		r.Plans.Forbid(service.AppDeleted(app[0]), diag.NewErrorDiagnostic("The source of an image would be deleted",
			"The plan copies "+source+", and also deletes the app "+app[0]+" with its images. Apply the copy first."), diags)
	}
}

func planArchive(ctx context.Context, plan *model, prior model, isUnchanged bool, diags *diag.Diagnostics) {
	const absent = "The archive is absent"
	archive, err := registry.OpenArchive(ctx, plan.Archive.ValueString())
	switch {
	case err == nil:
		defer archive.Close()
		plan.setDigest(types.StringValue(archive.Digest))
	case ctx.Err() != nil:
		framework.Failed(diags, "read the archive", ctx.Err())
	case !errors.Is(err, fs.ErrNotExist):
		diags.AddAttributeError(path.Root("archive"), "Invalid archive", framework.Explain(err))
	case isUnchanged && plan.KeepIfArchiveMissing.ValueBool():
		plan.setDigest(prior.Digest)
		diags.AddAttributeWarning(path.Root("archive"), absent, fmt.Sprintf("There is no file %s, so the plan keeps the image %s, "+
			"as keep_if_archive_missing asks.", plan.Archive.ValueString(), prior.Ref.ValueString()))
	default:
		diags.AddAttributeWarning(path.Root("archive"), absent, fmt.Sprintf("There is no file %s, so the plan cannot show the image's digest. "+
			"Build it before the apply, which otherwise fails before anything that uses the image changes.", plan.Archive.ValueString()))
	}
}
