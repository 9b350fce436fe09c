package machine

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

// Read is for a machine that ConfirmedRead could not confirm.
func (r *machineResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, values := layout().Split(ctx, req.State.Raw, diags)
	remembered := tfconv.Recall[memory](ctx, req.Private, diags)
	state.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Read.Bound(ctx, state.Timeouts)
	defer cancel()

	app := state.App.ValueString()
	id, err := r.idOf(ctx, state, remembered)
	if tfconv.ReadEnded(ctx, resp, state.describe(), err) {
		return
	}
	machine, err := r.Deployer.GetMachine(ctx, app, id)
	switch {
	case hasFinishedItsJob(state, values, machine, err):
		state.ID, state.State = types.StringValue(id), types.StringValue(string(fly.StateDestroyed))
	case tfconv.ReadEnded(ctx, resp, state.describe(), err):
		return
	case !machine.IsReachable() && state.Region.IsNull():
		tfconv.Failed(diags, "import "+state.describe(), deploy.ErrHostUnreachable)
		return
	case !machine.IsReachable():
		diags.AddWarning("A machine's host is unreachable", "Fly cannot reach the host of "+state.describe()+", so the plan rests on its last known state.")
		state.ID = types.StringValue(id)
	case state.Region.IsNull():
		values = state.adopt(machine)
	default:
		if mounted := machineconfig.MountedVolume(values); len(remembered.Volume) == 0 && machine.Config.Mount() != nil {
			remembered.noteVolume(mounted.ValueString()) // from an older provider, and perhaps from before a move
		}
		state.observed, values = observe(machine), layout().Refresh(values, machine.Config)
		remembered.Unproven = remembered.Unproven && !isWell(machine) || deploy.IsMidRollout(machine)
	}
	remembered.PendingTag = ""
	remembered.noteMount(machine.Config)
	layout().Join(ctx, state, values, &resp.State.Raw, diags)
	tfconv.Remember(ctx, resp.Private, remembered, diags)
	state.identity().Store(ctx, resp.Identity, diags)
}

// hasFinishedItsJob tells an auto_destroy machine that ended from one that was
// deleted. Once Fly has pruned the record, not running a job twice is the safer guess.
func hasFinishedItsJob(state model, values machineconfig.Values, machine fly.Machine, err error) bool {
	if !values.Flag("auto_destroy") || !errors.Is(err, fly.ErrGone) || errors.Is(err, fly.ErrAppGone) {
		return false
	}
	return machine.ID == "" || state.State.ValueString() == string(fly.StateDestroyed) ||
		slices.ContainsFunc(machine.Events, fly.Event.IsOwnExit)
}

// isWell reports a machine that is up and passes its checks, and is not just between two crashes.
func isWell(machine fly.Machine) bool {
	for _, event := range machine.Events {
		if event.Type == "launch" {
			break
		}
		if event.Exit() != nil && event.Exit().IsCrash() {
			return false
		}
	}
	return machine.State == fly.StateStarted && deploy.ChecksPass(machine)
}

// adopt takes everything from Fly, as an import does.
func (m *model) adopt(machine fly.Machine) machineconfig.Values {
	m.Name, m.Region, m.observed = types.StringValue(machine.Name), types.StringValue(machine.Region), observe(machine)
	return layout().Adopt(machine.Config)
}
