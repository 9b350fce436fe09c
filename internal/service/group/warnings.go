package group

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// warn adds the warnings of a plan that changes something.
func (r *groupResource) warn(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, c plannedChange) {
	const outage = "The machine group will be down"
	diags := &resp.Diagnostics
	if req.State.Raw.IsNull() {
		r.WarnOfRename(ctx, req, resp, c.plan.uniqueName())
	} else if arguments := framework.ChangedArguments(req, "app", "name"); len(arguments) > 0 {
		cause, _ := framework.ReplacementCause(req, arguments)
		diags.AddWarning(outage, "The plan destroys every member of "+c.prior.describe()+" before it creates any, which is an outage, "+
			"unless the resource has create_before_destroy. "+cause)
	} else {
		framework.Warn(diags, outage, c.outageWarning())
		// Terraform prints neither an unknown summary nor one that is the same as the last.
		hidden := c.plan.ChangeSummary.IsUnknown() || c.plan.ChangeSummary.Equal(c.prior.ChangeSummary)
		if removed := c.summary().Removed; removed > 0 && hidden && framework.IsWhollyKnown(c.plan.Regions) {
			diags.AddWarning("Members will be destroyed", "The plan destroys "+fly.Count(removed, "member")+" of "+c.prior.describe()+".")
		}
	}

	_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
	have, want := c.prior.counts(), c.plan.counts()
	for _, region := range slices.Sorted(maps.Keys(want)) {
		if want[region] > have[region] {
			r.Plans.CheckRegion(ctx, path.Root("regions").AtMapKey(region), region, isReplacement, diags)
		}
	}
	if layout().OpensPorts(c.priorValues, c.planValues) {
		r.Plans.CheckAddress(ctx, c.plan.App, diags)
	}
	if isBlindBlueGreen(c.plan, c.planValues) && !isBlindBlueGreen(c.prior, c.priorValues) {
		diags.AddAttributeWarning(path.Root("strategy"), "A blue-green deploy needs checks",
			"Without a check, the new machines take over as soon as their process stays up, even if it serves nothing. "+
				`Add one to the service, as in checks = [{ type = "http", path = "/" }].`)
	}
	if !c.plan.ReleaseCommand.Equal(c.prior.ReleaseCommand) && machineconfig.IsOneWord(framework.ToStrings(c.plan.ReleaseCommand)) &&
		c.planValues[machineconfig.EntrypointAttribute].IsNull() {
		diags.AddAttributeWarning(path.Root("release_command"), machineconfig.OneWordSummary, machineconfig.OneWordAdvice("release_command"))
	}
}

func isBlindBlueGreen(m model, values machineconfig.Values) bool {
	return m.strategy() == deploy.BlueGreen && !layout().HasChecks(values)
}
