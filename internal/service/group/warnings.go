package group

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// warn adds the warnings of a plan that changes something.
func (r *groupResource) warn(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, c change, summary types.String) {
	diags := &resp.Diagnostics
	prior, planned := c.prior, c.planned
	terms := fleet.Terms{
		Outage:         "The machine group will be down",
		PossibleOutage: "The machine group may be down for a moment",
		Group:          func(string) string { return prior.describe() },
	}
	r.RefuseRename(prior.uniqueName(), planned.uniqueName(), diags)
	if arguments := framework.ChangedArguments(req, "app", "name"); !req.State.Raw.IsNull() && len(arguments) > 0 {
		cause, _ := framework.ReplacementCause(req, arguments)
		diags.AddWarning(terms.Outage, "The plan destroys every member of "+prior.describe()+" before it creates any, which is an outage, "+
			"unless the resource has create_before_destroy. "+cause)
	} else {
		c.Warn(terms, summary, diags)
		wanted := func(string) fly.Config { return layout().KnownConfig(planned.values) }
		if differences := fleet.ListSome(c.Differences(wanted), "; "); differences != "" {
			diags.AddWarning("The members of a group differ", "In "+prior.describe()+", these members differ from the configuration, and the apply updates them: "+differences+".")
		}
	}

	_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
	have, want := prior.counts(), planned.counts()
	for _, region := range slices.Sorted(maps.Keys(want)) {
		if want[region] > have[region] {
			r.Plans.CheckRegion(ctx, path.Root("regions").AtMapKey(region), region, isReplacement, diags)
		}
	}
	if layout().OpensUDPPorts(prior.values, planned.values) {
		r.Plans.CheckUDPAddress(ctx, planned.App, diags)
	} else if layout().OpensPorts(prior.values, planned.values) {
		r.Plans.CheckAddress(ctx, planned.App, diags)
	}
	if planned.isBlindBlueGreen() && !prior.isBlindBlueGreen() {
		diags.AddAttributeWarning(path.Root("strategy"), "A blue-green deploy needs checks",
			"Without a check, the new machines take over as soon as their process stays up, even if it serves nothing. "+
				`Add one to the service, as in checks = [{ type = "http", path = "/" }].`)
	}
	if !planned.ReleaseCommand.Equal(prior.ReleaseCommand) && machineconfig.IsOneWord(framework.ToStrings(planned.ReleaseCommand)) &&
		planned.values[machineconfig.EntrypointAttribute].IsNull() {
		diags.AddAttributeWarning(path.Root("release_command"), machineconfig.OneWordSummary, machineconfig.OneWordAdvice("release_command"))
	}
}

func (o object) isBlindBlueGreen() bool {
	return o.strategy() == plan.BlueGreen && !layout().HasChecks(o.values)
}
