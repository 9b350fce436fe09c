package emulator

import "time"

const acmeLifetime = 90 * 24 * time.Hour

// certificateHead is what a certificate's detail and its list entry share.
type certificateHead struct {
	Hostname      string `json:"hostname"`
	Status        string `json:"status"`
	Configured    bool   `json:"configured"`
	ACMERequested bool   `json:"acme_requested"`
	DNSProvider   string `json:"dns_provider"`
}

type certificateSummaryJSON struct {
	certificateHead
	DNSConfigured       bool   `json:"acme_dns_configured"`
	ALPNConfigured      bool   `json:"acme_alpn_configured"`
	HTTPConfigured      bool   `json:"acme_http_configured"`
	OwnershipConfigured bool   `json:"ownership_txt_configured"`
	HasCustom           bool   `json:"has_custom_certificate"`
	HasFly              bool   `json:"has_fly_certificate"`
	CreatedAt           string `json:"created_at"`
	UpdatedAt           string `json:"updated_at"`
}

type certificateDetailJSON struct {
	certificateHead
	RateLimitedUntil *string                `json:"rate_limited_until"`
	Certificates     []certificateEntryJSON `json:"certificates"`
	Validation       struct {
		DNSConfigured       bool `json:"dns_configured"`
		ALPNConfigured      bool `json:"alpn_configured"`
		HTTPConfigured      bool `json:"http_configured"`
		OwnershipConfigured bool `json:"ownership_txt_configured"`
	} `json:"validation"`
	ValidationErrors []validationErrorJSON `json:"validation_errors"`
	DNSRequirements  dnsRequirementsJSON   `json:"dns_requirements"`
	DNSRecords       *dnsRecordsJSON       `json:"dns_records,omitempty"`
}

type certificateEntryJSON struct {
	Source    string       `json:"source"`
	Status    string       `json:"status"`
	CreatedAt string       `json:"created_at"`
	ExpiresAt string       `json:"expires_at"`
	Issuer    string       `json:"issuer"`
	Issued    []issuedJSON `json:"issued"`
}

type issuedJSON struct {
	Type      string `json:"type"`
	ExpiresAt string `json:"expires_at"`
	Authority string `json:"certificate_authority"`
}

type validationErrorJSON struct {
	Code        string `json:"code"`
	Message     string `json:"message"`
	Remediation string `json:"remediation"`
	Timestamp   string `json:"timestamp"`
}

type dnsRequirementsJSON struct {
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
}

type dnsRecordsJSON struct {
	A                  []string `json:"a"`
	AAAA               []string `json:"aaaa"`
	CNAME              []string `json:"cname"`
	ResolvedAddresses  []string `json:"resolved_addresses"`
	SOA                *string  `json:"soa"`
	ACMEChallengeCNAME *string  `json:"acme_challenge_cname"`
	OwnershipTXT       *string  `json:"ownership_txt"`
}

func (s *Server) certificateHead(c *certificate) certificateHead {
	status := either(s.quirks.OtherCertificateStatuses, "pending_validation", "awaiting_configuration")
	if c.active() {
		status = either(s.quirks.OtherCertificateStatuses, "active", "ready")
	} else if c.custom != nil {
		status = "pending_ownership"
	}
	return certificateHead{c.hostname, status, c.configured, c.acmeRequested, "unknown"}
}

func (s *Server) certificateSummary(c *certificate) certificateSummaryJSON {
	return certificateSummaryJSON{
		certificateHead:     s.certificateHead(c),
		DNSConfigured:       c.configured,
		OwnershipConfigured: c.configured,
		HasCustom:           c.custom != nil,
		HasFly:              c.issued(),
		CreatedAt:           formatSeconds(c.createdAt),
		UpdatedAt:           formatSeconds(c.updatedAt),
	}
}

func (s *Server) certificateDetail(c *certificate) certificateDetailJSON {
	detail := certificateDetailJSON{
		certificateHead:  s.certificateHead(c),
		Certificates:     c.entries(),
		ValidationErrors: []validationErrorJSON{},
		DNSRequirements:  c.requirements(),
	}
	detail.Validation.DNSConfigured, detail.Validation.OwnershipConfigured = c.configured, c.configured
	if !c.configured {
		detail.ValidationErrors = append(detail.ValidationErrors, validationErrorJSON{
			Code:        "DNS_NOT_CONFIGURED",
			Message:     "No DNS records were found for " + c.hostname,
			Remediation: "Add the records listed in the DNS requirements",
			Timestamp:   formatSeconds(c.updatedAt),
		})
	}
	return detail
}

func (c *certificate) entries() []certificateEntryJSON {
	entries := []certificateEntryJSON{}
	if c.custom != nil {
		entries = append(entries, certificateEntryJSON{
			"custom", either(c.configured, "pending_ownership", "active"),
			formatSeconds(c.createdAt), formatSeconds(c.custom.leaf.NotAfter), c.custom.leaf.Issuer.CommonName, []issuedJSON{},
		})
	}
	if c.issued() {
		const authority = "lets_encrypt"
		expiry := formatSeconds(c.issuedAt.Add(acmeLifetime))
		entries = append(entries, certificateEntryJSON{
			"fly", "active", formatSeconds(c.issuedAt), expiry, authority,
			[]issuedJSON{{"rsa", expiry, authority}, {"ecdsa", expiry, authority}},
		})
	}
	return entries
}

func (c *certificate) requirements() dnsRequirementsJSON {
	r := dnsRequirementsJSON{A: []string{}, AAAA: []string{}, CNAME: c.app.hostname()}
	for _, ip := range c.app.ips {
		switch ip.Type {
		case ipV4, ipShared:
			r.A = append(r.A, ip.Address)
		case ipV6:
			r.AAAA = append(r.AAAA, ip.Address)
		}
	}
	r.ACMEChallenge.Name, r.ACMEChallenge.Target = "_acme-challenge."+c.domain(), c.validationTarget
	r.Ownership.Name = "_fly-ownership." + c.domain()
	r.Ownership.AppValue, r.Ownership.OrgValue = "app-"+c.app.id[:7], "org-"+c.app.org.id[:7]
	return r
}
