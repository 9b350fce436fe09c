package peer_test

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	peerAddress = "fly_wireguard_peer.p"
	peerKey     = "0hNLHz0mLJbaZgBJ3Pe5ZJYX5rLVQ7UuEoZ0cW1xdGs="
)

func peerNamed(name, key string, arguments ...string) string {
	return fmt.Sprintf("resource \"fly_wireguard_peer\" \"p\" {\n  name = %q\n  public_key = %q\n  %s\n}\n", name, key, strings.Join(arguments, "\n  "))
}

func peerWith(arguments ...string) string { return peerNamed("laptop", peerKey, arguments...) }

func TestPeerExampleGivesAWireGuardConfiguration(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	example, err := os.ReadFile("../../../examples/resources/fly_wireguard_peer/resource.tf")
	env.Must(err)
	cli := env.CLI().Configure(string(example))
	output := cli.Apply()
	peer := acctest.Only(t, env.Fly.Peers())
	network, _, _ := strings.Cut(peer.IP, ":a7b:")
	acctest.WantText(t, output, "Address = "+peer.IP+"/120", "DNS = "+network+"::3", "AllowedIPs = "+network+"::/48", "= AllowedIPs", "Endpoint = 127.0.0.1:")
	if peer.Ephemeral || peer.Region != "ams" {
		t.Errorf("got %+v", peer)
	}
	cli.WantEmptyPlan()
	cli.Apply("-destroy")
	env.WantNothingLeft()
}

func TestPeerIsReplacedOnlyForARealChange(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := acctest.Emulated(t, options)
		workspace := env.InProcess()
		workspace.Must(peerWith())
		if org, region := workspace.Attr(peerAddress, "org"), workspace.Attr(peerAddress, "region"); org != "personal" || region != "iad" {
			t.Errorf("the defaults are %s and %s", org, region)
		}

		env.Fly.ResetRequests()
		respelt := peerWith(fmt.Sprintf("org = %q", emulator.PersonalRawSlug), `network = "default"`, `region = "iad"`)
		workspace.MustDo(respelt, acctest.Actions{peerAddress: driver.Update})
		workspace.MustDo(peerWith(), acctest.Actions{peerAddress: driver.Update})
		if writes := env.Writes(); len(writes) > 0 {
			t.Errorf("other spellings wrote %q", writes)
		}

		var arguments []string
		for _, change := range []string{`region = "ams"`, `network = "staging"`, `org = "acme"`} {
			arguments = append(arguments, change)
			workspace.MustDo(peerWith(arguments...), acctest.Actions{peerAddress: driver.Replace})
		}
		if peer := acctest.Only(t, env.Fly.Peers()); peer.Region != "ams" || peer.Network != "staging" || peer.Org != "acme" || peer.PublicKey != peerKey {
			t.Errorf("got %+v", peer)
		}
		workspace.Must("")
		env.WantNothingLeft()
	})
}

func TestPeerLeavesStateOnlyOnProof(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	workspace := env.InProcess()
	workspace.Must(peerWith())

	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{Org: "acme"})
	workspace.MustRefuse(peerWith(), "stays in state")
	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{})

	env.Must(env.Fly.RemovePeer("personal", "laptop"))
	workspace.WantPlan(peerWith(), acctest.Actions{peerAddress: driver.Create})
}

func TestPeerLeavesSomebodyElsesAlone(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	workspace := env.InProcess()
	workspace.Must(peerWith())
	env.Must(env.Fly.RemovePeer("personal", "laptop"))
	theirs, err := env.Fly.SeedPeer(emulator.Peer{Name: "laptop"})
	env.Must(err)

	workspace.MustFail(peerWith(), "already exists", "fly wireguard remove personal laptop")
	workspace.Must("")
	if peer := acctest.Only(t, env.Fly.Peers()); peer != theirs {
		t.Errorf("got %+v, want %+v", peer, theirs)
	}
}

func TestPeerSurvivesLostReplies(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		for _, afterEffect := range []bool{true, false} {
			env := acctest.Emulated(t, options)
			var added, removed atomic.Bool
			env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				if request.Route == "AddPeer" && !added.Swap(true) || request.Route == "RemovePeer" && !removed.Swap(true) {
					return &emulator.Fault{Kind: emulator.FaultDrop, AfterEffect: afterEffect}
				}
				return nil
			})
			workspace := env.InProcess()
			workspace.Must(peerWith())
			if ip := workspace.Attr(peerAddress, "peer_ip"); ip != acctest.Only(t, env.Fly.Peers()).IP || workspace.Attr(peerAddress, "gateway_public_key") == "" {
				t.Errorf("state holds %#v", workspace.State[peerAddress].Value)
			}
			workspace.Must("")
			env.WantNothingLeft()
		}
	})
}

func TestPeerWithoutAnyReplyStaysInState(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == "AddPeer" {
			return &emulator.Fault{Kind: emulator.Fault504, AfterEffect: true}
		}
		return nil
	})
	workspace := env.InProcess()
	workspace.MustFail(peerWith(), "was lost", "the next apply replaces it")
	env.Fly.SetFaults(nil)
	workspace.MustDo(peerWith(), acctest.Actions{peerAddress: driver.Replace})
	acctest.Only(t, env.Fly.Peers())
}

func TestPeerRefusesBadInput(t *testing.T) {
	t.Parallel()
	workspace := acctest.Emulated(t, emulator.Options{}).InProcess()
	workspace.MustRefuse(peerNamed("my laptop", peerKey), "letters, digits and hyphens")
	for _, key := range []string{"", "c2hvcnQ=", peerKey + "\n", "not base64"} {
		workspace.MustRefuse(peerNamed("laptop", key), "Invalid WireGuard key")
	}
	workspace.MustFail(peerWith(`region = "ewr"`), "No gateway is available in region ewr")
}
