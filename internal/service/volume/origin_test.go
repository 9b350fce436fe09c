package volume_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func mountedVolume(arguments string) string {
	return acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.id")) + acctest.DataVolume("v", 1, arguments)
}

// takeSnapshot takes a snapshot of the app's only volume, and returns its ID.
func takeSnapshot(t *testing.T, env *acctest.Env) string {
	env.Change(http.MethodPost, "/apps/$APP/volumes/"+acctest.Only(t, env.Fly.Volumes(env.App)).ID+"/snapshots", "")
	return acctest.Only(t, env.Fly.Snapshots(env.App)).ID
}

func fromSnapshot(id string) string { return "snapshot_id = " + strconv.Quote(id) }

func TestSnapshotIDOnAnExistingVolumeWarnsOnce(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(mountedVolume(""))
	restore := fromSnapshot(takeSnapshot(t, env))
	w.WantNoWarning(mountedVolume("") + acctest.DataVolume("restored", 1, restore))
	w.WantWarning(mountedVolume(restore), "does not change the volume's data", "second fly_volume", "-replace")
	w.Must(mountedVolume(restore))
	w.WantNoWarning(mountedVolume(restore))
}

func TestMistypedSnapshotOfANewVolumeWarns(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(mountedVolume(""))
	mistyped := mountedVolume("") + acctest.DataVolume("restored", 1, fromSnapshot("vs_mistyped"))
	w.WantWarning(mistyped, "The volume cannot be filled", "vs_mistyped")
	env.WhileFailing("GET /v1/apps/{app}/volumes/{id}/snapshots", func() { w.WantNoWarning(mistyped) })
}

func TestAccReplacementFromAMistypedSnapshotIsRefused(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(mountedVolume("")).Apply()
	snapshot := takeSnapshot(t, env)
	var output string
	env.WantNoWrites(func() {
		output = cli.Configure(mountedVolume(fromSnapshot(snapshot+"x"))).MustFail("apply", "-auto-approve", "-replace=fly_volume.v")
	})
	acctest.WantText(t, output, "The volume cannot be filled", "would delete the old volume")

	cli.Configure(mountedVolume(fromSnapshot(snapshot))).Apply("-replace=fly_volume.v")
	acctest.WantEqual(t, "origin", acctest.Only(t, env.Fly.Volumes(env.App)).Origin, snapshot)
}

func TestAccSnapshotOfAVolumeThatWasNeverMountedIsExplained(t *testing.T) {
	_, cli := acctest.StartCLI(t)
	cli.Needs("1.14.0", "").Configure(acctest.AppOnly + acctest.DataVolume("v", 1, "") + `
action "fly_volume_snapshot" "it" {
  config {
    app       = fly_app.a.name
    volume_id = fly_volume.v.id
  }
}`).Apply()
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-invoke=action.fly_volume_snapshot.it"), "no machine has ever mounted", "Mount it first")
}
