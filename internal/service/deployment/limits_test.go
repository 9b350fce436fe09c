package deployment_test

import (
	"encoding/json"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func TestANewGPUIsRefusedAndAnOldOneIsNot(t *testing.T) {
	const plain = "primary_region = 'iad'\n"
	s := start(t)
	for _, table := range []string{"[[vm]]\nsize = 'a10'", "[[vm]]\ngpu_kind = 'l40s'", "[[vm]]\ngpus = 1"} {
		s.tf.MustRefuse(deployment(plain+table, v1), "no longer offers GPUs")
	}
	const one = "scale = { app = { iad = 1 } }\nha = false"
	s.tf.Must(deployment(plain, v1, one))
	withGPU := deployment(plain+"[[vm]]\nsize = 'a10'", v1, one)
	s.tf.MustRefuse(withGPU, "no longer offers GPUs")

	s.Must(s.Fly.EditMachineConfig(s.App, s.OnlyMachine().ID, func(config map[string]json.RawMessage) {
		config["guest"] = json.RawMessage(`{"cpu_kind": "performance", "cpus": 8, "memory_mb": 32768, "gpu_kind": "a10", "gpus": 1}`)
	}))
	s.tf.Must(withGPU)
	s.tf.MustDestroy(withGPU)
}

func TestBlueGreenAsksForRoomBeforeTheReleaseCommand(t *testing.T) {
	s := start(t)
	file := withDeploy(shop, "strategy = 'bluegreen'")
	s.tf.Must(deployment(file, v1))
	s.Fly.Settle()
	machines := len(s.Fly.Machines(s.App))
	commands := len(s.Fly.Commands(s.App))

	s.Fly.SetMachineLimit(2*machines - 1)
	s.tf.MustFail(deployment(file, v2), "machine limit")
	acctest.WantEqual(t, "commands that have run", len(s.Fly.Commands(s.App)), commands)
	s.tf.WantPlan(deployment(file, v1), nil)

	// Without an answer, the deploy goes on.
	s.Fly.SetMachineLimit(0)
	s.Fly.SetGraphQLDown(true)
	s.tf.Must(deployment(file, v2))
}
