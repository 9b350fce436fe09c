package provider_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const tunnelMachineCreate = "POST /v1/apps/{app}/machines"

func tunnelBlock(arguments ...string) string {
	return fmt.Sprintf("provider \"fly\" {\n  useinternaltunnel = true\n  crash_watch = \"100ms\"\n  %s\n}\n", strings.Join(arguments, "\n  "))
}

func tunnelTransport(name string) string { return fmt.Sprintf("tunnel_transport = %q", name) }

// exampleInTunnel is a workspace that holds examples/machines, with the tunnel turned on.
func exampleInTunnel(env *acctest.Env, app string, arguments ...string) *acctest.CLI {
	text, err := os.ReadFile("../../examples/machines/main.tf")
	env.Must(err)
	cli := env.CLI().Configure(strings.Replace(string(text), `provider "fly" {}`, tunnelBlock(arguments...), 1))
	env.Must(cli.Write("terraform.tfvars", fmt.Sprintf("app_name = %q\n", app)))
	return cli
}

// wantTunnelledExample checks what an apply of examples/machines must leave, whatever befell it.
func wantTunnelledExample(t *testing.T, env *acctest.Env, app string) {
	t.Helper()
	machines := env.Fly.AllMachines(app)
	if len(machines) != 2 || !machines[0].Healthy || !machines[1].Healthy {
		t.Errorf("want exactly two machines, both healthy; got %+v", machines)
	}
	wantOnlyTunnelledCalls(t, env)
}

func wantOnlyTunnelledCalls(t *testing.T, env *acctest.Env) {
	t.Helper()
	for _, request := range env.Fly.Requests() {
		if !request.IsGraphQL() && !request.ViaTunnel {
			t.Errorf("%s %s arrived outside the tunnel", request.Method, request.Path)
		}
	}
	if peers := env.Fly.Peers(); len(peers) > 0 {
		t.Errorf("peers remain: %+v", peers)
	}
}

func TestTunnelCarriesTheQuickstart(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		transport      string
		gateway        emulator.GatewayOptions
		udp, webSocket bool
	}{
		"udp":                    {transport: "udp", udp: true},
		"websocket":              {transport: "websocket", webSocket: true},
		"auto without UDP":       {transport: "auto", gateway: emulator.GatewayOptions{BlockUDP: true}, webSocket: true},
		"auto without WebSocket": {transport: "auto", gateway: emulator.GatewayOptions{BlockWebSocket: true}, udp: true},
	}
	for _, name := range sample.Of(t, slices.Sorted(maps.Keys(tests))) {
		test := tests[name]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{Gateway: test.gateway})
			cli := exampleInTunnel(env, env.App, tunnelTransport(test.transport))
			cli.Apply()
			wantTunnelledExample(t, env, env.App)
			cli.Apply("-destroy")
			wantOnlyTunnelledCalls(t, env)
			env.WantNothingLeft()
			if traffic := env.Fly.GatewayTraffic(); (traffic.UDPPackets > 0) != test.udp || (traffic.WebSocketPackets > 0) != test.webSocket {
				t.Errorf("the gateway carried %+v", traffic)
			}
		})
	}
}

func TestTunnelSurvivesPacketLoss(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"udp", "auto"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{Gateway: emulator.GatewayOptions{PacketLoss: 0.1, LossSeed: 7}})
			exampleInTunnel(env, env.App, tunnelTransport(transport)).Apply()
			wantTunnelledExample(t, env, env.App)
			if env.Fly.GatewayTraffic().LostPackets == 0 {
				t.Error("no packet was lost")
			}
		})
	}
}

func TestTunnelWaitsForASlowPeer(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Gateway: emulator.GatewayOptions{PeerDelay: 3 * time.Second}})
	exampleInTunnel(env, env.App).Apply()
	wantTunnelledExample(t, env, env.App)
}

func TestTunnelSurvivesACutInMidApply(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	var cuts atomic.Int64
	// Each create takes effect, and its reply finds the connection gone.
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == tunnelMachineCreate {
			cuts.Add(int64(env.Fly.CutWebSockets()))
		}
		return nil
	})
	exampleInTunnel(env, env.App, tunnelTransport("websocket")).Apply()
	wantTunnelledExample(t, env, env.App)
	if cuts.Load() == 0 {
		t.Error("no WebSocket was cut")
	}
}

func TestTwoWorkspacesHaveTunnelsOfTheirOwn(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	apps := []string{env.App + "-a", env.App + "-b"}
	workspaces := []*acctest.CLI{exampleInTunnel(env, apps[0]), exampleInTunnel(env, apps[1])}

	// Neither apply may make its app until the other is about to.
	var arrivals, peersAtMeeting atomic.Int64
	met := make(chan struct{})
	meet := sync.OnceFunc(func() { close(met) })
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == "POST /v1/apps" {
			if arrivals.Add(1) == 2 {
				peersAtMeeting.Store(int64(len(env.Fly.Peers())))
				meet()
			}
			<-met
		}
		return nil
	})
	var applies sync.WaitGroup
	for _, cli := range workspaces {
		applies.Go(func() {
			defer meet()
			if output, err := cli.Run(t.Context(), "apply", "-auto-approve"); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	applies.Wait()

	if peers := peersAtMeeting.Load(); peers != 2 {
		t.Errorf("the two applies ran with %d peers", peers)
	}
	for _, app := range apps {
		wantTunnelledExample(t, env, app)
	}
}

func TestPlanWithoutCallsOpensNoTunnel(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	acctest.WantText(t, exampleInTunnel(env, env.App).Must("plan"), "5 to add")
	if requests := env.Fly.Requests(); len(requests) > 0 {
		t.Errorf("the plan made %d requests, the first %s", len(requests), requests[0].Route)
	}
}
