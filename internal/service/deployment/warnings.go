package deployment

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

var terms = fleet.Terms{
	Outage:         "The app will be down",
	PossibleOutage: "The app may be down for a moment",
	Group:          func(name string) string { return "the group " + name },
}

// warn adds the warnings of a plan that changes something.
func (r *deploymentResource) warn(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, c change, summary types.String) {
	diags := &resp.Diagnostics
	if c.planned.text() != c.prior.text() || c.prior.App.IsNull() {
		c.warnOfFile(diags)
	}
	if c.prior.isJustImported() && !c.planned.MinSecretsVersion.IsNull() {
		diags.AddAttributeWarning(path.Root("min_secrets_version"), "An import restarts no machine for its secrets",
			"If this apply gives a secret a new value, the next plan restarts the machines that lack it.")
	}
	_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
	if req.State.Raw.IsNull() && !isReplacement {
		r.warnOfFlyctlsMachines(ctx, c.planned, diags)
	}
	c.warnOfDifferences(diags)
	c.warnOfRepeatedJobs(diags)
	c.Warn(terms, summary, diags)

	opensPorts, opensUDPPorts := false, false
	for _, group := range c.Plan.Groups {
		if group.IsRemoved {
			diags.AddWarning("The process group "+group.Name+" will be destroyed", fmt.Sprintf("The file has no group %s, so the plan destroys its %s, once the other groups are healthy. "+
				"A group that was renamed starts over with the counts in scale, or with flyctl's first machines.", group.Name, fly.Count(len(group.Remove), "machine")))
		}
		hasNewServices := group.IsNew || c.prior.isImported() || slices.Contains(group.WrittenFields(), fly.ServicesField)
		opensPorts = opensPorts || hasNewServices && c.configs.groups[group.Name].Config.HasPublicPorts()
		opensUDPPorts = opensUDPPorts || hasNewServices && c.configs.groups[group.Name].Config.HasPublicUDPPorts()
	}
	regions := c.newRegions()
	for _, region := range slices.Sorted(maps.Keys(regions)) {
		r.Plans.CheckRegion(ctx, regions[region], region, isReplacement, diags)
	}
	if opensUDPPorts {
		r.Plans.CheckUDPAddress(ctx, c.planned.App, diags)
	} else if opensPorts {
		r.Plans.CheckAddress(ctx, c.planned.App, diags)
	}
}

// warnOfFile warns of what is unlikely to do what the file's author meant.
func (c change) warnOfFile(diags *diag.Diagnostics) {
	for _, warning := range c.configs.app.Warnings {
		diags.AddAttributeWarning(path.Root("config"), "Check "+warning.Key+" in the app's configuration", warning.Text)
	}
	for _, steps := range c.Plan.Groups {
		group := c.configs.groups[steps.Name]
		if c.Spec.Strategy == plan.BlueGreen && group.Config.HasServices() && group.Config.CheckCount() == 0 {
			diags.AddAttributeWarning(path.Root("config"), "A blue-green deploy needs checks", "The group "+group.Name+" has no check, so its new machines take over "+
				"as soon as their process stays up, even if it serves nothing. Add one, such as [[http_service.checks]].")
		}
		isTooSmall := func(volume plan.Volume) bool {
			return max(volume.SizeGB, c.planned.volumesOf(group.Name).size.ValueInt64()) < group.Volume.SizeGB
		}
		if group.Volume != nil && slices.ContainsFunc(c.volumesInService(steps), isTooSmall) {
			diags.AddAttributeWarning(path.Root("config"), "The volumes keep their size", fmt.Sprintf("initial_size is only for new volumes, and the group %s has smaller ones. "+
				"To extend them, write:\n\n  volumes = { %[1]q = { size = %d } }", group.Name, group.Volume.SizeGB))
		}
	}
}

func (c change) warnOfDifferences(diags *diag.Diagnostics) {
	differences := fleet.ListSome(c.Differences(c.configs.wanted), "; ")
	switch {
	case differences == "":
	case c.prior.isImported():
		diags.AddWarning("The file differs from what is running", "The apply updates these machines: "+differences+".")
	default:
		diags.AddWarning("Machines differ from the app's configuration", fmt.Sprintf("In the app %s, somebody has changed these machines, "+
			"and the apply undoes that: %s.", c.planned.App.ValueString(), differences))
	}
}

// newRegions returns the regions in which the plan creates a machine, each with the argument that names it.
func (c change) newRegions() map[string]path.Path {
	regions := map[string]path.Path{}
	if release := c.Plan.Release; release != nil && release.Region == c.Spec.PrimaryRegion.Value {
		if !slices.ContainsFunc(c.Snapshot.Machines, func(m plan.Machine) bool { return m.Region == release.Region }) {
			regions[release.Region] = path.Root("config")
		}
	}
	for _, group := range c.Plan.Groups {
		for region, count := range group.Counts {
			if count > group.Have[region] && c.planned.scaleOf(group.Name).Value != nil {
				regions[region] = path.Root("scale").AtMapKey(group.Name).AtMapKey(region)
			} else if count > group.Have[region] {
				regions[region] = path.Root("config")
			}
		}
	}
	return regions
}

// warnOfFlyctlsMachines warns of a create that is going to fail. It cannot refuse, because the plan for a tainted deployment looks the same.
func (r *deploymentResource) warnOfFlyctlsMachines(ctx context.Context, planned model, diags *diag.Diagnostics) {
	app := planned.App.ValueString()
	if app == "" || r.Plans.ReplacesApp(app) {
		return
	}
	machines, _ := r.Plans.Machines(ctx, app)
	if slices.ContainsFunc(machines, func(live fly.Machine) bool {
		return machine.OwnerOf(live) == machine.Deployment && live.Metadata(machine.DeploymentKey) == ""
	}) {
		diags.AddWarning("The app is deployed already", "The app "+app+" has machines that flyctl deployed, so the apply cannot create a deployment there. "+
			"Take them over, which restarts nothing, with this resource's address:\n\n"+framework.ImportBlock(r.TypeName, app))
	}
}
