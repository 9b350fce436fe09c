package provider_test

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

var updatesVolume = acctest.Actions{volumeV: driver.Update}

func dataVolume(name string, size int, more string) string {
	return inApp("fly_volume", name, fmt.Sprintf("name = \"data\"\nregion = \"ams\"\nsize = %d\n%s", size, more))
}

func mounting(volume string) string {
	return `mounts = [{ volume = ` + volume + `, path = "/data" }]` + "\n"
}

func TestVolumeGrowsInPlaceAndNeverShrinks(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		sized := func(size int) string { return withNginx(mounting("fly_volume.v.id")) + dataVolume("v", size, "") }
		w.Must(sized(1))
		id := sole(t, env.Fly.Volumes(env.App)).ID
		wantSame(t, "the mount's details", w.Attr(machineM, "mounts.0.size_gb")+w.Attr(machineM, "mounts.0.encrypted"), "1true")

		acctest.WantText(t, strings.Join(w.MustDo(sized(3), updatesVolume).Warnings, "\n"), "Restart the machine", soleMachine(t, env).ID)
		w.MustRefuse(sized(2), "cannot be lowered", "keep size = 3")

		env.Change(http.MethodPut, "/apps/$APP/volumes/"+id+"/extend", `{"size_gb": 10}`)
		w.MustDo(sized(3), nil)
		wantNoWrite(t, env, func() { w.MustDo(sized(10), updatesVolume) })
		volume := sole(t, env.Fly.Volumes(env.App))
		wantSame(t, "volume", fmt.Sprint(volume.ID, volume.SizeGB), id+"10")
		w.Must("")
		env.WantNothingLeft()
	})
}

func TestVolumeBackupsAndCreateOnlyInputs(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(justApp + dataVolume("v", 1, "snapshot_retention = 30\nauto_backup_enabled = false\nencrypted = false\ncompute = { cpus = 1, memory = 512, cpu_type = \"shared\" }"))
		settings := func() string {
			volume := sole(t, env.Fly.Volumes(env.App))
			return fmt.Sprint(volume.SnapshotRetention, volume.AutoBackupEnabled, volume.Encrypted)
		}
		wantSame(t, "settings", settings(), "30 false false")
		w.MustDo(justApp+dataVolume("v", 1, "auto_backup_enabled = true"), updatesVolume)
		wantSame(t, "settings", settings(), "30 true false")

		env.Change(http.MethodPut, "/apps/$APP/volumes/"+w.Attr(volumeV, "id"), `{"auto_backup_enabled": false}`)
		w.MustDo(justApp+dataVolume("v", 1, "auto_backup_enabled = true"), updatesVolume)
		wantNoWrite(t, env, func() {
			w.MustDo(justApp+dataVolume("v", 1, "snapshot_id = \"vs_other\"\nrequire_unique_zone = false"), updatesVolume)
		})
		plan := w.WantPlan(justApp+dataVolume("v", 1, "encrypted = true"), acctest.Actions{volumeV: driver.Replace})
		acctest.WantText(t, strings.Join(plan.Warnings, "\n"), "data will be lost", "encrypted")
		w.MustRefuse(justApp+inApp("fly_volume", "x", "name = \"My-Data\"\nregion = \"ams\"\nsize = 501"), `such as "my_data"`, "from 1 to 500")
	})
}

func TestVolumeIsRestoredAndForked(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		base := justApp + dataVolume("v", 2, "")
		w.Must(base)
		source := w.Attr(volumeV, "id")
		env.Change(http.MethodPost, "/apps/$APP/volumes/"+source+"/snapshots", "")
		snapshot := sole(t, env.Fly.Snapshots(env.App)).ID
		w.Must(base + dataVolume("fork", 3, "source_volume_id = fly_volume.v.id") + dataVolume("restored", 2, `snapshot_id = "`+snapshot+`"`))
		volumes := env.Fly.Volumes(env.App)
		wantSame(t, "copies", fmt.Sprint(volumes[1].Origin, volumes[1].SizeGB, volumes[2].Origin), source+"3"+snapshot)
	})
}

func TestVolumeDeletedOutsideIsGone(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		config := justApp + dataVolume("v", 1, "") + dataVolume("sibling", 1, "")
		w.Must(config)
		w.MustDo(config, nil)
		env.Change(http.MethodDelete, "/apps/$APP/volumes/"+w.Attr(volumeV, "id"), "")
		w.MustDo(config, acctest.Actions{volumeV: driver.Create})

		// A namesake that was never seen beside it may hold its data.
		stranger, err := env.Fly.SeedVolume(env.App, emulator.Volume{Name: "data", Region: "ams"})
		env.Must(err)
		env.Change(http.MethodDelete, "/apps/$APP/volumes/"+w.Attr(volumeV, "id"), "")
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
			underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				volumes := dataVolume("v", 1, "") + dataVolume("twin", 1, "depends_on = [fly_machine.m]")
				w.Must(justApp + dataVolume("v", 1, ""))
				mount := mounting(spell(w.Attr(volumeV, "id")))
				twin := inApp("fly_machine", "twin", "region = \"ams\"\nimage = \"nginx\"\n"+mounting("fly_volume.twin.id"))
				w.Must(withNginx(mount) + volumes + twin)

				for i, region := range []string{"", "fra"} {
					before := w.Attr(machineM, "private_ip")
					env.Must(env.Fly.MigrateMachine(env.App, w.Attr("fly_machine.twin", "id"), region))
					env.Must(env.Fly.MigrateMachine(env.App, w.Attr(machineM, "id"), region))
					config := withNginx(mount+fmt.Sprintf(`cmd = ["%d"]`, i)) + volumes + twin
					acctest.WantText(t, strings.Join(w.MustDo(config, updatesMachine).Warnings, "\n"), "Fly moved a volume")
					machine := env.Fly.Machines(env.App)[0]
					wantSame(t, "state", [2]string{w.Attr(volumeV, "id"), w.Attr(machineM, "private_ip")}, [2]string{machine.VolumeID, machine.PrivateIP})
					wantSame(t, "the private IP changed", before != machine.PrivateIP, true)
				}
				wantSame(t, "regions", w.Attr(volumeV, "region")+w.Attr(volumeV, "current_region"), "amsfra")
				wantSame(t, "volumes", len(env.Fly.Volumes(env.App)), 2)
			})
		})
	}
}

func TestMountByNameTakesOneFreeVolumeEach(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Parallelism = 4
		config := justApp + dataVolume("a", 1, "") + dataVolume("b", 1, "") + inApp("fly_volume", "far", "name = \"data\"\nregion = \"syd\"\nsize = 1")
		w.Must(config)
		for _, name := range []string{"m", "n"} {
			config += inApp("fly_machine", name, "region = \"ams\"\nimage = \"nginx\"\n"+mounting(`"data"`))
		}
		w.Must(config)
		machines := env.Fly.Machines(env.App)
		wantSame(t, "distinct volumes", machines[0].VolumeID != machines[1].VolumeID, true)
		wantSame(t, "the spelling in state", w.Attr(machineM, "mounts.0.volume"), "data")
		w.MustFail(config+inApp("fly_machine", "lost", "region = \"iad\"\nimage = \"nginx\"\n"+mounting(`"data"`)), `none named "data" in the region iad`)
		w.MustFail(config+inApp("fly_machine", "lost", "region = \"iad\"\nimage = \"nginx\"\n"+mounting("fly_volume.far.id")), "must be in its volume's region")
	})
}

func TestMountChangeReplacesOnlyForAnotherVolume(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		volumes := dataVolume("v", 1, "") + inApp("fly_volume", "other", "name = \"other\"\nregion = \"ams\"\nsize = 1")
		w.Must(withNginx(mounting("fly_volume.v.id")) + volumes)
		w.WantPlan(withNginx(mounting(`"data"`))+volumes, nil)
		w.MustRefuse(strings.Replace(withNginx(mounting("fly_volume.v.id")), "ams", "iad", 1)+volumes, `region must be "ams"`, "source_volume_id")
		w.MustDo(withNginx(`mounts = [{ volume = "data", path = "/srv", extend_threshold_percent = 80, add_size_gb = 1 }]`)+volumes, updatesMachine)
		wantSame(t, "path", liveConfig(t, env).Objects("mounts")[0].String("path"), "/srv")

		// The new machine takes the volume that the old one has only just let go of.
		w.Taint(machineM, true)
		w.MustDo(withNginx(mounting("fly_volume.v.id"))+volumes, replacesMachine)
		w.MustDo(withNginx(mounting("fly_volume.other.id"))+volumes, replacesMachine)
		w.MustDo(withNginx("")+volumes, replacesMachine)
		wantNoWrite(t, env, func() { w.WantPlan(withNginx("")+volumes, nil) })
		wantSame(t, "volume", soleMachine(t, env).VolumeID, "")
	})
}

func TestVolumeInUseNamesItsMachine(t *testing.T) {
	env, w := startInProcess(t)
	env.Timing.Windows.MountedVolume = 500 * time.Millisecond
	w.Must(withNginx(mounting("fly_volume.v.name")) + dataVolume("v", 1, ""))
	w.MustFail(withNginx(mounting(`"data"`)), "is mounted by machine "+soleMachine(t, env).ID)
	sole(t, env.Fly.Volumes(env.App))
}

func TestAccMainProtectedVolumeSurvives(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	cli := env.CLI().Configure(appWith("force_destroy = true") + dataVolume("v", 1, "deletion_protection = true"))
	cli.Apply()
	id := sole(t, env.Fly.Volumes(env.App)).ID
	refused := func(args ...string) {
		t.Helper()
		acctest.WantText(t, cli.MustFail(args...), "deletion_protection")
		wantSame(t, "volume", sole(t, env.Fly.Volumes(env.App)).ID, id)
	}
	refused("destroy", "-auto-approve")
	refused("apply", "-auto-approve", "-replace="+volumeV)
	cli.Must("taint", volumeV)
	refused("apply", "-auto-approve")
	cli.Must("untaint", volumeV)
	cli.Configure(justApp + dataVolume("v", 1, "")).Apply()
	cli.Must("destroy", "-auto-approve")
	env.WantNothingLeft()
}

func TestRegionThatIsUnknownUntilApplyDoesNotReplaceAVolume(t *testing.T) {
	env, w := startInProcess(t)
	config := withNginx("") + inApp("fly_volume", "v", "name = \"data\"\nsize = 1\nregion = fly_machine.m.current_region")
	w.Must(config)
	id := sole(t, env.Fly.Volumes(env.App)).ID
	w.Taint(machineM, true)
	acctest.WantText(t, strings.Join(w.Must(config).Warnings, "\n"), "region is not known until apply")
	wantSame(t, "volume", sole(t, env.Fly.Volumes(env.App)).ID, id)
}

func TestProtectionCountsAsSoonAsItIsWritten(t *testing.T) {
	_, w := startInProcess(t)
	w.Must(withNginx("") + dataVolume("v", 1, ""))
	w.MustRefuse(withNginx("")+dataVolume("v", 1, "deletion_protection = true\nencrypted = false"), "It has deletion_protection")
	w.Taint(machineM, true)
	w.MustRefuse(withNginx("")+strings.Replace(dataVolume("v", 1, "deletion_protection = true"), "fly_app.a.name", "fly_machine.m.id", 1),
		"app is not known until apply")
}

func TestReplacementTakesItsPredecessorsVolumeWhereverThatIs(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(justApp + dataVolume("spare", 1, ""))
		volumes := dataVolume("spare", 1, "") + dataVolume("v", 1, "")
		w.Must(withNginx(mounting("fly_volume.v.id")) + volumes)
		for _, region := range []string{"ams", "fra"} {
			env.Must(env.Fly.MigrateMachine(env.App, w.Attr(machineM, "id"), region))
			before := soleMachine(t, env)
			w.Taint(machineM, true)
			w.MustDo(withNginx(mounting(`"data"`))+volumes, replacesMachine)
			after := soleMachine(t, env)
			wantSame(t, "volume and region", [2]string{after.VolumeID, after.Region}, [2]string{before.VolumeID, region})
		}
		w.Must(withNginx(mounting(`"data"`)) + volumes + inApp("fly_machine", "aliased", "region = \"eu\"\nimage = \"nginx\"\n"+mounting(`"data"`)))
		wantSame(t, "the volume found under an alias", env.Fly.Machines(env.App)[1].VolumeID, w.Attr("fly_volume.spare", "id"))
	})
}
