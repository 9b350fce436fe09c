package gateway

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/coder/websocket"
)

const (
	hello        = 0x2FACED77
	lengthBytes  = 4
	idleInterval = time.Second
)

// A socket is one client's WebSocket.
type socket struct {
	outgoing chan []byte
	cut      context.CancelFunc
}

func selfSigned() (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "gateway"},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().AddDate(1, 0, 0),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, nil
}

func frame(data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(make([]byte, 0, lengthBytes+len(data)), uint32(len(data))), data...) //nolint:gosec // A packet has at most maxPacket bytes.
}

// CutWebSockets drops every open WebSocket without a close frame, and returns how many there
// were.
func (g *Gateway) CutWebSockets() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	count := len(g.sockets)
	for s := range g.sockets {
		s.cut()
	}
	clear(g.sockets)
	return count
}

// track counts a socket as running, unless the gateway is closed.
func (g *Gateway) track(s *socket) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.sockets[s] = true
	g.running.Add(1)
	return true
}

func (g *Gateway) untrack(s *socket) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.sockets, s)
	g.running.Done()
}

// serveWebSocket serves one client until it disconnects or gatewayCtx ends.
func (g *Gateway) serveWebSocket(gatewayCtx context.Context, w http.ResponseWriter, r *http.Request) {
	if !g.bind.admitWebSocket() {
		// Like a firewall, give no answer at all.
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	}
	if r.URL.Path != "/" || r.Header.Get("Origin") == "" {
		http.Error(w, "expected a WebSocket at / with an Origin header", http.StatusForbidden)
		return
	}
	ctx, cancel := context.WithCancel(gatewayCtx)
	defer cancel()
	s := &socket{outgoing: make(chan []byte, queueLength), cut: cancel}
	if !g.track(s) {
		panic(http.ErrAbortHandler)
	}
	defer g.untrack(s)
	accepted, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = accepted.CloseNow() }()

	// The stream accepts text messages only, and does not check that they are UTF-8.
	stream := websocket.NetConn(ctx, accepted, websocket.MessageText)
	if greeting, err := readNumber(stream); err != nil || greeting != hello {
		return
	}
	g.running.Go(func() {
		defer cancel()
		s.writeFrames(ctx, stream)
	})
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	g.readFrames(stream, &endpoint{address, s})
}

func readNumber(stream io.Reader) (uint32, error) {
	var number [lengthBytes]byte
	_, err := io.ReadFull(stream, number[:])
	return binary.BigEndian.Uint32(number[:]), err
}

func (g *Gateway) readFrames(stream io.Reader, from *endpoint) {
	buffer := make([]byte, maxPacket)
	for {
		length, err := readNumber(stream)
		if err != nil || length > maxPacket {
			return
		}
		if _, err := io.ReadFull(stream, buffer[:length]); err != nil {
			return
		}
		if length > 0 {
			g.bind.receive(buffer[:length], from)
		}
	}
}

// writeFrames sends the queued frames, and an empty frame when idle. It splits every other
// frame across two messages, to test that the client reads them as a byte stream.
func (s *socket) writeFrames(ctx context.Context, stream net.Conn) {
	idle := time.NewTimer(idleInterval)
	defer idle.Stop()
	for split := true; ; split = !split {
		var next []byte
		select {
		case next = <-s.outgoing:
		case <-idle.C:
			next = frame(nil)
		case <-ctx.Done():
			return
		}
		idle.Reset(idleInterval)
		messages := [][]byte{next}
		if split && len(next) > lengthBytes {
			messages = [][]byte{next[:lengthBytes], next[lengthBytes:]}
		}
		for _, message := range messages {
			if _, err := stream.Write(message); err != nil {
				return
			}
		}
	}
}
