package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machine"
)

// workaroundServer works around one fault of the framework, and bypasses it where it is slow.
type workaroundServer struct {
	protocolServer
	provider *Provider
}

// ValidateResourceConfig lets a list or map hold an unknown object, as in
// services = [var.web]. The framework takes that object's required attributes
// for missing. The plan refuses those that really are.
func (s workaroundServer) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	resp, err := s.protocolServer.ValidateResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = slices.DeleteFunc(resp.Diagnostics, func(diagnostic *tfprotov6.Diagnostic) bool {
			return diagnostic.Summary == "Missing Configuration for Required Attribute" && slices.ContainsFunc(diagnostic.Attribute.Steps(), isElement)
		})
	}
	return resp, err
}

func isElement(step tftypes.AttributePathStep) bool {
	_, isAttribute := step.(tftypes.AttributeName)
	return !isAttribute
}

// ReadResource bypasses the framework for a machine that has not changed.
func (s workaroundServer) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if dependencies := s.provider.dependencies.Load(); dependencies != nil {
		if resp := machine.ConfirmedRead(ctx, dependencies.Machines, req); resp != nil {
			return resp, nil
		}
	}
	return s.protocolServer.ReadResource(ctx, req)
}

// PlanResourceChange bypasses the framework for a machine that has no change to plan. The framework
// rebuilds the whole object once for each of its attributes, which would be
// most of the provider's time in a large plan.
func (s workaroundServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if !machine.PlansNoChange(ctx, req) {
		return s.protocolServer.PlanResourceChange(ctx, req)
	}
	return &tfprotov6.PlanResourceChangeResponse{PlannedState: req.PriorState, PlannedPrivate: req.PriorPrivate, PlannedIdentity: req.PriorIdentity}, nil
}
