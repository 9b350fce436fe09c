package volume_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

var updatesVolume = acctest.Actions{acctest.VolumeAddress: driver.Update}

func TestVolumeGrowsInPlaceAndNeverShrinks(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		sized := func(size int) string {
			return acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.id")) + acctest.DataVolume("v", size, "")
		}
		w.Must(sized(1))
		id := acctest.Only(t, env.Fly.Volumes(env.App)).ID
		acctest.WantEqual(t, "the mount's details", w.Attr(acctest.MachineAddress, "mounts.0.size_gb")+w.Attr(acctest.MachineAddress, "mounts.0.encrypted"), "1true")

		acctest.WantText(t, strings.Join(w.MustDo(sized(3), updatesVolume).Warnings, "\n"), "Restart the machine", env.OnlyMachine().ID)
		w.MustRefuse(sized(2), "cannot be lowered", "keep size = 3")

		env.Change(http.MethodPut, "/apps/$APP/volumes/"+id+"/extend", `{"size_gb": 10}`)
		w.MustDo(sized(3), nil)
		env.WantNoWrites(func() { w.MustDo(sized(10), updatesVolume) })
		volume := acctest.Only(t, env.Fly.Volumes(env.App))
		acctest.WantEqual(t, "volume", fmt.Sprint(volume.ID, volume.SizeGB), id+"10")
		w.Must("")
		env.WantNothingLeft()
	})
}

func TestVolumeBackupsAndCreateOnlyInputs(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(acctest.AppOnly + acctest.DataVolume("v", 1, "snapshot_retention = 30\nauto_backup_enabled = false\nencrypted = false\ncompute = { cpus = 1, memory = 512, cpu_type = \"shared\" }"))
		settings := func() string {
			volume := acctest.Only(t, env.Fly.Volumes(env.App))
			return fmt.Sprint(volume.SnapshotRetention, volume.AutoBackupEnabled, volume.Encrypted)
		}
		acctest.WantEqual(t, "settings", settings(), "30 false false")
		w.MustDo(acctest.AppOnly+acctest.DataVolume("v", 1, "auto_backup_enabled = true"), updatesVolume)
		acctest.WantEqual(t, "settings", settings(), "30 true false")

		env.Change(http.MethodPut, "/apps/$APP/volumes/"+w.Attr(acctest.VolumeAddress, "id"), `{"auto_backup_enabled": false}`)
		w.MustDo(acctest.AppOnly+acctest.DataVolume("v", 1, "auto_backup_enabled = true"), updatesVolume)
		env.WantNoWrites(func() {
			w.MustDo(acctest.AppOnly+acctest.DataVolume("v", 1, "snapshot_id = \"vs_other\"\nrequire_unique_zone = false"), updatesVolume)
		})
		w.MustRefuse(acctest.AppOnly+acctest.InApp("fly_volume", "x", "name = \"My-Data\"\nregion = \"ams\"\nsize = 501"), `such as "my_data"`, "from 1 to 500")
	})
}

func TestVolumeIsRestoredAndForked(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		base := acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.id")) + acctest.DataVolume("v", 2, "")
		w.Must(base)
		source := w.Attr(acctest.VolumeAddress, "id")
		env.Change(http.MethodPost, "/apps/$APP/volumes/"+source+"/snapshots", "")
		snapshot := acctest.Only(t, env.Fly.Snapshots(env.App)).ID
		w.Must(base + acctest.DataVolume("fork", 3, "source_volume_id = fly_volume.v.id") + acctest.DataVolume("restored", 2, `snapshot_id = "`+snapshot+`"`))
		volumes := env.Fly.Volumes(env.App)
		acctest.WantEqual(t, "copies", fmt.Sprint(volumes[1].Origin, volumes[1].SizeGB, volumes[2].Origin), source+"3"+snapshot)
	})
}

func TestVolumeDeletedOutsideIsGone(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(_ *testing.T, env *acctest.Env, w *acctest.InProcess) {
		config := acctest.AppOnly + acctest.DataVolume("v", 1, "") + acctest.DataVolume("sibling", 1, "")
		w.Must(config)
		w.MustDo(config, nil)
		env.Change(http.MethodDelete, "/apps/$APP/volumes/"+w.Attr(acctest.VolumeAddress, "id"), "")
		w.MustDo(config, acctest.Actions{acctest.VolumeAddress: driver.Create})

		// A namesake that was never seen beside it may hold its data.
		stranger, err := env.Fly.SeedVolume(env.App, emulator.Volume{Name: "data", Region: "ams"})
		env.Must(err)
		env.Change(http.MethodDelete, "/apps/$APP/volumes/"+w.Attr(acctest.VolumeAddress, "id"), "")
		w.MustRefuse(config, stranger.ID, "terraform state rm")
	})
}

func TestMoveToAnotherHostReplacesNothing(t *testing.T) {
	for name, spell := range map[string]func(id string) string{
		"by reference":  func(string) string { return "fly_volume.v.id" },
		"by name":       func(string) string { return "fly_volume.v.name" },
		"by literal ID": func(id string) string { return `"` + id + `"` },
	} {
		t.Run(name, func(t *testing.T) {
			acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				volumes := acctest.DataVolume("v", 1, "") + acctest.DataVolume("twin", 1, "depends_on = [fly_machine.m]")
				w.Must(acctest.AppOnly + acctest.DataVolume("v", 1, ""))
				mount := acctest.MountAtData(spell(w.Attr(acctest.VolumeAddress, "id")))
				twin := acctest.InApp("fly_machine", "twin", "region = \"ams\"\nimage = \"nginx\"\n"+acctest.MountAtData("fly_volume.twin.id"))
				w.Must(acctest.AppWithNginx(mount) + volumes + twin)

				for i, region := range []string{"", "fra"} {
					before := w.Attr(acctest.MachineAddress, "private_ip")
					env.Must(env.Fly.MigrateMachine(env.App, w.Attr("fly_machine.twin", "id"), region))
					env.Must(env.Fly.MigrateMachine(env.App, w.Attr(acctest.MachineAddress, "id"), region))
					config := acctest.AppWithNginx(mount+fmt.Sprintf(`cmd = ["%d"]`, i)) + volumes + twin
					acctest.WantText(t, strings.Join(w.MustDo(config, acctest.UpdatesMachine).Warnings, "\n"), "Fly moved a volume")
					machine := env.Fly.Machines(env.App)[0]
					acctest.WantEqual(t, "state", [2]string{w.Attr(acctest.VolumeAddress, "id"), w.Attr(acctest.MachineAddress, "private_ip")}, [2]string{machine.VolumeID, machine.PrivateIP})
					acctest.WantEqual(t, "the private IP changed", before != machine.PrivateIP, true)
				}
				acctest.WantEqual(t, "regions", w.Attr(acctest.VolumeAddress, "region")+w.Attr(acctest.VolumeAddress, "current_region"), "amsfra")
				acctest.WantEqual(t, "volumes", len(env.Fly.Volumes(env.App)), 2)
			})
		})
	}
}

func TestMountByNameTakesOneFreeVolumeEach(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Parallelism = 4
		config := acctest.AppOnly + acctest.DataVolume("a", 1, "") + acctest.DataVolume("b", 1, "") + acctest.InApp("fly_volume", "far", "name = \"data\"\nregion = \"syd\"\nsize = 1")
		w.Must(config)
		for _, name := range []string{"m", "n"} {
			config += acctest.InApp("fly_machine", name, "region = \"ams\"\nimage = \"nginx\"\n"+acctest.MountAtData(`"data"`))
		}
		w.Must(config)
		machines := env.Fly.Machines(env.App)
		acctest.WantEqual(t, "distinct volumes", machines[0].VolumeID != machines[1].VolumeID, true)
		acctest.WantEqual(t, "the spelling in state", w.Attr(acctest.MachineAddress, "mounts.0.volume"), "data")
		w.MustFail(config+acctest.InApp("fly_machine", "lost", "region = \"iad\"\nimage = \"nginx\"\n"+acctest.MountAtData(`"data"`)), `none named "data" in the region iad`)
		w.MustFail(config+acctest.InApp("fly_machine", "lost", "region = \"iad\"\nimage = \"nginx\"\n"+acctest.MountAtData("fly_volume.far.id")), "must be in its volume's region")
	})
}

func TestMountChangeReplacesOnlyForAnotherVolume(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		volumes := acctest.DataVolume("v", 1, "") + acctest.InApp("fly_volume", "other", "name = \"other\"\nregion = \"ams\"\nsize = 1")
		w.Must(acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.id")) + volumes)
		w.WantPlan(acctest.AppWithNginx(acctest.MountAtData(`"data"`))+volumes, nil)
		w.MustRefuse(strings.Replace(acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.id")), "ams", "iad", 1)+volumes, `region must be "ams"`, "source_volume_id")
		w.MustDo(acctest.AppWithNginx(`mounts = [{ volume = "data", path = "/srv", extend_threshold_percent = 80, add_size_gb = 1 }]`)+volumes, acctest.UpdatesMachine)
		acctest.WantEqual(t, "path", env.MachineConfig().Objects("mounts")[0].String("path"), "/srv")

		// The new machine takes the volume that the old one has only just let go of.
		w.Taint(acctest.MachineAddress, true)
		w.MustDo(acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.id"))+volumes, acctest.ReplacesMachine)
		w.MustDo(acctest.AppWithNginx(acctest.MountAtData("fly_volume.other.id"))+volumes, acctest.ReplacesMachine)
		w.MustDo(acctest.AppWithNginx("")+volumes, acctest.ReplacesMachine)
		env.WantNoWrites(func() { w.WantPlan(acctest.AppWithNginx("")+volumes, nil) })
		acctest.WantEqual(t, "volume", env.OnlyMachine().VolumeID, "")
	})
}

func TestVolumeInUseNamesItsMachine(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	env.Timing.Windows.MountedVolume = 500 * time.Millisecond
	w.Must(acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.name")) + acctest.DataVolume("v", 1, ""))
	w.MustFail(acctest.AppWithNginx(acctest.MountAtData(`"data"`)), "is mounted by machine "+env.OnlyMachine().ID)
	acctest.Only(t, env.Fly.Volumes(env.App))
}

func TestAccMainProtectedVolumeSurvives(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	cli := env.CLI().Configure(acctest.AppWithArguments("force_destroy = true") + acctest.DataVolume("v", 1, "deletion_protection = true"))
	cli.Apply()
	id := acctest.Only(t, env.Fly.Volumes(env.App)).ID
	refused := func(args ...string) {
		t.Helper()
		acctest.WantText(t, cli.MustFail(args...), "deletion_protection")
		acctest.WantEqual(t, "volume", acctest.Only(t, env.Fly.Volumes(env.App)).ID, id)
	}
	refused("destroy", "-auto-approve")
	refused("apply", "-auto-approve", "-replace="+acctest.VolumeAddress)
	cli.Must("taint", acctest.VolumeAddress)
	refused("apply", "-auto-approve")
	cli.Must("untaint", acctest.VolumeAddress)
	cli.Configure(acctest.AppOnly + acctest.DataVolume("v", 1, "")).Apply()
	cli.Must("destroy", "-auto-approve")
	env.WantNothingLeft()
}

func TestRegionThatIsUnknownUntilApplyDoesNotReplaceAVolume(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	config := acctest.AppWithNginx("") + acctest.InApp("fly_volume", "v", "name = \"data\"\nsize = 1\nregion = fly_machine.m.current_region")
	w.Must(config)
	id := acctest.Only(t, env.Fly.Volumes(env.App)).ID
	w.Taint(acctest.MachineAddress, true)
	acctest.WantText(t, strings.Join(w.Must(config).Warnings, "\n"), "region is not known until apply")
	acctest.WantEqual(t, "volume", acctest.Only(t, env.Fly.Volumes(env.App)).ID, id)
}

func TestProtectionCountsAsSoonAsItIsWritten(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx("") + acctest.DataVolume("v", 1, ""))
	w.MustRefuse(acctest.AppWithNginx("")+acctest.DataVolume("v", 1, "deletion_protection = true\nencrypted = false"), "It has deletion_protection")
	w.Taint(acctest.MachineAddress, true)
	w.MustRefuse(acctest.AppWithNginx("")+strings.Replace(acctest.DataVolume("v", 1, "deletion_protection = true"), "fly_app.a.name", "fly_machine.m.id", 1),
		"app is not known until apply")
}

func TestReplacementTakesItsPredecessorsVolumeWhereverThatIs(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(acctest.AppOnly + acctest.DataVolume("spare", 1, ""))
		volumes := acctest.DataVolume("spare", 1, "") + acctest.DataVolume("v", 1, "")
		w.Must(acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.id")) + volumes)
		for _, region := range []string{"ams", "fra"} {
			env.Must(env.Fly.MigrateMachine(env.App, w.Attr(acctest.MachineAddress, "id"), region))
			before := env.OnlyMachine()
			w.Taint(acctest.MachineAddress, true)
			w.MustDo(acctest.AppWithNginx(acctest.MountAtData(`"data"`))+volumes, acctest.ReplacesMachine)
			after := env.OnlyMachine()
			acctest.WantEqual(t, "volume and region", [2]string{after.VolumeID, after.Region}, [2]string{before.VolumeID, region})
		}
		w.Must(acctest.AppWithNginx(acctest.MountAtData(`"data"`)) + volumes + acctest.InApp("fly_machine", "aliased", "region = \"eu\"\nimage = \"nginx\"\n"+acctest.MountAtData(`"data"`)))
		acctest.WantEqual(t, "the volume found under an alias", env.Fly.Machines(env.App)[1].VolumeID, w.Attr("fly_volume.spare", "id"))
	})
}
