package emulator_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// addVolume creates a volume named data, with more keys that each end in a comma, and returns its ID.
func (f fly) addVolume(keys string) string {
	f.t.Helper()
	id := f.post(web+"/volumes", `{`+keys+`"name":"data","region":"iad"}`).is(200).at("id")
	f.Settle()
	return id
}

func configOn(volumeID string) string {
	return `{"image":"nginx","mounts":[{"volume":"` + volumeID + `","path":"/data"}]}`
}

func TestDataFollowsForksRestoresAndMoves(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		data := func() (names []string) {
			for _, v := range f.Volumes("web") {
				names = append(names, v.Data)
			}
			return names
		}
		first, second := f.addVolume(""), f.addVolume("")
		equal(f.t, data(), []string{"", ""})
		id, _ := f.launch(configOn(first))
		f.launch(configOn(second))
		ours, other := data()[0], data()[1]
		equal(f.t, ours != "" && other != "" && ours != other, true)

		snapshot := f.post(web+"/volumes/"+first+"/snapshots", "").is(200).at("Msg", "backup", "graph_id")
		f.addVolume(`"source_volume_id":"` + first + `",`)
		f.launch(configOn(f.addVolume(`"snapshot_id":"` + snapshot + `",`)))
		f.check(f.MigrateMachine("web", id, "fra"))
		equal(f.t, data(), []string{other, ours, ours, ours})
		history := f.History("web")
		equal(f.t, []string{f.Machines("web")[0].Data, history[0].Data, history[len(history)-1].Data}, []string{ours, ours, ours})
	})
}

func TestTheHostOfAVolume(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		f.FillHostsOfNextVolumes(1)
		full, free := f.addVolume(""), f.addVolume("")
		f.post(machines, `{"config":`+configOn(full)+`}`).is(412, "volume_placement_capacity")
		f.check(f.SetVolumeHostFull("web", full, false))
		f.launch(configOn(full))
		f.check(f.SetVolumeHostUnreachable("web", full, true))
		f.wantCanServe(false)

		f.check(f.SetVolumeHostUnreachable("web", free, true))
		f.get(web+"/volumes/"+free).is(200, `"host_status":"unreachable"`)
		f.post(machines, `{"config":`+configOn(free)+`}`).is(408)
		f.check(f.SetVolumeHostUnreachable("web", free, false))
		f.launch(configOn(free))
		f.refused(f.SetVolumeHostFull("web", "vol_absent", true), "has no volume")
	})
}

func TestUnreachableShowsConfig(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		id, path := f.seed("started", nginx)
		f.check(f.SetHostUnreachable("web", id, true))
		shown := f.get(path).is(200, `"host_status":"unreachable"`, `"incomplete_config"`, `"image_ref":{}`)
		equal(f.t, shown.at("config") != "", other)
	})
}

func TestTakeOver(t *testing.T) {
	t.Parallel()
	for _, restsCreated := range []bool{false, true} {
		simulate(t, emulator.Options{Quirks: emulator.Quirks{SkipLaunchRestsCreated: restsCreated}}, func(f fly) {
			watched, _ := f.seed("stopped", nginx)
			standby := f.post(machines, `{"skip_launch":true,"config":{"image":"nginx","standbys":["`+watched+`"]}}`).is(200).at("id")
			f.Settle()
			f.refused(f.TakeOver("web", watched), "not a standby")
			f.check(f.TakeOver("web", standby))
			f.Settle()
			equal(f.t, f.states(), []string{"stopped", "started"})
			f.refused(f.TakeOver("web", standby), "is started")
		})
	}
}
