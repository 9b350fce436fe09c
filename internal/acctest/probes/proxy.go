package probes

import "net/http"

const wakeable = `"services": [{"protocol": "tcp", "internal_port": 80, "autostart": true, "ports": [{"port": 80, "handlers": ["http"]}]}],`

func proxyProbes() []Probe {
	return []Probe{
		fact("Does a lease keep the proxy from starting a machine?", "yes", func(l *lab) string {
			l.post(l.app()+"/ip_assignments", `{"type": "private_v6"}`).must()
			sleeper := l.machine(wakeable)
			caller, _ := l.create(l.spec("", ""))
			l.await(caller, "started")
			// The request comes from inside the app, so that the probe needs no public address.
			wakes := func() bool {
				l.post(caller+"/exec", `{"command": ["curl", "--silent", "--max-time", "10", "http://$APP.flycast/"], "timeout": 20}`).must()
				l.sleep(l.options.Settle / 3)
				return l.get(sleeper).must().text("state") != "stopped"
			}

			// Without this control, a request that never reached the proxy would look like the work of the lease.
			l.stop(sleeper)
			l.until("the proxy to start a machine that has no lease", waitLimit, wakes)
			l.await(sleeper, "started")
			l.stop(sleeper)
			l.sleep(l.options.Settle / 3)

			nonce := l.post(sleeper+"/lease?ttl=60", `{"ttl": 60}`).must().text("data.nonce")
			wokeUnderLease := wakes()
			release := l.sendTo(http.MethodDelete, l.account.Machines.String()+sleeper+"/lease", "", http.Header{"Fly-Machine-Lease-Nonce": {nonce}})
			release.must() // The lease must have lasted until now.
			return yesOrNo(!wokeUnderLease)
		}),
	}
}
