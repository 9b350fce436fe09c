package volume

import (
	"errors"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

const howToRestore = "To restore it, set snapshot_id to one of its snapshots, " +
	"which `fly volumes snapshots list` shows for its ID, and apply. " +
	"If another volume has the data already, run `terraform state rm` on the resource, and import that one."

// advice returns what to try after an error that is particular to a volume.
func advice(err error) string {
	switch {
	case errors.Is(err, fly.ErrHostUnreachable):
		return "Apply again when https://status.flyio.net shows the host is back. The volume's data can be restored to a new one with snapshot_id."
	case lifecycle.IsMounted(err):
		return "If this plan also takes the machine off the volume, as a revert does, Terraform comes to the volume first. Apply the machine's resource with -target, and then the rest."
	case fly.IsVolumeNeverMounted(err):
		return "Fly cannot take a snapshot of a volume that no machine has ever mounted. Mount it first, and take the snapshot after that machine has been created."
	case fly.IsRegionFull(err):
		return "The region has no room for this volume now. Try again later, or choose a smaller size or another region."
	case fly.IsHostFull(err):
		return "The host has no room for this volume now. Try again later, or fork the volume to another host with source_volume_id."
	case fly.IsRegionInvalid(err):
		return platform.RegionAdvice
	}
	return ""
}
