package emulator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

var sleepy = proxied(`"autostop":"stop","autostart":true`)

// wantCanServe checks that every view of the app's only machine gives the same answer.
func (f fly) wantCanServe(want bool) {
	f.t.Helper()
	history := f.History("web")
	got := []bool{f.Machines("web")[0].CanServe, f.CanServe("web", ""), history[len(history)-1].CanServe}
	equal(f.t, got, []bool{want, want, want})
}

func TestWhatKeepsASleepingMachineFromServing(t *testing.T) {
	t.Parallel()
	for name, set := range map[string]func(f fly, id string, on bool){
		"a lease":             func(f fly, id string, on bool) { f.check(f.HoldLease("web", id, "someone", pick(on, 0, time.Hour))) },
		"a cordon":            func(f fly, id string, on bool) { f.post(machines+"/"+id+pick(on, "/uncordon", "/cordon"), "") },
		"a full host":         func(f fly, id string, on bool) { f.check(f.SetHostFull("web", id, on)) },
		"a disabled host":     func(f fly, id string, on bool) { f.check(f.SetHostDisabled("web", id, on)) },
		"an unreachable host": func(f fly, id string, on bool) { f.check(f.SetHostUnreachable("web", id, on)) },
		"a broken image":      func(f fly, _ string, on bool) { f.BreakImage("nginx", pick(on, "", "emulator/unhealthy")) },
		"a silent check":      func(f fly, _ string, on bool) { f.SilenceCheck("servicecheck-00-tcp-80", on) },
		"a bad secret": func(f fly, _ string, on bool) {
			f.post(secrets+"/A", pick(on, `{"value":"1"}`, `{"value":"emulator/crash"}`))
		},
		"an update that fails": func(f fly, id string, on bool) {
			if on {
				f.post(machines+"/"+id, `{"config":{"image":"emulator/unpullable"}}`).is(200)
			} else {
				f.Settle()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, emulator.Options{Quirks: emulator.Quirks{StartLoadsSecrets: true}}, func(f fly) {
				id, _ := f.seed("stopped", sleepy)
				f.wantCanServe(true)
				set(f, id, true)
				f.wantCanServe(false)
				set(f, id, false)
				f.wantCanServe(true)
			})
		})
	}
}

func TestCanServeByGroup(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		f.seed("started", `{"image":"nginx","env":{"RELEASE_COMMAND":"1"},"init":{"cmd":["sleep","60"]}}`)
		f.seed("stopped", `{"image":"nginx","metadata":{"fly_process_group":"stopped"}}`)
		equal(f.t, f.CanServe("web", ""), false)
		id, _ := f.seed("started", `{"image":"nginx","metadata":{"fly_process_group":"app"}}`)
		f.check(f.HoldLease("web", id, "someone", time.Hour))
		f.seed("started", `{"image":"nginx","metadata":{"terraform_group":"api"}}`)
		for group, want := range map[string]bool{"": true, "app": true, "api": true, "stopped": false, "absent": false} {
			equal(f.t, f.CanServe("web", group), want)
		}
	})
}

func TestHistoryOfALease(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		_, path := f.seed("suspended", sleepy)
		began, before := time.Now(), len(f.History("web"))
		lease := func() fly {
			return f.with("Fly-Machine-Lease-Nonce", f.post(path+"/lease", `{"ttl":10}`).is(201).at("data", "nonce"))
		}
		lease().delete(path + "/lease").is(200)
		holder := lease()
		time.Sleep(5 * time.Second)
		holder.post(path+"/lease", `{"ttl":10}`).is(201)
		time.Sleep(time.Minute)
		var got []string
		for _, e := range f.History("web")[before:] {
			got = append(got, fmt.Sprintf("%s leased=%t serves=%t", e.Time.Sub(began), e.Leased, e.CanServe))
		}
		equal(f.t, got, []string{
			"0s leased=true serves=false", "0s leased=false serves=true", "0s leased=true serves=false", "15s leased=false serves=true",
		})

		before = len(f.History("web"))
		f.post(machines, `{"lease_ttl":10,"config":`+nginx+`}`).is(200)
		equal(f.t, f.History("web")[before].Leased, true)
	})
}
