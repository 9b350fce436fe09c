package builder

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"
)

// keyPair is a certificate and its private key, in PEM.
type keyPair struct{ cert, key []byte }

// authority signs the certificates of the builder and of its clients.
type authority struct {
	keyPair
	template *x509.Certificate
	signer   ed25519.PrivateKey
}

func newAuthority() (a *authority, err error) {
	a = &authority{template: certificateFor("fly-emulator")}
	a.template.IsCA, a.template.BasicConstraintsValid, a.template.KeyUsage = true, true, x509.KeyUsageCertSign
	if _, a.signer, err = ed25519.GenerateKey(nil); err != nil {
		return nil, err
	}
	a.keyPair, err = a.sign(a.template, a.signer)
	return a, err
}

func certificateFor(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
}

// issue makes a certificate for a server or a client.
func (a *authority) issue(name string) (keyPair, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return keyPair{}, err
	}
	template := certificateFor(name)
	template.DNSNames = []string{name}
	return a.sign(template, key)
}

func (a *authority) sign(template *x509.Certificate, key ed25519.PrivateKey) (keyPair, error) {
	cert, err := x509.CreateCertificate(rand.Reader, template, a.template, key.Public(), a.signer)
	if err != nil {
		return keyPair{}, err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	return keyPair{
		cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}),
	}, err
}
