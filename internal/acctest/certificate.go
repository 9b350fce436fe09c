package acctest

import (
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/selfsigned"
)

// SelfSignedCertificate returns, as PEM, a certificate that expires the given number of days from now, and its key.
func SelfSignedCertificate(t testing.TB, hostname string, days int) (fullchain, privateKey string) {
	t.Helper()
	fullchain, privateKey, err := selfsigned.Certificate(hostname, time.Now().AddDate(0, 0, days))
	if err != nil {
		t.Fatal(err)
	}
	return fullchain, privateKey
}
