package emulator

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"slices"
	"strings"
	"time"
)

const certificatesPerPage = 25

// A certificate is a hostname of an app, with Fly's certificate for it, the
// user's own, or both.
type certificate struct {
	ordinal
	app                  *app
	hostname             string
	validationTarget     string
	createdAt, updatedAt time.Time
	acmeRequested        bool
	// configured is set once a check has found the DNS records.
	configured bool
	issuedAt   time.Time
	custom     *customCertificate
}

type customCertificate struct {
	fullchain, privateKey string
	leaf                  *x509.Certificate
}

func (c *certificate) issued() bool { return !c.issuedAt.IsZero() }

func (c *certificate) active() bool { return c.issued() || c.custom != nil && c.configured }

// domain is the hostname without a wildcard's star.
func (c *certificate) domain() string { return strings.TrimPrefix(c.hostname, "*.") }

func (a *app) certificate(hostname string) *certificate {
	return find(a.certificates, func(c *certificate) bool { return c.hostname == hostname })
}

func (s *Server) onCertificate(next handler) handler {
	return s.inApp(func(c *call) (reply, error) {
		hostname := c.params.name
		c.cert = c.app.certificate(either(s.quirks.CaseSensitiveHostnames, strings.ToLower(hostname), hostname))
		if c.cert == nil {
			return reply{}, notFound("certificate")
		}
		return next(c)
	})
}

func unprocessable(format string, args ...any) error {
	return newAPIError(http.StatusUnprocessableEntity, format, args...)
}

// normalizeHostname validates a hostname and converts it to lower case.
func normalizeHostname(hostname string) (string, error) {
	clean := strings.ToLower(hostname)
	labels := strings.Split(strings.TrimPrefix(clean, "*."), ".")
	badLabel := func(label string) bool {
		return !madeOf(label, lowercase+digits+"-") || len(label) > 63 || strings.Trim(label, "-") != label
	}
	if len(labels) < 2 || len(clean) > 253 || slices.ContainsFunc(labels, badLabel) {
		return "", unprocessable("Validation failed: Hostname %q is invalid", hostname)
	}
	return clean, nil
}

// hostnameEntry returns the app's entry for a hostname, adding one if need be.
func (s *Server) hostnameEntry(a *app, hostname string) *certificate {
	cert := a.certificate(hostname)
	if cert == nil {
		cert = &certificate{ordinal: ordinal(s.nextSerial()), app: a, hostname: hostname, createdAt: s.now}
		cert.validationTarget = cert.domain() + "." + a.id[:7] + ".flydns.net."
		a.certificates = append(a.certificates, cert)
	}
	cert.updatedAt = s.now
	return cert
}

type certificateRequest struct {
	Hostname   string `json:"hostname"`
	Fullchain  string `json:"fullchain"`
	PrivateKey string `json:"private_key"`
}

func readCertificateRequest(c *call) (certificateRequest, error) {
	r, err := decodeBody[certificateRequest](c)
	if err == nil {
		r.Hostname, err = normalizeHostname(r.Hostname)
	}
	return r, err
}

func (s *Server) requestACMECertificate(c *call) (reply, error) {
	r, err := readCertificateRequest(c)
	if err != nil {
		return reply{}, err
	}
	cert := s.hostnameEntry(c.app, r.Hostname)
	if cert.acmeRequested {
		return reply{}, s.duplicateHostname()
	}
	cert.acmeRequested = true
	return jsonReply(http.StatusCreated, s.certificateDetail(cert)), nil
}

func (s *Server) duplicateHostname() error {
	return newAPIError(either(s.quirks.DuplicateCertificateIs409, http.StatusUnprocessableEntity, http.StatusConflict),
		"Validation failed: Hostname already exists on app")
}

// importCustomCertificate stores the user's own certificate for a hostname.
func (s *Server) importCustomCertificate(c *call) (reply, error) {
	r, err := readCertificateRequest(c)
	if err != nil {
		return reply{}, err
	}
	custom, err := s.parseCustomCertificate(r)
	if err != nil {
		return reply{}, err
	}
	cert := s.hostnameEntry(c.app, r.Hostname)
	if cert.custom != nil && s.quirks.SecondCustomCertificateRefused {
		return reply{}, s.duplicateHostname()
	}
	cert.custom = custom
	return jsonReply(http.StatusCreated, s.certificateDetail(cert)), nil
}

func (s *Server) parseCustomCertificate(r certificateRequest) (*customCertificate, error) {
	pair, err := tls.X509KeyPair([]byte(r.Fullchain), []byte(r.PrivateKey))
	switch {
	case err != nil:
		return nil, unprocessable("invalid certificate: %s", strings.TrimPrefix(err.Error(), "tls: "))
	case s.now.After(pair.Leaf.NotAfter):
		return nil, unprocessable("invalid certificate: it expired at %s", formatSeconds(pair.Leaf.NotAfter))
	case !slices.Contains(pair.Leaf.DNSNames, r.Hostname) && pair.Leaf.VerifyHostname(r.Hostname) != nil:
		return nil, unprocessable("invalid certificate: it does not cover %s", r.Hostname)
	}
	return &customCertificate{r.Fullchain, r.PrivateKey, pair.Leaf}, nil
}

func (s *Server) getCertificate(c *call) (reply, error) {
	return jsonReply(http.StatusOK, s.certificateDetail(c.cert)), nil
}

func (s *Server) listCertificates(c *call) (reply, error) {
	matching := filter(c.app.certificates, func(cert *certificate) bool {
		return strings.Contains(cert.hostname, c.Query.Get("filter"))
	})
	page, next, err := pageOf(s, c, matching, certificatesPerPage)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, struct {
		Certificates []certificateSummaryJSON `json:"certificates"`
		TotalCount   int                      `json:"total_count"`
		NextCursor   string                   `json:"next_cursor,omitempty"`
	}{convert(page, s.certificateSummary), len(matching), next}), nil
}

func (s *Server) checkCertificate(c *call) (reply, error) {
	cert := c.cert
	if s.opts.AutoIssueCertificates || s.validDNS[cert.hostname] {
		if cert.acmeRequested && (cert.configured || !s.quirks.ConfiguredBeforeIssued) {
			cert.issuedAt = cmp.Or(cert.issuedAt, s.now)
		}
		cert.configured, cert.updatedAt = true, s.now
	}
	detail := s.certificateDetail(cert)
	detail.DNSRecords = &dnsRecordsJSON{A: []string{}, AAAA: []string{}, CNAME: []string{}, ResolvedAddresses: []string{}}
	if cert.configured {
		detail.DNSRecords.ACMEChallengeCNAME = &cert.validationTarget
		detail.DNSRecords.OwnershipTXT = &detail.DNSRequirements.Ownership.AppValue
	}
	return jsonReply(http.StatusOK, detail), nil
}

func (s *Server) deleteCertificate(c *call) (reply, error) {
	c.app.certificates = filter(c.app.certificates, func(cert *certificate) bool { return cert != c.cert })
	return reply{status: http.StatusNoContent}, nil
}

func (s *Server) deleteACMECertificate(c *call) (reply, error) {
	c.cert.acmeRequested, c.cert.issuedAt = false, time.Time{}
	return s.getCertificate(c)
}

func (s *Server) deleteCustomCertificate(c *call) (reply, error) {
	if c.cert.custom == nil {
		return reply{}, notFound("custom certificate")
	}
	c.cert.custom = nil
	return s.getCertificate(c)
}

// MakeDNSValid publishes the records that a hostname needs, so that the next
// check of its certificate issues it. The certificate need not exist yet.
func (s *Server) MakeDNSValid(hostname string) {
	s.lock()
	defer s.unlock()
	s.validDNS[strings.ToLower(hostname)] = true
}
