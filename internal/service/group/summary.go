package group

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// plannedChange is a group's prior state and its plan. For a create, prior is blank.
type plannedChange struct {
	prior, plan             model
	priorValues, planValues machineconfig.Values
	private                 privateState
}

// summary returns what the deploy will do, if each value that is not known yet turns out to be a change.
func (c plannedChange) summary() deploy.Summary {
	group := deploy.Group{Regions: c.plan.counts()}
	summary := deploy.Summary{
		Strategy: c.plan.strategy(), MaxUnavailable: c.plan.maxUnavailable(), Repairs: c.private.NeedsDeploy, ReleaseMayHaveRun: c.private.NeedsDeploy,
		Restarts: layout().Restarts(c.priorValues, c.planValues), Relabels: layout().Changed(c.priorValues, c.planValues),
		Replaces: c.priorValues.HostDedicationID().ValueString() != c.planValues.HostDedicationID().ValueString() || c.planValues.HostDedicationID().IsUnknown(),
	}
	summary.CountMembers(c.prior.counts(), group.Regions)
	if len(c.plan.ReleaseCommand.Elements()) > 0 && layout().ImageChanged(c.priorValues, c.planValues) {
		summary.ReleaseRegion = deploy.ReleaseRegion(c.primaryRegion().ValueString(), group)
	}
	return summary
}

// primaryRegion returns the PRIMARY_REGION that the members will have.
func (c plannedChange) primaryRegion() types.String {
	if planned := c.planValues.PrimaryRegion(); !planned.IsNull() || !c.priorValues.PrimaryRegion().IsNull() {
		return planned
	}
	return types.StringValue(c.private.PrimaryRegion)
}

// changeSummary returns change_summary for a plan that changes something. Terraform plans again at apply,
// and fails if a known value differs then. So the result is unknown if it depends on a value that is.
func (c plannedChange) changeSummary(configIsKnown bool) types.String {
	most := c.summary()
	if configIsKnown {
		return types.StringValue(most.String())
	}
	ownAreKnown := framework.IsWhollyKnown(c.plan.Regions) && !c.plan.Strategy.IsUnknown() && !c.plan.MaxUnavailable.IsUnknown() && !c.plan.ReleaseCommand.IsUnknown()
	regionIsKnown := most.ReleaseRegion == "" || !c.primaryRegion().IsUnknown()
	least := most
	if !c.prior.Regions.IsNull() {
		least = c.ifUnknownsAreUnchanged().summary()
	}
	if !ownAreKnown || !regionIsKnown || least.String() != most.String() || least.IsEmpty() && !c.prior.Regions.IsNull() {
		return types.StringUnknown()
	}
	return types.StringValue(most.String())
}

func (c plannedChange) ifUnknownsAreUnchanged() plannedChange {
	c.planValues = c.planValues.OrElse(c.priorValues)
	return c
}

// outageWarning says why the deploy leaves no member serving, or returns "".
func (c plannedChange) outageWarning() string {
	summary := c.summary()
	switch {
	case !c.priorValues.HasServices() || !framework.IsWhollyKnown(c.plan.Regions):
		return ""
	case summary.Removed > 0 && summary.Kept+summary.Added == 0:
		return fmt.Sprintf("The plan scales %s from %s to none.", c.prior.describe(), fly.Count(summary.Removed, "machine"))
	case !summary.RestartsAllAtOnce() || c.plan.Strategy.IsUnknown():
		return ""
	}
	sentences := []string{fmt.Sprintf("The plan restarts every member of %s at the same time, so none serves for a moment.", c.prior.describe())}
	if !c.ifUnknownsAreUnchanged().summary().Restarts {
		sentences = append(sentences, "The only cause is a value that is not known until apply, and nothing restarts if it turns out to be the same.")
	}
	return strings.Join(append(sentences, `To keep serving, use strategy = "bluegreen", or "rolling" with more members than max_unavailable.`), " ")
}
