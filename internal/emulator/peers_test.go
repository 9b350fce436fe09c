package emulator_test

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun/netstack"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func newKey() (private *ecdh.PrivateKey, public string) {
	private = must(ecdh.X25519().GenerateKey(rand.Reader))
	return private, base64.StdEncoding.EncodeToString(private.PublicKey().Bytes())
}

func (f fly) addPeer(input string) answer {
	return f.query(fmt.Sprintf(`mutation { addWireGuardPeer(input: {organizationId: %q, %s}) { peerip endpointip pubkey } }`,
		emulator.OrganizationID("personal"), input))
}

func (f fly) removePeer(name string) answer {
	return f.query(fmt.Sprintf(`mutation { removeWireGuardPeer(input: {organizationId: %q, name: %q}) { organization { slug } } }`,
		emulator.OrganizationID("personal"), name))
}

func TestPeers(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	_, key := newKey()
	_, otherKey := newKey()
	ip := f.addPeer(`name: "a", ephemeral: true, pubkey: `+quote(key)).is(200, `"endpointip":"127.0.0.1:`).at("data", "addWireGuardPeer", "peerip")
	equal(t, f.Requests()[0].Route, "addWireGuardPeer")
	equal(t, f.Requests()[0].IsWrite(), true)

	f.addPeer(`name: "a", pubkey: `+quote(otherKey)).is(200, "name has already been taken")
	f.addPeer(`name: "b", pubkey: `+quote(key)).is(200, "pubkey has already been taken")
	f.addPeer(`name: "b_c", pubkey: `+quote(otherKey)).is(200, "hyphens")
	f.addPeer(`name: "b", pubkey: "short"`).is(200, "not a valid")
	f.addPeer(`name: "b", region: "jnb", pubkey: `+quote(otherKey)).is(200, "No gateway")
	f.AddToken("reader", emulator.Grant{ReadOnly: true})
	f.as("reader").addPeer(`name: "b", pubkey: `+quote(otherKey)).is(200, "Not authorized")

	f.query(`mutation { validateWireGuardPeers(input: {peerIps: ["`+ip+`", "fdaa::9"]}) { validPeerIps invalidPeerIps } }`).
		is(200, `"validPeerIps":["`+ip+`"],"invalidPeerIps":["fdaa::9"]`)
	equal(t, f.Peers(), []emulator.Peer{
		{Org: "personal", Name: "a", Region: "iad", Network: "default", PublicKey: key, IP: ip, Ephemeral: true, Validations: 1},
	})

	must(f.SeedPeer(emulator.Peer{Name: "old"}))
	f.query(`{ personalOrganization { wireGuardPeers { nodes { name } } wireGuardPeer(name: "a") { peerip } } }`).
		is(200, `[{"name":"a"},{"name":"old"}]`, ip)
	f.removePeer("a").is(200, `"slug":"personal"`)
	f.removePeer("a").is(200, "Could not find")
	f.query(`{ organization(slug: "personal") { wireGuardPeer(name: "a") { id } } }`).is(200, `"organization":null`, "NOT_FOUND")
	equal(t, f.Leftovers(), []string{"app web", "peer personal/old"})
	f.check(f.RemovePeer("personal", "old"))
	equal(t, len(f.Peers()), 0)
}

// dialledBind is a WireGuard bind on one loopback socket. It borrows the default
// bind's trivial methods but, being another type, gets no netlink listener.
type dialledBind struct {
	conn.Bind
	udp net.Conn
}

func (b dialledBind) Open(uint16) ([]conn.ReceiveFunc, uint16, error) {
	return []conn.ReceiveFunc{func(buffers [][]byte, sizes []int, from []conn.Endpoint) (n int, err error) {
		from[0] = &conn.StdNetEndpoint{}
		if sizes[0], err = b.udp.Read(buffers[0]); err != nil {
			return 0, net.ErrClosed
		}
		return 1, nil
	}}, 0, nil
}

func (b dialledBind) Send(buffers [][]byte, _ conn.Endpoint) error {
	_, err := b.udp.Write(buffers[0])
	return err
}

func (dialledBind) BatchSize() int { return 1 }

func TestAPIInsideTheTunnel(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{Gateway: emulator.GatewayOptions{PeerDelay: 10 * time.Millisecond}})
	private, public := newKey()
	added := f.addPeer(`name: "a", pubkey: ` + quote(public))
	field := func(name string) string { return added.at("data", "addWireGuardPeer", name) }
	f.Settle()

	local := netip.MustParseAddr(field("peerip"))
	dns := netip.PrefixFrom(local, 48).Masked().Addr().Next().Next().Next()
	tunnel, inside, err := netstack.CreateNetTUN([]netip.Addr{local}, []netip.Addr{dns}, 1420)
	f.check(err)
	udp := must(new(net.Dialer).DialContext(t.Context(), "udp", field("endpointip")))
	defer udp.Close()
	// The peer is left running, because closing wireguard-go's netstack can panic.
	peer := device.NewDevice(tunnel, dialledBind{conn.NewStdNetBind(), udp}, device.NewLogger(device.LogLevelSilent, ""))
	f.check(peer.IpcSet(fmt.Sprintf("private_key=%x\npublic_key=%x\nendpoint=%s\nallowed_ip=fdaa::/16\n",
		private.Bytes(), must(base64.StdEncoding.DecodeString(field("pubkey"))), field("endpointip"))))
	f.check(peer.Up())

	tunnelled := f
	tunnelled.base, tunnelled.client = "http://_api.internal:4280", &http.Client{Transport: &http.Transport{DialContext: inside.DialContext}}
	f.ResetRequests()
	tunnelled.get("/").is(404)
	tunnelled.get(web).is(200, `"name":"web"`)
	tunnelled.as("").get(web).is(401)
	tunnelled.query(`{ nearestRegion { code } }`).is(404)
	for _, request := range f.Requests() {
		equal(t, request.ViaTunnel, true)
	}
	equal(t, f.GatewayTraffic().UDPPackets > 0, true)
}

func TestPeerOperationsWithVariables(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	_, key := newKey()
	add := func(extra string) answer {
		return f.post("/graphql", fmt.Sprintf(`{"operationName":"Add","query":%q,"variables":{"input":{"organizationId":%q,"name":"a","pubkey":%q,%s}}}`,
			`mutation Add($input: AddWireGuardPeerInput!) { addWireGuardPeer(input: $input) { network } }`, emulator.OrganizationID("personal"), key, extra))
	}
	add(`"subnet":"back"`).is(200, "unknown field").lacks(`"data"`)
	add(`"network":"back","region":null,"ephemeral":true`).is(200, `{"network":"back"}`)
	f.post("/graphql", fmt.Sprintf(`{"query":%q,"variables":{"first":50,"after":null}}`,
		`query($first: Int!, $after: String) { personalOrganization { wireGuardPeers(first: $first, after: $after) { totalCount } } }`)).
		is(200, `"totalCount":1`)
}
