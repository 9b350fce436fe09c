package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machine"
)

// shortcutServer answers the plan of an unchanged machine by itself. The
// framework rebuilds the whole object once for each of its attributes, which
// would be most of the provider's time in a large plan.
type shortcutServer struct{ protocolServer }

func (s shortcutServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if !machine.PlansNoChange(ctx, req) {
		return s.protocolServer.PlanResourceChange(ctx, req)
	}
	return &tfprotov6.PlanResourceChangeResponse{PlannedState: req.PriorState, PlannedPrivate: req.PriorPrivate, PlannedIdentity: req.PriorIdentity}, nil
}
