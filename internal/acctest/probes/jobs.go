package probes

import "strings"

// jobProbes ask about what tasks and schedules rely on.
func jobProbes() []Probe {
	const runsOnce = `"init": {"cmd": ["true"]}, "restart": {"policy": "no"},`
	return []Probe{
		fact("Does the list with include_deleted show how a destroyed machine's command ended, while it has the machine?", "yes", func(l *lab) string {
			machine, _ := l.create(l.spec(runsOnce+`"metadata": {"probe": "ended"},`, ""))
			l.until("the command to end", waitLimit, func() bool { return strings.Contains(string(l.get(machine).Body), `"exit_event"`) })
			l.remove(machine + "?force=true").must()
			l.sleep(l.options.Settle)
			listed := l.get(l.app() + "/machines?include_deleted=true&metadata.probe=ended").must()
			return yesOrNo(strings.Contains(string(listed.Body), `"exit_event"`) || !strings.Contains(string(listed.Body), `"id"`))
		}),
		fact("Does a scheduled machine take an update with skip_launch, and stay at rest?", "yes", func(l *lab) string {
			const scheduled = runsOnce + `"schedule": "monthly",`
			machine, _ := l.create(l.spec(scheduled, ""))
			l.until("the first run to end", waitLimit, func() bool { return strings.Contains(string(l.get(machine).Body), `"exit_event"`) })
			l.await(machine, "stopped")
			starts := func() int { return strings.Count(string(l.get(machine).must().Body), `"type":"start"`) }
			before := starts()
			l.post(machine, l.spec(scheduled+`"env": {"V": "2"},`, `"skip_launch": true,`)).must()
			l.sleep(l.options.Settle)
			return yesOrNo(starts() <= before && l.get(machine).text("config.schedule") == "monthly")
		}),
	}
}
