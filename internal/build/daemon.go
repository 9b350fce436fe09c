package build

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/moby/buildkit/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// quietLimit is how long a connection may be silent before it is pinged. A daemon that works sends something every 5 s.
const quietLimit = 30 * time.Second

// Daemon is the way to a BuildKit daemon.
type Daemon struct {
	address *url.URL
	// tls is nil for a plain connection.
	tls *tls.Config
	// startupTime is how long it may refuse connections because it is new.
	startupTime time.Duration
}

// TLS holds PEM. CA is empty for the system's authorities, and Cert and Key if the daemon wants no certificate.
type TLS struct {
	CA, Cert, Key string
	// ServerName is empty for the address's host.
	ServerName string
}

// ErrInvalidTLS marks a TLS that cannot be used.
var ErrInvalidTLS = errors.New("the certificates cannot be read")

// NewDaemon checks an address such as unix:///run/buildkit/buildkitd.sock or tcp://host:1234. Its errors do not quote the input.
func NewDaemon(address string, secured *TLS) (daemon Daemon, err error) {
	daemon.address, err = url.Parse(address)
	isValid := err == nil && daemon.address.User == nil && daemon.address.RawQuery == ""
	isSocket := isValid && daemon.address.Scheme == "unix" && daemon.address.Host == "" && daemon.address.Path != ""
	isTCP := isValid && daemon.address.Scheme == "tcp" && daemon.address.Hostname() != "" && daemon.address.Port() != ""
	switch {
	case !isSocket && !isTCP:
		return Daemon{}, errors.New("it is not a daemon's address; write unix:///run/buildkit/buildkitd.sock or tcp://HOST:PORT. " +
			"Other schemes, such as docker-container, need a program, and the provider runs none")
	case secured != nil:
		daemon.tls, err = secured.config(daemon.address.Hostname())
	case isTCP && !fly.IsPrivateHost(daemon.address.Hostname()):
		return Daemon{}, errors.New("a plain connection would send the source and a token unencrypted; set buildkit_tls " +
			"(plain tcp is only for loopback, private-range, .internal and .flycast addresses)")
	}
	return daemon, err
}

func (t TLS) config(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: cmp.Or(t.ServerName, host, "localhost"), MinVersion: tls.VersionTLS12}
	if strings.TrimSpace(t.CA) != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(t.CA)) {
			return nil, fmt.Errorf(`%w: ca holds no certificate; give it the text in PEM, as in file("ca.pem")`, ErrInvalidTLS)
		}
	}
	if t.Cert == "" && t.Key == "" {
		return config, nil
	}
	pair, err := tls.X509KeyPair([]byte(t.Cert), []byte(t.Key))
	if err != nil {
		return nil, fmt.Errorf(`%w: cert and key are no pair; give each the text in PEM, as in file("cert.pem")`, ErrInvalidTLS)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// connect returns a client of a daemon that has answered. The caller must close it.
func (j job) connect(ctx context.Context, daemon Daemon) (*client.Client, error) {
	options := []client.ClientOpt{
		client.WithGRPCDialOption(grpc.WithUserAgent(j.UserAgent)),
		client.WithGRPCDialOption(grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: quietLimit, Timeout: j.RequestTimeout})),
	}
	// The client's own options for TLS take only files.
	if daemon.tls != nil {
		options = append(options,
			client.WithGRPCDialOption(grpc.WithTransportCredentials(credentials.NewTLS(daemon.tls))),
			client.WithGRPCDialOption(grpc.WithAuthority(daemon.tls.ServerName)))
	}
	var connected *client.Client
	err := j.Policy.For(ctx, func(error) time.Duration { return daemon.startupTime }, func() (err error) {
		if connected, err = client.New(ctx, daemon.address.String(), options...); err != nil {
			return err
		}
		answer, cancel := context.WithTimeout(ctx, j.RequestTimeout)
		defer cancel()
		if _, err = connected.ListWorkers(answer); err != nil {
			_ = connected.Close()
		}
		return err
	})
	return connected, err
}
