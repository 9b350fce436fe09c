package machineconfig

import (
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

// Advice returns what to try after an error that any resource with a machine config can meet.
func Advice(err error) string {
	switch {
	case fly.IsImageUnknown(err):
		return "Check the image's name and tag, and that it is public or pushed to registry.fly.io, as fly_registry_image does."
	case fly.IsMachineLimit(err):
		return "The organization is at its machine limit. Destroy machines, or ask Fly to raise it."
	case fly.IsRegionInvalid(err):
		return platform.RegionAdvice
	}
	return ""
}
