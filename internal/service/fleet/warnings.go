package fleet

import (
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// Terms is how one kind of resource speaks of its machines.
type Terms struct {
	// Outage is the summary of a warning that nothing serves, and PossibleOutage of one that this may happen.
	Outage, PossibleOutage string
	// Group names a process group, as in "the group web".
	Group func(name string) string
}

// Warn adds what the summary does not say: an outage, what becomes of volumes, and the most that can happen if summary is unknown.
func (c Change) Warn(terms Terms, summary types.String, diags *diag.Diagnostics) {
	if summary.IsUnknown() && !c.isCreate() {
		c.warnOfMost(diags)
	}
	c.warnOfMissingSecrets(diags)
	var freed []plan.Machine
	for _, group := range c.Plan.Groups {
		switch group.Outage {
		case plan.ScaledToZero:
			diags.AddWarning(terms.Outage, fmt.Sprintf("The plan scales %s from %s to none.", terms.Group(group.Name), fly.Count(group.Destroyed(), "machine")))
		case plan.RestartedTogether:
			diags.AddWarning(terms.Outage, c.explainRestart(terms, group))
		case plan.OnlyStoppedRemain:
			diags.AddWarning(terms.Outage, fmt.Sprintf("In %s, the plan destroys every member that can serve. Those that remain are stopped. "+
				"To keep serving, start one of them first.", terms.Group(group.Name)))
		case plan.RelabeledTogether:
			diags.AddWarning(terms.PossibleOutage, fmt.Sprintf("In %s, the plan changes metadata while no other member can serve. "+
				"That needs no restart, but Fly may send a machine no requests until it has passed its checks again. "+
				"To be sure of serving, run more machines than max_unavailable.", terms.Group(group.Name)))
		case plan.NoOutage:
		}
		freed = append(freed, group.Remove...)
		warnOfPassedOver(group, diags)
	}
	WarnOfFreedVolumes(freed, diags)
}

// warnOfMissingSecrets gives the cause of restarts that no argument shows.
func (c Change) warnOfMissingSecrets(diags *diag.Diagnostics) {
	lacking := slices.DeleteFunc(c.Snapshot.Members(), func(m plan.Machine) bool { return !c.Snapshot.LacksSecrets(m) })
	if len(lacking) == 0 || c.Spec.HasNewSecrets {
		return
	}
	diags.AddWarning("Machines lack secrets", fmt.Sprintf("Secrets have been set since %s got their version, so the apply updates them. %s lacks %s.",
		fly.Count(len(lacking), "machine"), lacking[0], ListSome(c.Snapshot.MissingSecrets(lacking[0]), ", ")))
}

func (c Change) warnOfMost(diags *diag.Diagnostics) {
	const title = "The most that this apply can do"
	text := "change_summary depends on a value that is not known until apply. If each such value changes, it is: " + c.Plan.Summary() + "."
	switch {
	case c.IsPartial() && !c.Plan.HasSteps():
		diags.AddWarning(title, "A count, a volume or a setting of the deploy is not known until apply, so the apply may create, restart or destroy machines.")
	case c.IsPartial():
		diags.AddWarning(title, text+" A count, a volume or a setting of the deploy is among those values, so the apply may also create, restart or destroy machines for that.")
	case c.Plan.HasSteps():
		diags.AddWarning(title, text)
	}
}

func (c Change) explainRestart(terms Terms, group plan.GroupPlan) string {
	text := "In " + terms.Group(group.Name) + ", the plan restarts every member that can serve, all at the same time, so none serves for a moment. "
	if c.HasUnknowns && !c.least().Group(group.Name).Outage.IsCertain() {
		text += "The only cause is a value that is not known until apply, and nothing restarts if it turns out to be the same. "
	}
	if len(group.Slots) > 0 {
		return text + `To keep serving, use the strategy "rolling" with more machines than max_unavailable.`
	}
	return text + `To keep serving, use the strategy "bluegreen", or "rolling" with more machines than max_unavailable.`
}

func warnOfPassedOver(group plan.GroupPlan, diags *diag.Diagnostics) {
	if len(group.PassedOver) == 0 {
		return
	}
	var own, others, example []string
	for _, create := range group.Create {
		if create.Volume != "" {
			own = append(own, create.Volume)
		}
	}
	for _, volume := range group.PassedOver {
		others = append(others, volume.ID)
	}
	for _, slot := range group.Slots {
		switch {
		case slot.IsIdle || slot.Volume == "":
		case slot.Volume == own[0]:
			example = append(example, others[0])
		default:
			example = append(example, slot.Volume)
		}
	}
	diags.AddWarning("Another volume has the same name", fmt.Sprintf("The group %s gets back %s, which had its data. These are free too, and stay so: %s. "+
		"To use one of them, such as a restored snapshot, name it, as in:\n\n  %s",
		group.Name, ListSome(own, ", "), ListSome(others, ", "), plan.VolumesLine(group.Name, example...)))
}

// WarnOfFreedVolumes names the volumes of machines that a plan destroys.
func WarnOfFreedVolumes(machines []plan.Machine, diags *diag.Diagnostics) {
	if volumes := volumesOf(machines); volumes != "" {
		diags.AddWarning("Machines with volumes will be destroyed", "A volume whose machine goes is kept, and Fly goes on billing it. "+
			"Its data is not copied to any other machine. The plan frees these: "+volumes+".")
	}
}

func volumesOf(machines []plan.Machine) string {
	var volumes []string
	for _, m := range machines {
		if m.Volume != "" {
			volumes = append(volumes, m.Volume+" ("+m.Region+")")
		}
	}
	return ListSome(volumes, ", ")
}

// warnOfResult adds what a user should know of a deploy that has worked.
func warnOfResult(result deploy.Result, diags *diag.Diagnostics) {
	if len(result.Plans) == 0 {
		return
	}
	var removed []plan.Machine
	for _, group := range result.Plans[len(result.Plans)-1].Groups {
		if group.IsUnproved {
			diags.AddWarning(service.NotTried, fmt.Sprintf("Every member of %s is stopped, and Fly's proxy would not start one, "+
				"so the new config has not been seen to work. Start a member to try it.", group.Name))
		}
		if down := describeDown(group.Keep, result.Observed); down != "" {
			diags.AddWarning("A member is not healthy", fmt.Sprintf("In %s, %s. It needed no change, so the deploy left it alone.", group.Name, down))
		}
		removed = append(removed, group.Remove...)
	}
	if volumes := volumesOf(removed); volumes != "" {
		diags.AddWarning("Volumes were kept", "The machines that were removed have left their volumes, which Fly bills until they are deleted: "+volumes+
			". `fly volumes destroy` deletes one, and a destroy of a fly_app that has force_destroy deletes all.")
	}
}

func describeDown(members []plan.Machine, observed deploy.Observed) string {
	var facts []string
	for _, m := range members {
		if m.CanServe() || m.Status == plan.Stopped {
			continue
		}
		if i := slices.IndexFunc(observed.Machines, func(live fly.Machine) bool { return live.ID == m.ID }); i >= 0 {
			facts = append(facts, fmt.Sprintf("%s is not healthy (%s)", m, machine.Describe(observed.Machines[i])))
		}
	}
	return ListSome(facts, ", and ")
}
