package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccActions(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	config := withNginx(mounting("fly_volume.v.id")) + dataVolume("v", 1, "")
	for _, action := range [][3]string{
		{"fly_machine_start", "it"}, {"fly_machine_stop", "it"}, {"fly_machine_restart", "it"},
		{"fly_machine_exec", "good", `command = ["true"]`}, {"fly_machine_exec", "bad", `command = ["false"]`},
	} {
		config += fmt.Sprintf("action %q %q {\nconfig {\napp = fly_app.a.name\nmachine_id = fly_machine.m.id\n%s\n}\n}\n", action[0], action[1], action[2])
	}
	config += "action \"fly_volume_snapshot\" \"it\" {\nconfig {\napp = fly_app.a.name\nvolume_id = fly_volume.v.id\n}\n}\n"
	cli := env.CLI().Needs("1.14.0", "").Configure(config)
	cli.Apply()

	for _, step := range []struct{ action, says, machine string }{
		{"fly_machine_stop.it", "Stopping the machine", "stopped 1"},
		{"fly_machine_stop.it", "is stopped", "stopped 1"},
		{"fly_machine_start.it", "is started", "started 2"},
		{"fly_machine_restart.it", "Restarting the machine", "started 3"},
		{"fly_machine_exec.good", "Exit code 0", "started 3"},
		{"fly_volume_snapshot.it", "is complete", "started 3"},
	} {
		acctest.WantText(t, cli.Apply("-invoke=action."+step.action), step.says)
		machine := sole(t, env.Fly.Machines(env.App))
		wantSame(t, "state and boots after "+step.action, fmt.Sprint(machine.State, " ", machine.Boots), step.machine)
	}
	wantSame(t, "snapshot", sole(t, env.Fly.Snapshots(env.App)).Status, "created")
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-invoke=action.fly_machine_exec.bad"), "ended with exit code 1")
	wantSame(t, "leases", len(env.Fly.Leases()), 0)
}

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
	soleMachine(t, env)
	var minted string
	for _, request := range env.Fly.Requests() {
		if request.Route == "POST /v1/apps/{app}/machines" {
			minted = request.Header.Get("Authorization")
		}
	}
	token, scoped := strings.CutPrefix(minted, "FlyV1 ")
	wantSame(t, "the machine was made with the minted token", scoped, true)
	wantSame(t, "the token is in state", strings.Contains(cli.Read("terraform.tfstate"), token), false)
}

func TestAccMainReadOfAGoneObjectNeedsNoStoredIdentity(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	cli := env.CLI().Configure(withNginx(`wait_for = "started"`) + dataVolume("v", 1, "") + inApp("fly_ip", "i", `type = "v6"`) + inApp("fly_cert", "c", `hostname = "example.com"`))
	cli.Apply()
	env.Change("DELETE", "/apps/$APP?force=true", "")
	acctest.WantText(t, cli.Must("plan"), "5 to add")
}
