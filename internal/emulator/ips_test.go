package emulator_test

import (
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAddressesAreHiddenFromOneList(t *testing.T) {
	f := start(t, emulator.Options{})
	ip := must(f.SeedIP("web", emulator.IP{Type: "v4"}))
	f.check(f.HideIPsOnce("web"))
	f.get(web+"/ip_assignments").is(http.StatusOK, `"ips":[]`)
	f.get(web+"/ip_assignments").is(http.StatusOK, ip.Address)
	equal(t, f.HideIPsOnce("missing") != nil, true)
}
