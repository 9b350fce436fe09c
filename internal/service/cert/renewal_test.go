package cert_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestFailedRenewalKeepsTLSUpOrSaysThatItIsDown(t *testing.T) {
	for name, c := range map[string]struct {
		secondRefused, restoreFails bool
		says                        string
	}{
		"Fly takes a second certificate": {},
		"the former one is put back":     {secondRefused: true, says: "The former certificate was put back"},
		"it cannot be put back":          {secondRefused: true, restoreFails: true, says: "TLS for example.com is down"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{Quirks: emulator.Quirks{SecondCustomCertificateRefused: c.secondRefused}})
			w := env.InProcess()
			former, formerKey := acctest.SelfSignedCertificate(t, "example.com", 10)
			next, nextKey := acctest.SelfSignedCertificate(t, "example.com", 90)
			w.Must(withCert("example.com", ownPair(former, formerKey)))
			serving := func() (fullchain string) {
				for _, certificate := range env.Fly.Certificates(env.App) {
					fullchain += certificate.Fullchain
				}
				return fullchain
			}
			env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				isUpload := request.Route == "POST /v1/apps/{app}/certificates/custom"
				isFormer := strings.Contains(string(request.Body), strconv.Quote(former))
				if !isUpload || c.secondRefused && serving() != "" || isFormer && !c.restoreFails {
					return nil
				}
				return &emulator.Fault{Kind: emulator.Fault500}
			})
			renewed := withCert("example.com", ownPair(next, nextKey))
			w.MustFail(renewed, c.says)
			acctest.WantEqual(t, "the former certificate serves", serving() == former, !c.restoreFails)

			env.Fly.SetFaults(nil)
			w.Must(renewed)
			acctest.WantEqual(t, "certificate", serving(), next)
		})
	}
}
