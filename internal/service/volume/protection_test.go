package volume_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

const (
	protected   = "deletion_protection = true\n"
	unprotected = "deletion_protection = false\n"
)

func TestAnEditReplacesAVolumeOnlyIfProtectionIsOff(t *testing.T) {
	for name, edit := range map[string]*strings.Replacer{
		"name":      strings.NewReplacer(`"data"`, `"other"`),
		"region":    strings.NewReplacer(`"ams"`, `"fra"`),
		"encrypted": strings.NewReplacer("size", "encrypted = false\nsize"),
	} {
		t.Run(name, func(t *testing.T) {
			env, w := acctest.StartInProcess(t)
			w.Must(acctest.AppOnly + acctest.DataVolume("v", 1, ""))
			w.MustRefuse(acctest.AppOnly+edit.Replace(acctest.DataVolume("v", 1, "")), "the change of "+name, "write deletion_protection = false")

			allowed := acctest.AppOnly + edit.Replace(acctest.DataVolume("v", 1, unprotected))
			w.WantWarning(allowed, "with all its data")
			w.MustDo(allowed, acctest.Actions{acctest.VolumeAddress: driver.Replace})
			w.Must(strings.Replace(allowed, unprotected, "", 1))
			w.Must("")
			env.WantNothingLeft()
		})
	}
}

func TestARenamedResourceDoesNotSwapItsVolumeForAnEmptyOne(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	w.Must(acctest.AppOnly + acctest.DataVolume("v", 1, ""))
	// Terraform may come to either resource first.
	for _, label := range []string{"a", "z"} {
		w.MustRefuse(acctest.AppOnly+acctest.DataVolume(label, 1, ""), "with all its data", "moved block")
	}
	w.Must(acctest.AppOnly + acctest.DataVolume("v", 1, unprotected))
	w.Must(acctest.AppOnly + acctest.DataVolume("z", 1, ""))
}

// deleteWithItsMachine deletes the app's only machine and volume, as a user of flyctl would.
func deleteWithItsMachine(env *acctest.Env) {
	machine := env.OnlyMachine()
	env.Change(http.MethodDelete, "/apps/$APP/machines/"+machine.ID+"?force=true", "")
	env.Fly.Settle()
	env.Change(http.MethodDelete, "/apps/$APP/volumes/"+machine.VolumeID, "")
	env.Fly.Settle()
}

func TestAVanishedVolumeIsNotMadeAgainEmpty(t *testing.T) {
	ways := map[string]func(*testing.T, *acctest.Env, *acctest.InProcess, string){
		"restore it": func(t *testing.T, env *acctest.Env, w *acctest.InProcess, snapshot string) {
			w.Must(mountedVolume(protected + fromSnapshot(snapshot)))
			acctest.WantEqual(t, "origin", acctest.Only(t, env.Fly.Volumes(env.App)).Origin, snapshot)
			w.MustRefuse("", "It has deletion_protection")
		},
		"accept the loss": func(t *testing.T, env *acctest.Env, w *acctest.InProcess, _ string) {
			w.Must(mountedVolume(unprotected))
			acctest.WantEqual(t, "the mounted volume", env.OnlyMachine().VolumeID, w.Attr(acctest.VolumeAddress, "id"))
		},
		"destroy": func(_ *testing.T, env *acctest.Env, w *acctest.InProcess, _ string) {
			w.MustDestroy(mountedVolume(protected))
			env.WantNothingLeft()
		},
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			env, w := acctest.StartInProcess(t)
			w.Must(mountedVolume(protected))
			snapshot := takeSnapshot(t, env)
			env.Fly.Settle()
			deleteWithItsMachine(env)
			w.WantWarning(mountedVolume(protected), "The apply will fail")
			env.WantNoWrites(func() {
				for _, arguments := range []string{protected, protected, ""} {
					w.MustFail(mountedVolume(arguments), "Fly no longer has", "snapshot_id", "deletion_protection = false")
				}
			})
			way(t, env, w, snapshot)
		})
	}
}

func TestAccVanishedVolumeStopsAnApplyAndNotADestroy(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(mountedVolume(protected + "lifecycle { ignore_changes = all }")).Apply()
	deleteWithItsMachine(env)
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "Fly no longer has")
	})
	cli.Must("destroy", "-auto-approve")
	env.WantNothingLeft()
}

func withCreateBeforeDestroy(mount string) string {
	return acctest.AppWithNginx(acctest.MountAtData(mount)+"lifecycle { create_before_destroy = true }") + acctest.DataVolume("v", 1, protected)
}

func TestAccTaintedProtectedVolumeKeepsItsMachine(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(withCreateBeforeDestroy("fly_volume.v.id")).Apply()
	cli.Must("taint", acctest.VolumeAddress)
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "A machine would lose its data", "terraform untaint")
	})
	cli.Must("untaint", acctest.VolumeAddress)
	cli.WantEmptyPlan()
}

func TestAccDeposedProtectedVolumeIsRecoveredAsTheErrorSays(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	// A machine that mounts by name is not replaced, so nothing stops the create of the empty volume.
	cli.Configure(withCreateBeforeDestroy("fly_volume.v.name")).Apply()
	before := env.OnlyMachine()
	importID := env.App + "," + before.VolumeID
	cli.Must("taint", acctest.VolumeAddress)
	for range 2 {
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "terraform state rm", "delete the new one", importID)
	}
	cli.Must("state", "rm", acctest.VolumeAddress)
	env.Change(http.MethodDelete, "/apps/$APP/volumes/"+env.Fly.Volumes(env.App)[1].ID, "")
	cli.Must("import", acctest.VolumeAddress, importID)
	cli.Apply()
	acctest.WantEqual(t, "machine", env.OnlyMachine().ID, before.ID)
	acctest.WantEqual(t, "volume", acctest.Only(t, env.Fly.Volumes(env.App)).ID, before.VolumeID)
}

func TestAMachineMovesToAProtectedCopyOfItsVolume(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(mountedVolume(protected))
	data := env.OnlyMachine().Data
	volumes := acctest.DataVolume("v", 1, protected) + acctest.DataVolume("restored", 1, protected+fromSnapshot(takeSnapshot(t, env)))
	env.Fly.Settle()
	w.Must(acctest.AppWithNginx(acctest.MountAtData("fly_volume.restored.id")) + volumes)
	volumes += acctest.DataVolume("fork", 1, protected+"source_volume_id = fly_volume.restored.id")
	w.Must(acctest.AppWithNginx(acctest.MountAtData("fly_volume.fork.id")) + volumes)
	acctest.WantEqual(t, "data", env.OnlyMachine().Data, data)
}

func TestAnAppThatIsRemovedDoesNotTakeAProtectedVolumeAlong(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	app := acctest.AppWithArguments("force_destroy = true")
	volume := strings.Replace(acctest.DataVolume("v", 1, protected), "fly_app.a.name", `"$APP"`, 1)
	w.Must(app)
	w.Must(app + volume)
	w.MustRefuse(volume, "It has deletion_protection", "with its app")
}

func TestAccTargetedAppDoesNotTakeAProtectedVolumeAlong(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	config := acctest.AppWithArguments("force_destroy = true") + acctest.DataVolume("v", 1, protected)
	cli.Configure(config).Apply()
	cli.Configure(strings.Replace(config, "$APP", "$APP-new", 1))
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-target=fly_app.a"), "force_destroy applies only to a destroy")
		cli.Must("taint", "fly_app.a")
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-target=fly_app.a"), "still holds the volumes")
	})
}
