package tunnel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestLostReplyLeaksNoPeer(t *testing.T) {
	t.Parallel()
	for _, kind := range []emulator.FaultKind{emulator.FaultDrop, emulator.Fault504, emulator.FaultCutOff, emulator.FaultMalformed} {
		for _, afterEffect := range []bool{true, false} {
			fault := emulator.Fault{Kind: kind, AfterEffect: afterEffect}
			t.Run(fault.String(), func(t *testing.T) {
				t.Parallel()
				server := startEmulator(t, emulator.Options{Quirks: emulator.OtherAnswers()})
				server.SetFaults(failFirst("AddPeer", fault))
				r := startRouted(t, server, Options{})
				r.mustCall(t)
				if peers, adds := server.Peers(), countRequests(server, "AddPeer"); len(peers) != 1 || adds != 2 {
					t.Errorf("after %d requests the peers are %+v", adds, peers)
				}
				r.mustCloseWithoutPeers(t, server)
			})
		}
	}
}

func TestCloseRemovesAPeerWhoseReplyIsStillAwaited(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	server.SetFaults(failFirst("AddPeer", emulator.Fault{Kind: emulator.FaultNoAnswer, AfterEffect: true}))
	r := startRouted(t, server, Options{})
	opened := make(chan error)
	go func() { opened <- r.Open(t.Context()) }()
	eventually(t, "the peer exists", func() bool { return len(server.Peers()) == 1 })
	r.mustCloseWithoutPeers(t, server)
	if err := <-opened; !errors.Is(err, errClosed) {
		t.Errorf("Open: %v", err)
	}
}

func TestCloseNamesAPeerThatItCouldNotRemove(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	r := startRouted(t, server, Options{})
	r.mustCall(t)
	server.SetFaults(failFirst("RemovePeer", emulator.Fault{Kind: emulator.FaultNoAnswer}))
	if err := r.Close(); err == nil || !strings.Contains(err.Error(), "fly wireguard remove personal "+server.Peers()[0].Name) {
		t.Errorf("got %v", err)
	}
}

func TestRefusedTokenIsNamed(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	server.AddToken(testToken, emulator.Grant{ReadOnly: true})
	err := startRouted(t, server, Options{}).Open(t.Context())
	if err == nil || !strings.Contains(err.Error(), "allowed to add WireGuard peers") || strings.Contains(err.Error(), "may remain") {
		t.Errorf("got %v", err)
	}
}

func TestPeerIsRenewedAndReplacedWhenForgotten(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	r := startRouted(t, server, Options{Org: "acme", validateEvery: 20 * time.Millisecond})
	r.mustCall(t)
	first := server.Peers()[0]
	server.SetFaults(failFirst("ValidatePeers", emulator.Fault{Kind: emulator.FaultMalformed}))
	eventually(t, "the peer is renewed", func() bool { return server.Peers()[0].Validations > first.Validations+2 })
	if now := server.Peers()[0]; now.Name != first.Name {
		t.Fatalf("a valid peer was replaced by %+v", now)
	}

	if err := server.RemovePeer("acme", first.Name); err != nil {
		t.Fatal(err)
	}
	r.mustCall(t)
	if peers := server.Peers(); len(peers) != 1 || peers[0].PublicKey == first.PublicKey {
		t.Errorf("want one peer with a new key, got %+v", peers)
	}
	r.mustCloseWithoutPeers(t, server)
}

func TestSweepRemovesOnlyOurOldPeers(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{Quirks: emulator.Quirks{SmallGraphQLPages: true}})
	old := time.Now().Add(-25 * time.Hour)
	kept := []string{
		newPeerName(time.Now().Add(-23 * time.Hour)),
		newPeerName(old) + "-mine",
		fmt.Sprintf("terraform-tunnel-%d", old.Unix()),
		fmt.Sprintf("%d-0123456789abcdef", old.Unix()),
		fmt.Sprintf("%s%d-laptop", peerNamePrefix, old.Unix()),
	}
	abandoned := []string{newPeerName(old), newPeerName(old)}
	for _, name := range slices.Concat(kept, abandoned) {
		must(server.SeedPeer(emulator.Peer{Name: name}))
	}
	r := startRouted(t, server, Options{})
	r.mustCall(t)
	names := func() (names []string) {
		for _, peer := range server.Peers() {
			names = append(names, peer.Name)
		}
		return names
	}
	eventually(t, "the last old peer is gone", func() bool { return !slices.Contains(names(), abandoned[1]) })
	if err := r.Close(); err != nil || !slices.Equal(names(), kept) {
		t.Errorf("Close gave %v and left %q; want %q", err, names(), kept)
	}
}

func TestRegionWithoutAGatewayGivesTheNearestAndAWarning(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		region, want    string
		listDown, warns bool
	}{
		{region: "", want: "iad"},
		{region: "ams", want: "ams"},
		{region: "ams", want: "ams", listDown: true},
		{region: "ewr", want: "iad", warns: true},
		{region: "ewr", want: "iad", warns: true, listDown: true},
		{region: "nowhere", want: "iad", warns: true},
	} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			t.Parallel()
			server := startEmulator(t, emulator.Options{})
			server.SetFaults(func(r emulator.Request) *emulator.Fault {
				if test.listDown && !r.IsGraphQL() && !r.ViaTunnel {
					return &emulator.Fault{Kind: emulator.Fault503}
				}
				return nil
			})
			var warnings []string
			warn := func(_, detail string) { warnings = append(warnings, detail) }
			startRouted(t, server, Options{Region: test.region, Warn: warn}).mustCall(t)
			if got := server.Peers()[0].Region; got != test.want || (len(warnings) == 1) != test.warns {
				t.Errorf("got the region %s and the warnings %q", got, warnings)
			}
		})
	}
}

func TestLogHoldsNoKey(t *testing.T) {
	t.Parallel()
	server := startEmulator(t, emulator.Options{})
	var mu sync.Mutex
	var log []string
	r := startRouted(t, server, Options{Transport: UDP, Log: func(_ context.Context, message string) {
		mu.Lock()
		defer mu.Unlock()
		log = append(log, message)
	}})
	r.mustCall(t)
	want := fmt.Sprintf(`The tunnel is open over UDP, as the peer %s in the organization "personal", region iad`, server.Peers()[0].Name)
	r.mustCloseWithoutPeers(t, server)
	if !slices.Equal(log, []string{want}) {
		t.Errorf("the log is %q", log)
	}
}
