package builder

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"sync"
)

// serverName is the only name in the builder's certificate, so a client must use the one that Depot gives it.
const serverName = "builder.depot.invalid"

// front takes connections by mutual TLS, and passes those of a build that is going on to the daemon.
type front struct {
	authority *authority
	endpoint  string
	// listener is nil for a front that may open no socket.
	listener net.Listener
	config   *tls.Config
	isActive func(build string) bool
	dial     func(context.Context) (net.Conn, error)

	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// open holds the build of each connection.
	open map[net.Conn]string
}

func listen(host string, isActive func(build string) bool, dial func(context.Context) (net.Conn, error)) (*front, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, err
	}
	f := &front{authority: authority, endpoint: "tcp://127.0.0.1:1", isActive: isActive, dial: dial, open: map[net.Conn]string{}}
	if host == "" {
		return f, nil
	}
	if f.config, err = serverConfig(authority); err != nil {
		return nil, err
	}
	if f.listener, err = net.Listen("tcp", net.JoinHostPort(host, "0")); err != nil { //nolint:noctx // It outlasts the request that opens it.
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	f.stop, f.endpoint = stop, "tcp://"+f.listener.Addr().String()
	f.running.Go(func() {
		for {
			conn, err := f.listener.Accept()
			if err != nil {
				return
			}
			f.running.Go(func() { f.serve(ctx, conn) })
		}
	})
	return f, nil
}

func serverConfig(authority *authority) (*tls.Config, error) {
	own, err := authority.issue(serverName)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(own.cert, own.key)
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(authority.cert)
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2"}, MinVersion: tls.VersionTLS13,
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
	}, err
}

func (f *front) serve(ctx context.Context, conn net.Conn) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	client := tls.Server(conn, f.config)
	if client.HandshakeContext(ctx) != nil {
		return
	}
	build := client.ConnectionState().PeerCertificates[0].Subject.CommonName
	defer f.track(conn, build)()
	if !f.isActive(build) {
		return
	}
	daemon, err := f.dial(ctx)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = daemon.Close() })
	// The end of either direction ends both, whatever its cause.
	f.running.Go(func() {
		defer end()
		_, _ = io.Copy(daemon, client)
	})
	_, _ = io.Copy(client, daemon)
}

func (f *front) track(conn net.Conn, build string) (forget func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open[conn] = build
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.open, conn)
	}
}

// cut closes the connections of some builds.
func (f *front) cut(isMeant func(build string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for conn, build := range f.open {
		if isMeant(build) {
			_ = conn.Close()
		}
	}
}

func (f *front) close() {
	if f.listener == nil {
		return
	}
	f.stop()
	_ = f.listener.Close()
	f.running.Wait()
}
