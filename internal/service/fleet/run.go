package fleet

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// Request returns the request that carries the change out, and does no more than its plan showed.
func (c Change) Request(fleet deploy.Fleet, configs deploy.Configs, timeout time.Duration) deploy.Request {
	return deploy.Request{Fleet: fleet, Snapshot: c.Snapshot, Record: c.Record, Spec: c.Spec, Shown: &c.Plan, Configs: configs, Timeout: timeout}
}

// WithoutSteps returns the result of a change that touches no machine, and so needs no lock.
func (c Change) WithoutSteps() deploy.Result {
	return deploy.Result{Outcome: deploy.Deployed, Snapshot: c.Snapshot, Record: c.Plan.Succeeded(c.Snapshot, c.Snapshot, nil, machine.NewID())}
}

// StateOf returns what private state keeps after a run, whether or not it worked.
func StateOf(result deploy.Result) State {
	return State{Snapshot: result.Snapshot, Record: result.Record}
}

// SummaryOf returns change_summary for a run whose plan could not know it.
func SummaryOf(result deploy.Result) types.String {
	if len(result.Plans) == 0 {
		return types.StringValue(plan.Plan{}.Summary())
	}
	return types.StringValue(result.Plans[0].Summary())
}

// AftermathOfCreate leaves out what an interrupted deploy says of the next apply, since that replaces a tainted resource.
func AftermathOfCreate(ctx context.Context, result deploy.Result) string {
	if ctx.Err() != nil {
		return "The deploy was interrupted."
	}
	return result.Aftermath
}

// Failed adds a run's warnings and its error, and reports whether it failed.
func Failed(ctx context.Context, r *service.Resource, diags *diag.Diagnostics, action string, result deploy.Result, err error, notes ...string) bool {
	for _, warning := range result.VolumeWarnings {
		diags.AddWarning("Check the new volume", warning)
	}
	if err == nil {
		warnOfResult(result, diags)
		return false
	}
	if result.Aftermath != "" {
		notes = append([]string{result.Aftermath}, notes...)
	}
	return r.Failed(diags, action, err, append(notes, r.Logs.Quote(ctx, err)...)...)
}

// DestroyRequest returns the request that destroys a fleet. state is nil if Terraform has passed none, as for a tainted resource.
func DestroyRequest(fleet deploy.Fleet, state *State, configs deploy.Configs, defaultGroup string, timeout time.Duration) deploy.Request {
	request := deploy.Request{Fleet: fleet, Spec: plan.Spec{DefaultGroup: defaultGroup}, Configs: configs, Timeout: timeout}
	if state != nil {
		request.Fleet, request.Snapshot, request.Record = fleet.WithoutSuccessor(state.Record), state.Snapshot, state.Record
	}
	return request
}
