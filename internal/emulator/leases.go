package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
)

const nonceHeader = "Fly-Machine-Lease-Nonce"

// Lease is an exclusive lock on a machine, with an expiry.
type Lease struct {
	App, MachineID string
	Nonce          string
	Owner          string
	Description    string
	ExpiresAt      time.Time
}

// leaseConflict is the only Fly error whose body has no "error" key.
type leaseConflict struct {
	status  int
	Outcome string `json:"status"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *leaseConflict) Error() string { return e.Message }

func (l *Lease) conflict(status int) error {
	return &leaseConflict{status, "error", "invalid", fmt.Sprintf(
		"machine ID %s lease currently held by %s, expires at %s", l.MachineID, l.Owner, formatSeconds(l.reportedExpiry()))}
}

// reportedExpiry rounds up to a whole second, so that a lease has always expired by the time
// that the API reports.
func (l *Lease) reportedExpiry() time.Time {
	return l.ExpiresAt.Add(time.Second - 1).Truncate(time.Second)
}

func leaseEnvelope[T any](status int, data T) reply {
	return jsonReply(status, struct {
		Status string `json:"status"`
		Data   T      `json:"data"`
	}{"success", data})
}

func leaseReply(status int, m *machine) reply {
	return leaseEnvelope(status, struct {
		Nonce       string `json:"nonce"`
		ExpiresAt   int64  `json:"expires_at"`
		Owner       string `json:"owner"`
		Description string `json:"description"`
		Version     string `json:"version"`
	}{m.lease.Nonce, m.lease.reportedExpiry().Unix(), m.lease.Owner, m.lease.Description, m.shown().instanceID})
}

func (s *Server) leased(m *machine) bool { return m.lease != nil && s.now.Before(m.lease.ExpiresAt) }

// extendLease renews the machine's lease, or makes one if it has none. The caller records that change.
func (s *Server) extendLease(m *machine, owner string, ttl time.Duration) *Lease {
	if !s.leased(m) {
		m.lease = &Lease{App: m.app.name, MachineID: m.id, Nonce: randomText(hexDigits, 12), Owner: owner}
	}
	m.lease.ExpiresAt = s.now.Add(ttl)
	if !s.opts.DisableLog {
		s.schedule(ttl, false, func() {
			if m.live() {
				s.recordChange(m) // The lease has expired, unless it was renewed.
			}
		})
	}
	return m.lease
}

func (s *Server) checkNonce(c *call) error {
	if m := c.machine; !c.direct && s.leased(m) && c.Header.Get(nonceHeader) != m.lease.Nonce {
		return m.lease.conflict(s.conflictStatus())
	}
	return nil
}

// underLease wraps calls that only the lease's holder may make while the machine is leased.
func (s *Server) underLease(next handler) handler {
	return s.onHost(func(c *call) (reply, error) {
		if err := s.checkNonce(c); err != nil {
			return reply{}, err
		}
		return next(c)
	})
}

func (s *Server) acquireLease(c *call) (reply, error) {
	body, err := decodeBody[struct {
		TTL         uint32 `json:"ttl"`
		Description string `json:"description"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	seconds := int(body.TTL)
	if s.acceptsUndocumentedNames(c) {
		if seconds, err = c.intParam("ttl", seconds); err != nil {
			return reply{}, err
		}
	}
	if s.quirks.ShortLeases {
		seconds = min(cmp.Or(seconds, 5), 60)
	}
	m, nonce := c.machine, c.Header.Get(nonceHeader)
	if s.leased(m) && nonce != m.lease.Nonce {
		return reply{}, m.lease.conflict(http.StatusConflict)
	}
	if !s.leased(m) && nonce != "" {
		return reply{}, notFound("lease")
	}
	lease := s.extendLease(m, userEmail, time.Duration(cmp.Or(seconds, 30))*time.Second)
	lease.Description = cmp.Or(body.Description, lease.Description)
	s.recordChange(m)
	return leaseReply(http.StatusCreated, m), nil
}

func (s *Server) getLease(c *call) (reply, error) {
	if !s.leased(c.machine) {
		return reply{}, notFound("lease")
	}
	return leaseReply(http.StatusOK, c.machine), nil
}

func (s *Server) releaseLease(c *call) (reply, error) {
	m := c.machine
	if !s.leased(m) {
		return reply{}, notFound("lease")
	}
	if !c.direct && c.Header.Get(nonceHeader) != m.lease.Nonce {
		return reply{}, invalid("the nonce does not match the lease")
	}
	m.lease = nil
	s.recordChange(m)
	return leaseEnvelope(http.StatusOK, acknowledgement{OK: true}), nil
}

// HoldLease gives someone else the lease on a machine, taking it from whoever
// has it. A ttl of 0 ends the machine's lease.
func (s *Server) HoldLease(app, id, owner string, ttl time.Duration) error {
	return s.withMachine(app, id, func(m *machine) error {
		m.lease = nil
		s.extendLease(m, owner, ttl)
		s.recordChange(m)
		return nil
	})
}

// ExpireLeases ends every lease.
func (s *Server) ExpireLeases() {
	s.lock()
	defer s.unlock()
	for _, a := range s.liveApps() {
		for _, m := range filter(a.machines, s.leased) {
			m.lease = nil
			s.recordChange(m)
		}
	}
}

// Leases returns the leases that have not expired.
func (s *Server) Leases() []Lease {
	s.lock()
	defer s.unlock()
	var leases []Lease
	for _, a := range s.liveApps() {
		for _, m := range filter(a.machines, s.leased) {
			leases = append(leases, *m.lease)
		}
	}
	return leases
}
