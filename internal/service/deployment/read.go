package deployment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

var errNothingToImport = errors.New("the app has no machines that flyctl manages; leave out the import, and an apply creates them")

func (r *deploymentResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	private := readPrivate(ctx, req.Private, state, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	machines, known := deploy.Deployment(state.App.ValueString()), *private.Fleet
	observed, err := r.Deployer.Observe(ctx, machines, known.Snapshot, known.Record)
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	describer, defaultGroup := configs{applied: &private.Fleet.Record.Applied}, defaultGroupOf(known)
	switch isImport := state.ID.IsNull(); {
	case isImport && !observed.HasMembers():
		r.Failed(diags, "import "+state.describe(), errNothingToImport)
		return
	case isImport:
		known = fleet.Found(machines.Snapshot(observed, plan.Snapshot{}, describer), defaultGroup)
	case known.Record.IsImported() && len(known.Record.Groups) == 0:
		// Terraform drops the private state of a tainted resource when its replacement fails.
		known = state.withListedVolumes(known, machines.Snapshot(observed, plan.Snapshot{}, describer))
		fallthrough
	default:
		known = known.Refreshed(machines, observed, describer, defaultGroup)
	}

	known.DroppedGroups = r.droppedGroups(ctx, state, known, private.Fleet.DroppedGroups)
	private.Fleet = &known
	state.refresh(known)
	state.refreshEnv(observed)
	if state.followsApp(known) {
		r.recoverConfig(ctx, &state, observed)
	} else {
		state.noteDrift(known)
	}
	known.Warn("the app "+state.App.ValueString(), diags)
	state.warnOfEmptyGroups(known, diags)
	state.warnOfRunningTasks(observed, diags)
	diags.Append(resp.State.Set(ctx, state)...)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

// withListedVolumes gives a record back the slots that volume_ids lists.
func (m model) withListedVolumes(state fleet.State, now plan.Snapshot) fleet.State {
	for group, ids := range m.VolumeIDs.Elements() {
		list, _ := ids.(types.List)
		for _, id := range framework.ToStrings(list) {
			if i := slices.IndexFunc(now.Volumes, func(volume plan.Volume) bool { return volume.ID == id }); i >= 0 {
				state.Record = state.Record.WithIdleSlot(group, now.Volumes[i])
			}
		}
	}
	return state
}

func (m model) warnOfEmptyGroups(state fleet.State, diags *diag.Diagnostics) {
	members := state.Snapshot.ByGroup(defaultGroupOf(state))
	for _, name := range slices.Sorted(maps.Keys(state.Record.Applied.Groups)) {
		if !slices.Contains(state.DroppedGroups, name) && m.scaleOf(name).Value == nil && len(state.Record.CountsLeftAlone(name, members[name])) == 0 {
			diags.AddWarning("The process group "+name+" has no machines", fmt.Sprintf("Since scale does not name the group, its counts are left alone. "+
				"To bring it back, give it counts in scale. To keep it empty without this warning, write %s = {} there.", name))
		}
	}
}

// warnOfRunningTasks speaks for a task whose create was interrupted, and which no resource may know of any more.
func (m model) warnOfRunningTasks(observed deploy.Observed, diags *diag.Diagnostics) {
	for _, live := range observed.Others {
		if machine.OwnerOf(live) == machine.Task && live.State == fly.StateStarted {
			diags.AddWarning("A task is still running", fmt.Sprintf("The machine %s runs the task %s. An apply that has that task takes its result. "+
				"If nobody wants it, run `fly machine destroy --force -a %s %[1]s`.", live.ID, live.Metadata(machine.TaskKey), m.App.ValueString()))
		}
	}
}

// refresh sets the attributes from the machines that were seen.
func (m *model) refresh(state fleet.State) {
	m.ID, m.Image = m.App, state.Image(m.Image)
	if digest := state.Record.Image.Digest; digest != "" {
		m.ImageDigest = types.StringValue(digest)
	}
	members := state.Snapshot.ByGroup(defaultGroupOf(state))
	groups, volumes := map[string]attr.Value{}, map[string]attr.Value{}
	for _, name := range m.knownGroups(state) {
		hash := types.StringValue(configHash(state, name, members[name]))
		groups[name] = groupValue(framework.CountMap(state.Record.Counts(name, members[name])), hash)
		if slots := state.Record.Groups[name].Slots; len(slots) > 0 {
			volumes[name] = volumeIDs(slots)
		}
	}
	m.ProcessGroups, m.VolumeIDs = types.MapValueMust(groupType, groups), types.MapValueMust(idsType, volumes)
	for _, member := range state.Snapshot.Members() {
		if member.ReleaseVersion > m.ReleaseVersion.ValueInt64() {
			m.ReleaseVersion = types.Int64Value(member.ReleaseVersion)
		}
	}
	m.refreshScale(state, members)
}

// knownGroups returns the groups that have members or were applied, and those that had members and that scale names,
// unless fly deploy has removed them.
func (m model) knownGroups(state fleet.State) []string {
	names := slices.Collect(maps.Keys(state.Snapshot.ByGroup(defaultGroupOf(state))))
	names = slices.AppendSeq(names, maps.Keys(state.Record.Applied.Groups))
	for name := range m.Scale.Elements() {
		if last := state.Record.Groups[name].Last; len(last) > 0 && isWhole(last[0].Omitted) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(state.DroppedGroups, name) })
}

// refreshScale lets ignore_changes leave the counts to fly scale. A region that the user lists is kept even if it has no members.
func (m *model) refreshScale(state fleet.State, members map[string][]plan.Machine) {
	if m.Scale.IsNull() {
		return
	}
	scale := m.Scale.Elements()
	for name := range scale {
		if slices.Contains(state.DroppedGroups, name) {
			continue
		}
		now := state.Record.CountsLeftAlone(name, members[name])
		for region := range m.scaleOf(name).Value {
			now[region] += 0
		}
		scale[name] = framework.CountMap(now)
	}
	m.Scale = types.MapValueMust(countsType, scale)
}

func volumeIDs(slots []plan.Slot) types.List {
	return framework.StringList(framework.MapSlice(slots, func(slot plan.Slot) string { return slot.Volume }))
}

// configHash returns a group's config_hash: that of what was applied, unless a machine differs from it.
func configHash(state fleet.State, group string, members []plan.Machine) string {
	enforced := state.Record.Applied.Groups[group]
	for _, m := range members {
		switch shape, isKnown := state.Snapshot.Shapes[m.Shape]; {
		case !isKnown:
		case enforced == nil:
			return shape.Fields.Hash()
		case len(enforced.Differing(shape.Fields)) > 0:
			return shape.Fields.Only(enforced).Hash()
		}
	}
	return enforced.Hash()
}
