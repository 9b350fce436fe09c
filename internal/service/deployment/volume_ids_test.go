package deployment_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func onVolumes(ids ...string) string {
	return `volumes = { app = { ids = ["` + strings.Join(ids, `", "`) + `"] } }`
}

// wantVolumeIDs fails the test unless volume_ids begins with these IDs for the group "app".
func (s *site) wantVolumeIDs(want ...string) {
	s.t.Helper()
	var got []string
	for slot := range want {
		got = append(got, s.tf.Attr(address, fmt.Sprint("volume_ids.app.", slot)))
	}
	acctest.WantEqual(s.t, "volume_ids", got, want)
}

// growTo scales the store up one machine at a time, and returns the machines, the oldest first.
func (s *site) growTo(count int) []emulator.Machine {
	s.t.Helper()
	for size := 1; size <= count; size++ {
		s.tf.Must(deployment(storeFile, v1, inAms(size)))
	}
	return s.members("app")
}

func TestScalingFreesTheNewestVolumesAndTakesThemBackInOrder(t *testing.T) {
	bothAnswers(t, func(s *site) {
		machines := s.growTo(3)
		s.wantVolumeIDs(machines[0].VolumeID, machines[1].VolumeID, machines[2].VolumeID)
		s.stopByHand(machines[0])
		s.tf.Must(deployment(storeFile, v1, inAms(1)))
		acctest.WantEqual(s.t, "the volume in use", s.OnlyMachine().VolumeID, machines[0].VolumeID)

		s.tf.Must(deployment(storeFile, v1, inAms(0)))
		for count := 1; count <= 3; count++ {
			s.tf.Must(deployment(storeFile, v1, inAms(count)))
			s.wantDataOf(machines[:count]...)
		}
	})
}

func TestIDsSettleADoubtWithTheLineThatTheErrorGives(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"create", "-replace", "taint"} {
		t.Run(way, func(t *testing.T) {
			s := start(t)
			machines := s.growTo(2)
			config := deployment(storeFile, v1, inAms(1))
			s.tf.Must(config)
			if way == "create" {
				s.tf.Must("")
			} else {
				s.tf.Taint(address, way == "taint")
			}

			var line string
			s.wantUnchanged(func() {
				_, err := s.tf.ApplyReplacing(t.Context(), s.Config(config), address)
				if err == nil {
					t.Fatal("the apply chose between two volumes")
				}
				acctest.WantText(t, err.Error(), machines[0].VolumeID, machines[1].VolumeID, "volumes =")
				line = regexp.MustCompile(`volumes = \{.*\}`).FindString(err.Error())
			})

			named := slices.DeleteFunc(machines, func(machine emulator.Machine) bool { return !strings.Contains(line, machine.VolumeID) })
			chosen := acctest.Only(t, named)
			_, err := s.tf.ApplyReplacing(t.Context(), s.Config(deployment(storeFile, v1, inAms(1), line)), address)
			s.Must(err)
			s.wantDataOf(chosen)
			s.wantVolumeIDs(chosen.VolumeID)
		})
	}
}

func TestIDsRestoreASnapshotAndKeepTheFormerVolume(t *testing.T) {
	bothAnswers(t, func(s *site) {
		first := s.growTo(1)[0]
		restored := fmt.Sprintf(`resource "fly_volume" "restored" {
  app         = "$APP"
  name        = "data"
  region      = "ams"
  size        = 1
  snapshot_id = %q
}
`, s.takeSnapshot(first.VolumeID))
		s.tf.Must(restored + deployment(storeFile, v1, inAms(1), "volumes = { app = { ids = [fly_volume.restored.id] } }"))
		id := s.tf.Attr("fly_volume.restored", "id")
		acctest.WantEqual(s.t, "the volume in use", s.OnlyMachine().VolumeID, id)
		acctest.WantEqual(s.t, "volumes", len(s.Fly.Volumes(s.App)), 2)
		s.wantDataOf(first)
		s.wantVolumeIDs(id)

		// The choice is recorded, so it outlasts the argument.
		s.wantUnchanged(func() { s.tf.Must(restored + deployment(storeFile, v1, inAms(1))) })
		s.tf.Must(restored + deployment(storeFile, v1, inAms(0)))
		s.tf.Must(restored + deployment(storeFile, v1, inAms(1)))
		acctest.WantEqual(s.t, "the volume in use after scaling", s.OnlyMachine().VolumeID, id)
	})
}

func TestFailedMoveOntoOtherVolumesLeavesTheFormerInService(t *testing.T) {
	s := start(t)
	first := s.growTo(1)[0]
	restored := s.restoreByHand()
	s.tf.MustFail(deployment(storeFile, crashing, inAms(1), onVolumes(restored.ID)), "rolled back")
	acctest.WantEqual(t, "the volume in use", s.OnlyMachine().VolumeID, first.VolumeID)
	s.wantAbleToServe(1, v1)
	s.tf.WantPlan(deployment(storeFile, v1, inAms(1)), nil)
}

func TestAccIDsMoveTheDataToAnotherRegionInOneApply(t *testing.T) {
	s, cli := startCLI(t)
	const output = "output \"volume\" { value = fly_deployment.d.volume_ids.app[0] }\n"
	created := cli.Configure(output + deployment(storeFile, v1, inAms(1))).Apply()
	first := s.OnlyMachine()
	acctest.WantText(t, created, fmt.Sprintf("volume = %q", first.VolumeID))

	fork := fmt.Sprintf(`resource "fly_volume" "fork" {
  app              = "$APP"
  name             = "data"
  region           = "fra"
  size             = 1
  source_volume_id = %q
}
`, first.VolumeID)
	inFra := deployment(storeFile, v1, "scale = { app = { fra = 1 } }", "volumes = { app = { ids = [fly_volume.fork.id] } }")
	moved := cli.Configure(output + fork + inFra).Apply()
	s.wantDataOf(first)
	acctest.WantEqual(t, "region", s.OnlyMachine().Region, "fra")
	acctest.WantEqual(t, "volumes", len(s.Fly.Volumes(s.App)), 2)
	acctest.WantText(t, moved, fmt.Sprintf("Outputs: volume = %q", s.OnlyMachine().VolumeID))
	cli.WantEmptyPlan()
}

func TestSlotFollowsItsVolumeWhenFlyMovesIt(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"with ids", "without ids"} {
		t.Run(name, func(t *testing.T) {
			bothAnswers(t, func(s *site) {
				machines := s.growTo(2)
				var ids string
				if name == "with ids" {
					ids = onVolumes(machines[0].VolumeID, machines[1].VolumeID)
				}
				s.wantUnchanged(func() { s.tf.Must(deployment(storeFile, v1, inAms(2), ids)) })

				// The first slot's volume is now the newest.
				s.Must(s.Fly.MigrateMachine(s.App, machines[0].ID, ""))
				s.wantUnchanged(func() { s.tf.MustDo(deployment(storeFile, v1, inAms(2), ids), nil) })
				s.wantVolumeIDs(s.members("app")[0].VolumeID, machines[1].VolumeID)

				s.deleteByHand(machines[0])
				s.tf.Must(deployment(storeFile, v2, inAms(2), ids))
				s.wantDataOf(machines...)
				s.tf.Must(deployment(storeFile, v2, inAms(1)))
				s.wantDataOf(machines[0])
			})
		})
	}
}

func TestSlotFollowsAVolumeThatFlyMovesDuringAScaleDown(t *testing.T) {
	s := start(t)
	machines := s.growTo(2)
	move := sync.OnceFunc(func() { _ = s.Fly.MigrateMachine(s.App, machines[1].ID, "") })
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.Contains(string(request.Body), "leaving") {
			move()
		}
		return nil
	})
	s.tf.Must(deployment(storeFile, v1, inAms(1)))
	// A second free volume leaves only the record to tell which has the data.
	_, err := s.Fly.SeedVolume(s.App, emulator.Volume{Name: "data", Region: "ams"})
	s.Must(err)

	s.tf.Must(deployment(storeFile, v1, inAms(2)))
	s.wantDataOf(machines...)
}

func TestIDsThatCannotBeMountedAreRefusedBeforeAnyChange(t *testing.T) {
	s := start(t)
	s.growTo(1)
	elsewhere, err := s.Fly.SeedVolume(s.App, emulator.Volume{Name: "data", Region: "fra"})
	s.Must(err)
	for _, id := range []string{"vol_doesnotexist0000", elsewhere.ID} {
		s.wantUnchanged(func() { s.tf.MustFail(deployment(storeFile, v1, inAms(1), onVolumes(id)), id) })
	}
}

func TestSizeExtendsTheVolumesInPlace(t *testing.T) {
	s := start(t)
	machines := s.growTo(2)
	s.tf.Must(deployment(storeFile, v1, inAms(2), "volumes = { app = { size = 5 } }"))
	acctest.WantEqual(t, "sizes", s.volumeSizes(), []int{5, 5})
	s.wantDataOf(machines...)

	smaller := deployment(storeFile, v1, inAms(2), "volumes = { app = { size = 3 } }")
	s.tf.MustRefuse(smaller, "cannot shrink")
	s.wantUnchanged(func() {
		s.tf.Must(deployment(storeFile, v1, inAms(2)))
		s.tf.Must(smaller)
	})
	acctest.WantEqual(t, "sizes above the minimum", s.volumeSizes(), []int{5, 5})
}

func TestNothingSucceedsOverAVolumeWhoseHostIsUnreachable(t *testing.T) {
	s := start(t)
	machines := s.growTo(2)
	s.Must(s.Fly.SetHostUnreachable(s.App, machines[1].ID, true))
	s.wantUnchanged(func() {
		s.tf.MustFail(deployment(storeFile, v2, inAms(2)), `ids = ["`+machines[0].VolumeID+`", fly_volume.NAME.id]`)
	})

	s.Fly.RepairHosts(s.App)
	s.Must(s.Fly.SetHostUnreachable(s.App, machines[0].ID, true))
	s.wantUnchanged(func() { s.tf.MustFail(deployment(storeFile, v1, inAms(1)), "cannot serve") })

	s.Fly.RepairHosts(s.App)
	s.tf.Must(deployment(storeFile, v1, inAms(1)))
	s.Must(s.Fly.SetHostUnreachable(s.App, machines[0].ID, true))
	s.tf.MustFail(deployment(storeFile, v2, inAms(1)), "unreachable")
}

func TestDeletedVolumeIsGivenUpByAnApplyAtZero(t *testing.T) {
	s := start(t)
	first := s.growTo(1)[0]
	s.deleteByHand(first)
	s.Change(http.MethodDelete, "/apps/$APP/volumes/"+first.VolumeID, "")
	config := deployment(storeFile, v1, inAms(1))
	s.tf.MustFail(config, first.VolumeID, "has been deleted")
	_, err := s.tf.ApplyReplacing(t.Context(), s.Config(config), address)
	acctest.WantText(t, fmt.Sprint(err), "has been deleted")

	s.tf.Must(deployment(storeFile, v1, inAms(0)))
	s.tf.Must(config)
	s.wantAbleToServe(1, v1)
}

func TestRenamedGroupGoesToItsVolumesRegion(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(storeFile, v1, inFra))
	first := s.OnlyMachine()
	s.tf.Must(deployment(storeFile, v1, "scale = { app = {} }"))
	s.tf.Must(deployment(storeFile+"[processes]\ndb = \"bin/db\"\n", v1))
	acctest.WantEqual(t, "volume", s.OnlyMachine().VolumeID, first.VolumeID)
}

func TestAScaleDownAfterAnInterruptedDestroyFreesTheNewestVolume(t *testing.T) {
	s := start(t)
	machines := s.growTo(2)
	// The destroy has marked only the oldest.
	s.Change(http.MethodPost, "/apps/$APP/machines/"+machines[0].ID+"/metadata/terraform_group_role", `{"value": "leaving"}`)
	s.tf.Must(deployment(storeFile, v1, inAms(1)))
	s.wantDataOf(machines[0])
}
