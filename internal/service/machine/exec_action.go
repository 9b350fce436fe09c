package machine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const (
	defaultExecTimeout = time.Minute
	// leaseWait is how long the action waits for a deploy, or anything else that holds the machine's lease.
	leaseWait      = 15 * time.Minute
	maxOutputShown = 4000
)

type execAction struct{ service.Action }

var _ action.ActionWithConfigure = (*execAction)(nil)

// NewExecAction is fly_machine_exec.
func NewExecAction() action.Action {
	return &execAction{service.Action{TypeName: "fly_machine_exec", Advisor: advice}}
}

type execModel struct {
	target
	Command []string     `tfsdk:"command"`
	Timeout types.String `tfsdk:"timeout"`
}

func (*execAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	attributes := targetAttributes()
	attributes["command"] = schema.ListAttribute{
		MarkdownDescription: "The program and its arguments. They are not passed through a shell.", Required: true, ElementType: types.StringType,
		Validators: []validator.List{listvalidator.SizeAtLeast(1), listvalidator.NoNullValues()},
	}
	attributes["timeout"] = schema.StringAttribute{
		MarkdownDescription: "How long it may run, such as `30s`. Default `1m`.", Optional: true,
		Validators: []validator.String{framework.Duration{AtLeast: time.Second}},
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Runs a command once in a started machine. A non-zero exit fails the action. " +
			"It shows the end of the output if the app has no secrets, or if the provider sets `failure_log_lines` above 0. " +
			"It waits up to 15 minutes for a machine that is leased, as during a deploy.",
		Attributes: attributes,
	}
}

func (a *execAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	config := framework.Decode[execModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	timeout := field.DurationOf(config.Timeout)
	if timeout == 0 {
		timeout = defaultExecTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, leaseWait+timeout+framework.ReadTimeout)
	defer cancel()

	// The arguments are not shown, since they may hold a secret.
	what := config.Command[0] + " in " + config.describe()
	resp.SendProgress(action.InvokeProgressEvent{Message: "Running " + what})
	result, err := a.Machines.Exec(ctx, config.App, config.MachineID, config.Command, timeout, leaseWait)
	output := tail(a.Logs.CommandOutput(ctx, config.App, config.MachineID, strings.TrimSpace(result.Stdout+"\n"+result.Stderr)))
	switch {
	case fly.MayHaveHappened(err):
		a.Failed(&resp.Diagnostics, "run "+what, err, "The command may have run, so it was not sent again.")
	case a.Failed(&resp.Diagnostics, "run "+what, err):
	case result.ExitCode != 0:
		resp.Diagnostics.AddError("Command failed", fmt.Sprintf("%s ended with exit code %d.\n\n%s", what, result.ExitCode, output))
	case result.ExitSignal > 0:
		resp.Diagnostics.AddError("Command failed", fmt.Sprintf("%s was ended by signal %d.\n\n%s", what, result.ExitSignal, output))
	default:
		resp.SendProgress(action.InvokeProgressEvent{Message: strings.TrimSpace(output + "\nExit code 0")})
	}
}

func tail(output string) string {
	if len(output) > maxOutputShown {
		output = "..." + output[len(output)-maxOutputShown:]
	}
	return strings.ToValidUTF8(output, "")
}
