package emulator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
)

// inMemoryURL is the URL of a server with [Options.InMemory]. Nothing listens there.
const inMemoryURL = "http://127.0.0.1:1"

var (
	errServerClosed      = errors.New("the emulator is closed")
	errConnectionDropped = fmt.Errorf("the emulator dropped the connection: %w", io.EOF)
)

// Transport returns a transport that hands requests to the server in memory, whatever host
// they name. It works inside a testing/synctest bubble if the server was started there with
// [Options.InMemory].
//
// Faults look as they do over a socket. A request whose context has already ended is not sent.
// If the context ends later, the call returns at once and the request still takes effect. The
// GotConn hook of an [httptrace.ClientTrace] is called, with no connection, when the request is
// handed over.
func (s *Server) Transport() http.RoundTripper { return transport{s} }

type transport struct{ server *Server }

// PlainTransport is [Server.Transport], but refuses HTTPS as the socket does. A registry's client then falls back on HTTP.
func (s *Server) PlainTransport() http.RoundTripper { return plainTransport{s} }

type plainTransport transport

func (t plainTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == "https" {
		return nil, http.ErrSchemeMismatch
	}
	return transport(t).RoundTrip(r)
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	s, ctx := t.server, r.Context()
	body, err := readRequestBody(r)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// The header is copied because the request can outlive this call.
	c := s.newCall(&Request{Method: r.Method, Header: r.Header.Clone(), Body: body}, r.URL)
	if len(body) > maxRequestBytes {
		return newResponse(r, errorReply(invalid("reading the request: the body is too large"))), nil
	}
	chooseFault, open := s.admit(c.Request)
	if !open {
		return nil, errServerClosed
	}
	if trace := httptrace.ContextClientTrace(ctx); trace != nil && trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{})
	}

	answered := make(chan reply, 1)
	s.runOnWorker(func() {
		defer s.running.Done()
		// If a hook ends the goroutine, the client sees a dropped connection.
		defer close(answered)
		answered <- s.answer(ctx, c, chooseFault)
	})
	var answer reply
	select {
	case answer = <-answered:
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case answer.status == 0:
		return nil, errConnectionDropped
	default:
		return newResponse(r, answer), nil
	}
}

// runOnWorker runs an admitted request on another goroutine. Goroutines are kept until the
// server closes, because growing a new one's stack costs as much as answering a request.
func (s *Server) runOnWorker(request func()) {
	select {
	case s.idleWorkers <- request:
	default:
		s.running.Go(func() {
			for {
				request()
				select {
				case request = <-s.idleWorkers:
				case <-s.done:
					return
				}
			}
		})
	}
}

func readRequestBody(r *http.Request) ([]byte, error) {
	if r.Body == nil || r.Body == http.NoBody {
		return nil, nil
	}
	defer r.Body.Close()
	return io.ReadAll(r.Body)
}

func newResponse(r *http.Request, answer reply) *http.Response {
	return &http.Response{
		Status:        strconv.Itoa(answer.status) + " " + http.StatusText(answer.status),
		StatusCode:    answer.status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        answer.fullHeader(),
		Body:          &responseBody{*bytes.NewReader(answer.sentBody()), answer.cutOff},
		ContentLength: int64(len(answer.body)),
		Request:       r,
	}
}

// A responseBody ends with an error if its reply was cut off.
type responseBody struct {
	sent   bytes.Reader
	cutOff bool
}

func (b *responseBody) Read(p []byte) (int, error) {
	if b.cutOff && b.sent.Len() == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return b.sent.Read(p)
}

func (*responseBody) Close() error { return nil }
