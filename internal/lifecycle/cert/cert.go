// Package cert adds, replaces and removes the TLS certificates of an app's hostnames.
package cert

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// API is the part of the client that this package uses.
type API interface {
	GetCertificate(ctx context.Context, app, hostname string) (fly.Certificate, error)
	RequestCertificate(ctx context.Context, app, hostname string) (fly.Certificate, error)
	UploadCertificate(ctx context.Context, app, hostname, fullchain, privateKey string) (fly.Certificate, error)
	CheckCertificate(ctx context.Context, app, hostname string) (fly.Certificate, error)
	DeleteCustomCertificate(ctx context.Context, app, hostname string) error
	DeleteCertificate(ctx context.Context, app, hostname string) error
	ConfirmGone(ctx context.Context, app string, err error) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// KeyPair is the user's own certificate. Its zero value asks Fly to obtain one.
type KeyPair struct {
	Fullchain, PrivateKey string
}

// Get reads a hostname's certificates, or returns fly.ErrGone.
func (m *Manager) Get(ctx context.Context, app, hostname string) (fly.Certificate, error) {
	certificate, err := m.api.GetCertificate(ctx, app, hostname)
	return certificate, m.api.ConfirmGone(ctx, app, err)
}

// Create adds a hostname that the app does not have yet.
func (m *Manager) Create(ctx context.Context, app, hostname string, own KeyPair) (fly.Certificate, error) {
	exists := &fly.ExistsError{What: "a certificate for " + hostname, ImportID: app + "," + hostname}
	if _, err := m.api.GetCertificate(ctx, app, hostname); err == nil {
		return fly.Certificate{}, exists
	} else if !fly.IsNotFound(err) {
		return fly.Certificate{}, err
	}
	certificate, err := m.add(ctx, app, hostname, own, func(fly.Certificate) bool { return true })
	if fly.IsNameTaken(err) {
		err = exists
	}
	return certificate, err
}

// Replace changes the certificate that serves a hostname, and keeps the hostname.
// former is the certificate that it has now, as far as that is known.
func (m *Manager) Replace(ctx context.Context, app, hostname string, former, own KeyPair) (fly.Certificate, error) {
	if own != (KeyPair{}) {
		// No read can tell two uploads apart, and a repeated upload does no harm.
		certificate, err := m.add(ctx, app, hostname, own, func(fly.Certificate) bool { return false })
		if !fly.IsNameTaken(err) {
			return certificate, err
		}
		return m.swap(ctx, app, hostname, former, own)
	}
	certificate, err := m.Get(ctx, app, hostname)
	if err == nil && !certificate.ACMERequested {
		_, err = m.add(ctx, app, hostname, own, func(c fly.Certificate) bool { return c.ACMERequested })
	}
	if err == nil {
		err = m.deleteCustom(ctx, app, hostname)
	}
	if err != nil {
		return certificate, err
	}
	return m.Get(ctx, app, hostname)
}

// swap replaces a certificate where Fly takes no second one beside it. If the new one is refused, it puts the former one back.
func (m *Manager) swap(ctx context.Context, app, hostname string, former, own KeyPair) (certificate fly.Certificate, err error) {
	if err = m.deleteCustom(ctx, app, hostname); err == nil {
		if certificate, err = m.add(ctx, app, hostname, own, fly.Certificate.HasCustom); err == nil {
			return certificate, nil
		}
	}
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	if now, readErr := m.Get(ctx, app, hostname); readErr == nil && now.HasCustom() {
		return certificate, err
	}
	if former.Fullchain != "" && former.PrivateKey != "" {
		if _, restoreErr := m.add(ctx, app, hostname, former, fly.Certificate.HasCustom); restoreErr == nil {
			return certificate, fmt.Errorf("%w. The former certificate was put back", err)
		}
	}
	return certificate, fmt.Errorf("%w. Fly takes a new certificate only after the former one is deleted, and that could not be put back. "+
		"So TLS for %s is down until an apply succeeds, unless Fly has issued a certificate of its own", err, hostname)
}

func (m *Manager) deleteCustom(ctx context.Context, app, hostname string) error {
	if err := m.api.DeleteCustomCertificate(ctx, app, hostname); !fly.IsNotFound(err) {
		return err
	}
	return nil
}

// add requests or uploads a certificate. After a lost reply, wasAdded tells from a read whether that worked.
func (m *Manager) add(ctx context.Context, app, hostname string, own KeyPair, wasAdded func(fly.Certificate) bool) (fly.Certificate, error) {
	certificate, _, err := retry.AtMostOnce(ctx, m.policy, retry.Write[fly.Certificate]{
		Send: func() (certificate fly.Certificate, err error) {
			err = m.policy.For(ctx, m.policy.WhileAppIsNew, func() error {
				if own == (KeyPair{}) {
					certificate, err = m.api.RequestCertificate(ctx, app, hostname)
				} else {
					certificate, err = m.api.UploadCertificate(ctx, app, hostname, own.Fullchain, own.PrivateKey)
				}
				return err
			})
			return certificate, err
		},
		Find: func(ctx context.Context) (fly.Certificate, bool, error) {
			certificate, err := m.Get(ctx, app, hostname)
			return certificate, err == nil && wasAdded(certificate), fly.IgnoreGone(err)
		},
	})
	return certificate, err
}

// Delete removes a hostname with all its certificates. One that is gone already counts as removed.
func (m *Manager) Delete(ctx context.Context, app, hostname string) error {
	return fly.IgnoreGone(m.api.ConfirmGone(ctx, app, m.api.DeleteCertificate(ctx, app, hostname)))
}

// AwaitIssued asks Fly to check DNS until the certificate is issued.
func (m *Manager) AwaitIssued(ctx context.Context, app, hostname string) error {
	// Let's Encrypt allows few failed validations an hour, so the pause between checks grows.
	pause := m.policy.CertificateCheckMin
	var lastSeen string
	for {
		certificate, err := m.api.CheckCertificate(ctx, app, hostname)
		switch err = m.api.ConfirmGone(ctx, app, err); {
		case err == nil && certificate.IsIssued():
			return nil
		case err == nil:
			lastSeen = describeValidation(certificate)
		case !fly.IsTransient(err) && !errors.Is(err, ctx.Err()):
			return err
		}
		if err := fly.Sleep(ctx, pause); err != nil {
			return &retry.WaitError{For: "the certificate to be issued", LastSeen: lastSeen, Cause: err}
		}
		pause = min(2*pause, m.policy.CertificateCheckMax)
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
