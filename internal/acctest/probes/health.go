package probes

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const withCheck = `"checks": {"up": {"type": "tcp", "port": 80, "interval": "15s", "timeout": "2s"}},`

// monitoredExit is one of the two places in an event that may hold an exit.
const monitoredExit = "request.MonitorEvent.exit_event"

func isPassing(machine reply) bool { return machine.text("checks.0.status") == "passing" }

// healthyMachine returns the series' main machine, once its check passes.
func (l *lab) healthyMachine() string {
	machine := l.machine(withCheck)
	l.until("the check to pass", waitLimit, func() bool { return isPassing(l.get(machine)) })
	return machine
}

func healthProbes() []Probe {
	return []Probe{
		whether("MetadataResetsChecks", "Does a write of metadata reset a machine's checks?", func(l *lab) bool {
			machine := l.healthyMachine()
			l.post(machine+"/metadata/probe", `{"value": "1"}`).must()
			for started := time.Now(); time.Since(started) < l.options.Settle/3; l.sleep(poll) {
				if !isPassing(l.get(machine).must()) {
					return true
				}
			}
			return false
		}),
		whether("StaleChecks", "Does a new version show the former one's passing check?", func(l *lab) bool {
			machine := l.healthyMachine()
			former := l.get(machine).must().text("checks.0.updated_at")
			isStale := func(seen reply) bool { return isPassing(seen) && seen.text("checks.0.updated_at") == former }
			// Nothing listens on this port, so the new version's own result differs.
			update := l.post(machine, l.spec(`"checks": {"up": {"type": "tcp", "port": 81, "interval": "15s", "timeout": "2s"}},`, "")).must()
			return isStale(l.awaitVersion(machine, update)) || isStale(update)
		}),
		fact("What does the exit event of a stop say?", "requested", func(l *lab) string { return describeExit(l.stop(l.machine(withCheck))) }),
		whether("ExitInMonitorEvent", "Does an exit event hold the exit under MonitorEvent?", func(l *lab) bool {
			events := l.stop(l.machine(withCheck)).list("events")
			return slices.ContainsFunc(events, func(event reply) bool { return event.has(monitoredExit) })
		}),
	}
}

func exitProbes() []Probe {
	ends := func(command string) func(*lab) string {
		return func(l *lab) string {
			machine, _ := l.create(l.spec(fmt.Sprintf(`"init": {"exec": [%q]}, "restart": {"policy": "no"},`, command), ""))
			var last reply
			l.until("the process to end", waitLimit, func() bool {
				last = l.get(machine)
				return last.text("state") == "stopped" && describeExit(last) != ""
			})
			return describeExit(last)
		}
	}
	return []Probe{
		fact("What does the exit event of a process that fails say?", "code 1", ends("/bin/false")),
		fact("What does the exit event of a process that succeeds say?", "code 0", ends("/bin/true")),
		ask("QuickExitRefusesStart", "What does the start of a process that ends at once give?", "200", "409", func(l *lab) string {
			machine, _ := l.create(l.spec(`"init": {"exec": ["/bin/true"]}, "restart": {"policy": "no"},`, ""))
			l.await(machine, "stopped")
			l.sleep(l.options.Settle / 3) // Any machine may refuse a start just after its stop.
			return l.post(machine+"/start", "").status()
		}),
	}
}

// describeExit describes a machine's newest exit event, and returns "" if it has none.
func describeExit(machine reply) string {
	events := machine.list("events")
	i := slices.IndexFunc(events, func(event reply) bool { return event.text("type") == "exit" })
	if i < 0 {
		return ""
	}
	exit := reply{value: events[i].at(monitoredExit)}
	if exit.value == nil {
		exit.value = events[i].at("request.exit_event")
	}
	switch {
	case exit.value == nil:
		return "nothing"
	case exit.text("requested_stop") == "true":
		return "requested"
	}
	return "code " + cmp.Or(exit.text("exit_code"), "0")
}
