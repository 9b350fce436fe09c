package task

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type (
	runAction     struct{ service.Action }
	restartAction struct{ service.Action }
)

var (
	_ action.ActionWithModifyPlan = (*runAction)(nil)
	_ action.ActionWithModifyPlan = (*restartAction)(nil)
)

// NewRunAction is fly_deployment_run.
func NewRunAction() action.Action {
	return &runAction{service.Action{TypeName: "fly_deployment_run", Advisor: advice}}
}

// NewRestartAction is fly_deployment_restart.
func NewRestartAction() action.Action {
	return &restartAction{service.Action{TypeName: "fly_deployment_restart", Advisor: advice}}
}

func timeoutAttribute() schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: "How long it may take, such as `30m`. Default `1h`.", Optional: true,
		Validators: []validator.String{framework.Duration{AtLeast: time.Second}},
	}
}

type runModel struct {
	arguments
	Timeout types.String `tfsdk:"timeout"`
}

func (*runAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Runs one command to its end in a temporary machine, as a `fly_task` does, each time that it is invoked. " +
			"Anything but a clean exit fails the action. If an interrupted run has left the same command behind, it takes that result and does not start a second.",
		Attributes: map[string]schema.Attribute{
			"app":           schema.StringAttribute{MarkdownDescription: appDoc, Required: true, Validators: framework.NotEmpty()},
			"command":       schema.ListAttribute{MarkdownDescription: commandDoc, Required: true, ElementType: types.StringType, Validators: commandValidators()},
			"process_group": schema.StringAttribute{MarkdownDescription: groupDoc, Optional: true, Validators: framework.NotEmpty()},
			"image":         schema.StringAttribute{MarkdownDescription: imageDoc, Optional: true, Validators: framework.NotEmpty()},
			"env":           schema.MapAttribute{MarkdownDescription: envDoc, Optional: true, ElementType: types.StringType, Validators: envValidators()},
			"region":        schema.StringAttribute{MarkdownDescription: regionDoc, Optional: true, Validators: regionValidators()},
			"size":          schema.StringAttribute{MarkdownDescription: sizeDoc, Optional: true, Validators: sizeValidators()},
			"timeout":       timeoutAttribute(),
		},
	}
}

func (a *runAction) ModifyPlan(ctx context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	if config := framework.Decode[runModel](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		config.check(ctx, a.Plans, &resp.Diagnostics)
	}
}

func (a *runAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	diags := &resp.Diagnostics
	config := framework.Decode[runModel](ctx, req.Config, diags)
	if diags.HasError() {
		return
	}
	task := config.task(nil)
	// No fly_task can have a colon in its name.
	task.Name, task.Repeats = "run:"+task.Inputs, true
	ctx = deploy.WithProgress(ctx, func(message string) { resp.SendProgress(action.InvokeProgressEvent{Message: message}) })
	result, notes, err := run(ctx, a.Dependencies, task, cmp.Or(field.DurationOf(config.Timeout), defaultTimeout), diags)
	// The arguments are not shown, since they may hold a secret.
	if !a.Failed(diags, "run "+task.Command[0]+" in the app "+task.App, err, notes...) {
		resp.SendProgress(action.InvokeProgressEvent{Message: "Exit code 0. `fly logs -a " + task.App + " -i " + result.MachineID + "` shows the output."})
	}
}

type restartModel struct {
	App          types.String `tfsdk:"app"`
	ProcessGroup types.String `tfsdk:"process_group"`
	Timeout      types.String `tfsdk:"timeout"`
}

func (*restartAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Restarts a deployment's running machines with the app's latest secrets, one at a time in each process group, and waits until each is healthy. " +
			"It stops at the first that is not. It brings back those that have crashed, and leaves standbys, scheduled, sleeping and stopped machines as they are. " +
			"A group with one machine is down while that restarts.",
		Attributes: map[string]schema.Attribute{
			"app":           schema.StringAttribute{MarkdownDescription: appDoc, Required: true, Validators: framework.NotEmpty()},
			"process_group": schema.StringAttribute{MarkdownDescription: "The one process group to restart. Default: all.", Optional: true, Validators: framework.NotEmpty()},
			"timeout":       timeoutAttribute(),
		},
	}
}

func (a *restartAction) ModifyPlan(ctx context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	if config := framework.Decode[restartModel](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		a.Plans.CheckGroup(ctx, config.App, config.ProcessGroup, &resp.Diagnostics)
	}
}

func (a *restartAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	diags := &resp.Diagnostics
	config := framework.Decode[restartModel](ctx, req.Config, diags)
	if diags.HasError() {
		return
	}
	app := config.App.ValueString()
	bounded, cancel := context.WithTimeout(ctx, cmp.Or(field.DurationOf(config.Timeout), defaultTimeout))
	defer cancel()
	outcome := "No machine was running, so none has restarted."
	err := a.Deployer.Restart(deploy.WithProgress(bounded, func(message string) {
		outcome = "Each machine that was running has restarted, and is healthy."
		resp.SendProgress(action.InvokeProgressEvent{Message: message})
	}), app, config.ProcessGroup.ValueString())
	notes := a.Logs.Quote(ctx, err)
	if errors.As(err, new(*machine.Failure)) || errors.Is(err, deploy.ErrOverBudget) {
		notes = append(notes, "The rest of its group was not restarted. A restart loads the app's latest secrets, so if a new value is the cause, put the old one back.")
	}
	if !a.Failed(diags, "restart the app "+app, err, notes...) {
		resp.SendProgress(action.InvokeProgressEvent{Message: outcome})
	}
}
