package machine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// target is the machine that an action is for.
type target struct {
	App       string `tfsdk:"app"`
	MachineID string `tfsdk:"machine_id"`
}

func (t target) describe() string { return "the machine " + t.MachineID + " of the app " + t.App }

func targetAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"app":        schema.StringAttribute{MarkdownDescription: "The app's name.", Required: true, Validators: framework.NotEmpty()},
		"machine_id": schema.StringAttribute{MarkdownDescription: "The machine's ID.", Required: true, Validators: framework.NotEmpty()},
	}
}

type powerAction struct {
	service.Action
	verb, doing, doc string
	run              func(machines *lifecycle.Manager, ctx context.Context, app, id string) (fly.Machine, error)
}

var _ action.ActionWithConfigure = (*powerAction)(nil)

func newPowerAction(verb, doing, doc string, state fly.State) *powerAction {
	return &powerAction{
		Action: service.Action{TypeName: "fly_machine_" + verb, Advisor: advice}, verb: verb, doing: doing, doc: doc,
		run: func(machines *lifecycle.Manager, ctx context.Context, app, id string) (fly.Machine, error) {
			return machines.MoveTo(ctx, app, id, state)
		},
	}
}

// NewStartAction is fly_machine_start.
func NewStartAction() action.Action {
	return newPowerAction("start", "Starting", "Starts a machine and waits until it is healthy. One that is started already is left alone.", fly.StateStarted)
}

// NewStopAction is fly_machine_stop.
func NewStopAction() action.Action {
	return newPowerAction("stop", "Stopping", "Stops a machine as its `stop_config` says. One that is stopped already is left alone.", fly.StateStopped)
}

// NewRestartAction is fly_machine_restart.
func NewRestartAction() action.Action {
	restart := newPowerAction("restart", "Restarting", "Restarts a machine, or starts it, and waits until it is healthy. "+
		"For new secrets use `min_secrets_version`, since a restart may not load them.", fly.StateStarted)
	restart.run = (*lifecycle.Manager).Restart
	return restart
}

func (a *powerAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: a.doc, Attributes: targetAttributes()}
}

func (a *powerAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	config := framework.Decode[target](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	runCtx, cancel := context.WithTimeout(ctx, framework.WriteTimeout)
	defer cancel()
	resp.SendProgress(action.InvokeProgressEvent{Message: a.doing + " " + config.describe()})
	machine, err := a.run(a.Machines, runCtx, config.App, config.MachineID)
	if !a.Failed(&resp.Diagnostics, a.verb+" "+config.describe(), err, a.Logs.Quote(ctx, err)...) {
		resp.SendProgress(action.InvokeProgressEvent{Message: "Machine " + machine.ID + " is " + string(machine.State)})
	}
}
