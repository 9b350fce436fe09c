package deployment_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
)

const guestOf4GB = `{"cpu_kind": "shared", "cpus": 2, "memory_mb": 4096}`

func TestAccIgnoredConfigAndImageStayAsFlyDeployShippedThem(t *testing.T) {
	s, cli := startCLI(t)
	const ignored = "lifecycle { ignore_changes = [image, config] }"
	cli.Configure(deployment(webFile, v1, ignored)).Apply()
	s.Must(s.flyDeploy(strings.Replace(webFile, "= 80", "= 3000", 1), flyctl.Options{Image: v2}))
	s.wantUnchanged(func() { cli.Apply() })

	s.wantNoRestart(func() { cli.Configure(deployment(webFile, v1, ignored, inAms(3))).Apply() }, "app")
	s.wantAbleToServe(3, v2)
	for _, machine := range s.members("app") {
		acctest.WantText(t, string(machine.Config), `"internal_port":3000`)
	}
}

func TestAccBlueGreenSuccessorKeepsTheSizeThatTheFileOmits(t *testing.T) {
	s, cli := startCLI(t)
	// Machines without a service need no drain, which would take ten seconds.
	const file = workerFile + blueGreenTable
	cli.Configure(deployment(file, v1, inAms(2), "ha = false")).Apply()
	s.editByHand(s.members("app")[0], "guest", guestOf4GB)

	cli.Configure(deployment(file, v2, inAms(2), "ha = false")).Apply()
	s.wantAbleToServe(2, v2)
	acctest.WantEqual(t, "memory", s.memories(), []int{256, 4096})
}

func TestAccSizeThatTheFileOmitsOutlastsScalingToZero(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(storeFile, v1, inAms(1))).Apply()
	s.editByHand(s.OnlyMachine(), "guest", guestOf4GB)

	cli.Configure(deployment(storeFile, v1, inAms(0))).Apply()
	cli.Configure(deployment(storeFile, v1, inAms(1))).Apply()
	acctest.WantEqual(t, "memory", s.memories(), []int{4096})
}

func TestEachOfSeveralSizesOutlastsScalingToZero(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(webFile, v1, inAms(2)))
	s.editByHand(s.members("app")[1], "guest", guestOf4GB)

	s.tf.Must(deployment(webFile, v1, inAms(0)))
	s.tf.Must(deployment(webFile, v1, inAms(2)))
	acctest.WantEqual(t, "memory", s.memories(), []int{256, 4096})
}
