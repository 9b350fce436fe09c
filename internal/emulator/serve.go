package emulator

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const maxRequestBytes = 16 << 20

// serve takes a request through the log, the hooks, the faults and its handler.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, viaTunnel bool) {
	if !s.admit() {
		panic(http.ErrAbortHandler)
	}
	defer s.running.Done()

	w.Header().Set("Fly-Request-Id", newULID(time.Now())+"-"+nearestRegion)
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		write(w, errorReply(invalid("reading the request: %v", err)))
		return
	}
	c := s.newCall(&Request{Method: r.Method, Header: r.Header.Clone(), Body: body, ViaTunnel: viaTunnel}, r.URL)
	chooseFault := s.record(c.Request)
	if s.opts.OnRequest != nil {
		s.opts.OnRequest(c.clone())
	}
	var fault *Fault
	if chooseFault != nil {
		fault = chooseFault(c.clone())
	}

	s.simulateLatency()
	var answer reply
	if fault == nil || fault.takesEffect() {
		answer = s.execute(r.Context(), c)
	}
	if fault != nil {
		answer = s.faultReply(answer, fault.Kind)
	}
	s.recordAnswer(c.Request, answer.status, fault)
	s.simulateLatency()

	if fault != nil {
		s.writeFault(r.Context(), w, answer, fault.Kind)
		return
	}
	write(w, answer)
}

// admit counts a request as running, unless the server is closed.
func (s *Server) admit() bool {
	s.lock()
	defer s.unlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

// simulateLatency sleeps for half of the round trip.
func (s *Server) simulateLatency() {
	if !s.sleep(s.opts.Latency / 2) {
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) execute(ctx context.Context, c *call) reply {
	answer, err := s.dispatch(c)
	switch {
	case err != nil:
		return errorReply(err)
	case answer.await != nil:
		return answer.await(ctx)
	default:
		return answer
	}
}

func (s *Server) dispatch(c *call) (reply, error) {
	if c.handle == nil {
		return textReply(http.StatusNotFound, "text/plain; charset=utf-8", "404 page not found\n"), nil
	}
	s.lock()
	defer s.unlock()
	if c.direct || c.IsGraphQL() {
		return c.handle(c)
	}
	if !s.authenticate(c) {
		return reply{}, unauthenticated()
	}
	if c.grant.ReadOnly && c.IsWrite() {
		return reply{}, forbidden()
	}
	if !s.withinRateLimit(c) {
		return s.tooManyRequests(), nil
	}
	return c.handle(c)
}

func write(w http.ResponseWriter, answer reply) {
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}
	writeHeader(w, answer)
	_, _ = w.Write(answer.body)
}

func writeHeader(w http.ResponseWriter, answer reply) {
	maps.Copy(w.Header(), answer.header)
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)))
	w.WriteHeader(answer.status)
}

// Do calls the API as another user with full rights, to set up a test or cause drift. The path
// starts with /v1, or is /graphql, and may have a query. The call bypasses the log, the hooks,
// faults, rate limits, forced paging and other people's leases. An app that it creates or
// deletes appears or disappears immediately. Changes to machines and volumes still take time:
// see [Server.Settle].
func (s *Server) Do(method, path string, body []byte) (status int, reply []byte) {
	target, err := url.ParseRequestURI(path)
	if err != nil {
		refused := errorReply(invalid("%v", err))
		return refused.status, refused.body
	}
	c := s.newCall(&Request{Method: method, Body: body}, target)
	c.direct = true
	answer := s.execute(context.Background(), c)
	return answer.status, answer.body
}
