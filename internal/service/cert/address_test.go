package cert_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func TestCertificateWarnsOfAnAppWithNoAddress(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	config := withCert("example.com", "")
	acctest.WantText(t, strings.Join(w.Must(config).Warnings, "\n"), "app has no address", "depends_on")
	w.WantNoWarning(config)
}

func TestCertificateAfterAnAddressHasItsRecordsAtOnce(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	result := w.Must(withCert("example.com", "depends_on = [fly_ip.v6]") + acctest.InApp("fly_ip", "v6", `type = "v6"`))
	acctest.WantEqual(t, "warnings", result.Warnings, nil)
	acctest.WantEqual(t, "AAAA record", w.Attr(certAddress, "dns_requirements.aaaa.0"), w.Attr("fly_ip.v6", "address"))
}
