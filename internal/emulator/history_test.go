package emulator_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// story returns the history from an index on, as state/serving/cause.
func (f fly) story(from int) (lines []string) {
	for _, e := range f.History("web")[from:] {
		lines = append(lines, fmt.Sprintf("%s/%t/%s", e.State, e.Serving, e.Cause))
	}
	return lines
}

func TestHistory(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		f.post(secrets+"/A", `{"value":"1"}`).is(200)
		id, path := f.launch(checked)
		f.post(path+"/uncordon", "").is(200)
		f.post(path+"/metadata/a", `{"value":"x"}`).is(204)
		f.Do("DELETE", path+"/metadata/a", nil)
		f.check(f.SetHostUnreachable("web", id, true))
		equal(f.t, f.story(0), []string{
			"created/false/api", "starting/false/machine", "started/false/machine", "started/true/machine",
			"started/true/api", "started/true/outside", "started/false/outside",
		})
		history, m := f.History("web"), f.only()
		equal(f.t, history[4], emulator.MachineEvent{
			Time: history[3].Time, MachineID: id, Region: "iad", InstanceID: m.InstanceID, State: "started", ImageDigest: m.ImageDigest,
			Name: m.Name, Config: history[4].Config, CanServe: true,
			Metadata: map[string]string{"a": "x"}, Secrets: map[string]string{"A": "1"},
			Healthy: true, Serving: true, Cause: emulator.CauseAPI, Authorization: "Bearer user",
		})
		equal(f.t, answer{body: string(history[4].Config)}.at("metadata", "a"), "x")
		equal(f.t, history[5].Config, m.Config)
		equal(f.t, history[5].Authorization, "")
		equal(f.t, history[6].Unreachable, true)
	})
}

func TestHistoryNamesTheRequestThatEndsService(t *testing.T) {
	t.Parallel()
	for _, request := range []struct{ method, path, body string }{
		{"POST", "", `{"config":` + checked + `}`},
		{"POST", "/stop", ""},
		{"POST", "/suspend", ""},
		{"POST", "/restart", ""},
		{"POST", "/cordon", ""},
		{"POST", "/metadata/a", `{"value":"x"}`},
		{"DELETE", "/metadata/a", ""},
		{"DELETE", "?force=true", ""},
	} {
		simulate(t, emulator.Options{Quirks: emulator.Quirks{MetadataResetsChecks: true}}, func(f fly) {
			_, path := f.seed("started", checked)
			before := len(f.History("web"))
			f.as("deployer").send(request.method, path+request.path, request.body)
			added := f.History("web")[before:]
			equal(f.t, len(added), 1)
			equal(f.t, []any{added[0].Serving, added[0].Cause, added[0].Authorization}, []any{false, emulator.CauseAPI, "Bearer deployer"})
		})
	}
}

func TestHistoryOfAMachineThatNeverServes(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		id, _ := f.launch(`{"image":"emulator/crash"}`)
		f.check(f.EditMachineConfig("web", id, func(config map[string]json.RawMessage) { config["standbys"] = []byte(`["0123456789abcd"]`) }))
		history := f.History("web")
		for i, e := range history {
			equal(f.t, []bool{e.Healthy, e.Standby}, []bool{false, i == len(history)-1})
		}
	})
	simulate(t, emulator.Options{DisableLog: true}, func(f fly) {
		f.launch(nginx)
		equal(f.t, len(f.History("web")), 0)
	})
}

func TestListsStayInCreationOrder(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		var want, listed, started []string
		for range 20 {
			want = append(want, f.post(machines, `{"config":`+nginx+`}`).at("id"))
		}
		f.Settle()
		for _, m := range decode[[]struct{ ID string }](f.get(machines).body) {
			listed = append(listed, m.ID)
		}
		for _, e := range f.History("web") {
			if e.Serving {
				started = append(started, e.MachineID)
			}
		}
		equal(f.t, listed, want)
		equal(f.t, started, want)
	})
}
