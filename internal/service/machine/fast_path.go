package machine

import (
	"context"
	"errors"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Most machines in a large plan are unchanged. The functions in this file recognise
// one from the protocol's request, in a fraction of the time that the framework takes
// to pass the request to the resource and back. They call the same code as Read and
// ModifyPlan, and leave every other case to the framework.

// ConfirmedRead answers a refresh if the app's list of machines shows that Read would
// change nothing. Otherwise it returns nil.
func ConfirmedRead(ctx context.Context, machines *lifecycle.Manager, req *tfprotov6.ReadResourceRequest) *tfprotov6.ReadResourceResponse {
	if req.TypeName != typeName || req.CurrentState == nil {
		return nil
	}
	raw, stateErr := req.CurrentState.Unmarshal(layout().Type())
	private, privateErr := framework.DecodePrivate[privateState](req.Private)
	if errors.Join(stateErr, privateErr) != nil {
		return nil
	}
	var diags diag.Diagnostics
	state, values := layout().Split(ctx, raw, &diags)
	// State with no instance_id is from an import, an older provider or a create whose outcome is unknown.
	if diags.HasError() || state.InstanceID.IsNull() {
		return nil
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	listed, ok := machines.GetCached(ctx, state.App.ValueString(), state.ID.ValueString())
	if !ok || !listed.IsReachable() {
		return nil
	}
	newState, newValues, newPrivate := refreshed(state, values, private, listed)
	if newState.computed != state.computed || !newValues.Equal(values) || !reflect.DeepEqual(newPrivate, private) {
		return nil
	}
	identity, err := keys.Encode(state.App.ValueString(), state.ID.ValueString())
	if err != nil {
		return nil
	}
	return &tfprotov6.ReadResourceResponse{NewState: req.CurrentState, Private: req.Private, NewIdentity: identity}
}

// PlansNoChange reports whether ModifyPlan would answer a request with the prior
// state and nothing else.
func PlansNoChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) bool {
	if req.TypeName != typeName || !framework.ProposesNoChange(req) {
		return false
	}
	config, configErr := req.Config.Unmarshal(layout().Type())
	prior, priorErr := req.PriorState.Unmarshal(layout().Type())
	private, privateErr := framework.DecodePrivate[privateState](req.PriorPrivate)
	if errors.Join(configErr, priorErr, privateErr) != nil || config.IsNull() || prior.IsNull() {
		return false
	}
	var diags diag.Diagnostics
	c, replace := planChange(ctx, config, prior, private, &diags)
	return len(diags) == 0 && len(replace) == 0 && c.plan.computed == c.prior.computed && c.planValues.Equal(c.priorValues)
}

// RefuseOversized returns the errors for a plan of this resource whose config is past a limit.
func RefuseOversized(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) []*tfprotov6.Diagnostic {
	if req.TypeName != typeName {
		return nil
	}
	return layout().RefuseOversized(ctx, req)
}
