package machine

import (
	"bytes"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

// Most machines in a large plan are unchanged. These functions recognise one
// from the protocol's request, in a fraction of the time that the framework
// takes to pass it to the resource and back. In any doubt they say no.

// ConfirmedRead answers a refresh if the app's list of machines confirms the
// state. Otherwise it gives nil.
func ConfirmedRead(ctx context.Context, deployer *deploy.Deployer, req *tfprotov6.ReadResourceRequest) *tfprotov6.ReadResourceResponse {
	if req.TypeName != typeName || req.CurrentState == nil {
		return nil
	}
	raw, stateErr := req.CurrentState.Unmarshal(layout().Type())
	remembered, privateErr := tfconv.RecallRaw[memory](req.Private)
	if errors.Join(stateErr, privateErr) != nil || remembered.Unproven {
		return nil
	}
	var diags diag.Diagnostics
	state, values := layout().Split(ctx, raw, &diags)
	// State with no instance_id is from an import, an older provider or a create in doubt.
	if diags.HasError() || state.InstanceID.IsNull() {
		return nil
	}
	ctx, cancel := tfconv.Read.Bound(ctx, state.Timeouts)
	defer cancel()
	listed, ok := deployer.Listed(ctx, state.App.ValueString(), state.ID.ValueString())
	if !ok || !listed.IsReachable() || observe(listed) != state.observed || !layout().Refresh(values, listed.Config).Equal(values) {
		return nil
	}
	identity, err := state.identity().Raw()
	if err != nil {
		return nil
	}
	return &tfprotov6.ReadResourceResponse{NewState: req.CurrentState, Private: req.Private, NewIdentity: identity}
}

// PlansNoChange reports whether ModifyPlan would answer a request with the prior
// state and nothing else.
func PlansNoChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) bool {
	// What Terraform proposes covers every attribute that is not computed.
	if req.TypeName != typeName || req.PriorState == nil || req.ProposedNewState == nil || req.Config == nil ||
		len(req.PriorState.MsgPack) == 0 || !bytes.Equal(req.PriorState.MsgPack, req.ProposedNewState.MsgPack) {
		return false
	}
	config, configErr := req.Config.Unmarshal(layout().Type())
	prior, priorErr := req.PriorState.Unmarshal(layout().Type())
	remembered, privateErr := tfconv.RecallRaw[memory](req.PriorPrivate)
	if errors.Join(configErr, priorErr, privateErr) != nil || config.IsNull() || prior.IsNull() {
		return false
	}
	var diags diag.Diagnostics
	c, replace := planChange(ctx, config, prior, remembered, &diags)
	return len(diags) == 0 && len(replace) == 0 && c.plan.observed == c.prior.observed && c.planValues.Equal(c.priorValues)
}
