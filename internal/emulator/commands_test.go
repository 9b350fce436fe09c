package emulator_test

import (
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func commandConfig(variable, words string) string {
	return `{"image":"rails","env":{"` + variable + `":"1"},"restart":{"policy":"no"},"init":{"cmd":` + words + `}}`
}

func TestCommandsHasEachBoot(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		began := time.Now()
		id, path := f.launch(commandConfig("RELEASE_COMMAND", `["migrate"]`))
		f.post(path+"/start", "").is(200)
		f.launch(nginx)
		f.launch(commandConfig("FLY_TEST_COMMAND", `["false"]`))
		commands := f.Commands("web")
		equal(f.t, len(commands), 3)
		equal(f.t, commands[0], emulator.Command{
			MachineID: id, Words: []string{"migrate"}, ImageDigest: f.ImageDigest("rails"), Env: map[string]string{"RELEASE_COMMAND": "1"},
			IsRelease: true, Started: began.Add(time.Second), Ended: began.Add(1500 * time.Millisecond), Succeeded: true,
		})
		equal(f.t, commands[1].MachineID, id)
		equal(f.t, []bool{commands[2].IsRelease, commands[2].IsCheck, commands[2].Succeeded}, []bool{false, true, false})
	})
}

func TestHowACommandEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(f fly, id, path string){
		"exits":   func(f fly, id, _ string) { f.check(f.ExitMachine("web", id, 0)) },
		"killed":  func(f fly, id, _ string) { f.check(f.KillMachine("web", id, 9)) },
		"stopped": func(f fly, _, path string) { f.post(path+"/stop", "").is(200) },
		"deleted": func(f fly, _, path string) { f.delete(path + "?force=true").is(200) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, emulator.Options{}, func(f fly) {
				id, path := f.launch(commandConfig("RELEASE_COMMAND", `["sleep","60"]`))
				equal(f.t, f.Commands("web")[0].Ended.IsZero(), true)
				end(f, id, path)
				f.Settle()
				command := f.Commands("web")[0]
				equal(f.t, []bool{command.Ended.IsZero(), command.Succeeded}, []bool{false, name == "exits"})
			})
		})
	}
}

func TestKillMachine(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		id, path := f.launch(nginx)
		f.refused(f.KillMachine("web", id, 0), "not the number of a signal")
		f.check(f.KillMachine("web", id, 9))
		f.get(path).is(200, `"guest_signal":9`, `"restarting":true`).lacks("exit_code")
		f.refused(f.KillMachine("web", id, 9), "is starting")
		equal(f.t, f.only().Boots, 2)
	})
}

func TestQuickExitRefusesStart(t *testing.T) {
	t.Parallel()
	for _, isOn := range []bool{false, true} {
		simulate(t, emulator.Options{Quirks: emulator.Quirks{QuickExitRefusesStart: isOn}}, func(f fly) {
			_, server := f.seed("stopped", nginx)
			f.post(server+"/start", "").is(200)
			_, job := f.seed("stopped", commandConfig("RELEASE_COMMAND", `["migrate"]`))
			f.post(job+"/start", "").is(pick(isOn, 200, 409), pick(isOn, "previous_state", "machine exited abruptly"))
			f.get(job).is(200, pick(isOn, `"state":"starting"`, `"exit_event"`))
			f.Settle()
			equal(f.t, len(f.Commands("web")), 1)
		})
	}
}

func TestTheShapeOfAnExit(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		_, path := f.launch(`{"image":"emulator/exit-0"}`)
		f.get(path).is(200, pick(other, `"request":{"exit_event"`, `"request":{"MonitorEvent":{"exit_event"`), `"signal":-1,"guest_signal":-1`)
	})
}

func TestStartRefusedAfterStop(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{Quirks: emulator.Quirks{StartRefusedAfterStop: true}}, func(f fly) {
		_, path := f.seed("started", nginx)
		f.post(path+"/stop", "").is(200)
		equal(f.t, f.only().State, "stopped")
		f.post(path+"/start", "").is(412, "refusing to start")
		time.Sleep(time.Second)
		f.post(path+"/start", "").is(200)
	})
}

func TestFailNextLaunches(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		f.FailNextLaunches(1)
		_, path := f.launch(commandConfig("RELEASE_COMMAND", `["migrate"]`))
		equal(f.t, f.story(0), []string{"created/false/api", "launch_failed/false/machine", "destroying/false/machine", "destroyed/false/machine"})
		f.get(path).is(200).lacks("exit_event")
		equal(f.t, len(f.Commands("web")), 0)
		f.launch(nginx)
		equal(f.t, f.states(), []string{"started"})
	})
}
