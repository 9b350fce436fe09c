package group

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

const maxMembersNamed = 10

func (r *groupResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, values := layout().Split(ctx, req.State.Raw, diags)
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	state.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	importing := state.Regions.IsNull()
	fleet, err := r.Deployer.Observe(ctx, state.fleet())
	if err == nil && importing && fleet.IsEmpty() {
		err = fly.ErrGone
	}
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	if importing && r.Failed(diags, "import "+state.describe(), checkImportable(fleet.Members)) {
		return
	}
	// A standby that somebody has added to the group is left alone, and is not counted.
	members := slices.DeleteFunc(slices.Clone(fleet.Members), func(machine fly.Machine) bool { return machine.Config.IsStandby() })
	readable := slices.DeleteFunc(slices.Clone(members), func(machine fly.Machine) bool { return !machine.IsReachable() })
	if importing && len(readable) > 0 {
		values = fromAPI(readable)
	}
	values, drifted := refresh(values, readable)
	if len(drifted) > 0 {
		diags.AddWarning("The members of a group differ", fmt.Sprintf("In %s, %d of %d members differ from state, and an apply updates them: %s.",
			state.describe(), len(drifted), len(fleet.Members), strings.Join(drifted[:min(len(drifted), maxMembersNamed)], "; ")))
	} else if fleet.IsMidDeploy() {
		diags.AddWarning("A deploy did not finish", "A deploy of "+state.describe()+" was interrupted or failed, and an apply completes it.")
	}
	private.NeedsDeploy = len(drifted) > 0 || fleet.IsMidDeploy()
	if len(readable) > 0 {
		private.PrimaryRegion = readable[0].Config.PrimaryRegion()
	}
	state.countMembers(members)
	state.setMembers(fleet.Members)
	layout().Join(ctx, state, values, &resp.State.Raw, diags)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

// fromAPI returns the values for an import, from the config of the first member. If a
// deploy pinned that member's image and another member has the unpinned reference, it
// uses the unpinned one, which is what the user wrote.
func fromAPI(members []fly.Machine) machineconfig.Values {
	values := layout().FromAPI(members[0].Config)
	if tagged, _, pinned := strings.Cut(values.Image().ValueString(), "@"); pinned &&
		slices.ContainsFunc(members, func(machine fly.Machine) bool { return machine.Config.Image() == tagged }) {
		values.SetImage(types.StringValue(tagged))
	}
	return values
}

// refresh returns the members' values if all members agree. Otherwise it returns the prior values,
// which an unfinished deploy still needs, and a description of each member that differs from them.
func refresh(prior machineconfig.Values, members []fly.Machine) (values machineconfig.Values, drifted []string) {
	values, agreed := prior, true
	for i, member := range members {
		config := member.Config
		if isPinned(prior.Image()) {
			config = member.PinnedConfig() // A deploy also compares the pinned config.
		}
		now := layout().Refresh(prior, config)
		if i == 0 {
			values = now
		}
		agreed = agreed && now.Equal(values)
		differing := slices.DeleteFunc(slices.Sorted(maps.Keys(prior)), func(name string) bool { return now[name].Equal(prior[name]) })
		if len(differing) > 0 {
			drifted = append(drifted, member.Name+" ("+strings.Join(differing, ", ")+")")
		}
	}
	if agreed {
		return values, nil
	}
	return prior, drifted
}

// checkImportable refuses machines that one shared config would damage.
func checkImportable(members []fly.Machine) error {
	for _, member := range members {
		var kind string
		switch {
		case member.Config.IsStandby():
			kind = "is a standby"
		case member.MountedVolumeName() != "":
			kind = "mounts a volume"
		default:
			continue
		}
		return fmt.Errorf("machine %s (%s) %s, and a group has only stateless machines with one config; remove its %s metadata, and import it as a fly_machine",
			member.Name, member.ID, kind, lifecycle.GroupKey)
	}
	return nil
}
