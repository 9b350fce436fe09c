package legacy_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const workerConfig = `
resource "fly_app" "shop" {
  name = "orchard"
}

resource "fly_machine" "worker" {
  app    = fly_app.shop.name
  region = "lhr"
  image  = "` + oldImage + `"
  memory = 512
}
`

const importWorker = "terraform import fly_machine.worker orchard,148e0000000a04"

// workerWorkspace holds state that cannot be taken over, for an app with one machine.
func workerWorkspace(t *testing.T, stateFolder string) userWorkspace {
	t.Helper()
	env := acctest.Emulated(t, emulator.Options{})
	_, err := env.Fly.SeedApp(emulator.App{Name: appName})
	env.Must(err)
	seed(env, env.Fly.SeedMachine, emulator.Machine{ID: "148e0000000a04", Name: "worker", Region: "lhr", Config: machineConfig("shared", 1, 512, `"init": {}`)})
	user := newUserWorkspace(t, env)
	user.write("resources.tf", workerConfig)
	user.copyFixtures(stateFolder, stateName)
	return user
}

func TestAccBlankedMachineIsRefusedAndRecovered(t *testing.T) {
	t.Parallel()
	user := workerWorkspace(t, "blanked")
	user.replaceProvider(flyApps23)
	acctest.WantText(t, user.MustFail("apply", "-auto-approve"), "Its id is empty", "fly machine list -a orchard", "terraform state rm", `"orchard,MACHINE_ID"`)

	user.follow("terraform state rm fly_machine.worker")
	user.follow(importWorker)
	user.follow("terraform plan", "-detailed-exitcode")
	wantNoWrites(t, user.env)
}

func TestAccRouteByImport(t *testing.T) {
	t.Parallel()
	user := workerWorkspace(t, "stategraph")
	user.initWith("registry.terraform.io/stategraph/fly", "1.0.0")

	user.follow("terraform state rm fly_app.shop fly_machine.worker")
	user.changeSource()
	user.follow("terraform init")
	user.follow("terraform import fly_app.shop orchard")
	user.follow(importWorker)
	user.follow("terraform plan", "-detailed-exitcode")
	wantNoWrites(t, user.env)
}
