package machine

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
)

const (
	appName  = "shop"
	bootTime = time.Second
)

// world is a Manager with the real client and timing, and an emulator on a fake clock.
// It is for tests of what reaches Fly, which scripted replies cannot tell.
type world struct {
	*Manager
	t   *testing.T
	ctx context.Context
	fly *emulator.Server
}

// roundTripHook stands between the client and the emulator.
type roundTripHook func(request *http.Request, next http.RoundTripper) (*http.Response, error)

type hookedTransport struct {
	hook roundTripHook
	next http.RoundTripper
}

func (h hookedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if h.hook == nil {
		return h.next.RoundTrip(request)
	}
	return h.hook(request, h.next)
}

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func simulate(t *testing.T, options emulator.Options, hook roundTripHook, test func(world)) {
	options.InMemory, options.BootTime = true, bootTime
	synctest.Test(t, func(t *testing.T) {
		server := orPanic(emulator.Start(options))
		defer server.Close()
		orPanic(server.SeedApp(emulator.App{Name: appName}))
		client := fly.New(fly.Options{
			Token:           orPanic(fly.ParseToken("token")),
			Endpoint:        orPanic(fly.ParseEndpoint(server.URL())),
			GraphQLEndpoint: orPanic(fly.ParseGraphQLEndpoint(server.GraphQLURL())),
			MaxRetries:      policy.MaxRetries,
			Timing:          policy.Timing,
			Transport:       hookedTransport{hook, server.Transport()},
		})
		defer client.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		test(world{New(client, policy, volume.New(client, policy), DefaultCrashWatch), t, ctx, server})
	})
}

func (w world) seed(state, config string) fly.Machine {
	seeded := orPanic(w.fly.SeedMachine(appName, emulator.Machine{State: state, Config: []byte(config)}))
	return fly.Machine{ID: seeded.ID}
}

func (w world) create(request fly.MachineRequest, state fly.State) (fly.Machine, error) {
	machine, err := w.Create(w.ctx, Spec{App: appName, CreateID: request.Name, Request: request})
	if err != nil {
		return machine, err
	}
	return w.AwaitCreated(w.ctx, appName, machine, state, Health{WaitFor: WaitStarted})
}

// costs checks that an operation succeeds within a number of requests, and within a time on the fake clock.
func (w world) costs(what string, requests int, limit time.Duration, operation func() error) {
	w.t.Helper()
	before, started := len(w.fly.Requests()), time.Now()
	err := operation()
	sent, took := len(w.fly.Requests())-before, time.Since(started)
	if err != nil || sent > requests || took > limit {
		w.t.Errorf("%s took %d requests and %s, want at most %d and %s; its error is %v", what, sent, took, requests, limit, err)
	}
}

// wantError checks that an error has a text, or that there is none if the text is empty.
func (w world) wantError(err error, text string) {
	w.t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		w.t.Errorf("got the error %v, want %q", err, text)
	}
}
