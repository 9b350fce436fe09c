package deployment

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// Terraform makes an ordinary plan before a destroy. So only what an edit has caused fails the plan. Whatever
// else is sure to fail, such as a volume that somebody has deleted, gets a warning there, and fails the apply.

// refuse adds an error for whatever is sure to fail at apply, or would leave data behind.
func (c change) refuse(private privateState, diags *diag.Diagnostics) {
	c.refuseImage(diags)
	c.refuseEmptyFile(diags)
	c.refuseUnknownReleaseCommand(diags)
	c.refuseUnknownGroups(diags)
	c.refuseVolumeSettings(diags)
	c.refuseSchedules(diags)
	c.refuseProblems(diags)
	switch {
	case diags.HasError():
	case c.isEdited(private):
		addRefusals(c.Plan.Refusals, diags)
	default:
		announceRefusals(c.Plan.Refusals, diags)
	}
}

// isEdited reports whether an argument that decides a group's volumes has changed since the last apply.
func (c change) isEdited(private privateState) bool {
	prior, planned := c.prior, c.planned
	return planned.text() != prior.text() || !planned.Volumes.Equal(prior.Volumes) || !planned.PrimaryRegion.Equal(prior.PrimaryRegion) ||
		planned.scaleHash() != private.Scale && !planned.Scale.Equal(prior.Scale)
}

func addRefusals(refusals []plan.Refusal, diags *diag.Diagnostics) {
	for _, refusal := range refusals {
		diags.AddError(refusal.Summary, refusal.Detail)
	}
}

func announceRefusals(refusals []plan.Refusal, diags *diag.Diagnostics) {
	for _, refusal := range refusals {
		diags.AddWarning(refusal.Summary, refusal.Detail+"\n\n"+refusedAtApply)
	}
}

const refusedAtApply = "The apply will refuse this, before it changes any machine."

const noImageAdvice = `image is required, because the file has no image in its [build] table. To build it from the Dockerfile, add:

  resource "fly_image_build" "app" {
    app    = fly_app.NAME.name
    config = file("fly.toml")
  }

Then write image = fly_image_build.app.ref in this resource. For an image that is built elsewhere, use a fly_registry_image.`

func (c change) refuseImage(diags *diag.Diagnostics) {
	image := c.Spec.Image.Value
	if image == "" && c.planned.Image.IsNull() {
		diags.AddAttributeError(path.Root("image"), "The deployment has no image", noImageAdvice)
	} else if _, err := fly.ParseImage(image); err != nil && image != "" && c.Plan.ChangesImage {
		field.Refuse(diags, path.Root("image"), fmt.Sprintf(`must be a reference such as "nginx:1.27" or "registry.fly.io/my-app:v3", not %q`, image))
	}
}

// refuseUnknownReleaseCommand is for a deployment whose file has been ignored ever since its import, and could not be recovered.
func (c change) refuseUnknownReleaseCommand(diags *diag.Diagnostics) {
	if c.planned.Config.IsNull() && c.Plan.ChangesImage && !c.planned.SkipReleaseCommand.ValueBool() {
		field.Refuse(diags, path.Root("config"), "has been ignored since the import, and could not be read from Fly, so the release command for the new image is not known. "+
			"Apply once without it in ignore_changes, or set skip_release_command = true")
	}
}

func (c change) refuseEmptyFile(diags *diag.Diagnostics) {
	if !c.configs.app.IsEmpty() || c.prior.App.IsNull() || c.planned.Config.IsNull() {
		return
	}
	var ignored diag.Diagnostics
	if c.prior.isImported() || !c.prior.load(c.prior, &ignored).IsEmpty() {
		field.Refuse(diags, path.Root("config"), "is empty, so the deploy would strip the machines of their services and variables. Check the file or the template that it comes from. "+
			`If that is what you want, give it any one setting, such as primary_region = "ams"`)
	}
}

func (c change) groupNames() []string {
	return slices.Sorted(slices.Values(framework.MapSlice(c.Spec.Groups, func(group plan.Group) string { return group.Name })))
}

func (c change) unknownGroup(argument, name string) string {
	names := c.groupNames()
	if len(names) == 0 {
		return fmt.Sprintf("%s names the group %q, but config is ignored, and the app has no machines. Take config out of ignore_changes.", argument, name)
	}
	return fmt.Sprintf("%s names the group %q, which the file does not have.%s Its groups are %s.",
		argument, name, fly.DidYouMean(name, names), strings.Join(names, ", "))
}

const unknownGroup = "Unknown process group"

// refuseUnknownGroups refuses a group in scale that the file lacks. If state has it too, it may come from
// ignore_changes, which only the apply can tell. But a group that may have been renamed would lose its counts.
func (c change) refuseUnknownGroups(diags *diag.Diagnostics) {
	hasNewGroup := slices.ContainsFunc(c.Plan.Groups, func(group plan.GroupPlan) bool { return group.IsNew && c.planned.scaleOf(group.Name).Value == nil })
	for _, name := range c.strayGroupsIn(c.planned) {
		at, text := path.Root("scale").AtMapKey(name), c.unknownGroup("scale", name)
		_, isBeingRemoved := c.Record.Applied.Groups[name]
		switch _, wasNamed := c.prior.Scale.Elements()[name]; {
		case c.isDropped(name):
			diags.AddAttributeWarning(at, unknownGroup, "fly deploy has removed the group "+name+", and config is ignored, so it gets no machines. Remove it from scale.")
		case !wasNamed || isBeingRemoved && hasNewGroup:
			diags.AddAttributeError(at, unknownGroup, text)
		case isBeingRemoved:
			diags.AddAttributeWarning(at, unknownGroup, text+" Remove it from scale, or the apply will refuse this before it changes any machine.")
		}
	}
}

// strayGroupsIn returns the groups that scale names and that do not exist.
func (c change) strayGroupsIn(m model) []string {
	names := c.groupNames()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Scale.Elements())), func(name string) bool { return slices.Contains(names, name) })
}

func (c change) refuseVolumeSettings(diags *diag.Diagnostics) {
	named := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.planned.Volumes.Elements())) {
		at, settings := path.Root("volumes").AtMapKey(name), c.planned.volumesOf(name)
		i := slices.IndexFunc(c.Spec.Groups, func(group plan.Group) bool { return group.Name == name })
		if i < 0 {
			if !c.isDropped(name) {
				diags.AddAttributeError(at, unknownGroup, c.unknownGroup("volumes", name))
			}
			continue
		}
		if c.Spec.Groups[i].Mount == nil {
			field.Refuse(diags, at, "is for a group that has no mount. Give it one in the file's [mounts], or remove this entry")
			continue
		}
		for _, id := range settings.ids.Value {
			if other := named[id]; other != "" {
				field.Refuse(diags, at, fmt.Sprintf("names %s, as does the group %s, and a volume can have only one machine", id, other))
			}
			named[id] = name
		}
		was := c.prior.volumesOf(name).size.ValueInt64()
		if size := settings.size; framework.IsSet(size) && !settings.ids.IsUnknown && size.ValueInt64() < min(was, c.largestVolumeOf(c.Plan.Groups[i])) {
			field.Refuse(diags, at.AtName(sizeAttribute), fmt.Sprintf("cannot go from %d to %d, because Fly cannot shrink a volume. "+
				"Write %[1]d, or copy the data to smaller volumes and name those in ids", was, size.ValueInt64()))
		}
	}
}

// volumesInService returns the volumes that exist, and that a group's members have once the plan has worked.
func (c change) volumesInService(group plan.GroupPlan) []plan.Volume {
	inService := map[string]bool{}
	for _, slot := range group.Slots {
		inService[slot.Volume] = !slot.IsIdle
	}
	return slices.DeleteFunc(slices.Clone(c.Snapshot.Volumes), func(volume plan.Volume) bool { return !inService[volume.ID] })
}

func (c change) largestVolumeOf(group plan.GroupPlan) (sizeGB int64) {
	for _, volume := range c.volumesInService(group) {
		sizeGB = max(sizeGB, volume.SizeGB)
	}
	return sizeGB
}

// refuseProblems refuses what flyctl accepts in a file, and Fly does not accept in a machine.
func (c change) refuseProblems(diags *diag.Diagnostics) {
	var problems []string
	for _, steps := range c.Plan.Groups {
		group, isInFile := c.configs.groups[steps.Name]
		hasNoModel := func(create plan.Create) bool { return create.Source == nil && !isWhole(create.Omitted) }
		if c.Spec.KeepsApplied && !isInFile && slices.ContainsFunc(steps.Creates(), hasNoModel) {
			field.Refuse(diags, path.Root("config"), "is ignored, and the group "+steps.Name+" needs a new machine that has no other to copy. Take config out of ignore_changes")
		}
		if !isInFile || c.Spec.KeepsApplied {
			continue
		}
		written := steps.WrittenFields()
		isUntried := len(steps.Have) == 0 && (len(steps.Creates()) > 0 || c.planned.text() != c.prior.text())
		for _, problem := range group.Problems() {
			// What the machines have already, Fly has accepted.
			if problem.Field == "" || isUntried || slices.Contains(written, problem.Field) {
				problems = append(problems, problem.Text)
			}
		}
	}
	if c.Plan.Release != nil {
		problems = append(problems, framework.MapSlice(c.configs.app.ReleaseProblems(), func(problem appconfig.Problem) string { return problem.Text })...)
	}
	slices.Sort(problems)
	for _, problem := range slices.Compact(problems) {
		diags.AddAttributeError(path.Root("config"), service.InvalidConfig, "Fly would refuse this deploy: "+problem+".")
	}
}
