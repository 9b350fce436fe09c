package cert_test

import (
	"context"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/cert"
)

var (
	fromFly = fly.Certificate{Hostname: "example.com", ACMERequested: true}
	custom  = fly.Certificate{Hostname: "example.com", Certificates: []fly.IssuedCertificate{{Source: "custom", Status: "active"}}}
)

type fakeAPI struct{ *fake.API }

func newManager(api *fake.API) *cert.Manager { return cert.New(fakeAPI{api}, fake.Policy()) }

func (f fakeAPI) GetCertificate(context.Context, string, string) (fly.Certificate, error) {
	return fake.Read[fly.Certificate](f.API, "Get")
}

func (f fakeAPI) RequestCertificate(context.Context, string, string) (fly.Certificate, error) {
	return fake.Write[fly.Certificate](f.API, "Request")
}

func (f fakeAPI) UploadCertificate(_ context.Context, _, _, fullchain, privateKey string) (fly.Certificate, error) {
	return fake.Write[fly.Certificate](f.API, "Upload", fullchain, privateKey)
}

func (f fakeAPI) CheckCertificate(context.Context, string, string) (fly.Certificate, error) {
	return fake.Read[fly.Certificate](f.API, "Check")
}

func (f fakeAPI) DeleteCustomCertificate(context.Context, string, string) error {
	return f.Do("DeleteCustom")
}

func (f fakeAPI) DeleteCertificate(context.Context, string, string) error { return f.Do("Delete") }

func TestCreate(t *testing.T) {
	once := []string{"Request"}
	fake.Cases{
		"a hostname that exists is not adopted": {Script: fake.Script{"Get": {fromFly}}, ErrText: "already exists"},
		"a failed read stops the create":        {Script: fake.Script{"Get": {fake.ErrUnavailable}}, Err: fake.ErrUnavailable},
		"another run added it a moment ago": {
			Script: fake.Script{"Get": {fake.ErrNotFound}, "Request": {fake.ErrNameTaken}}, ErrText: "already exists", Writes: once,
		},
		"after a lost reply the certificate is found": {
			Script: fake.Script{"Get": {fake.ErrNotFound, fake.ErrNotFound, fromFly}, "ConfirmGone": {fly.ErrGone}, "Request": {fake.ErrReplyLost}},
			Want:   fromFly, Writes: once,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Create(ctx, "shop", "example.com", cert.KeyPair{})
	})
}

func TestReplaceWithAnOwnCertificate(t *testing.T) {
	const upload = "Upload chain key"
	fake.Cases{
		"the upload replaces the old one": {Script: fake.Script{"Upload": {custom}}, Want: custom, Writes: []string{upload}},
		"the old one is deleted if Fly refuses a second": {
			Script: fake.Script{"Upload": {fake.ErrNameTaken, custom}, "DeleteCustom": {nil}},
			Want:   custom, Writes: []string{upload, "DeleteCustom", upload},
		},
		"the old one is put back if the new one is refused then": {
			Script:  fake.Script{"Upload": {fake.ErrNameTaken, fake.ErrRefused, custom}, "DeleteCustom": {nil}, "Get": {nil}},
			ErrText: "was put back", Writes: []string{upload, "DeleteCustom", upload, "Upload old key"},
		},
		"the error says if that fails too": {
			Script:  fake.Script{"Upload": {fake.ErrNameTaken, fake.ErrRefused}, "DeleteCustom": {nil}, "Get": {nil}},
			ErrText: "TLS for example.com is down", Writes: []string{upload, "DeleteCustom", upload, "Upload old key"},
		},
		"the old one survives any other refusal": {Script: fake.Script{"Upload": {fake.ErrRefused}}, Err: fake.ErrRefused, Writes: []string{upload}},
		"the old one is not taken for a lost upload": {
			Script: fake.Script{"Upload": {fake.ErrReplyLost, custom}, "Get": {custom}},
			Want:   custom, Writes: fake.Times(2, upload), Waits: fake.Policy().Lag.Write,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Replace(ctx, "shop", "example.com", cert.KeyPair{Fullchain: "old", PrivateKey: "key"}, cert.KeyPair{Fullchain: "chain", PrivateKey: "key"})
	})
}

func TestReplaceWithACertificateFromFly(t *testing.T) {
	fake.Cases{
		"the request comes before the delete": {
			Script: fake.Script{"Get": {custom, fromFly}, "Request": {nil}, "DeleteCustom": {nil}},
			Want:   fromFly, Writes: []string{"Request", "DeleteCustom"},
		},
		"the old one survives a refused request": {
			Script: fake.Script{"Get": {custom}, "Request": {fake.ErrRefused}}, Err: fake.ErrRefused, Writes: []string{"Request"},
		},
		"both steps were done already": {
			Script: fake.Script{"Get": {fromFly}, "DeleteCustom": {fake.ErrNotFound}}, Want: fromFly, Writes: []string{"DeleteCustom"},
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Replace(ctx, "shop", "example.com", cert.KeyPair{}, cert.KeyPair{})
	})
}

func TestDeleteNeedsProofOfAbsence(t *testing.T) {
	once := []string{"Delete"}
	fake.Cases{
		"with proof": {Script: fake.Script{"Delete": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrGone}}, Writes: once},
		"without":    {Script: fake.Script{"Delete": {fake.ErrNotFound}, "ConfirmGone": {fake.ErrForbidden}}, Err: fake.ErrForbidden, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Delete(ctx, "shop", "example.com")
	})
}

func TestAwaitIssued(t *testing.T) {
	pending := fly.Certificate{Status: "awaiting_configuration", RateLimitedUntil: "2030-01-01T00:00:00Z"}
	fake.Cases{
		"the pause doubles up to a minute": {
			Script: fake.Script{"Check": {pending, pending, fake.ErrUnavailable, pending, pending, pending, pending, custom}},
			Waits:  (2 + 4 + 8 + 16 + 32 + 60 + 60) * time.Second,
		},
		"a deleted hostname ends the wait": {Script: fake.Script{"Check": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrGone}}, Err: fly.ErrGone},
		"a timeout says what was last seen": {
			Script: fake.Script{"Check": {pending}}, Timeout: time.Minute,
			Err: context.DeadlineExceeded, ErrText: pending.RateLimitedUntil, Waits: time.Minute,
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).AwaitIssued(ctx, "shop", "example.com")
	})
}
