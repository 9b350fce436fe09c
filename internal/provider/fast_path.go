package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/group"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machine"
)

// fastPathServer bypasses the framework where it is slow.
type fastPathServer struct {
	protocolServer
	provider *Provider
}

// ReadResource bypasses the framework for a machine that has not changed.
func (s fastPathServer) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if dependencies := s.provider.dependencies.Load(); dependencies != nil {
		if resp := machine.ConfirmedRead(ctx, dependencies.Machines, req); resp != nil {
			return resp, nil
		}
	}
	return s.protocolServer.ReadResource(ctx, req)
}

// ApplyResourceChange tells the plans that they are from now on those that Terraform repeats during an apply.
func (s fastPathServer) ApplyResourceChange(
	ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest,
) (*tfprotov6.ApplyResourceChangeResponse, error) {
	if dependencies := s.provider.dependencies.Load(); dependencies != nil {
		dependencies.Plans.BeginApply()
	}
	return s.protocolServer.ApplyResourceChange(ctx, req)
}

// PlanResourceChange bypasses the framework for a machine or a group that has no change to plan, or is past a limit. The framework
// rebuilds the whole object once for each of its attributes, which would be
// most of the provider's time in a large plan.
func (s fastPathServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if refusals := append(machine.RefuseOversized(ctx, req), group.RefuseOversized(ctx, req)...); len(refusals) > 0 {
		return &tfprotov6.PlanResourceChangeResponse{Diagnostics: refusals}, nil
	}
	if !machine.PlansNoChange(ctx, req) && !group.PlansNoChange(ctx, req) {
		return s.protocolServer.PlanResourceChange(ctx, req)
	}
	return &tfprotov6.PlanResourceChangeResponse{PlannedState: req.PriorState, PlannedPrivate: req.PriorPrivate, PlannedIdentity: req.PriorIdentity}, nil
}
