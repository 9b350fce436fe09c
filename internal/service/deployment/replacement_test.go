package deployment_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

const inFra = "scale = { app = { fra = 1 } }"

// withUnknown gives a deployment an argument that is not known until apply.
func withUnknown(config, argument, value string) string {
	config = strings.Replace(config, argument+" = "+value, argument+" = terraform_data.u.output", 1)
	return fmt.Sprintf("resource \"terraform_data\" \"u\" { input = %s }\n%s", value, config)
}

func TestAccReplacementIsRefusedUnlessItIsKnownToGetTheDataBack(t *testing.T) {
	t.Parallel()
	otherSource := strings.Replace(storeFile, `"data"`, `"store"`, 1)
	for name, config := range map[string]string{
		"unknown counts": withUnknown(deployment(storeFile, v1, inFra), "scale", "{ app = { fra = 1 } }"),
		"unknown text":   withUnknown(deployment(otherSource, v1, inAms(1)), "config", fmt.Sprintf("%q", otherSource)),
	} {
		t.Run(name, func(t *testing.T) {
			s, cli := startCLI(t)
			cli.Configure(deployment(storeFile, v1, inAms(1))).Apply()
			first := s.OnlyMachine()
			s.wantUnchanged(func() {
				acctest.WantText(t, cli.Configure(config).MustFail("apply", "-auto-approve", "-replace", address), first.VolumeID, "-target")
				cli.Must("taint", address)
				acctest.WantText(t, errorsIn(cli.MustFail("apply", "-auto-approve")), first.VolumeID, "-target")
			})

			// The failed replacement has cost the resource its private state.
			cli.Must("untaint", address)
			cli.Configure(deployment(storeFile, v1, inAms(1))).Must("apply", "-auto-approve", "-refresh=false")
			s.wantDataOf(first)
			cli.Must("destroy", "-auto-approve")
			s.wantFleet("")
		})
	}
}

func TestAccRenamedBlockInAnotherRegionIsRefused(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(storeFile, v1, inAms(1))).Apply()
	renamed := strings.Replace(deployment(storeFile, v1, inFra), `"d"`, `"e"`, 1)
	s.wantUnchanged(func() {
		acctest.WantText(t, errorsIn(cli.Configure(renamed).MustFail("apply", "-auto-approve")), "moved block")
	})
}

func TestCreateDoesNotStartEmptyBesideAFreeVolumeInAnotherRegion(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(storeFile, v1, inAms(1)))
	first := s.OnlyMachine()
	s.deleteByHand(first)
	s.tf.Taint(address, true)
	s.wantUnchanged(func() { s.tf.MustFail(deployment(storeFile, v1, inFra), first.VolumeID) })
	s.tf.Must(deployment(storeFile, v1, inAms(1)))
	s.wantDataOf(first)
}

func TestAccDestroyFromAStateFileThatIsOlderThanAReplacementRemovesTheMachines(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(workerFile, v1)).Apply()
	backup := cli.Read("terraform.tfstate")
	cli.Must("apply", "-auto-approve", "-replace", address)
	s.Must(cli.Write("terraform.tfstate", backup))
	cli.Must("destroy", "-auto-approve")
	s.wantFleet("")
}
