package fly

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/conformance"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	testToken   = "fm2_permission,fm2_discharge,fo1_usertoken"
	testRetries = 3
	// anyReply is a valid reply to every call that reads one object.
	anyReply = `{"id":"x","name":"x","ip":"x","hostname":"x","token":"x","nonce":"x","regions":[{}],
		"data":{"organization":{"id":"x"},"addWireGuardPeer":{"peerip":"x"}}}`
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		succeed(t, err)
		return value
	}
}

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func equalLists[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func testOptions(t testing.TB, base string) Options {
	t.Helper()
	return Options{
		Token:           must(ParseToken(testToken))(t),
		Endpoint:        must(ParseEndpoint(base))(t),
		GraphQLEndpoint: must(ParseGraphQLEndpoint(base))(t),
		UserAgent:       "test-agent",
		RequestTimeout:  DefaultRequestTimeout,
		MaxRetries:      testRetries,
		Timing:          DefaultTiming(),
	}
}

// clientAt returns a client with short pauses, for a server on loopback.
func clientAt(t testing.TB, base string) *Client {
	t.Helper()
	options := testOptions(t, base)
	options.Timing.RetryMin, options.Timing.RetryMax, options.Timing.RateLimitGap = time.Millisecond, time.Millisecond, time.Millisecond
	client := New(options)
	t.Cleanup(client.Close)
	return client
}

// emulated starts an emulator with the app "app". Every request is checked against Fly's API descriptions.
func emulated(t *testing.T, options emulator.Options) (*Client, *emulator.Server) {
	t.Helper()
	if checker := must(conformance.Load())(t); checker != nil {
		options.OnRequest = func(request emulator.Request) {
			if err := checker.Check(request); err != nil {
				t.Error(err)
			}
		}
	}
	options.BootTime = 2 * time.Millisecond
	server := must(emulator.Start(options))(t)
	t.Cleanup(server.Close)
	must(server.SeedApp(emulator.App{Name: "app", Release: emulator.Release{ID: "release-1", Version: 1}}))(t)
	return clientAt(t, server.URL()), server
}

// stub is an HTTP server in memory, so it works on synctest's clock. It is also a Route.
type stub struct {
	accepted chan net.Conn
	closed   chan struct{}
	// openErr and beforeDial are set before the first request.
	openErr    error
	beforeDial func(context.Context) error

	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct {
	at     time.Time
	target *url.URL
	header http.Header
}

// stubbed answers the nth request with the nth handler, and all later ones with the last.
func stubbed(t *testing.T, handlers ...http.HandlerFunc) (*Client, *stub) {
	t.Helper()
	s := &stub{accepted: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{ReadHeaderTimeout: time.Hour, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		s.mu.Lock()
		handler := handlers[min(len(s.arrivals), len(handlers)-1)]
		s.arrivals = append(s.arrivals, arrival{time.Now(), r.URL, r.Header})
		s.mu.Unlock()
		handler(w, r)
	})}
	go func() { _ = server.Serve(s) }()
	options := testOptions(t, "stub.internal")
	options.Route = s
	client := New(options)
	client.graphQLAPI.connections = client.machinesAPI.connections
	t.Cleanup(func() {
		client.Close()
		_ = server.Close()
	})
	return client, s
}

func (s *stub) Open(context.Context) error { return s.openErr }

func (s *stub) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	if s.beforeDial != nil {
		if err := s.beforeDial(ctx); err != nil {
			return nil, err
		}
	}
	near, far := net.Pipe()
	select {
	case s.accepted <- far:
		return near, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *stub) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *stub) Close() error {
	close(s.closed)
	return nil
}

func (s *stub) Addr() net.Addr { return &net.TCPAddr{} }

func (s *stub) requests() []arrival {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals)
}

// answer replies with a status, a body, and headers as pairs of name and value.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func answerOK(body string, headers ...string) http.HandlerFunc {
	return answer(http.StatusOK, body, headers...)
}

func after(delay time.Duration, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if Sleep(r.Context(), delay) == nil {
			handler(w, r)
		}
	}
}

func silence(_ http.ResponseWriter, r *http.Request) {
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

// raw writes bytes in place of an HTTP reply, and hangs up.
func raw(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, text)
			_ = conn.Close()
		}
	}
}

func cancelledAfter(t *testing.T, delay time.Duration) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(delay, cancel)
	return ctx
}
