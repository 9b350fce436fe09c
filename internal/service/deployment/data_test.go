package deployment_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccRevertOfAnInterruptedScaleUpKeepsTheFirstVolume(t *testing.T) {
	s, cli := startCLI(t)
	original := deployment(storeFile, v1, inAms(1))
	cli.Configure(original).Apply()
	first := s.OnlyMachine()

	cli.Configure(deployment(storeFile, v2, inAms(2))).CtrlC(isUpdateOf(first), "apply", "-auto-approve")
	cli.Configure(original).Apply()
	s.wantDataOf(first)
	s.wantAbleToServe(1, v1)
}

func TestAccScaleDownKeepsTheFirstVolumeWhileItsMachineSleeps(t *testing.T) {
	s, cli := startCLI(t)
	const file = sleepyFile + dataMount
	cli.Configure(deployment(file, v1, inAms(1))).Apply()
	first := s.OnlyMachine()
	cli.Configure(deployment(file, v1, inAms(2))).Apply()
	s.Must(s.Fly.Autostop(s.App, first.ID))

	cli.Configure(deployment(file, v1, inAms(1))).Apply()
	s.wantDataOf(first)
}

func TestReplacementIsRefusedWhileAVolumesHostIsUnreachable(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"-replace", "taint"} {
		t.Run(way, func(t *testing.T) {
			s := start(t)
			config := deployment(storeFile, v1, inAms(1))
			s.tf.Must(config)
			first := s.OnlyMachine()
			s.Must(s.Fly.SetHostUnreachable(s.App, first.ID, true))

			s.tf.Taint(address, way == "taint")
			s.wantUnchanged(func() {
				_, err := s.tf.ApplyReplacing(t.Context(), s.Config(config), address)
				if err == nil {
					t.Fatalf("the replacement succeeded, and the volumes are %+v", s.Fly.Volumes(s.App))
				}
				acctest.WantText(t, err.Error(), first.VolumeID)
			})

			s.Fly.RepairHosts(s.App)
			s.tf.Must(config)
			s.wantDataOf(first)
		})
	}
}

func TestFreeVolumeOnAnUnreachableHostIsNotSwappedForAnEmptyOne(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(storeFile, v1, inAms(1)))
	first := s.OnlyMachine()
	s.tf.Must(deployment(storeFile, v1, inAms(0)))
	s.Must(s.Fly.SetVolumeHostUnreachable(s.App, first.VolumeID, true))
	s.wantUnchanged(func() { s.tf.MustFail(deployment(storeFile, v1, inAms(1)), first.VolumeID) })

	s.Fly.RepairHosts(s.App)
	s.tf.Must(deployment(storeFile, v1, inAms(1)))
	s.wantDataOf(first)
}

func TestApplyDestroysNothingAfterFlyMovedTheDataToAnotherRegion(t *testing.T) {
	s := start(t)
	config := deployment(storeFile, v1, inAms(1))
	s.tf.Must(config)
	first := s.OnlyMachine()
	s.Must(s.Fly.MigrateMachine(s.App, first.ID, "fra"))

	s.wantUnchanged(func() {
		// The apply may leave the machine where it is, or refuse and say where that is.
		if _, err := s.tf.Apply(t.Context(), s.Config(config)); err != nil {
			acctest.WantText(t, err.Error(), "fra", "scale")
		}
		s.tf.Must(deployment(storeFile, v1, "scale = { app = { fra = 1 } }"))
	})
	s.wantDataOf(first)
}

func TestAccChangeThatWouldLeaveTheDataBehindIsRefused(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(storeFile, v1, inAms(1))).Apply()
	first := s.OnlyMachine()
	const renamed = "[processes]\ndb = \"bin/db\"\n"
	otherSource := strings.Replace(storeFile, `"data"`, `"db_data"`, 1)

	for _, edit := range []struct {
		name, config string
		advice       []string
	}{
		{"another region", deployment(storeFile, v1, "scale = { app = { fra = 1 } }"), []string{"fork", "ids"}},
		{"a rename with the source", deployment(otherSource+renamed, v1, "scale = { db = { ams = 1 } }"), nil},
		{
			"a rename beside a new group", deployment(storeFile+"processes = ['db']\n"+renamed+"cron = 'tick'\n", v1),
			[]string{"the group db would start without its data"},
		},
	} {
		t.Run(edit.name, func(t *testing.T) {
			output, err := cli.Configure(edit.config).Run(t.Context(), "plan")
			if err == nil {
				t.Fatalf("the plan succeeded:\n%s", output)
			}
			acctest.WantText(t, errorsIn(output), append(edit.advice, first.VolumeID)...)
		})
	}
}

func TestAccRenameAfterANewPrimaryRegionIsRefused(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(storeFile, v1)).Apply()
	first := s.OnlyMachine()
	inFra := strings.Replace(storeFile, "ams", "fra", 1)
	cli.Configure(deployment(inFra, v1)).Apply()
	s.wantDataOf(first)

	output := cli.Configure(deployment(inFra+"[processes]\ndb = \"bin/db\"\n", v1)).MustFail("plan")
	acctest.WantText(t, errorsIn(output), first.VolumeID)
}

// errorsIn returns a CLI's output from its first error on, which leaves out the plan and the warnings.
func errorsIn(output string) string {
	_, errors, _ := strings.Cut(output, "Error: ")
	return errors
}

// takeSnapshot returns the ID of a new snapshot of a volume.
func (s *site) takeSnapshot(volumeID string) string {
	s.t.Helper()
	s.Change(http.MethodPost, "/apps/$APP/volumes/"+volumeID+"/snapshots", "")
	return acctest.Only(s.t, s.Fly.Snapshots(s.App)).ID
}

// restoreByHand makes a second volume named "data" from a snapshot of the app's only one.
func (s *site) restoreByHand() emulator.Volume {
	s.t.Helper()
	snapshot := s.takeSnapshot(acctest.Only(s.t, s.Fly.Volumes(s.App)).ID)
	s.Change(http.MethodPost, "/apps/$APP/volumes", `{"name": "data", "region": "ams", "size_gb": 1, "snapshot_id": "`+snapshot+`"}`)
	return s.Fly.Volumes(s.App)[1]
}

func TestAccRestoredVolumeIsNamedAndCanBeChosen(t *testing.T) {
	t.Parallel()
	for name, freeTheVolume := range map[string]func(*site, *acctest.CLI){
		"the machine is deleted": func(s *site, _ *acctest.CLI) { s.deleteByHand(s.OnlyMachine()) },
		"scaled to 0 and back":   func(_ *site, cli *acctest.CLI) { cli.Configure(deployment(storeFile, v1, inAms(0))).Apply() },
	} {
		t.Run(name, func(t *testing.T) {
			s, cli := startCLI(t)
			config := deployment(storeFile, v1, inAms(1))
			cli.Configure(config).Apply()
			first := s.OnlyMachine()
			restored := s.restoreByHand()
			freeTheVolume(s, cli)

			acctest.WantText(t, cli.Configure(config).Apply(), restored.ID, "volumes =")
			acctest.WantEqual(t, "the volume that state records", s.OnlyMachine().VolumeID, first.VolumeID)

			cli.Configure(deployment(storeFile, v1, inAms(1), onVolumes(restored.ID))).Apply()
			acctest.WantEqual(t, "the chosen volume", s.OnlyMachine().VolumeID, restored.ID)
			s.wantDataOf(first)
		})
	}
}

func TestAccMountSettingsReachTheVolumeOrPointToVolumes(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(storeFile+"snapshot_retention = 5\n", v1)).Apply()

	output := cli.Configure(deployment(storeFile+"snapshot_retention = 30\ninitial_size = 10\n", v1)).Apply()
	volume := acctest.Only(t, s.Fly.Volumes(s.App))
	acctest.WantEqual(t, "the days for which snapshots are kept", volume.SnapshotRetention, 30)
	acctest.WantEqual(t, "the size", volume.SizeGB, 1)
	_, warnings, _ := strings.Cut(output, "Warning: ")
	acctest.WantText(t, warnings, "initial_size", "volumes =")
}

func TestAccNewVolumeIsAsLargeAsTheLargest(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(storeFile, v1, inAms(1))).Apply()
	s.Change(http.MethodPut, "/apps/$APP/volumes/"+s.OnlyMachine().VolumeID+"/extend", `{"size_gb": 40}`)

	cli.Configure(deployment(storeFile, v1, inAms(2))).Apply()
	acctest.WantEqual(t, "sizes", s.volumeSizes(), []int{40, 40})
}

func (s *site) volumeSizes() (gigabytes []int) {
	for _, volume := range s.Fly.Volumes(s.App) {
		gigabytes = append(gigabytes, volume.SizeGB)
	}
	return gigabytes
}

func TestUnusedVolumeOnAFullHostIsReplaced(t *testing.T) {
	s := start(t)
	config := deployment(storeFile, v1, inAms(1))
	s.Fly.FillHostsOfNextVolumes(1)
	s.tf.Must(config)
	s.wantAbleToServe(1, v1)
	acctest.WantEqual(t, "the volume that is left", acctest.Only(t, s.Fly.Volumes(s.App)).ID, s.OnlyMachine().VolumeID)
}

func TestVolumeThatWasGivenUpIsNotTakenFromAStaleList(t *testing.T) {
	bothAnswers(t, func(s *site) {
		s.tf.Must(deployment(storeFile, v1, inAms(1)))
		s.Fly.FillHostsOfNextVolumes(1)
		s.tf.Must(deployment(storeFile, v1, inAms(2)))
		s.wantAbleToServe(2, v1)
	})
}

func TestUsedVolumeOnAFullHostIsKept(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(storeFile, v1, inAms(1)))
	first := s.OnlyMachine()
	s.tf.Must(deployment(storeFile, v1, inAms(0)))
	s.Must(s.Fly.SetVolumeHostFull(s.App, first.VolumeID, true))
	s.wantUnchanged(func() { s.tf.MustFail(deployment(storeFile, v1, inAms(1)), first.VolumeID) })
}
