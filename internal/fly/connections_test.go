package fly

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
)

// failOnceOverHTTP2 accepts a request and resets its stream, as a proxy does when its backend fails.
// It answers later requests with 204.
func failOnceOverHTTP2(conn *tls.Conn, taken *atomic.Int32) {
	if _, err := io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface))); err != nil {
		return
	}
	const status204 = 0x89 // in HPACK's static table
	framer := http2.NewFramer(conn, conn)
	for err := framer.WriteSettings(); err == nil; {
		var frame http2.Frame
		frame, err = framer.ReadFrame()
		if headers, ok := frame.(*http2.HeadersFrame); ok && taken.Add(1) == 1 {
			err = framer.WriteRSTStream(headers.StreamID, http2.ErrCodeProtocol)
		} else if ok {
			err = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: headers.StreamID, BlockFragment: []byte{status204}, EndStream: true, EndHeaders: true})
		}
	}
}

func TestNetHTTPDoesNotReplayACallMarkedOnce(t *testing.T) {
	ref := MachineRef{App: "a", ID: "m"}
	for name, c := range map[string]struct {
		send  func(*Client) error
		taken int32
	}{
		"with a body":    {func(c *Client) error { return c.CreateApp(t.Context(), "a", "o", "", "") }, 1},
		"without a body": {func(c *Client) error { return c.RestartMachine(t.Context(), ref) }, 1},
		// This shows that net/http does replay, and that other calls keep HTTP/2.
		"repeatable": {func(c *Client) error { return c.StopMachine(t.Context(), ref) }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			var taken atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				taken.Add(1)
				panic(http.ErrAbortHandler)
			}))
			server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
			server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
				"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) { failOnceOverHTTP2(conn, &taken) },
			}
			server.StartTLS()
			t.Cleanup(server.Close)
			client := clientAt(t, server.URL)
			client.options.MaxRetries = 0
			roots := x509.NewCertPool()
			roots.AddCert(server.Certificate())
			for _, pool := range []*http.Client{client.machinesAPI.connections.atMostOnce, client.machinesAPI.connections.repeatable} {
				transport, ok := pool.Transport.(*http.Transport)
				if !ok {
					t.Fatalf("the transport is a %T", pool.Transport)
				}
				transport.TLSClientConfig = &tls.Config{RootCAs: roots}
			}
			err := c.send(client)
			equal(t, "requests taken", taken.Load(), c.taken)
			equal(t, "in doubt", MayHaveHappened(err), c.taken == 1)
		})
	}
}

func TestADroppedCreateOnAReusedConnectionIsNotReplayed(t *testing.T) {
	client, server := stubbed(t, answerOK(anyReply), raw(""), answerOK(anyReply))
	succeed(t, client.CreateSnapshot(t.Context(), "a", "v"))
	equal(t, "in doubt", MayHaveHappened(client.CreateSnapshot(t.Context(), "a", "v")), true)
	equal(t, "requests", len(server.requests()), 2)
}

func TestAnUntrustedCertificateIsFinal(t *testing.T) {
	server := httptest.NewUnstartedServer(answerOK(anyReply))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	client, attempts := clientAt(t, server.URL), 0
	client.options.Log = func(context.Context, Attempt) { attempts++ }
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](errorOf(client.GetApp(t.Context(), "a")))
	equal(t, "untrusted", untrusted, true)
	equal(t, "attempts", attempts, 1)
}

func TestADialThroughARouteHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := stubbed(t, answerOK(anyReply))
		client.options.MaxRetries = 0
		server.beforeDial = func(ctx context.Context) error { return Sleep(ctx, time.Hour) }
		started := time.Now()
		_, err := client.GetApp(t.Context(), "a")
		equal(t, "time", time.Since(started), DialTimeout)
		equal(t, "transient", IsTransient(err), true)
		equal(t, "taken for the operation's deadline", errors.Is(err, context.DeadlineExceeded), false)
	})
}

// net/http reads the proxy variables once per process, so the client runs in a child.
func TestProxyVariablesAreHonoured(t *testing.T) {
	const childVariable, host = "FLY_TEST_PROXY_CHILD", "only-behind-the-test-proxy.internal"
	if os.Getenv(childVariable) != "" {
		client := clientAt(t, host)
		must(client.GetApp(t.Context(), "a"))(t)
		succeed(t, client.CreateApp(t.Context(), "a", "o", "", ""))
		must(client.GetOrganization(t.Context(), "o"))(t)
		return
	}
	t.Parallel()
	var proxied atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == host {
			proxied.Add(1)
		}
		answerOK(anyReply)(w, r)
	}))
	defer proxy.Close()
	child := exec.CommandContext(t.Context(), must(os.Executable())(t), "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1", "HTTP_PROXY="+proxy.URL, "http_proxy="+proxy.URL, "NO_PROXY=", "no_proxy=")
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	equal(t, "proxied requests", proxied.Load(), 3)
}
