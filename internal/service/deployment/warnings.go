package deployment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

const outage = "The app will be down"

// warnOfReplacement reports whether the plan moves the deployment to another app.
func (r *deploymentResource) warnOfReplacement(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, prior, plan model) bool {
	if req.State.Raw.IsNull() {
		r.WarnOfRename(ctx, req, resp, plan.uniqueName())
		return false
	}
	arguments := framework.ChangedArguments(req, "app")
	if len(arguments) > 0 {
		cause, _ := framework.ReplacementCause(req, arguments)
		resp.Diagnostics.AddWarning(outage, "The plan destroys every machine of "+prior.describe()+" before it creates any, unless the resource has create_before_destroy. "+
			"Their volumes stay in that app. "+cause)
	}
	return len(arguments) > 0
}

// warn adds the warnings of a plan that changes something.
func (r *deploymentResource) warn(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, c change, summary types.String) {
	diags := &resp.Diagnostics
	fileIsNew := !c.plan.Config.Equal(c.prior.Config)
	if fileIsNew {
		for _, warning := range c.app.Warnings {
			diags.AddAttributeWarning(path.Root("config"), "Check "+warning.Key+" in the app's configuration", warning.Text)
		}
	}
	if c.prior.isImported() && !c.plan.MinSecretsVersion.IsNull() {
		diags.AddAttributeWarning(path.Root("min_secrets_version"), "An import restarts no machine for its secrets",
			"If this apply gives a secret a new value, the machines get it with their next update. `fly secrets deploy` gives it to them at once.")
	}
	_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
	if req.State.Raw.IsNull() && !isReplacement {
		r.warnOfFlyctlsMachines(ctx, c.plan, diags)
	}
	// Terraform prints neither an unknown summary nor one that is the same as the last.
	summaryIsHidden := summary.IsUnknown() || summary.Equal(c.prior.ChangeSummary)
	newRegions, opensPorts := map[string]path.Path{}, false
	for _, g := range c.groups {
		if c.knowsCounts() || g.isRemoved {
			c.warnOfLosses(g, summaryIsHidden, diags)
		}
		for region, count := range g.want {
			if count > g.have[region] && g.isScaled {
				newRegions[region] = path.Root("scale").AtMapKey(g.Name).AtMapKey(region)
			} else if count > g.have[region] && region != nearestRegion && region != notKnownYet {
				newRegions[region] = path.Root("config")
			}
		}
		if c.prior.isImported() && len(g.fields) > 0 {
			diags.AddWarning("The file differs from what is running", fmt.Sprintf("The machines of the group %s differ from the file in %s, so the apply updates them.",
				g.Name, strings.Join(framework.MapSlice(g.fields, func(field appconfig.Field) string { return string(field) }), ", ")))
		}
		opensPorts = opensPorts || g.Config.HasPublicPorts() && (g.isNew || c.prior.isImported() || slices.Contains(g.fields, appconfig.ServicesField))
		if fileIsNew && g.summary.Strategy == deploy.BlueGreen && g.Config.HasServices() && g.Config.CheckCount() == 0 {
			diags.AddAttributeWarning(path.Root("config"), "A blue-green deploy needs checks", "The group "+g.Name+" has no check, so its new machines take over "+
				"as soon as their process stays up, even if it serves nothing. Add one, such as [[http_service.checks]].")
		}
	}
	if c.runsRelease && c.primaryRegion == c.app.PrimaryRegion && c.primaryRegion != notKnownYet && countOf(c.private.members(), everyMember)[c.primaryRegion] == 0 {
		newRegions[c.primaryRegion] = path.Root("config")
	}
	for _, region := range slices.Sorted(maps.Keys(newRegions)) {
		r.Plans.CheckRegion(ctx, newRegions[region], region, isReplacement, diags)
	}
	if opensPorts {
		r.Plans.CheckAddress(ctx, c.plan.App, diags)
	}
}

// warnOfFlyctlsMachines warns of a create that is going to fail. It cannot refuse, because the plan for a tainted deployment looks the same.
func (r *deploymentResource) warnOfFlyctlsMachines(ctx context.Context, plan model, diags *diag.Diagnostics) {
	app := plan.App.ValueString()
	if app == "" || r.Plans.ReplacesApp(app) {
		return
	}
	machines, _ := r.Plans.Machines(ctx, app)
	if slices.ContainsFunc(machines, func(live fly.Machine) bool {
		isOurs := live.Metadata(machine.CreateIDKey) != "" || live.Metadata(machine.DeploymentKey) != ""
		return live.Metadata(fly.PlatformKey) == fly.PlatformVersion && !fly.IsOneOffGroup(live.ProcessGroup()) && !isOurs
	}) {
		diags.AddWarning("The app is deployed already", "The app "+app+" has machines that flyctl deployed, so the apply cannot create a deployment there. "+
			"Take them over, which restarts nothing, with this resource's address:\n\n"+framework.ImportBlock(r.TypeName, app))
	}
}

// warnOfLosses warns of the machines and volumes that a group loses, and of a time in which it does not serve.
func (c *change) warnOfLosses(g groupChange, summaryIsHidden bool, diags *diag.Diagnostics) {
	serves := slices.ContainsFunc(g.members, func(m member) bool { return m.HasServices })
	switch summary := g.summary; {
	case g.isRemoved:
		diags.AddWarning("The process group "+g.Name+" will be destroyed", fmt.Sprintf("The file has no group %s, so the plan destroys its %s, "+
			"once the other groups are healthy. A group that was renamed starts over with the counts in scale, or with flyctl's first machines.", g.Name, fly.Count(len(g.members), "machine")))
	case total(g.want) == 0 && summary.Removed > 0 && serves:
		diags.AddWarning(outage, fmt.Sprintf("The plan scales the group %s from %s to none.", g.Name, fly.Count(summary.Removed, "machine")))
	case serves && summary.RestartsAllAtOnce():
		diags.AddWarning(outage, c.explainRestart(g, diags))
	case summary.Removed > 0 && summaryIsHidden:
		diags.AddWarning("Machines will be destroyed", "The plan destroys "+fly.Count(summary.Removed, "machine")+" of the group "+g.Name+".")
	}
	warnOfKeptVolumes(slices.DeleteFunc(slices.Clone(g.members), func(m member) bool {
		return g.want[m.Region] >= g.have[m.Region] && m.VolumeName == g.volumeName()
	}), diags)
}

func (c *change) explainRestart(g groupChange, diags *diag.Diagnostics) string {
	text := "The plan restarts every machine of the group " + g.Name + " at the same time, so none serves for a moment. "
	if !slices.ContainsFunc(c.ifUnknownsAreUnchanged(diags).groups, func(other groupChange) bool { return other.Name == g.Name && other.summary.Restarts }) {
		text += "The only cause is a value that is not known until apply, and nothing restarts if it turns out to be the same. "
	}
	if g.Volume != nil {
		return text + `To keep serving, use the strategy "rolling" with more machines than max_unavailable.`
	}
	return text + `To keep serving, use the strategy "bluegreen", or "rolling" with more machines than max_unavailable.`
}

// warnOfKeptVolumes names the volumes of machines of which some or all go.
func warnOfKeptVolumes(members []member, diags *diag.Diagnostics) {
	var volumes []string
	for _, m := range members {
		if m.Volume != "" {
			volumes = append(volumes, m.Volume+" ("+m.Region+")")
		}
	}
	if len(volumes) > 0 {
		diags.AddWarning("Machines with volumes will be destroyed", "A volume whose machine goes is kept, and Fly goes on billing it. "+
			"Its data is not copied to any other machine. The plan concerns one or more of these: "+listSome(volumes, ", ")+".")
	}
}
