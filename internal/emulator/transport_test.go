package emulator_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestFaultsInMemory(t *testing.T) {
	t.Parallel()
	statuses := map[string]int{"408": 408, "429": 429, "500": 500, "502-html": 502, "503": 503, "504": 504, "malformed": 200, "cut-off": 200}
	failures := map[string]error{"dropped": io.EOF, "no-answer": context.DeadlineExceeded, "cut-off": io.ErrUnexpectedEOF}
	for _, kind := range emulator.FaultKinds() {
		for _, fault := range []emulator.Fault{{Kind: kind}, {Kind: kind, AfterEffect: true}} {
			t.Run(fault.String(), func(t *testing.T) {
				simulate(t, emulator.Options{}, func(f fly) {
					f.SetFaults(func(emulator.Request) *emulator.Fault { return &fault })
					ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
					defer cancel()
					got, err := f.try(ctx, http.MethodPost, machines, `{"config":`+nginx+`}`)
					equal(f.t, errors.Is(err, failures[kind.String()]), true)
					equal(f.t, got.status, statuses[kind.String()])
					equal(f.t, len(f.Machines("web")) == 1, fault.AfterEffect && kind != emulator.Fault429)
				})
			})
		}
	}
}

func TestCancelledRequestInMemory(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{Latency: 10 * time.Second}, func(f fly) {
		handedOver := 0
		traced := httptrace.WithClientTrace(f.t.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { handedOver++ }})
		ctx, cancel := context.WithTimeout(traced, time.Second)
		defer cancel()
		before := time.Now()
		// The second request is not sent, because its context has ended by then.
		for range 2 {
			_, err := f.try(ctx, http.MethodPost, machines, `{"config":`+nginx+`}`)
			equal(f.t, errors.Is(err, context.DeadlineExceeded), true)
		}
		equal(f.t, time.Since(before), time.Second)
		equal(f.t, len(f.Machines("web")), 0)
		time.Sleep(time.Minute)
		equal(f.t, []int{handedOver, len(f.Machines("web"))}, []int{1, 1})
	})
}

// The bubble fails the test if a goroutine is left.
func TestCloseEndsRequestsInMemory(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{BootTime: frozen}, func(f fly) {
		path := machines + "/" + f.post(machines, `{"config":`+nginx+`}`).at("id")
		f.SetFaults(func(r emulator.Request) *emulator.Fault {
			return pick(r.Path == web, nil, &emulator.Fault{Kind: emulator.FaultNoAnswer})
		})
		failures := make(chan error, 3)
		request := func(path string) {
			_, err := f.try(f.t.Context(), http.MethodGet, path, "")
			failures <- err
		}
		go request(web)
		go request(path + "/wait")
		synctest.Wait()
		equal(f.t, len(failures), 0)
		f.Close()
		request(path)
		for range 3 {
			equal(f.t, <-failures != nil, true)
		}
	})
}

func TestInMemoryHasNoGateway(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		equal(f.t, f.URL(), "http://127.0.0.1:1")
		equal(f.t, f.get(web).is(200).header.Get("fly-request-id") != "", true)
		_, key := newKey()
		f.addPeer(`name: "a", pubkey: `+quote(key)).is(200, "no WireGuard gateway")
		equal(f.t, f.Leftovers(), []string{"app web"})
	})
}

func BenchmarkInMemory(b *testing.B) {
	s := must(emulator.Start(emulator.Options{InMemory: true}))
	defer s.Close()
	s.SetFaults(func(emulator.Request) *emulator.Fault { return nil })
	must(s.SeedApp(emulator.App{Name: "web"}))
	id := must(s.SeedMachine("web", emulator.Machine{Config: []byte(checked)})).ID
	if err := s.HoldLease("web", id, "owner", time.Hour); err != nil {
		b.Fatal(err)
	}
	for _, call := range []struct{ name, method, path string }{
		{"poll", http.MethodGet, ""},
		{"renew", http.MethodPost, "/lease?ttl=3600"},
	} {
		b.Run(call.name, func(b *testing.B) {
			request := must(http.NewRequestWithContext(b.Context(), call.method, s.URL()+machines+"/"+id+call.path, nil))
			request.Header = http.Header{"Authorization": {"Bearer user"}, "Fly-Machine-Lease-Nonce": {s.Leases()[0].Nonce}}
			b.ReportAllocs()
			for b.Loop() {
				response, err := s.Transport().RoundTrip(request)
				if err != nil || response.StatusCode >= 300 {
					b.Fatal(response, err)
				}
				_ = response.Body.Close()
				s.ResetRequests()
			}
		})
	}
}
