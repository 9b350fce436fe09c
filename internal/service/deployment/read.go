package deployment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const maxMachinesNamed = 10

var errNothingToImport = errors.New("the app has no machines that flyctl manages; leave out the import, and an apply creates them")

func (r *deploymentResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	if state.storeIdentity(ctx, resp.Identity, diags); diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	fleet := private.fleet(state.App.ValueString())
	observed, err := r.Deployer.Observe(ctx, fleet)
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	if state.ID.IsNull() && observed.IsEmpty() {
		r.Failed(diags, "import "+state.describe(), errNothingToImport)
		return
	}
	private.see(fleet, observed)
	state.refresh(&private)
	if drifted := describeDrift(state.withOneImage(private), private); len(drifted) > 0 {
		diags.AddWarning("Machines differ from the app's configuration", fmt.Sprintf("In the app %s, these machines differ from the configuration, and the next apply undoes what ignore_changes does not cover: %s.",
			state.App.ValueString(), listSome(drifted, "; ")))
	} else if private.IsMidDeploy {
		diags.AddWarning("A deploy did not finish", "A deploy of the app "+state.App.ValueString()+" was interrupted or failed, and an apply completes it.")
	}
	scale, byGroup := state.scale(), private.byGroup(private.Applied.DefaultGroup)
	for _, name := range slices.Sorted(maps.Keys(private.Applied.Groups)) {
		if _, isScaled := scale[name]; !isScaled && total(countOf(byGroup[name], everyMember)) == 0 {
			service.AddWarnings(diags, []deploy.Warning{emptyGroupWarning(name)})
		}
	}
	diags.Append(resp.State.Set(ctx, state)...)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

func emptyGroupWarning(name string) deploy.Warning {
	return deploy.Warning{Summary: "The process group " + name + " has no machines", Detail: fmt.Sprintf("Since scale does not name the group, its counts are left alone. "+
		"To bring it back, give it counts in scale. To keep it empty without this warning, write %s = {} there.", name)}
}

// listSome joins the first few items, and counts the rest.
func listSome(items []string, separator string) string {
	if rest := len(items) - maxMachinesNamed; rest > 0 {
		items = append(slices.Clone(items[:maxMachinesNamed]), fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(items, separator)
}

// refresh sets the attributes from the machines that were seen.
func (m *model) refresh(private *privateState) {
	m.ID = m.App
	m.refreshImage(private)
	byGroup, groups := private.byGroup(private.Applied.DefaultGroup), map[string]attr.Value{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(byGroup)), slices.Collect(maps.Keys(private.Applied.Groups))) {
		groups[name] = groupValue(framework.CountMap(countOf(byGroup[name], everyMember)), types.StringValue(hashOf(private.Applied.Groups[name], byGroup[name])))
	}
	m.ProcessGroups = types.MapValueMust(groupType, groups)
	for _, seen := range private.members() {
		if seen.Release > m.ReleaseVersion.ValueInt64() {
			m.ReleaseVersion = types.Int64Value(seen.Release)
		}
	}
	if m.Scale.IsNull() {
		return
	}
	// This lets ignore_changes leave the counts to fly scale. A region that the user lists is kept even if it has no members.
	scale := map[string]attr.Value{}
	for name, listed := range m.scale() {
		now := countOf(byGroup[name], isNotSuperseded)
		for region := range listed {
			now[region] += 0
		}
		scale[name] = framework.CountMap(now)
	}
	m.Scale = types.MapValueMust(countsType, scale)
}

// hashOf returns a group's config_hash: that of what was applied, unless a machine differs from it.
func hashOf(enforced appconfig.Fingerprint, members []member) string {
	for _, m := range members {
		if enforced == nil {
			return m.Fields.Hash()
		} else if len(m.differsIn(enforced)) > 0 {
			return m.Fields.Only(enforced).Hash()
		}
	}
	return enforced.Hash()
}

// describeDrift names each machine that differs from what was applied, with its fields.
func describeDrift(state model, private privateState) (drifted []string) {
	for name, members := range private.byGroup(private.Applied.DefaultGroup) {
		enforced, isApplied := private.Applied.Groups[name]
		for _, m := range members {
			fields := framework.MapSlice(m.differsIn(enforced), func(field appconfig.Field) string { return string(field) })
			if !m.IsUnreachable && !m.runs(state.Image.ValueString()) {
				fields = append(fields, "image")
			}
			if isApplied && len(fields) > 0 {
				drifted = append(drifted, fmt.Sprintf("%s (%s) differs in %s", m.Name, m.ID, strings.Join(fields, ", ")))
			}
		}
	}
	slices.Sort(drifted)
	return drifted
}
