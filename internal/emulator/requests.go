package emulator

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Request is an API request as the emulator received it.
type Request struct {
	// Time is when it arrived.
	Time   time.Time
	Method string
	// Path is unescaped and has no query.
	Path string
	// Route is the pattern that matched, such as "POST /v1/apps/{app}/machines"
	// or "GET /v1/apps/{app}/machines/{id}/wait", and empty if none did. For
	// GraphQL it is the operation's name or, lacking one, its first field's.
	Route  string
	Query  url.Values
	Header http.Header
	Body   []byte
	// Status is the HTTP status of the reply. It is 0 in hooks, while the request runs, and if
	// no reply was sent.
	Status int
	// Fault is the fault that was injected, if any.
	Fault *Fault
	// ViaTunnel is set if it arrived through the WireGuard gateway.
	ViaTunnel bool

	mutation bool
}

// IsGraphQL reports whether the request went to the GraphQL API.
func (r Request) IsGraphQL() bool { return r.Path == graphQLPath }

// IsWebAPI reports whether the request went to the REST API under /api/v1, which at Fly shares
// a host with GraphQL and is no part of the Machines API.
func (r Request) IsWebAPI() bool { return strings.HasPrefix(r.Path, "/api/v1/") }

// IsWrite reports whether the request is a GraphQL mutation or a REST call other
// than GET. Taking or releasing a lease is a write.
func (r Request) IsWrite() bool {
	if r.IsGraphQL() {
		return r.mutation
	}
	return r.Method != http.MethodGet && r.Method != http.MethodHead
}

func (r Request) clone() Request {
	r.Query = url.Values(http.Header(r.Query).Clone())
	r.Header = r.Header.Clone()
	r.Body = bytes.Clone(r.Body)
	if r.Fault != nil {
		r.Fault = new(*r.Fault)
	}
	return r
}

// Requests returns the log of API requests, in order of arrival.
func (s *Server) Requests() []Request {
	s.lock()
	defer s.unlock()
	requests := make([]Request, len(s.requests))
	for i, r := range s.requests {
		requests[i] = r.clone()
	}
	return requests
}

// ResetRequests empties the log.
func (s *Server) ResetRequests() {
	s.lock()
	defer s.unlock()
	s.requests = nil
}

func (s *Server) recordAnswer(r *Request, status int, fault *Fault) {
	s.lock()
	defer s.unlock()
	r.Status, r.Fault = status, fault
}
