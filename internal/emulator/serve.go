package emulator

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

const maxRequestBytes = 16 << 20

// serve answers a request that came over a connection.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, viaTunnel bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, either[int64](strings.HasPrefix(r.URL.Path, "/v2/"), maxRequestBytes, maxBlobBytes)))
	if err != nil {
		write(w, errorReply(invalid("reading the request: %v", err)))
		return
	}
	c := s.newCall(&Request{Method: r.Method, Header: r.Header.Clone(), Body: body, ViaTunnel: viaTunnel}, r.URL)
	chooseFault, open := s.admit(c.Request)
	if !open {
		panic(http.ErrAbortHandler)
	}
	defer s.running.Done()
	write(w, s.answer(r.Context(), c, chooseFault))
}

// admit logs a request, counts it as running and returns the current fault hook. If the server
// is closed, it does none of that.
func (s *Server) admit(r *Request) (chooseFault func(Request) *Fault, open bool) {
	s.lock()
	defer s.unlock()
	if s.closed {
		return nil, false
	}
	s.running.Add(1)
	r.Time = s.now
	if !s.opts.DisableLog {
		s.requests = append(s.requests, r)
	}
	return s.faults, true
}

// answer takes an admitted request through the hooks, the faults and its handler. It returns
// the zero reply if the connection is to be dropped.
func (s *Server) answer(ctx context.Context, c *call, chooseFault func(Request) *Fault) reply {
	if s.opts.OnRequest != nil {
		s.opts.OnRequest(*c.Request)
	}
	var fault *Fault
	if chooseFault != nil {
		fault = chooseFault(*c.Request)
	}

	if !s.sleep(s.opts.Latency / 2) {
		return reply{}
	}
	var answer reply
	if fault == nil || fault.takesEffect() {
		answer = s.execute(ctx, c)
	}
	if fault != nil {
		answer = s.faultReply(answer, fault.Kind)
	}
	s.recordAnswer(c.Request, answer.status, fault)
	if !s.sleep(s.opts.Latency / 2) {
		return reply{}
	}

	if fault != nil && fault.Kind == FaultNoAnswer {
		select {
		case <-ctx.Done():
		case <-s.done:
		}
	}
	return answer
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
	if !c.direct {
		s.cause, s.authorization = CauseAPI, c.Header.Get("Authorization")
	}
	if c.direct || c.IsGraphQL() || c.IsRegistry() || c.IsDepot() {
		return c.handle(c)
	}
	if !s.authenticate(c) {
		return reply{}, unauthenticated()
	}
	if c.grant.ReadOnly && c.IsWrite() {
		return reply{}, forbidden()
	}
	if !c.IsWebAPI() && !s.withinRateLimit(c) {
		return s.tooManyRequests(), nil
	}
	return c.handle(c)
}

func write(w http.ResponseWriter, answer reply) {
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.fullHeader())
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.sentBody()) //nolint:gosec // What echoes a request is JSON, never HTML.
	if answer.cutOff {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

// Do calls the API as another user with full rights, to set up a test or cause drift. The path
// starts with /v1 or /api/v1, or is /graphql, and may have a query.
// The call bypasses the log, the hooks,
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
