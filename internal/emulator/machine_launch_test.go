package emulator_test

import (
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const unpullableUpdate = `{"config":{"image":"emulator/unpullable","metadata":{"release":"2"}}}`

// events returns a machine's events as type/status/source, newest first.
func (f fly) events(path string) (events []string) {
	for _, e := range decode[[]struct{ Type, Status, Source string }](f.get(path + "/events").is(200).body) {
		events = append(events, e.Type+"/"+e.Status+"/"+e.Source)
	}
	return events
}

func TestVersionReadsCreatedWhileItIsPrepared(t *testing.T) {
	t.Parallel()
	for state, last := range map[string]string{"started": "start/started/flyd", "stopped": "update/stopped/flyd"} {
		simulate(t, emulator.Options{PullTime: 90 * time.Second}, func(f fly) {
			_, path := f.seed(state, nginx)
			cursor := decode[[]struct{ ID string }](f.get(path + "/events").body)[0].ID
			wait := path + "/wait?state=settled&version=" + f.post(path, `{"config":`+nginx+`}`).is(200).at("instance_id")
			f.get(wait).is(408, "currently created")
			f.get(path).is(200, `"state":"created"`)
			f.post(path+"/start", "").is(412, "'created'")
			f.post(path, `{"config":`+nginx+`}`).is(409, "concurrent update")
			f.get(wait).is(200)
			equal(f.t, f.get(path).at("state"), state)
			equal(f.t, f.events(path), []string{last, "launch/created/user", "launch/pending/flyd"})

			// A cursor still works after its event has gone.
			f.post(path+"/stop", "").is(200)
			f.get(path + "/wait?timeout=1&state=" + state + "&from_event_id=" + cursor).is(200)
		})
	}
}

func TestSetPullTime(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{PullTime: time.Hour}, func(f fly) {
		for _, pull := range []time.Duration{0, 10 * time.Second} {
			f.SetPullTime(pull)
			before := time.Now()
			f.launch(nginx)
			equal(f.t, time.Since(before), pull+time.Second)
		}
	})
}

func TestUnpullableUpdateIsReverted(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"started", "stopped", "suspended"} {
		simulate(t, emulator.Options{PullTime: 10 * time.Second}, func(f fly) {
			_, path := f.seed(state, `{"image":"nginx","metadata":{"release":"1"},"checks":{"up":{"type":"tcp","port":80}}}`)
			former, boots := f.get(path), f.only().Boots
			f.ResetTimeline("web")
			version := f.post(path, unpullableUpdate).is(200, `"state":"replacing"`).lacks(former.at("instance_id")).at("instance_id")
			wait := path + "/wait?version=" + version

			f.get(wait+"&state=failed&timeout=1").is(408, "currently created")
			f.get(machines+"?metadata.release=2").is(200, version, `"state":"created"`, `"repository":"emulator/unpullable"`)
			f.post(path+"/lease", "").is(201, version)
			f.Do("DELETE", path+"/lease", nil)
			f.post(path, `{"config":`+nginx+`}`).is(409, "concurrent update")
			f.post(path+"/stop", "").is(412, "'created'")
			f.post(path+"/metadata/lost", `{"value":"x"}`).is(204)

			f.get(wait).is(409, "machine reached terminal state failed")
			f.get(wait+"&state=stopped").is(409, "machine reached terminal state failed")
			f.get(wait + "&state=failed").is(200)
			f.get(wait + "&state=settled").is(200)
			for _, key := range []string{"state", "instance_id", "config", "image_ref", "checks"} {
				equal(f.t, f.get(path).at(key), former.at(key))
			}
			equal(f.t, f.only().Boots, boots)
			equal(f.t, len(f.Timeline("web")), 1)
			f.post(path, `{"current_version":"`+former.at("instance_id")+`","config":`+nginx+`}`).is(200)
		})
	}
}

func TestDestroyDuringAnUnpullableUpdate(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		_, path := f.seed("stopped", nginx)
		f.post(path, unpullableUpdate).is(200)
		f.delete(path).is(412)
		f.delete(path + "?force=true").is(200)
		f.get(path).is(200, `"state":"destroying"`)
		equal(f.t, f.only().State, "destroyed")
	})
}

func TestUnpullableUpdateFails(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{Quirks: emulator.Quirks{UnpullableUpdateFails: true}}, func(f fly) {
		_, path := f.seed("started", nginx)
		version := f.post(path, unpullableUpdate).is(200).at("instance_id")
		f.get(path + "/wait?state=failed&version=" + version).is(200)
		f.get(path).is(200, `"state":"failed"`, version)
	})
}
