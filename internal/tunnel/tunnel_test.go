package tunnel

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestCallsArriveInsideTheTunnel(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		transport            Transport
		gateway              emulator.GatewayOptions
		neverUDP, neverOnWeb bool
	}{
		"udp":                     {transport: UDP, neverOnWeb: true},
		"websocket":               {transport: WebSocket, neverUDP: true},
		"auto without UDP":        {gateway: emulator.GatewayOptions{BlockUDP: true}},
		"auto without WebSocket":  {gateway: emulator.GatewayOptions{BlockWebSocket: true}},
		"auto with a slow peer":   {gateway: emulator.GatewayOptions{PeerDelay: time.Second}},
		"udp with lost packets":   {transport: UDP, gateway: emulator.GatewayOptions{PacketLoss: 0.1, LossSeed: 1}},
		"auto with lost packets":  {gateway: emulator.GatewayOptions{PacketLoss: 0.1, LossSeed: 2}},
		"websocket and slow peer": {transport: WebSocket, gateway: emulator.GatewayOptions{PeerDelay: time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := startEmulator(t, emulator.Options{Gateway: test.gateway})
			r := startRouted(t, server, Options{Transport: test.transport})
			var calls sync.WaitGroup
			for range 4 {
				calls.Go(func() {
					if err := r.call(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()

			if peers := server.Peers(); len(peers) != 1 || !peers[0].Ephemeral || peers[0].Region != "iad" {
				t.Errorf("want one ephemeral peer at the nearest gateway, got %+v", peers)
			}
			for _, request := range server.Requests() {
				if request.ViaTunnel == request.IsGraphQL() {
					t.Errorf("%s %s: via the tunnel = %t", request.Method, request.Path, request.ViaTunnel)
				}
			}
			if traffic := server.GatewayTraffic(); test.neverUDP && traffic.UDPPackets > 0 || test.neverOnWeb && traffic.WebSockets > 0 {
				t.Errorf("the other transport was used: %+v", traffic)
			}
			r.mustCloseWithoutPeers(t, server)
		})
	}
}

func TestUnusedTunnelMakesNoRequest(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	r := startRouted(t, server, Options{})
	r.mustCloseWithoutPeers(t, server)
	if err := r.Open(t.Context()); !errors.Is(err, errClosed) {
		t.Errorf("Open after Close: %v", err)
	}
	if requests := server.Requests(); len(requests) > 0 {
		t.Errorf("got requests: %+v", requests)
	}
}

func TestCallerThatGivesUpDoesNotSpoilTheOpening(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{Gateway: emulator.GatewayOptions{BlockUDP: true}})
	r := startRouted(t, server, Options{Transport: UDP})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Open(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	server.SetGateway(emulator.GatewayOptions{})
	r.mustCall(t)
}

func TestSilentGatewayFailsOnceAndSaysWhatWasTried(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{Gateway: emulator.GatewayOptions{BlockUDP: true, BlockWebSocket: true}})
	r := startRouted(t, server, Options{setupTimeout: 3 * time.Second})
	err := r.call(t.Context())
	if err == nil {
		t.Fatal("the call succeeded")
	}
	for _, want := range []string{"WebSocket to 127.0.0.1:", "UDP to 127.0.0.1:", "region iad", "Remove useinternaltunnel", "public endpoint"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from: %v", want, err)
		}
	}
	if peers := server.Peers(); len(peers) > 0 {
		t.Errorf("peers remain before Close: %+v", peers)
	}

	server.SetGateway(emulator.GatewayOptions{})
	server.ResetRequests()
	if again := r.call(t.Context()); !errors.Is(again, err) || len(server.Requests()) > 0 {
		t.Errorf("the second call gave %v after %d requests", again, len(server.Requests()))
	}
}

func TestFailureTakesUnderAMinute(t *testing.T) {
	t.Parallel()
	if worst := New(Options{}).options.setupTimeout + closeLimit/2 + removalTimeout; worst >= time.Minute {
		t.Errorf("the limits add up to %s", worst)
	}
}

func TestSilentAPIFailsTheProbe(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	server.SetFaults(func(r emulator.Request) *emulator.Fault {
		if r.ViaTunnel {
			return &emulator.Fault{Kind: emulator.FaultNoAnswer}
		}
		return nil
	})
	err := startRouted(t, server, Options{Transport: UDP, setupTimeout: 3 * time.Second}).Open(t.Context())
	if err == nil || !strings.Contains(err.Error(), "the Machines API behind it had not") {
		t.Errorf("got %v", err)
	}
}

func TestFailedProbeIsRepeated(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	server.SetFaults(failFirst("", emulator.Fault{Kind: emulator.FaultDrop}))
	startRouted(t, server, Options{}).mustCall(t)
	if probes := countRequests(server, ""); probes < 2 {
		t.Errorf("got %d probes", probes)
	}
}

func TestSetupErrorIsNotTakenForTheCallsAnswer(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	server.SetGraphQLDown(true)
	err := startRouted(t, server, Options{Org: "acme"}).call(t.Context())
	if _, isSetup := errors.AsType[*SetupError](err); !isSetup || fly.MayHaveHappened(err) || fly.HasStatus(err, http.StatusBadGateway) {
		t.Errorf("got %#v", err)
	}
}

func TestReplyArrivesAfterTheWebSocketIsCut(t *testing.T) {
	t.Parallel()
	var server *emulator.Server
	cuts := make(chan int, 1)
	var once sync.Once
	server = startEmulator(t, emulator.Options{OnRequest: func(r emulator.Request) {
		if strings.HasSuffix(r.Path, "/regions") {
			once.Do(func() { cuts <- server.CutWebSockets() })
		}
	}})
	startRouted(t, server, Options{Transport: WebSocket}).mustCall(t)
	if cut, calls := <-cuts, countRequests(server, "GET /v1/platform/regions"); cut != 1 || calls != 1 {
		t.Errorf("%d WebSockets were cut and the call was sent %d times; want 1 and 1", cut, calls)
	}
}

func TestAutoLeavesATransportThatGoesSilent(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{Gateway: emulator.GatewayOptions{BlockUDP: true}})
	r := startRouted(t, server, Options{})
	r.mustCall(t)
	server.SetGateway(emulator.GatewayOptions{BlockWebSocket: true})

	// WireGuard starts these handshakes by itself, but only after 15 s of silence.
	session := must(r.session(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if !session.awaitHandshake(ctx, session.lastHandshake()) {
		t.Fatal("no new handshake")
	}
	r.mustCall(t)
	if name := session.bind.transportName(); name != "UDP" {
		t.Errorf("the tunnel is on %s", name)
	}
}

func TestSilentConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	r := startRouted(t, server, Options{Transport: WebSocket})
	r.mustCall(t)
	server.SetGateway(emulator.GatewayOptions{PacketLoss: 1})
	must(r.session(t.Context())).forceHandshake()
	eventually(t, "a second WebSocket is opened", func() bool { return server.GatewayTraffic().WebSockets > 1 })
}

func TestDialRefusesWhatIsNotInTheNetwork(t *testing.T) {
	t.Parallel()
	r := startRouted(t, startEmulator(t, emulator.Options{}), Options{})
	for address, want := range map[string]string{
		"nothing.internal:4280": "no such host",
		"[2001:db8::1]:4280":    "outside the private network",
		"_api.internal:http":    "invalid port",
		"_api.internal:9":       "refused",
	} {
		if _, err := r.DialContext(t.Context(), "tcp", address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", address, want, err)
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	for name, test := range map[string]struct {
		transport Transport
		gateway   emulator.GatewayOptions
	}{
		"udp":                    {transport: UDP},
		"websocket":              {transport: WebSocket},
		"auto":                   {},
		"auto-without-udp":       {gateway: emulator.GatewayOptions{BlockUDP: true}},
		"auto-without-websocket": {gateway: emulator.GatewayOptions{BlockWebSocket: true}},
	} {
		b.Run(name, func(b *testing.B) {
			server := startEmulator(b, emulator.Options{Gateway: test.gateway, DisableLog: true})
			for b.Loop() {
				r := newRouted(server, Options{Transport: test.transport})
				if err := errors.Join(r.Open(b.Context()), r.release()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
