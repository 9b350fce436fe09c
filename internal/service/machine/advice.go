package machine

import (
	"errors"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// advice returns what to try after an error that is particular to one machine.
func advice(err error) string {
	switch {
	case errors.Is(err, fly.ErrHostUnreachable):
		return "Apply again when https://status.flyio.net shows the host is back. A machine without a volume moves to another host " +
			"with `terraform apply -replace`; a volume's data can be restored to a new one with snapshot_id."
	case errors.Is(err, deploy.ErrOverBudget):
		return "This machine was left untouched. Apply again once the others are healthy, or raise max_unavailable."
	case errors.Is(err, lifecycle.ErrHandoverBusy):
		return "This machine was left untouched. Apply again once the other one has been created, or mount each volume by its ID."
	case errors.Is(err, lifecycle.ErrSuccessorCameFirst):
		return "This machine was left untouched, with its volume. With create_before_destroy, the new machine does not have its data: " +
			"mount this machine's volume by its ID, and remove create_before_destroy. Otherwise, apply again."
	case volume.IsMounted(err):
		return "Only one machine at a time can mount a volume, so a machine that has one cannot use create_before_destroy."
	case fly.IsRegionFull(err):
		return `The region has no room for this machine now. Try again later, or choose a smaller size, another region, or a list of regions such as "iad,ord".`
	case fly.IsHostFull(err):
		return "The host has no room for this machine now. Try again later, or choose a smaller size. A machine without a volume moves to " +
			"another host with `terraform apply -replace`; for one with a volume, fork the volume with source_volume_id and compute."
	case fly.IsVolumeInOtherRegion(err):
		return "A machine must be in its volume's region. Set region = fly_volume.NAME.region."
	}
	return machineconfig.Advice(err)
}
