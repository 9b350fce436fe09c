package deployment_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const largeVM = "[[vm]]\nsize = \"performance-2x\"\nmemory = \"8gb\"\n"

func TestAccRevertAfterCtrlCTakesBackANewSize(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(webFile, v1)).Apply()
	cli.Configure(deployment(webFile+largeVM, v1)).CtrlC(isMachineUpdate, "apply", "-auto-approve")
	acctest.WantEqual(t, "memory after Ctrl-C", s.memories(), []int{256, 8192})

	cli.Configure(deployment(webFile, v1)).Apply()
	acctest.WantEqual(t, "memory", s.memories(), []int{256, 256})
	s.wantAbleToServe(2, v1)
}

func TestRevertAfterAKillTakesBackANewSize(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(webFile, v1))
	var updates atomic.Int64
	isSecondUpdate := func(request emulator.Request) bool { return isMachineUpdate(request) && updates.Add(1) == 2 }
	s.tf.ApplyUntil(deployment(webFile+largeVM, v1), acctest.Interruption{Killed: true, At: isSecondUpdate})
	s.ExpireLeases()
	acctest.WantEqual(t, "memory after the kill", s.memories(), []int{256, 8192})

	s.tf.Must(deployment(webFile, v1))
	acctest.WantEqual(t, "memory", s.memories(), []int{256, 256})
	s.wantAbleToServe(2, v1)
}

// breakAtUpdate makes an image crash from the nth update of one of these machines on.
func (s *site) breakAtUpdate(image string, n int64, machines []emulator.Machine) {
	var updates atomic.Int64
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		isOfOne := slices.ContainsFunc(machines, func(machine emulator.Machine) bool { return isUpdateOf(machine)(request) })
		if isOfOne && updates.Add(1) == n {
			s.Fly.BreakImage(image, crashing)
		}
		return nil
	})
}

func TestAccGroupIsRolledBackThoughAnotherCannotBe(t *testing.T) {
	s, cli := startCLI(t)
	const file = workerFile + httpService + "processes = [\"app\"]\n" + httpCheck +
		"[processes]\napp = \"bin/web\"\nworker = \"bin/worker\"\n"
	const scale = "scale = { app = { ams = 3 }, worker = { ams = 1 } }"
	cli.Configure(deployment(file, v1, scale, "ha = false")).Apply()
	worker := acctest.Only(t, s.members("worker"))
	s.setImage(worker, crashing)
	s.Must(s.Fly.ExitMachine(s.App, worker.ID, 1))

	s.breakAtUpdate(v2, 3, s.members("app"))
	cli.Configure(deployment(file, v2, scale, "ha = false")).MustFail("apply", "-auto-approve")
	s.wantAbleToServe(3, v1)
}

func TestRollbackDrainsTheNewMachinesThatTookTraffic(t *testing.T) {
	s := start(t)
	s.Timing.Drain = 300 * time.Millisecond
	s.tf.Must(deployment(webFile, v1, inAms(2)))
	s.breakAtUpdate(v2, 2, s.members("app"))
	s.tf.MustFail(deployment(webFile, v2, inAms(3)), "rolled back")
	s.wantAbleToServe(2, v1)
	s.WantDrained(s.Fly.AllMachines(s.App)[2].ID)
}

func TestRevertOfTheFirstApplyAfterAnImportTakesBackANewSize(t *testing.T) {
	s := start(t)
	s.Must(s.flyDeploy(webFile, flyctl.Options{Image: v1}))
	s.tf.MustImport(address, "$APP")
	var updates atomic.Int64
	s.tf.ApplyUntil(deployment(webFile+largeVM, v1), acctest.Interruption{At: func(request emulator.Request) bool {
		return isMachineUpdate(request) && updates.Add(1) == 2
	}})
	acctest.WantEqual(t, "a machine is large", slices.Contains(s.memories(), 8192), true)
	s.tf.Must(deployment(webFile, v1))
	acctest.WantEqual(t, "a machine is still large", slices.Contains(s.memories(), 8192), false)
}

func TestImportFinishesAFirstDeployThatWasKilledBetweenTwoCreates(t *testing.T) {
	s := start(t)
	var creates atomic.Int64
	s.tf.ApplyUntil(deployment(webFile, v1), acctest.Interruption{Killed: true, At: func(request emulator.Request) bool {
		return request.Route == "POST /v1/apps/{app}/machines" && creates.Add(1) == 2
	}})
	s.ExpireLeases()
	s.tf.MustImport(address, "$APP")
	s.tf.Must(deployment(webFile, v1))
	s.wantAbleToServe(2, v1)
}

func TestReleaseCommandThatIsChangedBackRunsAgain(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(workerFile+quickRelease, v1))
	s.tf.Must(deployment(workerFile+quickRelease, v2))
	s.tf.Must(deployment(workerFile+"[deploy]\nrelease_command = \"bin/seed\"\n", v2))
	s.tf.Must(deployment(workerFile+quickRelease, v2))
	s.wantReleasesOf(v1, v2, v2, v2)
}

func TestRevertGivesTheFormerSizeToTheSuccessorOfALostMachine(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*site, emulator.Machine){
		"deleted":     (*site).deleteByHand,
		"unreachable": func(s *site, machine emulator.Machine) { s.Must(s.Fly.SetHostUnreachable(s.App, machine.ID, true)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.tf.Must(deployment(webFile, v1, inAms(1)))
			s.tf.MustFail(deployment(webFile+"[[vm]]\nmemory_mb = 1024\n", crashing, inAms(1), "rollback = false"), "rollback is off")
			lose(s, s.OnlyMachine())
			s.tf.Must(deployment(webFile, v1, inAms(1)))
			acctest.WantEqual(t, "memory", s.memories(), []int{256})
		})
	}
}

func TestRevertUndoesTheSizeOfAnUnreachableMembersSuccessor(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(webFile, v1, inAms(1)))
	s.Must(s.Fly.SetHostUnreachable(s.App, s.OnlyMachine().ID, true))
	s.tf.MustFail(deployment(webFile+"[[vm]]\nmemory_mb = 1024\n", crashing, inAms(1), "rollback = false"), "rollback is off")
	s.tf.Must(deployment(webFile, v1, inAms(1)))
	acctest.WantEqual(t, "memory", s.memories(), []int{256})
}
