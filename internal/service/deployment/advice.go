package deployment

import (
	"errors"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// advice returns what to try after an error that is particular to a deployment. It never
// suggests -replace, which would destroy every machine before it creates any.
func advice(err error) string {
	switch {
	case errors.Is(err, fly.ErrHostUnreachable):
		return "A machine without a volume is replaced by the next apply. One with a volume must wait for its host. " +
			"To give it up, restore a snapshot into a volume of the same name, and name that in volumes."
	case fly.IsRegionFull(err):
		return "The region has no room for another machine now. Try again later, choose a smaller vm, or use another region in scale."
	case fly.IsHostFull(err):
		return "The host has no room for this machine, and a volume ties a machine to its host. Try again later, or choose a smaller vm."
	case errors.Is(err, deploy.ErrOverBudget):
		return "Apply again once those machines are healthy, or raise max_unavailable in the file's [deploy] table."
	case errors.Is(err, machine.ErrRunGoesOn):
		return "Apply again once it has ended, or raise this resource's timeouts. If it is stuck, stop it with `fly machine stop`."
	case machine.TimedOut(err):
		return "If it only needs longer, raise wait_timeout in the file's [deploy] table, or release_command_timeout for the release command. " +
			"The whole deploy is bounded by this resource's timeouts."
	}
	return machineconfig.Advice(err)
}
