package plan

import (
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	fleetChanged = "The fleet has changed since the plan"
	planAgain    = " Plan again. If you used -refresh=false, leave it out."
)

// setsImage reports whether the plan gives its image to any machine that has another.
func (p Plan) setsImage() bool {
	return p.ChangesImage || slices.ContainsFunc(p.Groups, func(group GroupPlan) bool {
		return slices.ContainsFunc(group.Changes(), func(change Change) bool { return change.ChangesImage })
	})
}

func (p Plan) removes(m Machine) bool {
	return slices.ContainsFunc(p.Groups, func(group GroupPlan) bool {
		return slices.ContainsFunc(group.Remove, func(other Machine) bool { return other.ID == m.ID })
	})
}

// refuseMoreThanShown refuses what cannot be taken back, or what a user would have wanted to be told, unless Terraform's plan had it too.
func (p *planner) refuseMoreThanShown() {
	if p.plan.Release != nil && p.shown.Release == nil {
		p.refuse(fleetChanged, "The release command would run, which the plan did not show."+planAgain)
	}
	shownGroups := map[string]GroupPlan{}
	for _, group := range p.shown.Groups {
		shownGroups[group.Name] = group
	}
	for _, group := range p.plan.Groups {
		shown, wasShown := shownGroups[group.Name]
		if !wasShown {
			p.refuse(fleetChanged, "The app has machines in the group %s now, which the plan did not show and the apply would destroy."+planAgain, group.Name)
			continue
		}
		// Machines that an unfinished apply has added, such as this one, are its own to remove.
		members, _ := splitStandbys(p.members[group.Name])
		have := p.record.Counts(group.Name, slices.DeleteFunc(members, func(m Machine) bool {
			undo, _ := p.record.undoOf(m)
			return undo.IsAdded
		}))
		for _, region := range slices.Sorted(maps.Keys(have)) {
			if have[region] > max(shown.Have[region], group.Counts[region]) {
				p.refuse(fleetChanged, "The group %s has %s in %s now, and had %d when the plan was made, so the apply would destroy more than the plan showed."+planAgain,
					group.Name, fly.Count(have[region], "member"), region, shown.Have[region])
			}
		}
		if total(shown.Counts) > 0 && total(group.Counts) == 0 && !group.IsRemoved {
			p.refuse(fleetChanged, "The group %s has no machines now, so nothing would run what the plan deploys."+planAgain, group.Name)
		}
		if group.emptyVolumes() > shown.emptyVolumes() && !p.shown.MayFindVolumes {
			p.refuse(fleetChanged, "The group %s would get an empty volume that the plan did not show."+planAgain, group.Name)
		}
		// With a larger budget, the user has accepted that the members which happen to be awake restart together.
		isCareful := p.spec.Strategy != Immediate && group.MaxUnavailable == 1
		if group.Outage == RestartedTogether && !shown.Outage.IsCertain() && isCareful && len(p.progress.Stuck) == 0 {
			p.refuse(fleetChanged, "Only one machine of the group %s can serve now, so its restart would be an outage that the plan did not announce."+planAgain, group.Name)
		}
	}
}
