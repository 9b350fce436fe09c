package machine_test

import (
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func TestANewGPUIsRefusedAndAnOldOneIsNot(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	const refusal, guest = "no longer offers", `{"cpu_kind": "shared", "cpus": 1, "memory_mb": 256, "gpu_kind": "a10", "gpus": 1}`
	for _, gpu := range []string{`gpu_kind = "a10"`, "gpus = 1"} {
		tf.MustRefuse(acctest.AppWithNginx(gpu), refusal)
		tf.MustRefuse(acctest.AppOnly+acctest.DataVolume("v", 1, "compute = { "+gpu+" }"), refusal)
		group := acctest.InApp("fly_machine_group", "g", "name = \"web\"\nimage = \"nginx\"\nregions = { iad = 1 }\n"+gpu)
		tf.MustRefuse(acctest.AppOnly+group, refusal)
	}
	tf.Must(acctest.AppWithNginx(""))
	status, _ := env.Send(http.MethodPost, "/apps/$APP/machines", `{"config": {"image": "nginx", "guest": `+guest+`}}`)
	acctest.WantEqual(t, "Fly's answer to a new GPU", status, http.StatusBadRequest)

	env.EditMachineConfig(map[string]string{"guest": guest})
	id := env.OnlyMachine().ID
	delete(tf.State, "fly_machine.m")
	tf.MustImport("fly_machine.m", "$APP,"+id)
	withGPU := acctest.AppWithNginx("gpu_kind = \"a10\"\ngpus = 1")
	tf.Must(withGPU)
	tf.MustDestroy(withGPU)
}
