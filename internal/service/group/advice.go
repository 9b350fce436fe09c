package group

import (
	"errors"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// advice returns what to try after an error that is particular to a machine group. It never
// suggests -replace, which would destroy every member before it creates any.
func advice(err error) string {
	switch {
	case errors.Is(err, fly.ErrHostUnreachable):
		return "Apply again. A deploy replaces a member whose host is unreachable with a new machine on another host."
	case fly.IsRegionFull(err):
		return "The region has no room for another member now. Try again later, choose a smaller size, or move members to another region in regions."
	case fly.IsHostFull(err):
		return "Fly found no host with room for this member. Try again later, or choose a smaller size."
	case errors.Is(err, deploy.ErrOverBudget):
		return "Apply again once those members are healthy, or raise max_unavailable."
	case machine.TimedOut(err):
		return "If it only needs longer, raise health_timeout. The whole deploy is bounded by this resource's timeouts."
	}
	return machineconfig.Advice(err)
}
