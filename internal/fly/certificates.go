package fly

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

const (
	certificatesRoute = appRoute + "/certificates"
	certificateRoute  = certificatesRoute + "/%s"
)

// Certificate is a hostname of an app, with the certificates that serve it.
type Certificate struct {
	Hostname         string              `json:"hostname"`
	Status           string              `json:"status"`
	Configured       bool                `json:"configured"`
	ACMERequested    bool                `json:"acme_requested"`
	RateLimitedUntil string              `json:"rate_limited_until"`
	Certificates     []IssuedCertificate `json:"certificates"`
	ValidationErrors []struct {
		Message     string `json:"message"`
		Remediation string `json:"remediation"`
	} `json:"validation_errors"`
	DNSRequirements struct {
		A             []string `json:"a"`
		AAAA          []string `json:"aaaa"`
		CNAME         string   `json:"cname"`
		ACMEChallenge struct {
			Name   string `json:"name"`
			Target string `json:"target"`
		} `json:"acme_challenge"`
		Ownership struct {
			Name     string `json:"name"`
			AppValue string `json:"app_value"`
			OrgValue string `json:"org_value"`
		} `json:"ownership"`
	} `json:"dns_requirements"`
}

// IssuedCertificate is one certificate for a hostname: Fly's, or the user's own.
type IssuedCertificate struct {
	Source string `json:"source"`
	Status string `json:"status"`
}

func (c Certificate) valid() bool { return c.Hostname != "" }

// IsIssued reports whether a certificate is being served for the hostname.
func (c Certificate) IsIssued() bool {
	return slices.ContainsFunc(c.Certificates, func(issued IssuedCertificate) bool { return issued.Status == "active" })
}

// HasCustom reports whether the user has uploaded a certificate for the hostname.
func (c Certificate) HasCustom() bool {
	return slices.ContainsFunc(c.Certificates, func(issued IssuedCertificate) bool { return issued.Source == "custom" })
}

// CanonicalHostname returns a hostname in the form that Fly stores.
func CanonicalHostname(hostname string) string {
	return strings.ToLower(strings.TrimSuffix(hostname, "."))
}

type certificateEntry struct {
	Hostname string `json:"hostname"`
}

// ListedCertificate is an entry of an app's list of certificates.
type ListedCertificate struct {
	Hostname  string `json:"hostname"`
	HasCustom bool   `json:"has_custom_certificate"`
}

type certificatePage struct {
	Certificates []ListedCertificate `json:"certificates"`
	NextCursor   string              `json:"next_cursor"`
}

func (p certificatePage) Contents() ([]ListedCertificate, string) {
	return p.Certificates, p.NextCursor
}

func (c *Client) certificateCall(method, suffix, app, hostname string) call {
	return call{api: c.machinesAPI, method: method, route: certificateRoute + suffix, args: []string{app, CanonicalHostname(hostname)}}
}

func (c *Client) doCertificate(ctx context.Context, call call) (certificate Certificate, err error) {
	call.read = into(&certificate)
	err = c.do(ctx, call)
	return certificate, err
}

// ListCertificates lists an app's certificates.
func (c *Client) ListCertificates(ctx context.Context, app string) ([]ListedCertificate, error) {
	list := call{api: c.machinesAPI, method: http.MethodGet, route: certificatesRoute, args: []string{app}}
	return listAll[ListedCertificate, certificatePage](ctx, c, list)
}

// ListCertificateHostnames lists the hostnames of an app's certificates.
func (c *Client) ListCertificateHostnames(ctx context.Context, app string) ([]string, error) {
	entries, err := c.ListCertificates(ctx, app)
	hostnames := make([]string, len(entries))
	for i, entry := range entries {
		hostnames[i] = entry.Hostname
	}
	return hostnames, err
}

// RequestCertificate asks Fly to obtain a certificate. It is not retried if it may have taken effect.
func (c *Client) RequestCertificate(ctx context.Context, app, hostname string) (Certificate, error) {
	body := certificateEntry{Hostname: CanonicalHostname(hostname)}
	return c.doCertificate(ctx, call{api: c.machinesAPI, method: http.MethodPost, route: certificatesRoute + "/acme", args: []string{app}, body: body, atMostOnce: true})
}

// UploadCertificate installs the user's own certificate. It is not retried if it may have taken effect.
func (c *Client) UploadCertificate(ctx context.Context, app, hostname, fullchain, privateKey string) (Certificate, error) {
	body := struct {
		Hostname   string `json:"hostname"`
		Fullchain  string `json:"fullchain"`
		PrivateKey string `json:"private_key"`
	}{CanonicalHostname(hostname), fullchain, privateKey}
	return c.doCertificate(ctx, call{
		api: c.machinesAPI, method: http.MethodPost, route: certificatesRoute + "/custom", args: []string{app},
		body: body, atMostOnce: true, secrets: []string{privateKey},
	})
}

// GetCertificate reads a hostname's certificates.
func (c *Client) GetCertificate(ctx context.Context, app, hostname string) (Certificate, error) {
	return c.doCertificate(ctx, c.certificateCall(http.MethodGet, "", app, hostname))
}

// CheckCertificate makes Fly look at DNS again, and issue the certificate if it can.
func (c *Client) CheckCertificate(ctx context.Context, app, hostname string) (Certificate, error) {
	return c.doCertificate(ctx, c.certificateCall(http.MethodPost, "/check", app, hostname))
}

// DeleteCustomCertificate removes the user's own certificate and keeps the hostname.
func (c *Client) DeleteCustomCertificate(ctx context.Context, app, hostname string) error {
	return c.do(ctx, c.certificateCall(http.MethodDelete, "/custom", app, hostname))
}

// DeleteCertificate removes a hostname with all its certificates.
func (c *Client) DeleteCertificate(ctx context.Context, app, hostname string) error {
	return c.do(ctx, c.certificateCall(http.MethodDelete, "", app, hostname))
}
