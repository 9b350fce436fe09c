package deployment

import (
	"cmp"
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
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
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
	state.refresh(private)
	if drifted := describeDrift(state, private); len(drifted) > 0 {
		diags.AddWarning("Machines differ from the app's configuration", fmt.Sprintf("In the app %s, the next apply brings these machines back to the configuration: %s.",
			state.App.ValueString(), listSome(drifted, "; ")))
	} else if private.IsMidDeploy {
		diags.AddWarning("A deploy did not finish", "A deploy of the app "+state.App.ValueString()+" was interrupted or failed, and an apply completes it.")
	}
	diags.Append(resp.State.Set(ctx, state)...)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

// listSome joins the first few items, and counts the rest.
func listSome(items []string, separator string) string {
	if rest := len(items) - maxMachinesNamed; rest > 0 {
		items = append(slices.Clone(items[:maxMachinesNamed]), fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(items, separator)
}

// refresh sets the attributes from the machines that were seen.
func (m *model) refresh(private privateState) {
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
		now := countOf(byGroup[name], everyMember)
		for region := range listed {
			now[region] += 0
		}
		scale[name] = framework.CountMap(now)
	}
	m.Scale = types.MapValueMust(countsType, scale)
}

// refreshImage keeps the image while any machine runs it. Otherwise it takes that of the
// oldest release, which is the last one whose deploy reached every machine.
func (m *model) refreshImage(private privateState) {
	readable := slices.DeleteFunc(private.members(), func(seen member) bool { return seen.Image == "" })
	// A machine on a host that is unreachable misses every deploy, so it counts only if there is no other.
	if reachable := slices.DeleteFunc(slices.Clone(readable), func(seen member) bool { return seen.IsUnreachable }); len(reachable) > 0 {
		readable = reachable
	}
	if len(readable) == 0 {
		return
	}
	i := slices.IndexFunc(readable, func(seen member) bool { return !m.Image.IsNull() && seen.runs(m.Image.ValueString()) })
	if i >= 0 {
		m.ImageDigest = framework.StringOrNull(readable[i].Digest)
		return
	}
	// A deploy pins the image of all machines but the first, whose shorter reference is the one that somebody wrote.
	oldest := slices.MinFunc(readable, func(a, b member) int { return cmp.Or(cmp.Compare(a.Release, b.Release), len(a.Image)-len(b.Image)) })
	m.Image, m.ImageDigest = types.StringValue(oldest.Image), framework.StringOrNull(oldest.Digest)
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

// runningImage returns the image in state, pinned to the digest that was last seen.
func (m model) runningImage() string {
	return fly.PinImage(m.Image.ValueString(), m.ImageDigest.ValueString())
}
