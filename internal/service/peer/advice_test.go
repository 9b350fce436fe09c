package peer_test

import (
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/peer"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

// Not every region has a gateway, so the list of all region codes would mislead.
func TestAdviceIsAboutGateways(t *testing.T) {
	acctest.WantAdvice(t, peer.NewResource(), map[string]acctest.Advice{
		"a region without a gateway": {Err: fake.Refusal("No gateway is available in region ewr"), Has: "gateway_available"},
		"an unknown region":          {Err: fake.ErrRegionUnknown, Has: "gateway_available"},
		"a full region":              {Err: fake.ErrRegionFull},
		"an outage in a region":      {Err: fake.Status(http.StatusServiceUnavailable, "region ams is not responding")},
	}, "machine", "iad,ord", platform.RegionAdvice)
}
