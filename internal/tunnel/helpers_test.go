package tunnel

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const testToken = "tunnel-test-token"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startEmulator(t testing.TB, options emulator.Options) *emulator.Server {
	t.Helper()
	server, err := emulator.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func clientOptions(server *emulator.Server) fly.Options {
	timing := fly.DefaultTiming()
	timing.RetryMin, timing.RetryMax = time.Millisecond, 20*time.Millisecond
	return fly.Options{
		Token:           must(fly.ParseToken(testToken)),
		Endpoint:        must(fly.ParseEndpoint(server.URL())),
		GraphQLEndpoint: must(fly.ParseGraphQLEndpoint(server.GraphQLURL())),
		RequestTimeout:  fly.DefaultRequestTimeout,
		MaxRetries:      fly.DefaultMaxRetries,
		Timing:          timing,
	}
}

// routed is a tunnel and a client whose Machines API calls go through it.
type routed struct {
	*Tunnel
	client *fly.Client
}

func newRouted(server *emulator.Server, options Options) routed {
	through := clientOptions(server)
	options.Client = fly.New(through)
	tunnel := New(options)
	through.Route, through.Endpoint = tunnel, must(fly.ParseEndpoint(fly.InternalEndpoint))
	return routed{tunnel, fly.New(through)}
}

func startRouted(t testing.TB, server *emulator.Server, options Options) routed {
	r := newRouted(server, options)
	t.Cleanup(func() { _ = r.release() })
	return r
}

func (r routed) release() error {
	defer r.client.Close()
	defer r.options.Client.Close()
	return r.Close()
}

func (r routed) call(ctx context.Context) error {
	_, err := r.client.ListRegions(ctx)
	return err
}

func (r routed) mustCall(t testing.TB) {
	t.Helper()
	if err := r.call(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func (r routed) mustCloseWithoutPeers(t testing.TB, server *emulator.Server) {
	t.Helper()
	if err := r.Close(); err != nil {
		t.Errorf("Close: %v", err)
	}
	if peers := server.Peers(); len(peers) > 0 {
		t.Errorf("peers remain: %+v", peers)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// failFirst breaks the first request for a route.
func failFirst(route string, fault emulator.Fault) func(emulator.Request) *emulator.Fault {
	var done atomic.Bool
	return func(r emulator.Request) *emulator.Fault {
		if r.Route == route && !done.Swap(true) {
			return &fault
		}
		return nil
	}
}

func countRequests(server *emulator.Server, route string) (count int) {
	for _, r := range server.Requests() {
		if r.Route == route {
			count++
		}
	}
	return count
}
