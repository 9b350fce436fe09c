package deployment_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func (s *site) setImage(machine emulator.Machine, image string) {
	s.Must(s.Fly.EditMachineConfig(s.App, machine.ID, func(config map[string]json.RawMessage) { config["image"] = json.RawMessage(`"` + image + `"`) }))
	s.Fly.Settle()
}

func TestOnlyItsOwnSuccessSkipsTheReleaseCommand(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(shop, v1))
	s.setImage(s.members("worker")[0], v2)
	s.tf.MustFail(deployment(strings.Replace(shop, "bin/migrate", "false", 1), v2), "release_command failed")

	failsItsCheck := deployment(shop+"[[http_service.machine_checks]]\ncommand = [\"false\"]\n", v2, "rollback = false")
	s.tf.MustFail(failsItsCheck, "machine check")
	s.tf.MustFail(failsItsCheck, "machine check")
	s.wantReleaseCommands(3)
	s.tf.Must(deployment(strings.Replace(shop, "bin/migrate", "bin/migrate --fixed", 1), v2))
	s.wantReleaseCommands(4)

	s.setImage(s.members("worker")[0], v3)
	s.tf.Must(deployment(strings.Replace(shop, "bin/migrate", "bin/migrate --fixed", 1), v2))
	s.wantFleet(v2, firstMachines...)
	s.wantReleaseCommands(4)
}

func TestKilledFirstDeployIsCompletedByItsImport(t *testing.T) {
	s := start(t)
	config := deployment(shop, v1)
	s.tf.ApplyUntil(config, acctest.Interruption{Killed: true, At: func(emulator.Request) bool {
		return slices.ContainsFunc(s.Fly.Machines(s.App), func(machine emulator.Machine) bool { return strings.HasPrefix(machine.Name, "web") })
	}})
	s.ExpireLeases()
	s.tf.MustImport(address, "$APP")
	s.tf.Must(config)
	s.wantFleet(v1, firstMachines...)
	s.wantReleaseCommands(1)
}

func TestReleaseMachineAloneIsNothingToImport(t *testing.T) {
	s := start(t)
	config := deployment(shop, v1)
	s.tf.ApplyUntil(config, acctest.Interruption{Killed: true, At: func(emulator.Request) bool { return len(s.Fly.Machines(s.App)) > 0 }})
	s.ExpireLeases()
	err := s.tf.Import(t.Context(), s.Config(""), address, s.App)
	acctest.WantText(t, fmt.Sprint(err), "leave out the import")

	s.tf.Must(config)
	s.wantFleet(v1, firstMachines...)
	s.wantReleaseCommands(1)
}

func TestMemberThatIsStillBeingTestedIsWaitedFor(t *testing.T) {
	s := start(t)
	config := func(image, check string) string {
		file := workerFile + httpService + "[[http_service.machine_checks]]\ncommand = [\"" + check + "\"]\n[deploy]\nwait_timeout = \"1s\"\n"
		return deployment(file, image, "rollback = false")
	}
	s.tf.Must(config(v1, "true"))
	s.tf.MustFail(config(v2, "false"), "machine check")
	// The pull of the check's image does not count against wait_timeout.
	s.Fly.SetPullTime(2 * time.Second)
	s.tf.Must(config(v2, "true"))
	s.wantAbleToServe(2, v2)
}

func TestGroupThatLostItsMachinesIsPointedOut(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(shop, v1))
	s.Must(flyctl.ScaleCount(s.Fly, s.App, "web", "iad", 0))
	acctest.WantText(t, strings.Join(s.tf.WantPlan(deployment(shop, v1), nil).Warnings, "\n"), "The process group web has no machines")
}

func TestStandbyFollowsItsGroup(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(shop, v1))
	s.tf.Must(deployment(shop, v1, "scale = { worker = { lhr = 1 } }"))
	s.wantFleet(v1, "web iad", "web iad", "worker lhr", "worker lhr standby")
	s.tf.Must(deployment(shop, v1, "scale = { worker = {} }"))
	s.wantSummary("Destroys 1 machine; removes 1 standby")
}

func TestAccIgnoredImageAndScale(t *testing.T) {
	s := start(t)
	cli := s.CLI()
	apply := func(file, scale string) {
		cli.Configure(deployment(file, v1, scale, "lifecycle { ignore_changes = [image, scale] }")).Apply()
		cli.WantEmptyPlan()
	}
	apply(shop, threeAndOne)

	// CI has shipped an image to one group only.
	for _, machine := range s.members("web") {
		s.setImage(machine, v2)
	}
	cli.WantEmptyPlan()
	apply(strings.Replace(shop, "first-value", "other-value", 1), threeAndOne)
	acctest.WantEqual(t, "images", []string{s.members("web")[0].ImageDigest, s.members("worker")[0].ImageDigest}, []string{s.Fly.ImageDigest(v2), s.Fly.ImageDigest(v1)})

	apply(strings.Replace(shop, "worker = \"bin/worker\"\n", "", 1), "scale = { web = { iad = 1 } }")
	s.wantFleet(v2, "web iad", "web iad", "web lhr")
}

func TestKilledBlueGreenDoesNotDoubleTheScaleInState(t *testing.T) {
	s := start(t)
	config := func(image string) string {
		return deployment(withDeploy(shop, `strategy = "bluegreen"`), image, workers(1))
	}
	s.tf.Must(config(v1))
	s.tf.ApplyUntil(config(v2), acctest.Interruption{Killed: true, At: func(request emulator.Request) bool { return strings.Contains(string(request.Body), "leaving") }})
	s.ExpireLeases()
	// A failed apply leaves the refreshed state, whose scale ignore_changes would keep.
	s.tf.MustFail(deployment(strings.Replace(shop, "bin/migrate", "false", 1), v2, workers(1)), "release_command failed")
	acctest.WantEqual(t, "workers, and those in state", []any{len(s.members("worker")), s.tf.Attr(address, "scale.worker.iad")}, []any{2, "1"})
}

func TestStandbyOnALostHostIsReplacedByAStandby(t *testing.T) {
	for _, when := range []string{"before the deploy", "during the deploy"} {
		t.Run(when, func(t *testing.T) {
			s := start(t)
			s.tf.Must(deployment(shop, v1))
			machines := s.Fly.Machines(s.App)
			lose := sync.OnceFunc(func() { _ = s.Fly.SetHostUnreachable(s.App, machines[slices.IndexFunc(machines, isStandby)].ID, true) })
			if when == "before the deploy" {
				lose()
			}
			s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				if request.Route == "POST /v1/apps/{app}/machines/{id}" {
					lose()
					s.Fly.SetPullTime(s.Timing.LeaseTTL) // Its lease runs out before it is destroyed.
				}
				return nil
			})
			s.tf.Must(deployment(shop, v2, "timeouts { update = \"1m\" }"))
			s.wantFleet(v2, firstMachines...)
		})
	}
}
