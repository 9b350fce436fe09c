package provider_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

const certC = "fly_cert.c"

func quoted(text string) string { return strconv.Quote(text) }

// keyPair makes a self-signed certificate that ends so many days from now.
func keyPair(t *testing.T, hostname string, days int) (fullchain, privateKey string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{hostname}, NotBefore: time.Now().AddDate(0, 0, -30), NotAfter: time.Now().AddDate(0, 0, days)}
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyBytes, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if certErr != nil || keyErr != nil {
		t.Fatal(certErr, keyErr)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))
}

func withCert(hostname, more string) string {
	return justApp + inApp("fly_cert", "c", "hostname = "+quoted(hostname)+"\n"+more)
}

func ownPair(fullchain, key string) string {
	return "fullchain = " + quoted(fullchain) + "\nprivate_key = " + quoted(key)
}

func TestCertificateGivesItsRecordsAtOnceAndValidationWaits(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(withCert("*.Example.com", ""))
		certificate := sole(t, env.Fly.Certificates(env.App))
		wantSame(t, "issued", certificate.Issued, false)
		wantSame(t, "record", [2]string{w.Attr(certC, "dnsvalidationhostname"), w.Attr(certC, "dns_validation_target")},
			[2]string{"_acme-challenge.example.com", strings.TrimSuffix(certificate.ValidationTarget, ".")})
		wantNoWrite(t, env, func() { w.Must(withCert("*.example.com", "")) })

		validated := func(timeout string) string {
			return withCert("*.example.com", "") + inApp("fly_cert_validation", "v", "hostname = fly_cert.c.hostname\ntimeouts {\ncreate = \""+timeout+"\"\n}")
		}
		w.MustFail(validated("1s"), "the certificate to be issued", "CNAME from _acme-challenge.example.com")
		env.Fly.MakeDNSValid("*.example.com")
		w.Must(validated("1m"))
		wantSame(t, "issued", sole(t, env.Fly.Certificates(env.App)).Issued, true)

		w.MustDo(withCert("www.example.com", ""), acctest.Actions{certC: driver.Replace, "fly_cert_validation.v": driver.Delete})
		w.MustFail(withCert("www.example.com", "")+inApp("fly_cert", "twin", `hostname = "www.example.com"`), `id = "`+env.App+`,www.example.com"`)
		env.Change(http.MethodDelete, "/apps/$APP/certificates/www.example.com", "")
		w.MustDo(withCert("www.example.com", ""), acctest.Actions{certC: driver.Create})
	})
}

func TestOwnCertificateIsRenewedInPlace(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		updates := acctest.Actions{certC: driver.Update}
		first, firstKey := keyPair(t, "example.com", 10)
		second, secondKey := keyPair(t, "example.com", 90)
		w.Must(withCert("example.com", ownPair(first, firstKey)))
		renewed := withCert("example.com", ownPair(second, secondKey))
		w.MustDo(renewed, updates)
		wantSame(t, "certificate", sole(t, env.Fly.Certificates(env.App)).Fullchain, second)

		env.Change(http.MethodDelete, "/apps/$APP/certificates/example.com/custom", "")
		w.MustDo(renewed, updates)
		w.MustDo(withCert("example.com", ""), updates)
		certificate := sole(t, env.Fly.Certificates(env.App))
		wantSame(t, "Fly's own", certificate.ACME && certificate.Fullchain == "", true)

		w.MustRefuse(withCert("example.com", ownPair(first, secondKey)), "matching pair")
		w.MustRefuse(withCert("example.com", ownPair(keyPair(t, "example.com", -1))), "expired on")
		w.MustRefuse(withCert("example.com", ownPair(keyPair(t, "example.org", 1))), `is for ["example.org"]`)
		w.MustRefuse(withCert("example.com", "fullchain = "+quoted(first)), "private_key")
		w.MustRefuse(withCert("https://example.com", ""), "no scheme")
	})
}
