package emulator_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const certificates = web + "/certificates"

func TestACMECertificate(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		const path = certificates + "/%2A.example.com"
		address := must(f.SeedIP("web", emulator.IP{Type: "v6"})).Address
		f.post(certificates+"/acme", `{"hostname":"*.Example.com"}`).
			is(201, `"hostname":"*.example.com"`, `"name":"_acme-challenge.example.com"`, `"aaaa":["`+address, `"certificates":[]`)
		f.post(certificates+"/acme", `{"hostname":"*.example.com"}`).is(pick(other, 422, 409))
		f.post(certificates+"/acme", `{"hostname":"no_dots"}`).is(422)
		f.get(certificates + "/%2A.EXAMPLE.com").is(pick(other, 200, 404))
		equal(f.t, f.post(path+"/check", "").is(200, "dns_records").at("status"), pick(other, "pending_validation", "awaiting_configuration"))

		f.MakeDNSValid("*.example.com")
		f.get(path).is(200, `"configured":false`)
		f.post(path+"/check", "").is(200, `"configured":true`)
		equal(f.t, f.Certificates("web")[0].Issued, !other)
		equal(f.t, f.post(path+"/check", "").is(200, `"source":"fly","status":"active"`).at("status"), pick(other, "active", "ready"))
		f.get(certificates).is(200, `"has_fly_certificate":true`, `"total_count":1`)

		f.delete(path).is(204)
		f.get(path).is(404)
	})
}

func selfSigned(name string, life time.Duration) (chain, key string) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(life)}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestCustomCertificate(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{AutoIssueCertificates: true})
	const path = certificates + "/a.example.com"
	upload := func(chain, key string) answer {
		return f.post(certificates+"/custom", fmt.Sprintf(`{"hostname":"a.example.com","fullchain":%q,"private_key":%q}`, chain, key))
	}
	chain, key := selfSigned("*.example.com", time.Hour)
	_, otherKey := selfSigned("*.example.com", time.Hour)
	upload("text", key).is(422, "PEM")
	upload(chain, otherKey).is(422, "does not match")
	upload(selfSigned("b.example.com", time.Hour)).is(422, "does not cover")
	upload(selfSigned("a.example.com", -time.Hour)).is(422, "expired")

	upload(chain, key).is(201, `"status":"pending_ownership"`, `"name":"_fly-ownership.a.example.com"`).lacks("PRIVATE")
	equal(t, f.Certificates("web")[0].PrivateKey, key)
	f.post(path+"/check", "").is(200, `"source":"custom","status":"active"`)
	f.delete(path+"/custom").is(200, `"certificates":[]`)
	f.get(path).is(200)
}

func TestSeededCertificate(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	must(f.SeedCertificate("web", emulator.Certificate{Hostname: "example.com", ValidationTarget: "example.com.x1.flydns.net.", Issued: true}))
	f.get(certificates+"/example.com").is(200, `"target":"example.com.x1.flydns.net."`, `"source":"fly","status":"active"`)
}
