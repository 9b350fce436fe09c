package fly_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestPrivateNetworkOf(t *testing.T) {
	t.Parallel()
	network, err := fly.PrivateNetworkOf("fdaa:0:18:a7b:d6b:0:a:102")
	if err != nil || network.Prefix.String() != "fdaa:0:18::/48" || network.DNS.String() != "fdaa:0:18::3" {
		t.Errorf("got %+v, %v", network, err)
	}
	if _, err := fly.PrivateNetworkOf("192.0.2.1"); err == nil {
		t.Error("an IPv4 address was accepted")
	}
}

func TestGatewayAddressesUseFlysPortsByDefault(t *testing.T) {
	t.Parallel()
	for endpoint, want := range map[string][2]string{
		"ams1.gateway.6pn.dev": {"ams1.gateway.6pn.dev:51820", "ams1.gateway.6pn.dev:443"},
		"2001:db8::1":          {"[2001:db8::1]:51820", "[2001:db8::1]:443"},
		"127.0.0.1:4000":       {"127.0.0.1:4000", "127.0.0.1:4000"},
	} {
		gateway := fly.PeerGateway{Endpoint: endpoint}
		if got := [2]string{gateway.UDPAddress(), gateway.WebSocketAddress()}; got != want {
			t.Errorf("%s: got %q, want %q", endpoint, got, want)
		}
	}
}
