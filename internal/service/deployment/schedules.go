package deployment

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// withSchedule adds a group's entry in schedules to what is enforced.
func (c change) withSchedule(group plan.Group) plan.Group {
	schedule := framework.Attribute[types.String](c.planned.Schedules.Elements(), group.Name)
	_, hadOne := c.prior.Schedules.Elements()[group.Name]
	group.Fields = maps.Clone(group.Fields)
	switch {
	case schedule.IsUnknown(), c.planned.Schedules.IsUnknown() && c.whyNotScheduled(group.Name) == "":
		group.Fields[fly.ScheduleField] = fly.UnknownHash
	case !schedule.IsNull():
		group.Fields[fly.ScheduleField] = fly.Hash(schedule.ValueString())
	case hadOne:
		group.Cleared = append(slices.Clip(group.Cleared), fly.ScheduleField)
		return group
	default:
		return group
	}
	group.IsScheduled, group.WantsStandby = true, false
	return group
}

// whyNotScheduled returns what the file gives a group that a job cannot have, or "".
func (c change) whyNotScheduled(group string) string {
	switch config := c.configs.groups[group].Config; {
	case config.HasServices():
		return "has a service. Name only other groups in the processes of the file's services"
	case config.CheckCount() > 0:
		return "has a check. Name only other groups in the processes of the file's checks"
	case config.AlwaysRestarts():
		return `has the restart policy "always". Give it "on-failure" or "never"`
	}
	return ""
}

func (c change) refuseSchedules(diags *diag.Diagnostics) {
	for _, name := range slices.Sorted(maps.Keys(c.planned.Schedules.Elements())) {
		at := path.Root("schedules").AtMapKey(name)
		if !slices.Contains(c.groupNames(), name) {
			diags.AddAttributeError(at, unknownGroup, c.unknownGroup("schedules", name))
		} else if reason := c.whyNotScheduled(name); reason != "" {
			field.Refuse(diags, at, "is for a group that must keep running, because it "+reason)
		}
	}
}
