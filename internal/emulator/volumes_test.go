package emulator_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const volumes = web + "/volumes"

func mounting(volume string) string {
	return `{"image":"nginx","mounts":[{"volume":"` + volume + `","path":"/data"}]}`
}

func (f fly) volume(fields string) (id, path string) {
	f.t.Helper()
	id = f.post(volumes, `{"name":"data","region":"ams"`+fields+`}`).is(200, `"fstype":""`).at("id")
	f.Settle()
	return id, volumes + "/" + id
}

func TestVolumeLife(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		id, path := f.volume("")
		f.get(path).is(200, `"state":"created","size_gb":3`, `"encrypted":true`, `"fstype":"ext4"`, `"attached_machine_id":null`)
		f.put(path, `{"snapshot_retention":9,"size_gb":50}`).is(200, `"snapshot_retention":9,"auto_backup_enabled":true`, `"size_gb":3`)

		owner, machine := f.launch(mounting(id))
		f.get(machine).is(200, `"region":"ams"`, `"name":"data","encrypted":true,"size_gb":3`)
		f.post(machines, `{"config":`+mounting(id)+`}`).is(412, "already claimed by machine "+owner)
		f.post(machine, `{"config":`+nginx+`}`).is(pick(other, 400, 412))
		f.delete(path).is(412, "currently bound to machine: "+owner)

		f.put(path+"/extend", `{"size_gb":2}`).is(pick(other, 400, 422))
		f.put(path+"/extend", `{"size_gb":3}`).is(pick(other, 200, 422))
		f.put(path+"/extend", `{"size_gb":5}`).is(200, `"needs_restart":true`)
		f.get(machine).is(200, `"size_gb":5`)

		f.delete(machine + "?force=true").is(200)
		f.Settle()
		f.delete(path).is(200, `"state":"destroyed"`)
		f.Settle()
		f.get(path).is(pick(other, 200, 404))
		f.get(volumes).is(200, `"state":"pending_destroy"`)
		f.post(machines, `{"config":`+mounting(id)+`}`).is(400, "volume does not exist")
		equal(f.t, f.Leftovers(), []string{"app web"})
	})
}

func TestVolumeOutlastsItsMachine(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{BootTime: frozen})
	id := must(f.SeedVolume("web", emulator.Volume{ID: "vol_old", Name: "Data", Region: "maa"})).ID
	_, machine := f.seed("stopped", mounting(id))
	f.delete(machine).is(200)
	f.delete(volumes+"/vol_old").is(412, "currently bound")

	fresh := f.post(volumes, `{"name":"data","region":"ams"}`).is(200, `"state":"creating"`).at("id")
	f.post(machines, `{"config":`+mounting(fresh)+`}`).is(412, "creating")
	f.post(volumes+"/vol_old/snapshots", "").is(200)
	f.post(volumes+"/vol_old/snapshots", "").is(412, "snapshot is already scheduled")
}

func TestRestoreAndFork(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	source, path := f.volume(`,"size_gb":10`)
	f.post(path+"/snapshots", "").is(400, "uninitialized volume")
	f.post(machines, `{"config":`+mounting(source)+`}`).is(200)
	snapshot := f.post(path+"/snapshots", "").is(200).at("Msg", "backup", "graph_id")
	f.Settle()
	f.get(path+"/snapshots").is(200, snapshot, `"status":"created"`)
	equal(t, f.Snapshots("web")[0].VolumeID, source)

	f.post(volumes, `{"name":"a","region":"ams","size_gb":9,"snapshot_id":"`+snapshot+`"}`).is(400, "between 10")
	f.post(volumes, `{"name":"a","region":"ams","snapshot_id":"vs_none"}`).is(404)
	f.post(volumes, `{"name":"a","region":"fra","snapshot_id":"`+snapshot+`"}`).is(200, `"state":"restoring","size_gb":10`)
	f.post(volumes, `{"name":"b","source_volume_id":"`+source+`"}`).is(200, `"state":"enabling_remote_export","size_gb":10,"region":"ams"`)
	f.Settle()
	for i, origin := range []string{"", snapshot, source} {
		equal(t, f.Volumes("web")[i].Origin, origin)
		equal(t, f.Volumes("web")[i].State, "created")
	}
}

func TestRefusedVolumes(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	id, _ := f.volume("")
	f.post(volumes, `{"name":"Data","region":"ams"}`).is(400, "lowercase alphanumeric")
	f.post(volumes, `{"name":"a","region":"eu"}`).is(400, "region")
	f.post(volumes, `{"name":"a","region":"ams","size_gb":501}`).is(400, "500")
	f.post(volumes, `{"name":"a","region":"ams","snapshot_retention":61}`).is(400, "retention")
	f.post(machines, `{"config":`+mounting("data")+`}`).is(400, "volume does not exist")
	f.post(machines, `{"region":"iad","config":`+mounting(id)+`}`).is(400, "is in region ams")

	for range emulator.ZonesPerRegion - 1 {
		f.post(volumes, `{"name":"data","region":"ams"}`).is(200)
	}
	f.post(volumes, `{"name":"data","region":"ams"}`).is(422, "insufficient_capacity")
	f.post(volumes, `{"name":"data","region":"ams","require_unique_zone":false}`).is(200)

	f.SetRegionFull("ams", true)
	f.post(machines, `{"config":`+mounting(id)+`}`).is(412, "volume_placement_capacity")
}

func TestMigration(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	old, oldPath := f.volume("")
	id, path := f.launch(mounting(old))
	before := f.only()
	f.check(f.MigrateMachine("web", id, "fra"))

	after, moved := f.only(), f.Volumes("web")
	equal(t, after.PrivateIP != before.PrivateIP && after.VolumeID != old, true)
	equal(t, []string{after.State, after.Region, moved[0].Region, moved[0].Name}, []string{"started", "fra", "fra", "data"})
	equal(t, []string{moved[0].ID, moved[0].AttachedMachineID}, []string{after.VolumeID, id})
	f.get(oldPath).is(200, `"state":"pending_destroy"`, `"attached_machine_id":null`)
	f.post(path, `{"config":`+mounting(old)+`}`).is(400, "volume does not exist")
	f.post(path, `{"config":`+mounting(after.VolumeID)+`}`).is(200)
	f.get("/v1/orgs/personal/volumes").is(200, after.VolumeID, `"app_name":"web"`).lacks(old)
}
