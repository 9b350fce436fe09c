package deployment_test

import (
	"fmt"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestReleaseCommandThatDiesOfASignalStopsTheDeploy(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(webFile, v1))
	s.DuringReleaseCommands(func(machineID string) error { return s.Fly.KillMachine(s.App, machineID, 9) })
	s.wantNoRestart(func() { s.tf.MustFail(deployment(webFile+slowRelease, v2), "release_command", "signal 9") }, "app")
}

func TestAccRestoringTheImageRunsNoReleaseCommand(t *testing.T) {
	s, cli := startCLI(t)
	const file = webFile + quickRelease
	cli.Configure(deployment(file, v1)).Apply()
	s.Must(s.flyDeploy(file, flyctl.Options{Image: v2}))

	cli.Apply()
	s.wantAbleToServe(2, v1)
	s.wantReleasesOf(v1)
}

func TestAccImageThatAMemberGotByHandStillGetsItsReleaseCommand(t *testing.T) {
	t.Parallel()
	for _, count := range []int{1, 2} {
		t.Run(fmt.Sprint("one of ", count), func(t *testing.T) {
			s, cli := startCLI(t)
			const file = webFile + quickRelease
			cli.Configure(deployment(file, v1, inAms(count))).Apply()
			s.setImage(s.members("app")[0], v2)

			cli.Configure(deployment(file, v2, inAms(count))).Apply()
			s.wantAbleToServe(count, v2)
			s.wantReleasesOf(v1, v2)
		})
	}
}

func TestAccMachineCheckRunsBeforeTheGreenSetTakesTraffic(t *testing.T) {
	s, cli := startCLI(t)
	const file = webFile + blueGreenTable
	cli.Configure(deployment(file, v1)).Apply()

	cli.Configure(deployment(file+"[[http_service.machine_checks]]\ncommand = [\"false\"]\n", v2))
	acctest.WantText(t, errorsIn(cli.MustFail("apply", "-auto-approve")), `machine check "false"`)
	s.wantAbleToServe(2, v1)
	checkers := map[string]bool{}
	for _, command := range s.Fly.Commands(s.App) {
		checkers[command.MachineID] = command.IsCheck
	}
	acctest.WantEqual(t, "a check has run", len(checkers) > 0, true)
	tookTraffic := func(event emulator.MachineEvent) bool {
		return event.Serving && event.ImageDigest == s.Fly.ImageDigest(v2) && !checkers[event.MachineID]
	}
	for _, event := range s.Fly.History(s.App) {
		if tookTraffic(event) {
			t.Fatalf("%s took traffic with the new image", event.Name)
		}
	}
}
