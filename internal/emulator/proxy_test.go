package emulator_test

import (
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// proxied returns a config whose primary region is iad and whose service has the given keys.
func proxied(keys string) string {
	return `{"image":"nginx","env":{"PRIMARY_REGION":"iad"},"services":[{"internal_port":80,"ports":[{"port":80}],"checks":[{"type":"tcp"}],` + keys + `}]}`
}

func (f fly) states() (states []string) {
	for _, m := range f.Machines("web") {
		states = append(states, m.State)
	}
	return states
}

func TestAutostopAfter(t *testing.T) {
	t.Parallel()
	for _, after := range []time.Duration{0, time.Minute} {
		simulate(t, emulator.Options{AutostopAfter: after}, func(f fly) {
			_, stopped := f.seed("started", strings.Replace(proxied(`"autostop":"stop"`), "nginx", "emulator/unhealthy", 1))
			_, suspended := f.seed("started", proxied(`"autostop":"suspend"`))
			f.seed("started", proxied(`"autostop":"off"`))
			_, restarted := f.seed("started", proxied(`"autostop":true`))
			f.Settle()
			time.Sleep(50 * time.Second)
			f.post(restarted+"/restart", "").is(200)
			equal(f.t, f.states(), []string{"started", "started", "started", "restarting"})
			time.Sleep(20 * time.Second)
			if after == 0 {
				equal(f.t, f.states(), []string{"started", "started", "started", "started"})
				return
			}
			equal(f.t, f.states(), []string{"stopped", "suspended", "started", "started"})
			f.get(stopped).is(200, `"status":"stopping","source":"proxy"`, `"requested_stop":true`)
			f.get(suspended).is(200, `"status":"suspending","source":"proxy"`)
		})
	}
}

func TestAutostopKeepsTheMinimumInThePrimaryRegion(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{AutostopAfter: time.Minute}, func(f fly) {
		add := func(region string) {
			must(f.SeedMachine("web", emulator.Machine{Region: region, Config: []byte(proxied(`"autostop":true,"min_machines_running":1`))}))
		}
		add("iad")
		add("iad")
		add("ams")
		time.Sleep(time.Hour + time.Second)
		equal(f.t, f.states(), []string{"stopped", "started", "stopped"})
		add("iad")
		time.Sleep(time.Hour)
		equal(f.t, f.states(), []string{"stopped", "stopped", "stopped", "started"})
	})
}

func TestAutostopAndAutostart(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		id, path := f.seed("started", proxied(`"autostop":"suspend","autostart":true`))
		before := len(f.History("web"))
		equal(f.t, f.Autostart("web", id) != nil, true)
		f.check(f.Autostop("web", id))
		f.Settle()
		equal(f.t, f.Autostop("web", id) != nil, true)
		f.check(f.Autostart("web", id))
		f.Settle()
		equal(f.t, f.events(path)[1], "start/starting/proxy")
		equal(f.t, f.story(before), []string{
			"suspending/false/proxy", "suspended/false/machine", "starting/false/proxy", "started/false/machine", "started/true/machine",
		})

		running, _ := f.seed("started", proxied(`"autostart":true`))
		manual, _ := f.seed("stopped", proxied(`"autostop":true`))
		cordoned, cordonedPath := f.seed("stopped", proxied(`"autostart":true`))
		f.post(cordonedPath+"/cordon", "").is(200)
		equal(f.t, f.Autostop("web", running) != nil, true)
		equal(f.t, f.Autostart("web", manual) != nil, true)
		equal(f.t, f.Autostart("web", cordoned) != nil, true)
	})
}

func TestALeaseKeepsTheProxyAway(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{AutostopAfter: time.Minute}, func(f fly) {
		id, _ := f.seed("started", sleepy)
		f.check(f.HoldLease("web", id, "someone", 90*time.Second))
		f.refused(f.Autostop("web", id), "lease currently held by someone")
		time.Sleep(80 * time.Second)
		equal(f.t, f.only().State, "started")
		time.Sleep(time.Minute)
		equal(f.t, f.only().State, "stopped")

		f.check(f.HoldLease("web", id, "someone", time.Minute))
		f.refused(f.Autostart("web", id), "lease currently held by someone")
		time.Sleep(time.Minute)
		f.check(f.Autostart("web", id))
		equal(f.t, f.only().State, "started")
	})
}

func TestTheProxyWakesOnlyThroughAServiceWithPorts(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		const services = `[{"internal_port":80,"autostart":true},{"internal_port":81,"ports":[{"port":81}]}]`
		id, _ := f.seed("stopped", `{"image":"nginx","services":`+services+`}`)
		f.refused(f.Autostart("web", id), "no service with autostart and ports")
		equal(f.t, f.only().CanServe, false)
	})
}

func TestARequestToFlycastWakesAMachineIfNoneServes(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		_, caller := f.seed("started", nginx)
		leased, _ := f.seed("stopped", sleepy)
		f.check(f.HoldLease("web", leased, "someone", time.Hour))
		f.seed("stopped", sleepy)
		f.seed("stopped", sleepy)
		request := func() []string {
			f.post(caller+"/exec", `{"cmd":"curl http://web.flycast/"}`).is(200)
			f.Settle()
			return f.states()[1:]
		}
		equal(f.t, request(), []string{"stopped", "stopped", "stopped"})
		must(f.SeedIP("web", emulator.IP{Type: "private_v6"}))
		equal(f.t, request(), []string{"stopped", "started", "stopped"})
		equal(f.t, request(), []string{"stopped", "started", "stopped"})
	})
}
