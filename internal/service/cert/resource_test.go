package cert_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

const certAddress = "fly_cert.c"

func withCert(hostname, more string) string {
	return acctest.AppOnly + acctest.InApp("fly_cert", "c", "hostname = "+strconv.Quote(hostname)+"\n"+more)
}

func ownPair(fullchain, key string) string {
	return "fullchain = " + strconv.Quote(fullchain) + "\nprivate_key = " + strconv.Quote(key)
}

func TestCertificateGivesItsRecordsAtOnceAndValidationWaits(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(withCert("*.Example.com", ""))
		certificate := acctest.Only(t, env.Fly.Certificates(env.App))
		acctest.WantEqual(t, "issued", certificate.Issued, false)
		acctest.WantEqual(t, "record", [2]string{w.Attr(certAddress, "dnsvalidationhostname"), w.Attr(certAddress, "dns_validation_target")},
			[2]string{"_acme-challenge.example.com", strings.TrimSuffix(certificate.ValidationTarget, ".")})
		env.WantNoWrites(func() { w.Must(withCert("*.example.com", "")) })

		validated := func(timeout string) string {
			return withCert("*.example.com", "") + acctest.InApp("fly_cert_validation", "v", "hostname = fly_cert.c.hostname\ntimeouts {\ncreate = \""+timeout+"\"\n}")
		}
		w.MustFail(validated("1s"), "the certificate to be issued", "CNAME from _acme-challenge.example.com")
		env.Fly.MakeDNSValid("*.example.com")
		w.Must(validated("1m"))
		acctest.WantEqual(t, "issued", acctest.Only(t, env.Fly.Certificates(env.App)).Issued, true)

		w.MustDo(withCert("www.example.com", ""), acctest.Actions{certAddress: driver.Replace, "fly_cert_validation.v": driver.Delete})
		w.MustFail(withCert("www.example.com", "")+acctest.InApp("fly_cert", "twin", `hostname = "www.example.com"`), `id = "`+env.App+`,www.example.com"`)
		env.Change(http.MethodDelete, "/apps/$APP/certificates/www.example.com", "")
		w.MustDo(withCert("www.example.com", ""), acctest.Actions{certAddress: driver.Create})
	})
}

func TestOwnCertificateIsRenewedInPlace(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		updates := acctest.Actions{certAddress: driver.Update}
		first, firstKey := acctest.SelfSignedCertificate(t, "example.com", 10)
		second, secondKey := acctest.SelfSignedCertificate(t, "example.com", 90)
		w.Must(withCert("example.com", ownPair(first, firstKey)))
		renewed := withCert("example.com", ownPair(second, secondKey))
		w.MustDo(renewed, updates)
		acctest.WantEqual(t, "certificate", acctest.Only(t, env.Fly.Certificates(env.App)).Fullchain, second)

		env.Change(http.MethodDelete, "/apps/$APP/certificates/example.com/custom", "")
		w.MustDo(renewed, updates)
		w.MustDo(withCert("example.com", ""), updates)
		certificate := acctest.Only(t, env.Fly.Certificates(env.App))
		acctest.WantEqual(t, "Fly's own", certificate.ACME && certificate.Fullchain == "", true)

		w.MustRefuse(withCert("example.com", ownPair(first, secondKey)), "matching pair")
		w.MustRefuse(withCert("example.com", ownPair(acctest.SelfSignedCertificate(t, "example.com", -1))), "expired on")
		w.MustRefuse(withCert("example.com", ownPair(acctest.SelfSignedCertificate(t, "example.org", 1))), `is for ["example.org"]`)
		w.MustRefuse(withCert("example.com", "fullchain = "+strconv.Quote(first)), "private_key")
		w.MustRefuse(withCert("https://example.com", ""), "no scheme")
	})
}
