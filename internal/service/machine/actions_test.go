package machine_test

import (
	"fmt"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccActions(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	config := acctest.AppWithNginx(acctest.MountAtData("fly_volume.v.id")) + acctest.DataVolume("v", 1, "")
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
		machine := acctest.Only(t, env.Fly.Machines(env.App))
		acctest.WantEqual(t, "state and boots after "+step.action, fmt.Sprint(machine.State, " ", machine.Boots), step.machine)
	}
	acctest.WantEqual(t, "snapshot", acctest.Only(t, env.Fly.Snapshots(env.App)).Status, "created")
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-invoke=action.fly_machine_exec.bad"), "ended with exit code 1")
	acctest.WantEqual(t, "leases", len(env.Fly.Leases()), 0)
}
