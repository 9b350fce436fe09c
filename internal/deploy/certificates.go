package deploy

import (
	"context"
	"errors"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// KeyPair is the user's own certificate. Its zero value asks Fly to obtain one.
type KeyPair struct {
	Fullchain, PrivateKey string
}

// GetCertificate reads a hostname's certificates, or gives fly.ErrGone.
func (d *Deployer) GetCertificate(ctx context.Context, app, hostname string) (fly.Certificate, error) {
	certificate, err := d.client.GetCertificate(ctx, app, hostname)
	return certificate, d.client.Confirm(ctx, app, err)
}

// CreateCertificate adds a hostname that the app does not have yet.
func (d *Deployer) CreateCertificate(ctx context.Context, app, hostname string, own KeyPair) (fly.Certificate, error) {
	exists := &ExistsError{What: "a certificate for " + hostname, ImportID: app + "," + hostname}
	if _, err := d.client.GetCertificate(ctx, app, hostname); err == nil {
		return fly.Certificate{}, exists
	} else if !fly.IsNotFound(err) {
		return fly.Certificate{}, err
	}
	certificate, err := d.addCertificate(ctx, app, hostname, own, func(fly.Certificate) bool { return true })
	if fly.IsNameTaken(err) {
		err = exists
	}
	return certificate, err
}

// ReplaceCertificate changes what serves a hostname, and keeps the hostname.
func (d *Deployer) ReplaceCertificate(ctx context.Context, app, hostname string, own KeyPair) (fly.Certificate, error) {
	if own != (KeyPair{}) {
		// Nothing in a reply tells two uploads apart, and a second one does no harm.
		certificate, err := d.addCertificate(ctx, app, hostname, own, func(fly.Certificate) bool { return false })
		if !fly.IsNameTaken(err) {
			return certificate, err
		}
		if err := d.client.DeleteCustomCertificate(ctx, app, hostname); err != nil && !fly.IsNotFound(err) {
			return certificate, err
		}
		return d.addCertificate(ctx, app, hostname, own, fly.Certificate.HasCustom)
	}
	certificate, err := d.GetCertificate(ctx, app, hostname)
	if err == nil && !certificate.ACMERequested {
		_, err = d.addCertificate(ctx, app, hostname, own, func(c fly.Certificate) bool { return c.ACMERequested })
	}
	if err != nil {
		return certificate, err
	}
	if err := d.client.DeleteCustomCertificate(ctx, app, hostname); err != nil && !fly.IsNotFound(err) {
		return certificate, err
	}
	return d.GetCertificate(ctx, app, hostname)
}

func (d *Deployer) addCertificate(ctx context.Context, app, hostname string, own KeyPair, added func(fly.Certificate) bool) (fly.Certificate, error) {
	certificate, _, err := onceOnly[fly.Certificate]{
		window: d.timing.Settle,
		send: func() (fly.Certificate, error) {
			if own == (KeyPair{}) {
				return d.client.RequestCertificate(ctx, app, hostname)
			}
			return d.client.UploadCertificate(ctx, app, hostname, own.Fullchain, own.PrivateKey)
		},
		find: func(ctx context.Context) (fly.Certificate, bool, error) {
			certificate, err := d.GetCertificate(ctx, app, hostname)
			return certificate, err == nil && added(certificate), fly.IgnoreGone(err)
		},
	}.run(ctx, d)
	return certificate, err
}

// AwaitCertificate has Fly check DNS until the certificate is issued.
func (d *Deployer) AwaitCertificate(ctx context.Context, app, hostname string) error {
	// Let's Encrypt allows few failed validations an hour, so the checks grow far apart.
	pause := 4 * d.timing.Poll
	var lastSaw string
	for {
		certificate, err := d.client.CheckCertificate(ctx, app, hostname)
		switch err = d.client.Confirm(ctx, app, err); {
		case err == nil && certificate.IsIssued():
			return nil
		case err == nil:
			lastSaw = describeValidation(certificate)
		case !fly.IsTransient(err) && !errors.Is(err, ctx.Err()):
			return err
		}
		if err := fly.Sleep(ctx, pause); err != nil {
			return &WaitError{For: "the certificate to be issued", LastSaw: lastSaw, Cause: err}
		}
		pause = min(2*pause, 2*d.timing.Patience)
	}
}

func describeValidation(certificate fly.Certificate) string {
	facts := []string{"status " + certificate.Status}
	for _, problem := range certificate.ValidationErrors {
		facts = append(facts, strings.TrimSpace(problem.Message+" "+problem.Remediation))
	}
	if certificate.RateLimitedUntil != "" {
		facts = append(facts, "rate-limited until "+certificate.RateLimitedUntil)
	}
	if challenge := certificate.DNSRequirements.ACMEChallenge; challenge.Name != "" {
		facts = append(facts, "a CNAME from "+challenge.Name+" to "+challenge.Target+" would validate it")
	}
	return strings.Join(facts, "; ")
}
