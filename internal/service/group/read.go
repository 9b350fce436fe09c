package group

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

func (r *groupResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := decode(ctx, req.State.Raw, diags)
	private := readPrivate(ctx, req.Private, state, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	importing, known, name := state.Regions.IsNull(), *private.Fleet, state.Name.ValueString()
	observed, err := r.Deployer.Observe(ctx, state.fleet(), known.Snapshot, known.Record)
	if err == nil && importing && !observed.HasMembers() {
		err = fly.ErrGone
	}
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	if importing && r.Failed(diags, "import "+state.describe(), checkImportable(observed.Members())) {
		return
	}
	// A standby that somebody has added to the group is not counted.
	isUnreadable := func(live fly.Machine) bool { return live.Config.IsStandby() || !live.IsReachable() }
	readable := slices.DeleteFunc(observed.Members(), isUnreadable)
	if models := slices.Concat(readable, slices.DeleteFunc(observed.Leaving(), isUnreadable)); importing && len(models) > 0 {
		state.values = layout().FromAPI(models[0].Config)
	}
	image := state.values.Image()
	state.values = refresh(state.values, readable)

	if importing {
		known = fleet.Found(state.fleet().Snapshot(observed, plan.Snapshot{}, state.describer()), name)
	} else {
		known = known.Refreshed(state.fleet(), observed, state.describer(), name)
	}
	if private.isUpgraded {
		known = withEarlierRelease(known)
	}
	if !image.IsNull() {
		image = known.Image(image)
	}
	state.values.SetImage(image)
	state.setCounts(known.Record.CountsLeftAlone(name, known.Snapshot.Members()))
	state.setMembers(observed.Members())
	known.Warn(state.describe(), diags)
	state.encode(ctx, &resp.State.Raw, diags)
	framework.SetPrivate(ctx, resp.Private, privateState{Managed: private.Managed, Fleet: &known}, diags)
}

// refresh returns the members' values if all members agree, and otherwise the prior ones. It leaves the image to the fleet's record.
func refresh(prior machineconfig.Values, members []fly.Machine) machineconfig.Values {
	values := prior
	for i, member := range members {
		if i > 0 && haveSameConfig(member, members[i-1]) {
			continue
		}
		now := layout().Refresh(prior, member.Config)
		now.SetImage(prior.Image())
		if i > 0 && !now.Equal(values) {
			return prior
		}
		values = now
	}
	return values
}

func haveSameConfig(a, b fly.Machine) bool {
	withoutHistory := func(live fly.Machine) fly.Config {
		config := live.Config.Clone()
		lifecycle.ForgetHistory(config)
		return config
	}
	return reflect.DeepEqual(withoutHistory(a), withoutHistory(b))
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
