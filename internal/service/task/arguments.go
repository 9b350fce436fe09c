// Package task is what is done to a running deployment: fly_task, and the actions fly_deployment_run and fly_deployment_restart.
package task

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

const defaultTimeout = time.Hour

// arguments is what a task and the action that runs one have in common.
type arguments struct {
	App          types.String `tfsdk:"app"`
	Command      types.List   `tfsdk:"command"`
	ProcessGroup types.String `tfsdk:"process_group"`
	Image        types.String `tfsdk:"image"`
	Env          types.Map    `tfsdk:"env"`
	Region       types.String `tfsdk:"region"`
	Size         types.String `tfsdk:"size"`
}

const (
	appDoc     = "The app's name. Write `fly_deployment.NAME.app`, so that a deploy in the same apply comes first."
	commandDoc = "The program and its arguments. They are not passed through a shell. As for a release command, the image's entrypoint stays."
	groupDoc   = "The process group whose image, variables, files and size the machine gets. It must have a machine. Default: `app`, or else the first by name that has one."
	imageDoc   = "Another image to run. Default: the digest that the group runs."
	envDoc     = "Variables that add to the group's and override them."
	regionDoc  = "Where it runs. Default: the deployment's primary region."
	sizeDoc    = "A preset such as `performance-2x`. Default: the group's size."
)

func commandValidators() []validator.List {
	return []validator.List{listvalidator.SizeAtLeast(1), listvalidator.NoNullValues()}
}

func envValidators() []validator.Map {
	return []validator.Map{mapvalidator.KeysAre(framework.NotEmpty()...), mapvalidator.NoNullValues()}
}

func regionValidators() []validator.String {
	return []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(`^[a-z0-9]+$`), `must be one region's code, such as "ams"`)}
}

func sizeValidators() []validator.String {
	return []validator.String{stringvalidator.OneOf(appconfig.SizeNames()...)}
}

// task returns the task without a name. Its Inputs go into the metadata of machines, so how they are made must not change.
func (a arguments) task(triggers map[string]string) deploy.Task {
	task := deploy.Task{
		App: a.App.ValueString(), Command: framework.ToStrings(a.Command), Group: a.ProcessGroup.ValueString(),
		Image: a.Image.ValueString(), Env: framework.ToStringMap(a.Env), Region: a.Region.ValueString(),
	}
	if size, isSet := appconfig.Size(a.Size.ValueString()); isSet {
		task.Size = &size
	}
	task.Inputs = fly.Hash([]string{fly.Hash(task.Command), task.Group, task.Image, hashOf(task.Env), task.Region, a.Size.ValueString(), hashOf(triggers)})
	return task
}

// hashOf makes no difference between an empty map and none.
func hashOf(values map[string]string) string {
	if len(values) == 0 {
		return ""
	}
	return fly.Hash(values)
}

// check refuses at plan what is sure to fail.
func (a arguments) check(ctx context.Context, plans *service.Plans, diags *diag.Diagnostics) {
	if _, err := fly.ParseImage(a.Image.ValueString()); err != nil && framework.IsSet(a.Image) {
		field.Refuse(diags, path.Root("image"), `must be a reference such as "nginx:1.27" or "registry.fly.io/my-app:v3"`)
	}
	plans.CheckGroup(ctx, a.App, a.ProcessGroup, diags)
	if framework.IsSet(a.Region) {
		plans.CheckRegion(ctx, path.Root("region"), a.Region.ValueString(), false, diags)
	}
}

// run runs a task within a timeout, and returns the paragraphs that explain its failure.
func run(ctx context.Context, with *service.Dependencies, task deploy.Task, timeout time.Duration, diags *diag.Diagnostics) (result deploy.TaskResult, notes []string, err error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err = with.Deployer.RunTask(bounded, task)
	if result.Stopped != "" {
		diags.AddWarning("An earlier run of the task was stopped", result.Stopped+" was still running it with other arguments, and may have done a part of its work.")
	}
	if errors.Is(err, deploy.ErrTaskGoesOn) {
		notes = []string{"The command may still be running. Run the same again, and it takes that result and does not start a second. To end it, run `fly machine stop`."}
	}
	return result, append(notes, with.Logs.Quote(ctx, err)...), err
}

func advice(err error) string {
	switch {
	case errors.Is(err, deploy.ErrNotDeployed):
		return service.NotDeployedAdvice
	case errors.Is(err, fly.ErrHostUnreachable):
		return "Check https://status.flyio.net, and try again once the host is back."
	case errors.Is(err, deploy.ErrOverBudget):
		return "Try again once those machines are healthy."
	case machine.TimedOut(err):
		return "If it only needs longer, raise its timeout."
	}
	return machineconfig.Advice(err)
}
