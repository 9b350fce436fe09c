package deployment_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestAccSleepingAppCanServeThroughoutASlowRelease(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(sleepyFile, v1)).Apply()
	s.putAllToSleep()

	s.DuringReleaseCommands(s.Succeed)
	fewest := s.FewestAbleToServe("app", func() { cli.Configure(deployment(sleepyFile+slowRelease, v2)).Apply() })
	if fewest == 0 {
		t.Error("for a time, no machine could serve")
	}
	s.wantReleasesOf(v2)
	s.wantAbleToServe(2, v2)
}

func TestOnlyMemberCanBeWokenDuringTheReleaseCommand(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(sleepyFile, v1, inAms(1)))
	s.putAllToSleep()
	member := s.OnlyMachine()

	s.DuringReleaseCommands(func(machineID string) error {
		return errors.Join(s.Fly.Autostart(s.App, member.ID), s.Succeed(machineID))
	})
	s.tf.Must(deployment(sleepyFile+slowRelease, v2, inAms(1)))
	s.wantReleasesOf(v2)
	s.wantAbleToServe(1, v2)
}

func TestAccApplyAfterAnInterruptedDestroyServesAgain(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(webFile, v1)).Apply()
	cli.CtrlC(func(request emulator.Request) bool { return strings.HasSuffix(request.Path, "/stop") }, "destroy", "-auto-approve")
	acctest.WantEqual(t, "a machine is down after Ctrl-C", len(s.ableToServe()) < 2, true)

	cli.Apply()
	s.wantAbleToServe(2, v1)
}

func TestSleepersThatADestroyHasStoppedAreBroughtBackInTurn(t *testing.T) {
	s := start(t)
	config := deployment(sleepyFile, v1, inAms(3))
	s.tf.Must(config)
	s.putAllToSleep()
	for _, member := range s.members("app") {
		s.Change(http.MethodPost, "/apps/$APP/machines/"+member.ID+"/metadata/terraform_group_role", `{"value":"leaving"}`)
	}
	if fewest := s.FewestAbleToServe("app", func() { s.tf.Must(config) }); fewest < 2 {
		t.Errorf("for a time, only %d of 3 could serve", fewest)
	}
	s.wantAbleToServe(3, v1)
}

func TestAccDestroyOfADeposedDeploymentLeavesItsSuccessorsMachines(t *testing.T) {
	s, cli := startCLI(t)
	const dependent = `resource "terraform_data" "dependent" {
  input = fly_deployment.d.id
  lifecycle { create_before_destroy = true }
}
`
	cli.Configure(dependent + deployment(webFile+slowRelease, v1))
	cli.CtrlC(s.IsWaitForAReleaseCommand, "apply", "-auto-approve")

	s.DuringReleaseCommands(s.Succeed)
	acctest.WantText(t, cli.Apply(), "deposed")
	s.wantAbleToServe(2, v1)

	s.wantUnchanged(func() { cli.MustFail("apply", "-auto-approve", "-replace="+address) })
}

func TestAccImportThatIgnoresAllChangesNothing(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{"one group": webFile + "[env]\nMODE = \"a\"\n", "two groups": shop} {
		t.Run(name, func(t *testing.T) {
			s, cli := startCLI(t)
			s.Must(s.flyDeploy(file, flyctl.Options{Image: v1}))
			cli.Configure(deployment(file, v1, "lifecycle { ignore_changes = all }")).Must("import", address, s.App)
			s.wantUnchanged(func() { cli.Apply() })
			cli.WantEmptyPlan()
		})
	}
}

func TestGroupIsRefusedWhenTheFileIsIgnoredAndNoMachineIsLeft(t *testing.T) {
	s := start(t)
	s.Must(s.flyDeploy(storeFile, flyctl.Options{Image: v1}))
	s.tf.MustImport(address, s.App)
	s.deleteByHand(s.OnlyMachine())
	s.tf.MustRefuse(deployment(storeFile, v1, "volumes = { app = { size = 2 } }", "lifecycle { ignore_changes = [config] }"), "config is ignored")
}

func TestAccEmptyConfigIsRefused(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(webFile, v1)).Apply()
	acctest.WantText(t, errorsIn(cli.Configure(deployment("", v1)).MustFail("plan")), "empty")
	s.wantAbleToServe(2, v1)
}

func TestBlankConfigIsRefused(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(webFile, v1))
	s.tf.MustRefuse(deployment("\n  \n", v1), "empty")
	s.tf.MustRefuse(deployment("{}", v1, `config_format = "json"`), "empty")
}

func (s *site) onlyStandby() emulator.Machine {
	s.t.Helper()
	return acctest.Only(s.t, slices.DeleteFunc(s.Fly.Machines(s.App), func(machine emulator.Machine) bool { return !isStandby(machine) }))
}

func TestAccStandbyThatHasTakenOverLeavesOneWorkerOnTheNewImage(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(workerFile, v1)).Apply()
	s.Must(s.Fly.TakeOver(s.App, s.onlyStandby().ID))
	s.deleteByHand(acctest.Only(t, s.members("app")))

	cli.Configure(deployment(workerFile, v2)).Apply()
	s.wantAbleToServe(1, v2)
	cli.WantEmptyPlan()
}

func TestScalingWorksWhileAStandbysHostIsNotOK(t *testing.T) {
	t.Parallel()
	for scale, count := range map[string]int{"ams = 2": 2, "fra = 1": 1} {
		t.Run(scale, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, emulator.Options{Quirks: emulator.Quirks{UnreachableShowsConfig: true}})
			s.tf.Must(deployment(workerFile, v1))
			s.Must(s.Fly.SetHostUnreachable(s.App, s.onlyStandby().ID, true))
			s.tf.Must(deployment(workerFile, v1, "scale = { app = { "+scale+" } }"))
			s.wantAbleToServe(count, v1)
		})
	}
}

func TestAccStoppedMachinesThatNothingCanWakeRunOrArePointedOut(t *testing.T) {
	s, cli := startCLI(t)
	const file = workerFile + "[[services]]\nprotocol = \"tcp\"\ninternal_port = 80\nauto_start_machines = true\n"
	cli.Configure(deployment(file, v1)).Apply()
	for _, machine := range s.members("app") {
		s.stopByHand(machine)
	}

	output := cli.Configure(deployment(file, v2)).Apply()
	if s.Fly.CanServe(s.App, "app") {
		s.wantAbleToServe(2, v2)
	} else {
		_, afterApply, _ := strings.Cut(output, "Modifications complete")
		acctest.WantText(t, afterApply, "Warning:", "stopped")
	}
}

func TestSleepersSuccessorThatIsBootedRunsTheMachineCheck(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{Quirks: emulator.Quirks{SkipLaunchRestsCreated: true}})
	file := sleepyFile + "[[http_service.machine_checks]]\ncommand = [\"bin/smoke\"]\n[deploy]\nstrategy = \"bluegreen\"\n"
	s.tf.Must(deployment(file, v1))
	s.putAllToSleep()

	s.tf.Must(deployment(file, v2))
	acctest.WantEqual(t, "machine checks", s.commandsRun(fly.MachineCheckGroup), 2)
}
