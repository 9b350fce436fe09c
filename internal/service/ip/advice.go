package ip

import (
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

// advice returns what to try after an error that is particular to an address.
func advice(err error) string {
	if fly.IsRegionInvalid(err) {
		return platform.RegionAdvice + " Omit region for an address that is announced everywhere."
	}
	return ""
}
