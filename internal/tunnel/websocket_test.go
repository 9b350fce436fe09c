package tunnel

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
)

// Only the test's proxy can resolve this name.
const proxiedGateway = "gateway.invalid:443"

func setProxy(t *testing.T, address string) {
	t.Setenv("HTTPS_PROXY", address)
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")
}

func connectProxy(t *testing.T, gateway string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != proxiedGateway {
			t.Errorf("the proxy got %s %s", r.Method, r.Host)
			return
		}
		upstream := must(new(net.Dialer).DialContext(r.Context(), "tcp", gateway))
		defer upstream.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}
}

func TestWebSocketSpeaksFlysProtocolThroughAProxy(t *testing.T) {
	heard := make(chan string, 4)
	gateway := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(heard)
		heard <- r.Header.Get("Origin")
		socket := must(websocket.Accept(w, r, nil))
		defer func() { _ = socket.CloseNow() }()
		for range 3 {
			if kind, message, err := socket.Read(r.Context()); err == nil && kind == websocket.MessageText {
				heard <- string(message)
			}
		}
	}))
	defer gateway.Close()
	proxy := httptest.NewServer(connectProxy(t, gateway.Listener.Addr().String()))
	defer proxy.Close()
	setProxy(t, proxy.URL)

	connection, err := dialWebSocket(t.Context(), proxiedGateway)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	if err := errors.Join(connection.WritePacket([]byte{0xff, 0xfe}), connection.Idle()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"wss://gateway.invalid:443/", "\x2f\xac\xed\x77", "\x00\x00\x00\x02\xff\xfe", "\x00\x00\x00\x00"} {
		if got := <-heard; got != want {
			t.Errorf("the gateway heard %q, want %q", got, want)
		}
	}
}

func TestHTTPSProxyMustBeTrusted(t *testing.T) {
	proxy := httptest.NewUnstartedServer(http.NotFoundHandler())
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	defer proxy.Close()
	setProxy(t, proxy.URL)
	_, err := dialWebSocket(t.Context(), proxiedGateway)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); !untrusted {
		t.Errorf("got %v", err)
	}
}
