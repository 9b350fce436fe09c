package image_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/selfsigned"
)

// behindTLS serves a daemon at localhost, to the clients that have the same certificate. It returns the address.
func behindTLS(t *testing.T, env *acctest.Env, daemon, cert, key string) string {
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	env.Must(err)
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM([]byte(cert))
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert, NextProtos: []string{"h2"},
	})
	env.Must(err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(context.Background(), "tcp", strings.TrimPrefix(daemon, "tcp://"))
			if err != nil {
				return
			}
			go pass(server, client)
			go pass(client, server)
		}
	}()
	return strings.Replace(listener.Addr().String(), "127.0.0.1", "tcp://localhost", 1)
}

func pass(to, from net.Conn) {
	defer to.Close()
	_, _ = io.Copy(to, from) // The client sees any failure.
}

func TestADaemonBehindMutualTLS(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	cert, key, err := selfsigned.Certificate("localhost", time.Now().Add(time.Hour))
	env.Must(err)
	daemon, err := env.Fly.Builder().StandInAddress()
	env.Must(err)
	env.Variables["FLY_BUILDKIT_ADDRESS"] = behindTLS(t, env, daemon, cert, key)
	config := buildOf(withDockerfile(t, runsMake)) + "provider \"fly\" {\nmax_retries = 0\nbuildkit_tls = { %s }\n}"

	tf.MustFail(fmt.Sprintf(config, fmt.Sprintf("cert = %q, key = %q", cert, key)), "unknown authority", "buildkit_tls")
	tf.MustFail(fmt.Sprintf(config, fmt.Sprintf("ca = %q", cert)), "does not answer", "buildkit_tls")
	tf.Must(fmt.Sprintf(config, fmt.Sprintf("ca = %q, cert = %[1]q, key = %q", cert, key)))
	acctest.WantEqual(t, "solves", len(env.Fly.Builder().Solves()), 1)
}
