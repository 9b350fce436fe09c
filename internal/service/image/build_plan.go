package image

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/build"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// recipe is what the arguments and the file's build table say together.
type recipe struct {
	source   build.Source
	settings build.Settings
	file     appconfig.Build
}

// recipe takes an argument that is not known yet for one that is not set.
func (m buildModel) recipe(diags *diag.Diagnostics) recipe {
	file, err := appconfig.LoadBuild(m.Config.ValueString(), appconfig.Format(m.ConfigFormat.ValueString()))
	if err != nil && !m.ConfigFormat.IsUnknown() {
		service.RefuseConfig(diags, err, m.Config, m.ConfigFormat)
	}
	args := map[string]string{}
	maps.Copy(args, file.Args)
	maps.Copy(args, framework.ToStringMap(m.Args))
	return recipe{
		source: build.Source{
			Context: m.Context.ValueString(), Dockerfile: m.Dockerfile.ValueString(),
			Config: build.ConfigPaths{Dockerfile: file.Dockerfile, Ignorefile: file.Ignorefile, Text: m.Config.ValueString()},
		},
		settings: build.Settings{
			Target: cmp.Or(m.Target.ValueString(), file.Target), Args: args, Compression: file.Compression, CompressionLevel: file.CompressionLevel,
		},
		file: file,
	}
}

// knowsSource reports whether the plan can tell which files the build takes. Triggers that are not known may stand for a file yet to be written.
func (m buildModel) knowsSource() bool {
	return !m.ConfigFormat.IsUnknown() && !m.Context.IsUnknown() && !m.Dockerfile.IsUnknown() && !m.Config.IsUnknown() &&
		framework.IsWhollyKnown(m.Triggers)
}

// paths returns what names the build's files.
func (r recipe) paths() [4]string {
	return [...]string{r.source.Context, r.source.Dockerfile, r.file.Dockerfile, r.file.Ignorefile}
}

// inputs returns a hash of all that decides the image, or "" if some of it is not known yet.
func (m buildModel) inputs(r recipe) string {
	isKnown := m.knowsSource() && framework.IsSet(m.App) && framework.IsSet(m.SourceHash) && !m.Target.IsUnknown()
	if !isKnown || !framework.IsWhollyKnown(m.Args) {
		return ""
	}
	return fly.Hash([]string{m.App.ValueString(), m.SourceHash.ValueString(), fly.Hash(r.settings), fly.Hash(framework.ToStringMap(m.Triggers))})
}

func (r *buildResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	planned := framework.Decode[buildModel](ctx, req.Plan, diags)
	var prior buildModel
	var private privateState
	if !req.State.Raw.IsNull() {
		prior, private = framework.Decode[buildModel](ctx, req.State, diags), framework.GetPrivate[privateState](ctx, req.Private, diags)
	}
	planned.SourceHash, planned.Digest, planned.Ref = types.StringUnknown(), types.StringUnknown(), types.StringUnknown()
	isNew, former := req.State.Raw.IsNull(), prior.recipe(&diag.Diagnostics{})
	foreseen := planned
	if planned.Config.IsUnknown() && !isNew {
		// A template seldom changes its paths. If it does, the apply finds another hash, and stops.
		foreseen.Config = prior.Config
	}
	wanted := foreseen.recipe(diags)
	if !planned.Config.IsUnknown() && !planned.Dockerfile.IsUnknown() {
		wanted.refuseOtherMethods(planned, diags)
	}
	if foreseen.knowsSource() {
		planned.SourceHash = wanted.hashSource(ctx, planned, isNew || wanted.paths() != former.paths(), diags)
	} else {
		diags.AddWarning("The files of the build are read at apply", "One of config, context, dockerfile and triggers is not known yet. "+
			"The apply builds the files as they are then, even if they have changed since this plan.")
	}
	if diags.HasError() {
		return
	}

	isBuilt := planned.inputs(wanted) != "" && planned.inputs(wanted) == prior.inputs(former)
	switch {
	case private.IsPruned:
		warnOfPruning(prior.Ref, "The apply builds it again.", diags)
	case isBuilt:
		planned.Digest, planned.Ref = prior.Digest, prior.Ref
	}
	if planned.Digest.IsUnknown() {
		for _, warning := range wanted.file.Warnings {
			diags.AddAttributeWarning(path.Root("config"), "Check "+warning.Key+" in the app's configuration", warning.Text)
		}
	}
	diags.Append(resp.Plan.Set(ctx, planned)...)
}

// refuseOtherMethods refuses what flyctl builds in another way than from a Dockerfile on the disk.
func (r recipe) refuseOtherMethods(m buildModel, diags *diag.Diagnostics) {
	const summary = "The provider builds only from a Dockerfile on the disk"
	at := path.Root("config")
	if !m.Dockerfile.IsNull() {
		at = path.Root("dockerfile")
	}
	switch {
	case strings.Contains(cmp.Or(r.source.Dockerfile, r.file.Dockerfile), "://"):
		diags.AddAttributeError(at, summary, "The Dockerfile is named by a URL, so a plan could not tell when it changes. "+
			"Download it into the project, and name it by its path.")
	case r.file.OtherMethod != "" && m.Dockerfile.IsNull():
		diags.AddAttributeError(at, summary, r.file.OtherMethod+" asks for buildpacks or a builtin, which need a Docker engine. "+
			"Write a Dockerfile, which `fly launch` can do for most frameworks, and remove that key. "+
			"Or build with `pack build`, and give the image to a fly_registry_image.")
	}
}

// hashSource returns source_hash. Terraform makes an ordinary plan before a destroy, which must
// work without the files. So a source that cannot be read fails the plan only after an edit.
func (r recipe) hashSource(ctx context.Context, m buildModel, isEdited bool, diags *diag.Diagnostics) types.String {
	if diags.HasError() {
		return types.StringUnknown()
	}
	bounded, cancel := framework.Read.WithTimeout(ctx, m.Timeouts)
	defer cancel()
	hash, err := build.Hash(bounded, r.source)
	switch {
	case err == nil:
		return types.StringValue(hash)
	case isEdited || ctx.Err() != nil:
		framework.Failed(diags, "read the files of the build", err, append(r.sourceNotes(err), "To destroy without these files, add -refresh=false.")...)
	default:
		notes := append(r.sourceNotes(err), "Unless that is mended first, the apply fails before anything that uses the image changes.")
		diags.AddWarning("The files of the build cannot be read", framework.Explain(err, notes...))
	}
	return types.StringUnknown()
}

func (r recipe) sourceNotes(err error) []string {
	switch {
	case !errors.Is(err, build.ErrNoDockerfile):
		return nil
	case r.file.HasImage:
		return []string{"The file names an image in its [build] table, so a fly_deployment needs neither this resource nor the argument image."}
	}
	return []string{"Set context to the folder that has the app's source, or dockerfile to the file's path inside that folder. " +
		"If another resource writes the file, put that resource's ID into triggers. " +
		"In a remote run on HCP Terraform, only the files that were uploaded with the configuration are there."}
}
