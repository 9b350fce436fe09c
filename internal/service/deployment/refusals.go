package deployment

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// refuse adds an error for whatever is sure to fail at apply, or would leave data behind.
func (c *change) refuse(diags *diag.Diagnostics) {
	if c.image == "" {
		field.Refuse(diags, path.Root("image"), "is required, because the file has no image in its [build] table. "+
			"The provider builds no Dockerfile: build the image first, and give it the ref of a fly_registry_image")
	} else if _, err := fly.ParseImage(c.image); err != nil && c.imageChanges && !c.plan.Image.IsUnknown() {
		field.Refuse(diags, path.Root("image"), fmt.Sprintf(`must be a reference such as "nginx:1.27" or "registry.fly.io/my-app:v3", not %q`, c.image))
	}
	names := framework.MapSlice(c.app.Groups, func(group appconfig.Group) string { return group.Name })
	for _, name := range slices.Sorted(maps.Keys(c.plan.Scale.Elements())) {
		if !slices.Contains(names, name) && !c.keepsScaleOf(name) {
			diags.AddAttributeError(path.Root("scale").AtMapKey(name), "Unknown process group",
				fmt.Sprintf("scale names the group %q, which the file does not have. Did you mean %q? Its groups are %s.", name, fly.Nearest(name, names), strings.Join(names, ", ")))
		}
	}

	var problems []string
	for _, g := range c.groups {
		if g.isRemoved {
			continue
		}
		for _, problem := range g.Problems() {
			// What the machines have already, Fly has accepted.
			if problem.Field == "" || len(g.members) == 0 || slices.Contains(g.fields, problem.Field) {
				problems = append(problems, problem.Text)
			}
		}
		c.refuseVolumeChanges(g, diags)
	}
	if c.runsRelease {
		problems = append(problems, framework.MapSlice(c.app.ReleaseProblems(), func(problem appconfig.Problem) string { return problem.Text })...)
	}
	slices.Sort(problems)
	for _, problem := range slices.Compact(problems) {
		diags.AddAttributeError(path.Root("config"), invalidConfig, "Fly would refuse this deploy: "+problem+".")
	}
}

// keepsScaleOf reports whether scale names a group only because state does, as under ignore_changes.
// That is refused too if the group may have been renamed, since its successor would get only the first machines.
func (c *change) keepsScaleOf(name string) bool {
	_, isBeingRemoved := c.private.Applied.Groups[name]
	mayBeRenamed := isBeingRemoved && slices.ContainsFunc(c.groups, func(g groupChange) bool { return g.isNew && !g.isScaled })
	return c.plan.Scale.Equal(c.prior.Scale) && !mayBeRenamed
}

// refuseVolumeChanges refuses a change that would put a machine with an empty volume in the place of one with data.
func (c *change) refuseVolumeChanges(g groupChange, diags *diag.Diagnostics) {
	if g.Volume == nil || !c.knowsCounts() {
		return
	}
	refuse := func(format string, args ...any) {
		diags.AddAttributeError(path.Root("config"), "The deploy would leave a volume behind", fmt.Sprintf(format, args...))
	}
	for _, m := range g.members {
		switch {
		case m.VolumeName == "" || g.want[m.Region] == 0:
		case m.VolumeName != g.Volume.Name:
			refuse("The group %s has volumes named %s, and the file mounts %s, so its machines would start over with empty volumes. Fly cannot rename a volume, so write source = %[2]q. "+
				"To start over on purpose, first apply with the group at 0 in scale.", g.Name, m.VolumeName, g.Volume.Name)
			return
		case g.changesHosts(m):
			refuse("The group %s would need new machines for its host_dedication_id, and its volumes cannot move to other hosts. "+
				"Apply with the group at 0 in scale, fork the volumes onto the new hosts, and delete the old ones.", g.Name)
			return
		}
	}
	// Old machines go last, so their volumes are not free when the new ones are created.
	for _, former := range c.groups {
		for _, m := range former.members {
			gainsMember := g.want[m.Region] > total(countOf(g.members, func(own member) bool { return own.Region == m.Region && own.VolumeName == m.VolumeName }))
			if m.VolumeName == g.Volume.Name && former.volumeName() != m.VolumeName && former.Name != g.Name && gainsMember {
				refuse("The volume %s in %s is mounted by the group %s until the deploy has ended, so the group %s would get an empty one in its place. "+
					"To hand it over, first apply the former file with %[3]s at 0 in scale, and then this one. The app has no such machine in between.", m.Volume, m.Region, former.Name, g.Name)
				return
			}
		}
	}
}
