package probes

import (
	"fmt"
	"net/http"
	"time"
)

func configProbes() []Probe {
	// The machines are never launched, and only their echo is read.
	echo := func(l *lab, config string) reply {
		_, created := l.create(fmt.Sprintf(`{"skip_launch": true, "region": %q, "config": {"image": "nginx:1.27", %s}}`, l.options.Region, config))
		return created
	}
	var plain reply
	echoOfPlain := func(l *lab) reply {
		l.keep("plain", func() string {
			plain = echo(l, smallest+`, "services": [{"protocol": "tcp", "internal_port": 80, "checks": [{"type": "tcp", "interval": "5m", "timeout": "2s"}]}]`)
			return ""
		})
		return plain
	}
	return []Probe{
		whether("FillRestart", "Is an omitted restart policy echoed with its default?", func(l *lab) bool { return echoOfPlain(l).text("config.restart.policy") != "" }),
		whether("NormalizeImage", "Is an image echoed with its registry spelt out?", func(l *lab) bool { return echoOfPlain(l).text("config.image") != "nginx:1.27" }),
		whether("EchoEmptyDNS", "Is an omitted dns echoed as {}?", func(l *lab) bool { return echoOfPlain(l).has("config.dns") }),
		ask("ClampCheckDurations", "How is a service check's interval of 5m echoed?", "5m0s", "1m0s", func(l *lab) string {
			return echoOfPlain(l).text("config.services.0.checks.0.interval")
		}),
		whether("FillGuest", "Is a partial guest echoed with its defaults?", func(l *lab) bool { return echo(l, `"guest": {"memory_mb": 256}`).text("config.guest.cpu_kind") != "" }),
		whether("ExpandSize", "Is a size preset echoed as a guest?", func(l *lab) bool { return echo(l, `"size": "shared-cpu-1x"`).has("config.guest") }),
		ask("SkipLaunchRestsCreated", "In which state does an unlaunched machine rest?", "stopped", "created", func(l *lab) string {
			machine := l.app() + "/machines/" + echoOfPlain(l).text("id")
			for started := time.Now(); time.Since(started) < 4*l.options.Settle && l.get(machine).text("state") != "stopped"; {
				l.sleep(time.Second)
			}
			return l.get(machine).must().text("state")
		}),
	}
}

func lifeProbes() []Probe {
	return []Probe{
		whether("NewMachineHidden", "Does a read just after a machine's create give 404?", func(l *lab) bool {
			machine, _ := l.create(l.spec("", `"name": "main",`))
			l.kept["machine"] = machine
			return l.get(machine).Status == http.StatusNotFound
		}),
		fact("In which state is a new machine when a wait for any state of rest returns?", "started", func(l *lab) string {
			const atRest = "state=started&state=stopped&state=suspended&state=failed&state=destroyed&state=settled"
			machine, created := l.create(l.spec("", ""))
			l.until("the wait to return", waitLimit, func() bool {
				return l.get(machine + "/wait?" + atRest + "&instance_id=" + created.text("instance_id")).isOK()
			})
			return l.get(machine).must().text("state")
		}),
		ask("DuplicateNameIs422", "What does a machine name that is taken give?", "409", "422", func(l *lab) string {
			l.await(l.machine(""), "started")
			return l.post(l.app()+"/machines", l.spec("", `"name": "main",`)).status()
		}),
		ask("ConflictsAre412", "What does an update with a stale current_version give?", "409", "412", func(l *lab) string {
			machine := l.machine("")
			stale := l.get(machine).must().text("instance_id")
			l.awaitVersion(machine, l.post(machine, l.spec(`"env": {"V": "2"},`, "")).must())
			return l.post(machine, l.spec("", fmt.Sprintf(`"current_version": %q,`, stale))).status()
		}),
		ask("UnpullableUpdateFails", "What does an update whose image cannot be pulled leave?", "200, and the former version started", "200, and the new version failed", func(l *lab) string {
			return l.afterUpdateTo(l.pushBrokenImage(l.account.Token.RegistryPassword()))
		}),
		whether("NameFreedAtDelete", "Is a machine's name free while it is being destroyed?", func(l *lab) bool {
			machine := l.machine("")
			l.remove(machine + "?force=true").must()
			isFree := l.post(l.app()+"/machines", l.spec("", `"name": "main", "skip_launch": true,`)).isOK()
			if isFree && l.get(machine).text("state") != "destroying" {
				skip("the machine was destroyed too quickly to tell")
			}
			return isFree
		}),
		ask("PruneDestroyed", "What does a read of a machine give just after it is destroyed?", "200", "404", func(l *lab) string {
			var last reply
			l.until("the machine to be destroyed", waitLimit, func() bool {
				last = l.get(l.machine(""))
				return last.Status == http.StatusNotFound || last.text("state") == "destroyed"
			})
			return last.status()
		}),
	}
}

// afterUpdateTo gives the main machine an image that cannot run, and describes what is left.
func (l *lab) afterUpdateTo(image string) string {
	machine := l.machine("")
	former := l.await(machine, "started").text("instance_id")
	update := l.post(machine, fmt.Sprintf(`{"config": {"image": %q, %s}}`, image, smallest))
	// A read of the former version proves nothing yet, because reads lag.
	version := update.text("instance_id")
	l.until("the update to end", waitLimit, func() bool {
		if !update.isOK() || l.get(machine+"/wait?state=failed&timeout=5&version="+version+"&instance_id="+version).isOK() {
			return true
		}
		now := l.get(machine)
		return now.text("instance_id") == version && (now.text("state") == "started" || now.text("state") == "stopped")
	})
	l.sleep(l.options.Settle / 3)
	last := l.get(machine).must()
	if last.text("instance_id") == former {
		return update.status() + ", and the former version " + last.text("state")
	}
	return update.status() + ", and the new version " + last.text("state")
}

func powerProbes() []Probe {
	return []Probe{
		ask("StartRefusesStarted", "What does a start of a started machine give?", "200", "412", func(l *lab) string { return l.post(l.machine("")+"/start", "").status() }),
		whether("SettledNeverAnswers", "Does a wait for `settled` time out on a started machine?", func(l *lab) bool {
			machine := l.machine("")
			version := l.await(machine, "started").text("instance_id")
			var wait reply
			l.until("an answer to the wait", waitLimit, func() bool {
				wait = l.get(machine + "/wait?state=settled&timeout=5&instance_id=" + version)
				return wait.Status < http.StatusInternalServerError
			})
			if wait.Status == http.StatusRequestTimeout {
				return true
			}
			wait.must()
			return false
		}),
		ask("WaitStoppedNeedsVersion", "What does a wait for `stopped` give without a version?", "200", "400", func(l *lab) string {
			l.stop(l.machine(""))
			return l.get(l.machine("") + "/wait?state=stopped&timeout=5").status()
		}),
		ask("StartRefusedAfterStop", "What does a start give as soon as a machine reads stopped?", "200", "412", func(l *lab) string {
			machine, _ := l.create(l.spec("", ""))
			l.await(machine, "started")
			l.stop(machine)
			return l.post(machine+"/start", "").status()
		}),
		ask("UpdateStartsStopped", "In which state is a stopped machine after an update?", "stopped", "started", func(l *lab) string {
			machine := l.machine("")
			l.stop(machine)
			l.awaitVersion(machine, l.post(machine, l.spec(`"env": {"V": "2"},`, "")).must())
			l.sleep(l.options.Settle)
			return l.get(machine).must().text("state")
		}),
		ask("StartRefusesScheduled", "What does a start of a stopped machine with a schedule give?", "200", "412", func(l *lab) string {
			machine, _ := l.create(l.spec(`"schedule": "monthly",`, ""))
			l.await(machine, "started")
			l.stop(machine)
			l.sleep(l.options.Settle / 3) // Any machine may refuse a start just after its stop.
			return l.post(machine+"/start", "").status()
		}),
	}
}

func leaseProbes() []Probe {
	withNonce := func(l *lab, method, path, body string) reply {
		return l.sendTo(method, l.account.Machines.String()+l.machine("")+path, body, http.Header{"Fly-Machine-Lease-Nonce": {l.kept["nonce"]}})
	}
	// lasts takes a lease, and returns for how long Fly says that it lasts, to the nearest of some lengths.
	lasts := func(l *lab, query, body string) time.Duration {
		withNonce(l, http.MethodDelete, "/lease", "")
		lease := l.post(l.machine("")+"/lease"+query, body).must()
		l.kept["nonce"] = lease.text("data.nonce")
		expiry, _ := lease.at("data.expires_at").(float64)
		now, err := http.ParseTime(lease.Header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		return time.Unix(int64(expiry), 0).Sub(now).Round(5 * time.Second)
	}
	return []Probe{
		whether("DocumentedSpellingsOnly", "Is a lease's ttl in the query ignored?", func(l *lab) bool { return lasts(l, "?ttl=50", "{}") != 50*time.Second }),
		ask("ShortLeases", "How long does a lease of 120 s last?", "2m0s", "1m0s", func(l *lab) string { return lasts(l, "?ttl=120", `{"ttl": 120}`).String() }),
		fact("What does a second lease give?", "409", func(l *lab) string { return l.post(l.machine("")+"/lease", `{"ttl": 5}`).status() }),
		fact("Is an update without the nonce refused?", "yes", func(l *lab) string { return yesOrNo(!l.post(l.machine(""), l.spec("", "")).isOK()) }),
		fact("Does a lease last through its holder's update?", "yes", func(l *lab) string {
			l.awaitVersion(l.machine(""), withNonce(l, http.MethodPost, "", l.spec(`"env": {"V": "2"},`, "")).must())
			return yesOrNo(!l.post(l.machine("")+"/lease", `{"ttl": 5}`).isOK())
		}),
		fact("Does a renewal keep the nonce?", "yes", func(l *lab) string {
			lasts(l, "?ttl=10", `{"ttl": 10}`)
			return yesOrNo(withNonce(l, http.MethodPost, "/lease?ttl=2", `{"ttl": 2}`).must().text("data.nonce") == l.kept["nonce"])
		}),
		fact("Can a lease be taken once the last one has expired?", "yes", func(l *lab) string {
			l.sleep(4 * time.Second)
			return yesOrNo(l.post(l.machine("")+"/lease?ttl=1", `{"ttl": 1}`).isOK())
		}),
	}
}
