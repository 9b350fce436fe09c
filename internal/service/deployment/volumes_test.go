package deployment_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func workers(count int) string { return fmt.Sprintf("scale = { worker = { iad = %d } }", count) }

func (s *site) volumesOf(group string) map[string]bool {
	volumes := map[string]bool{}
	for _, machine := range s.members(group) {
		volumes[machine.VolumeID] = true
	}
	return volumes
}

func TestMembersKeepTheirVolumes(t *testing.T) {
	bothAnswers(t, func(s *site) {
		const file = shop + workerVolume
		free, err := s.Fly.SeedVolume(s.App, emulator.Volume{Name: "data", Region: "iad"})
		s.Must(err)
		s.tf.Must(deployment(file, v1, workers(2)))
		all := s.Fly.Volumes(s.App)
		acctest.WantEqual(s.t, "volumes", []any{len(all), s.volumesOf("worker")[free.ID], all[1].SizeGB, all[1].Encrypted}, []any{2, true, 3, true})

		s.Must(s.Fly.MigrateMachine(s.App, s.members("worker")[0].ID, ""))
		both := s.volumesOf("worker")
		s.tf.WantPlan(deployment(file, v1, workers(2)), nil)
		s.tf.MustFail(deployment(file, crashing, workers(2), "skip_release_command = true"), "rolled back")
		s.tf.Must(deployment(strings.Replace(file, `"/data"`, `"/srv"`, 1), v2, workers(2)))
		acctest.WantEqual(s.t, "volumes after a rollback and an update", s.volumesOf("worker"), both)

		warnings := strings.Join(s.tf.Must(deployment(file, v2, workers(1))).Warnings, "\n")
		for id := range both {
			if !s.volumesOf("worker")[id] {
				acctest.WantText(s.t, warnings, "left their volumes, which Fly bills until they are deleted: "+id)
			}
		}
		s.tf.Must(deployment(file, v2, workers(2)))
		acctest.WantEqual(s.t, "volumes after scaling down and up", s.volumesOf("worker"), both)

		warnings = strings.Join(s.tf.Must("").Warnings, "\n")
		for id := range both {
			acctest.WantText(s.t, warnings, "Volumes were kept", id)
		}
		acctest.WantEqual(s.t, "volumes after the destroy", len(s.Fly.Volumes(s.App)), 2)
	})
}

func TestFailedFirstDeployNamesItsVolumeAndTheNextUsesIt(t *testing.T) {
	s := start(t)
	const file = "primary_region = \"iad\"\n[mounts]\nsource = \"data\"\ndestination = \"/data\"\n"
	s.tf.MustFail(deployment(file, crashing), "These new volumes were kept", "vol_")
	s.tf.Must(deployment(file, v1))
	acctest.WantEqual(t, "volume", s.OnlyMachine().VolumeID, acctest.Only(t, s.Fly.Volumes(s.App)).ID)
}

func TestPlanRefusesToLeaveAVolumeBehind(t *testing.T) {
	s := start(t)
	const file = shop + workerVolume
	s.tf.Must(deployment(file, v1))
	volume := s.volumesOf("worker")
	renamed := strings.NewReplacer("worker =", "jobs =", `["worker"]`, `["jobs"]`).Replace(file)
	s.tf.MustRefuse(deployment(renamed, v1), "mounted by the group worker", "worker at 0 in scale")
	s.tf.MustRefuse(deployment(strings.Replace(file, `"data"`, `"store"`, 1), v1), `write source = "data"`)
	s.tf.MustRefuse(deployment(file+"[[vm]]\nhost_dedication_id = \"abc\"\n", v1), "cannot move to other hosts")
	s.tf.WantWarning(deployment(shop, v1), "Machines with volumes will be destroyed")

	s.tf.Must(deployment(file, v1, workers(0)))
	s.tf.Must(deployment(renamed, v1))
	acctest.WantEqual(t, "volume of the renamed group", s.volumesOf("jobs"), volume)
}

func TestAddingAndRemovingAMountReplacesTheMachines(t *testing.T) {
	bothAnswers(t, func(s *site) {
		s.tf.Must(deployment(shop, v1))
		s.tf.Must(deployment(shop+workerVolume, v1))
		s.wantSummary("Runs the release command in iad; makes 1 empty volume; replaces 1 machine, new before old; removes 1 standby")
		s.wantFleet(v1, "web iad", "web iad", "worker iad")
		s.tf.Must(deployment(shop, v1))
		acctest.WantEqual(s.t, "volumes", []any{s.volumesOf("worker"), len(s.Fly.Volumes(s.App))}, []any{map[string]bool{"": true}, 1})
	})
}

func TestGroupsWithVolumesOfOneNameGetTheirOwnBack(t *testing.T) {
	s := start(t)
	file := shop + strings.Replace(workerVolume, `["worker"]`, `["web", "worker"]`, 1)
	// The worker's volume is the older, and the web group is the first to choose.
	s.tf.Must(deployment(file, v1, "scale = { web = {} }"))
	config := deployment(file, v1, "scale = { web = { iad = 1 } }")
	s.tf.Must(config)
	before := []map[string]bool{s.volumesOf("web"), s.volumesOf("worker")}
	s.tf.Must(deployment(file, v1, "scale = { web = {}, worker = {} }"))
	config = deployment(file, v1, "scale = { web = { iad = 1 }, worker = { iad = 1 } }")
	s.tf.Must(config)
	acctest.WantEqual(t, "volumes after scaling", []map[string]bool{s.volumesOf("web"), s.volumesOf("worker")}, before)

	web, worker := s.members("web")[0].VolumeID, s.members("worker")[0].VolumeID
	s.tf.Taint(address, true)
	s.tf.MustFail(config, `{ "web" = { ids = ["`+web+`"] } }`, `{ "worker" = { ids = ["`+worker+`"] } }`)
	s.tf.Must(deployment(file, v1, "scale = { web = { iad = 1 } }", `volumes = { web = { ids = ["`+web+`"] } }`))
	acctest.WantEqual(t, "volumes", []map[string]bool{s.volumesOf("web"), s.volumesOf("worker")}, before)
}

func TestChoiceAmongVolumesWithoutAHistoryIsRefused(t *testing.T) {
	s := start(t)
	for range 2 {
		_, err := s.Fly.SeedVolume(s.App, emulator.Volume{Name: "data", Region: "iad"})
		s.Must(err)
	}
	volumes := s.Fly.Volumes(s.App)
	s.wantUnchanged(func() { s.tf.MustFail(deployment(shop+workerVolume, v1), volumes[0].ID, volumes[1].ID, "volumes =") })
}
