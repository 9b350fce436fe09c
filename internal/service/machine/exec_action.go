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
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/field"
)

const (
	defaultExecTimeout = time.Minute
	maxOutputShown     = 4000
)

type execAction struct{ tfconv.Action }

// NewExecAction is fly_machine_exec.
func NewExecAction() action.Action { return &execAction{tfconv.Action{TypeName: "fly_machine_exec"}} }

type execModel struct {
	target
	Command []string     `tfsdk:"command"`
	Timeout types.String `tfsdk:"timeout"`
}

func (*execAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	attributes := targetAttributes()
	attributes["command"] = schema.ListAttribute{
		MarkdownDescription: "The program and its arguments. No shell reads them.", Required: true, ElementType: types.StringType,
		Validators: []validator.List{listvalidator.SizeAtLeast(1), listvalidator.NoNullValues()},
	}
	attributes["timeout"] = schema.StringAttribute{
		MarkdownDescription: "How long it may run, such as `30s`. Default `1m`.", Optional: true,
		Validators: []validator.String{tfconv.Duration{AtLeast: time.Second}},
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Runs a command once in a started machine, and shows the end of its output. A non-zero exit fails the action.",
		Attributes:          attributes,
	}
}

func (a *execAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	config := tfconv.Load[execModel](ctx, req.Config, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	timeout := field.Length(config.Timeout)
	if timeout == 0 {
		timeout = defaultExecTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout+tfconv.ReadTimeout)
	defer cancel()

	// The arguments are not shown, since they may hold a secret.
	what := config.Command[0] + " in " + config.describe()
	resp.SendProgress(action.InvokeProgressEvent{Message: "Running " + what})
	result, err := a.Client.Exec(ctx, fly.MachineRef{App: config.App, ID: config.MachineID}, config.Command, timeout)
	output := tail(strings.TrimSpace(result.Stdout + "\n" + result.Stderr))
	switch {
	case fly.MayHaveHappened(err):
		tfconv.Failed(&resp.Diagnostics, "run "+what, err, "The command may have run, so it was not sent again.")
	case tfconv.Failed(&resp.Diagnostics, "run "+what, err):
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
