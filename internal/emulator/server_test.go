package emulator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestRequestLog(t *testing.T) {
	t.Parallel()
	hooked := make(chan emulator.Request, 3)
	f := start(t, emulator.Options{OnRequest: func(r emulator.Request) { hooked <- r }})
	status, _ := f.Do(http.MethodPost, machines, []byte(`{"config":`+nginx+`}`))
	equal(t, status, 200)
	equal(t, f.post(machines+"?a=b", `{}`).header.Get("fly-request-id") != "", true)
	f.get("/v1/nowhere").is(404)

	log := f.Requests()
	equal(t, len(log), 2)
	equal(t, []string{log[0].Route, log[0].Path, log[0].Query.Get("a"), string(log[0].Body), log[0].Header.Get("Authorization")},
		[]string{"POST /v1/apps/{app}/machines", machines, "b", "{}", "Bearer user"})
	equal(t, []bool{log[0].IsWrite(), log[1].IsWrite()}, []bool{true, false})
	equal(t, []int{(<-hooked).Status, log[0].Status, log[1].Status}, []int{0, 400, 404})
	f.ResetRequests()
	equal(t, len(f.Requests()), 0)

	quiet := start(t, emulator.Options{DisableLog: true})
	quiet.launch(nginx)
	equal(t, len(quiet.Requests()), 0)
}

func TestRouting(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	// Only a POST takes "acme" as a word of the route.
	f.get(web + "/certificates/acme").is(404).lacks("page not found")
	f.get(machines+"/").is(404, "page not found")
	f.get("/v1/apps//machines").is(404, "page not found")
	f.put(machines, "").is(404, "page not found")
}

func TestEveryFault(t *testing.T) {
	t.Parallel()
	statuses := map[string]int{"408": 408, "429": 429, "500": 500, "502-html": 502, "503": 503, "504": 504, "malformed": 200}
	for _, kind := range emulator.FaultKinds() {
		for _, fault := range []emulator.Fault{{Kind: kind}, {Kind: kind, AfterEffect: true}} {
			t.Run(fault.String(), func(t *testing.T) {
				t.Parallel()
				f := start(t, emulator.Options{})
				f.SetFaults(func(emulator.Request) *emulator.Fault { return &fault })
				ctx, giveUp := context.WithCancel(t.Context())
				defer giveUp()
				var request sync.WaitGroup
				var got answer
				var err error
				request.Go(func() { got, err = f.try(ctx, http.MethodPost, machines, `{"config":`+nginx+`}`) })
				eventually(t, "the fault is logged", func() bool { log := f.Requests(); return len(log) == 1 && log[0].Fault != nil })
				if kind == emulator.FaultNoAnswer {
					giveUp()
				}
				request.Wait()

				status, answered := statuses[kind.String()]
				equal(t, err == nil, answered)
				if answered {
					equal(t, got.status, status)
				}
				if kind == emulator.FaultMalformed {
					equal(t, json.Valid([]byte(got.body)), false)
				}
				equal(t, len(f.Machines("web")) == 1, fault.AfterEffect && kind != emulator.Fault429)
				f.SetFaults(nil)
				f.get(web).is(200)
			})
		}
	}
}

func TestMachineFaults(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	_, path := f.seed("started", nginx)
	for kind, want := range map[emulator.FaultKind]answer{
		emulator.FaultConcurrentUpdate: {status: 409, body: "aborted: machine is replacing: concurrent update in progress"},
		emulator.FaultInvalidMachineID: {status: 400, body: "invalid machine ID"},
	} {
		f.SetFaults(func(emulator.Request) *emulator.Fault { return &emulator.Fault{Kind: kind, AfterEffect: true} })
		equal(t, f.post(path+"/stop", "").is(want.status).at("error"), want.body)
		equal(t, f.only().State, "started")
		equal(t, slices.Contains(emulator.FaultKinds(), kind), false)
	}
}

func TestStormFollowsItsSeed(t *testing.T) {
	t.Parallel()
	run := func(seed uint64) (faults []emulator.Fault) {
		storm := emulator.Storm(seed, 0.2)
		for range 1000 {
			if fault := storm(emulator.Request{}); fault != nil {
				faults = append(faults, *fault)
			}
		}
		return faults
	}
	equal(t, run(1), run(1))
	equal(t, fmt.Sprint(run(1)) == fmt.Sprint(run(2)), false)
	equal(t, len(run(1)) > 150 && len(run(1)) < 250, true)
}

func TestRateLimits(t *testing.T) {
	t.Parallel()
	for _, other := range []bool{false, true} {
		f := start(t, emulator.Options{RateLimits: true, Quirks: pick(other, emulator.Quirks{}, emulator.OtherAnswers())})
		_, first := f.seed("started", nginx)
		_, second := f.seed("started", nginx)
		// The limiter refills over time, so at least the burst gets through, and possibly
		// more.
		exhaust := func(path string) (passed int, last answer) {
			for last = f.get(path); last.status != http.StatusTooManyRequests && passed < 50; last = f.get(path) {
				passed++
			}
			return passed, last
		}
		passed, refused := exhaust(machines)
		equal(t, passed >= 3, true)
		equal(t, refused.is(429, "rate limit exceeded").header.Get("Retry-After"), pick(other, "", "1"))
		for _, path := range []string{first, second} {
			passed, refused = exhaust(path)
			equal(t, passed >= 10 && refused.status == 429, true)
		}
		_, last := exhaust(volumes)
		last.is(pick(other, 429, 200))
	}
}

func TestPaging(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{PageSize: 2})
	var want, got []string
	for range 5 {
		id, _ := f.seed("started", nginx)
		want = append(want, id)
	}
	pages := 0
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page := f.get(machines + "?cursor=" + cursor).is(200)
		for _, m := range decode[[]struct{ ID string }](page.body) {
			got = append(got, m.ID)
		}
		cursor = page.header.Get("fly-next-cursor")
	}
	equal(t, got, want)
	equal(t, pages, 3)
	f.get(machines + "?cursor=junk").is(400)
	next := f.get("/v1/orgs/personal/machines?limit=1").is(200, want[0], `"app_name":"web"`).lacks(want[1]).at("next_cursor")
	f.get("/v1/orgs/personal/machines?cursor="+next).is(200, want[1], want[2]).lacks(want[0])
}

func TestLatency(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{Latency: 30 * time.Millisecond})
	before := time.Now()
	f.get(web).is(200)
	equal(t, time.Since(before) >= 30*time.Millisecond, true)
}

// Not parallel, because it looks at every goroutine in the process.
func TestCloseEndsEverything(t *testing.T) {
	mentions := func(texts ...string) (count int) {
		stacks := make([]byte, 1<<22)
		dump := string(stacks[:runtime.Stack(stacks, true)])
		for _, text := range texts {
			count += strings.Count(dump, text)
		}
		return count
	}
	ours := func() int { return mentions("internal/emulator.", "internal/emulator/gateway.") }
	libraries := func() int { return mentions("created by gvisor.dev", "created by golang.zx2c4.com") }
	before := libraries()

	f := start(t, emulator.Options{BootTime: frozen})
	_, key := newKey()
	f.addPeer(`name: "a", pubkey: `+quote(key)).is(200, "peerip")
	path := machines + "/" + f.post(machines, `{"config":`+nginx+`}`).at("id")
	f.ResetRequests()
	f.SetFaults(func(r emulator.Request) *emulator.Fault {
		return pick(r.Path == web, nil, &emulator.Fault{Kind: emulator.FaultNoAnswer})
	})
	failures := make(chan error)
	for _, hung := range []string{web, path + "/wait"} {
		go func() {
			_, err := f.try(t.Context(), http.MethodGet, hung, "")
			failures <- err
		}()
	}
	eventually(t, "both requests arrive", func() bool { return len(f.Requests()) == 2 })
	f.Close()
	for range 2 {
		equal(t, <-failures != nil, true)
	}
	eventually(t, "no goroutine is left", func() bool { return ours() == 0 && libraries() <= before })
	equal(t, len(f.Machines("web")), 1)
}

func BenchmarkStartAndClose(b *testing.B) {
	for b.Loop() {
		must(emulator.Start(emulator.Options{})).Close()
	}
}

func BenchmarkLargeApp(b *testing.B) {
	s := must(emulator.Start(emulator.Options{}))
	defer s.Close()
	must(s.SeedApp(emulator.App{Name: "web"}))
	var id string
	for range 2000 {
		id = must(s.SeedMachine("web", emulator.Machine{Config: []byte(checked)})).ID
	}
	for _, call := range []struct{ name, method, path, body string }{
		{"list", http.MethodGet, machines, ""},
		{"get", http.MethodGet, machines + "/" + id, ""},
		{"create", http.MethodPost, machines, `{"config":` + checked + `}`},
	} {
		b.Run(call.name, func(b *testing.B) {
			for b.Loop() {
				s.Do(call.method, call.path, []byte(call.body))
			}
		})
	}
}
