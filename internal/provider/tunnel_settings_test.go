package provider_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const tunnelledApp = `resource "fly_app" "a" { name = "$APP" }` + "\n"

func TestTunnelIgnoresAnEndpointOutsideThePrivateNetwork(t *testing.T) {
	t.Parallel()
	oldProxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the old proxy got %s %s", r.Method, r.URL)
	}))
	defer oldProxy.Close()
	env := acctest.Emulated(t, emulator.Options{})
	env.InProcess().Must(tunnelledApp + tunnelBlock(fmt.Sprintf("fly_http_endpoint = %q", oldProxy.Listener.Addr())))
	wantOnlyTunnelledCalls(t, env)
}

func TestTunnelUsesAnInternalEndpoint(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	workspace := env.InProcess()
	workspace.MustFail(tunnelledApp+tunnelBlock(`fly_http_endpoint = "other.internal:4280"`), "looking up other.internal in the tunnel")
	workspace.Must(tunnelledApp + tunnelBlock(`fly_http_endpoint = "_api.internal:4280"`))
	wantOnlyTunnelledCalls(t, env)
}

func TestTunnelJoinsTheChosenOrganization(t *testing.T) {
	t.Parallel()
	for want, arguments := range map[string][]string{
		"personal": nil,
		"acme":     {`org = "acme"`},
		"other":    {`org = "acme"`, `internaltunnelorg = "other"`},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{})
			env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				if peers := env.Fly.Peers(); request.Route == "POST /v1/apps" && (len(peers) != 1 || peers[0].Org != want) {
					t.Errorf("the peers are %+v", peers)
				}
				return nil
			})
			env.InProcess().Must(tunnelledApp + tunnelBlock(arguments...))
		})
	}
}

func TestTunnelThatFailsNeverFallsBack(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{RestrictOrganizations: true})
	workspace := env.InProcess()
	workspace.Must(tunnelledApp)
	env.Fly.ResetRequests()
	workspace.MustFail(tunnelledApp+tunnelBlock(`internaltunnelorg = "unknown"`),
		"tunnel did not come up", "check internaltunnelorg", "Remove useinternaltunnel", "stays in state")
	wantOnlyTunnelledCalls(t, env)
}

func TestTunnelWarnsOfARegionWithoutAGateway(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	cli := env.CLI().Configure(tunnelledApp + tunnelBlock(`internaltunnelregion = "ewr"`))
	want := []string{"Warning: No WireGuard gateway in ewr", `the nearest one, in "iad"`}
	acctest.WantText(t, cli.Apply(), want...)
	acctest.WantText(t, cli.WantEmptyPlan(), want...)

	if output := cli.Configure(tunnelledApp + tunnelBlock(`internaltunnelregion = "ams"`)).WantEmptyPlan(); strings.Contains(output, "Warning") {
		t.Errorf("a region with a gateway gave:\n%s", output)
	}
}

func TestServerKeepsTheProtocolsOptionalParts(t *testing.T) {
	t.Parallel()
	server, closeProvider := acctest.Emulated(t, emulator.Options{}).NewProvider()
	defer closeProvider()
	_, lists := server.(tfprotov6.ListResourceServer)
	_, acts := server.(tfprotov6.ActionServer)
	if !lists || !acts {
		t.Errorf("serves lists: %t, actions: %t", lists, acts)
	}
}
