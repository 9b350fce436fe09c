package peer

import (
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// advice returns what to try after an error that is particular to a WireGuard peer.
func advice(err error) string {
	if fly.MessageContains(err, "region") && !fly.IsTransient(err) {
		return "Omit region to use the nearest gateway, or choose a region that has gateway_available in the fly_regions data source."
	}
	return ""
}
