package app_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccMainDeployTokenWorksAndIsNotInState(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	cli := env.CLI().Needs("1.10.0", "1.11.0").Configure(`
provider "fly" {}
ephemeral "fly_deploy_token" "t" {
  app    = "$APP"
  expiry = "10m"
}
provider "fly" {
  alias         = "scoped"
  fly_api_token = ephemeral.fly_deploy_token.t.token
}
resource "fly_machine" "m" {
  provider = fly.scoped
  app      = "$APP"
  region   = "ams"
  image    = "nginx"
  wait_for = "started"
}`)
	cli.Apply()
	env.OnlyMachine()
	var minted string
	for _, request := range env.Fly.Requests() {
		if request.Route == "POST /v1/apps/{app}/machines" {
			minted = request.Header.Get("Authorization")
		}
	}
	token, scoped := strings.CutPrefix(minted, "FlyV1 ")
	acctest.WantEqual(t, "the machine was made with the minted token", scoped, true)
	acctest.WantEqual(t, "the token is in state", strings.Contains(cli.Read("terraform.tfstate"), token), false)
}
