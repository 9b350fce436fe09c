package machine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// Read refreshes a machine. It runs only if ConfirmedRead could not confirm the state from the cached list.
func (r *machineResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, values := layout().Split(ctx, req.State.Raw, diags)
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	app := state.App.ValueString()
	id, err := r.idOf(ctx, state, private)
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	machine, err := r.Machines.GetNew(ctx, app, id, private.HiddenUntil)
	switch {
	case hasFinishedItsJob(state, values, machine, err):
		state.ID, state.State = types.StringValue(id), types.StringValue(string(fly.StateDestroyed))
	case r.ReadFailed(ctx, resp, state.describe(), err):
		return
	case !machine.IsReachable() && state.Region.IsNull():
		r.Failed(diags, "import "+state.describe(), fly.ErrHostUnreachable)
		return
	case !machine.IsReachable():
		diags.AddWarning("A machine's host is unreachable", "Fly cannot reach the host of "+state.describe()+", so the plan uses its last known state.")
		state.ID = types.StringValue(id)
	case state.Region.IsNull():
		values, private.IsImported = state.fromAPI(machine), true
		// It may be from a run that was killed before it saw the machine healthy.
		private.AwaitingHealth = machine.Metadata(lifecycle.CreateIDKey) != "" && !lifecycle.IsJob(machine.Config, false) &&
			lifecycle.ConditionOf(machine, time.Now()) == lifecycle.Down
	default:
		state, values, private = refreshed(state, values, private, machine)
	}
	private.PendingCreateID = ""
	private.noteMount(machine.Config)
	layout().Join(ctx, state, values, &resp.State.Raw, diags)
	framework.SetPrivate(ctx, resp.Private, private, diags)
	r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
}

// refreshed returns what a refresh makes of a machine that is in state and can be read.
func refreshed(state model, values machineconfig.Values, private privateState, machine fly.Machine) (model, machineconfig.Values, privateState) {
	if len(private.Volume) == 0 && machine.Config.HasMount() {
		// State from an older provider may name the volume by an ID from before Fly moved it.
		private.noteVolume(machineconfig.MountedVolume(values).ValueString())
	}
	private.noteMount(machine.Config)
	private.AwaitingHealth = private.AwaitingHealth && !isHealthy(machine) || lifecycle.IsAwaitingHealthAlone(machine)
	state.computed = computedFromAPI(machine)
	values, private.Managed = layout().WithAddedFields(values, private.Managed, machine.Config)
	return state, layout().Refresh(values, machine.Config), private
}

// hasFinishedItsJob reports whether an auto_destroy machine is gone because its process ended, and not
// because somebody deleted it. If Fly no longer has a record of the machine, it reports true, because
// it is safer not to run a job twice.
func hasFinishedItsJob(state model, values machineconfig.Values, machine fly.Machine, err error) bool {
	if !values.AutoDestroy() || !errors.Is(err, fly.ErrGone) || errors.Is(err, fly.ErrAppGone) {
		return false
	}
	return machine.ID == "" || state.State.ValueString() == string(fly.StateDestroyed) ||
		slices.ContainsFunc(machine.Events, fly.Event.IsOwnExit)
}

// isHealthy reports whether the machine is started, passes its checks, and shows no crash since its last launch.
func isHealthy(machine fly.Machine) bool {
	for _, event := range machine.Events {
		if event.Type == fly.EventLaunch {
			break
		}
		if event.Exit() != nil && event.Exit().IsCrash() {
			return false
		}
	}
	return machine.State == fly.StateStarted && lifecycle.ChecksPass(machine)
}

// fromAPI sets the model from the API and returns the config's values, as an import needs.
func (m *model) fromAPI(machine fly.Machine) machineconfig.Values {
	m.Name, m.Region, m.computed = types.StringValue(machine.Name), types.StringValue(machine.Region), computedFromAPI(machine)
	return layout().FromAPI(machine.Config)
}
