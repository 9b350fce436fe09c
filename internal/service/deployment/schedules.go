package deployment

import (
	"fmt"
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

// warnOfRepeatedJobs is for a group that gets a schedule, and keeps the several machines that it had as a server.
func (c change) warnOfRepeatedJobs(diags *diag.Diagnostics) {
	for i, group := range c.Spec.Groups {
		_, hadOne := c.prior.Schedules.Elements()[group.Name]
		count := 0
		for _, inRegion := range c.Plan.Groups[i].Counts {
			count += inRegion
		}
		if group.IsScheduled && !hadOne && group.Counts.Value == nil && count > 1 {
			diags.AddAttributeWarning(path.Root("schedules").AtMapKey(group.Name), "The job will run on several machines",
				fmt.Sprintf("The group %s keeps its %d machines, and each runs the command. For one run at a time, give it one machine in scale.", group.Name, count))
		}
	}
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
