package deployment_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const blueGreenWithoutChecks = "primary_region = 'ams'\n[deploy]\nstrategy = 'bluegreen'\nwait_timeout = '2s'\n[http_service]\ninternal_port = 80\n"

func TestAnOldMemberStaysIfItsSuccessorHasJustCrashed(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(blueGreenWithoutChecks, v1, inAms(1)))
	old := s.OnlyMachine()
	// Fly starts it again, and without checks it then looks healthy.
	crash := sync.OnceFunc(func() { _ = s.Fly.ExitMachine(s.App, s.Fly.Machines(s.App)[1].ID, 1) })
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.HasSuffix(request.Path, "/uncordon") {
			crash()
		}
		return nil
	})
	s.tf.MustFail(deployment(blueGreenWithoutChecks, v2, inAms(1)), "no longer healthy")
	s.Fly.Settle()
	acctest.WantEqual(t, "the machine", s.OnlyMachine().ID, old.ID)
}

func TestARevertTakesASizeFromAMemberThatHadNoOtherToCopy(t *testing.T) {
	s := start(t)
	const file = "primary_region = 'ams'\n[http_service]\ninternal_port = 80\n"
	s.tf.Must(deployment(file, v1, inAms(1)))
	s.tf.Must(deployment(file, v1, inAms(0)))
	exists := func(emulator.Request) bool { return len(s.Fly.Machines(s.App)) > 0 }
	s.tf.ApplyUntil(deployment(file+"[[vm]]\nmemory = '1gb'\n", v1, inAms(1)), acctest.Interruption{Killed: true, At: exists})
	s.ExpireLeases()
	s.Fly.Settle()
	s.tf.Must(deployment(file, v1, inAms(1)))
	acctest.WantEqual(t, "its memory", configOf(t, s.OnlyMachine()).Guest().MemoryMB, 256)
}

func TestAccTheReleaseCommandOfASavedPlanRunsInAnImageThatWasShippedSince(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(shop, v1)).Apply()
	cli.Configure(deployment(strings.Replace(shop, "first-value", "second-value", 1), v1)).Must("plan", "-out=saved")
	s.Must(s.flyDeploy(shop, flyctl.Options{Image: v2}))
	cli.Must("apply", "saved")
	commands := s.Fly.Commands(s.App)
	last := commands[len(commands)-1]
	acctest.WantEqual(t, "the last release command", []string{last.Env["MODE"], last.ImageDigest}, []string{"second-value", s.Fly.ImageDigest(v2)})
}
