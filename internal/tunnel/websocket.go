package tunnel

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
	"golang.org/x/net/http/httpproxy"
)

// hello is the first message that a gateway expects.
const hello = "\x2f\xac\xed\x77"

// webSocketConn sends frames as text messages. Fly's gateways require that, although the
// frames are not UTF-8.
type webSocketConn struct {
	*frameReader
	socket *websocket.Conn
	stream io.Writer
}

func dialWebSocket(ctx context.Context, address string) (packetConn, error) {
	transport, err := gatewayTransport(address)
	if err != nil {
		return nil, err
	}
	// This also ends a dial that is still under way.
	defer transport.CloseIdleConnections()
	location := "wss://" + address + "/"
	socket, _, err := websocket.Dial(ctx, location, &websocket.DialOptions{ //nolint:bodyclose // Dial owns the body.
		HTTPHeader: http.Header{"Origin": {location}},
		HTTPClient: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return nil, urlErr.Err
	}
	if err != nil {
		return nil, err
	}
	if err := socket.Write(ctx, websocket.MessageText, []byte(hello)); err != nil {
		return nil, errors.Join(err, socket.CloseNow())
	}
	stream := websocket.NetConn(context.WithoutCancel(ctx), socket, websocket.MessageText)
	return &webSocketConn{frameReader: newFrameReader(stream), socket: socket, stream: stream}, nil
}

func gatewayTransport(address string) (*http.Transport, error) {
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	// Gateways use self-signed certificates. No token is sent over this connection, and
	// WireGuard authenticates the gateway by the key from Fly's API.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // WireGuard authenticates the gateway.
	if proxy != nil {
		transport.Proxy = http.ProxyURL(proxy)
		// An HTTPS proxy may be sent a password, so its certificate is checked.
		transport.DialTLSContext = new(tls.Dialer).DialContext
	}
	return transport, nil
}

func (w *webSocketConn) WritePacket(packet []byte) error {
	_, err := w.stream.Write(frame(packet))
	return err
}

// Idle sends the empty frame that keeps the gateway from hanging up.
func (w *webSocketConn) Idle() error { return w.WritePacket(nil) }

// Close skips the closing handshake, which would block on a dead connection.
func (w *webSocketConn) Close() error { return w.socket.CloseNow() }
