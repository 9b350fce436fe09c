package machine_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

// fiveDatabases returns five machines with no name, each of which mounts one of five volumes named "data".
func fiveDatabases(volume string) string {
	return acctest.AppWithNginx("count = 5\ndepends_on = [fly_volume.v]\n"+acctest.MountAtData(volume)) +
		acctest.DataVolume("v", 1, "count = 5\nrequire_unique_zone = false") + "output \"ids\" { value = fly_machine.m[*].id }\n"
}

// volumesByIndex returns the volume that Fly has mounted on each of the five machines.
func volumesByIndex(env *acctest.Env, cli *acctest.CLI) []string {
	var state struct {
		Outputs struct{ IDs struct{ Value []string } }
	}
	env.Must(json.Unmarshal([]byte(cli.Read("terraform.tfstate")), &state))
	volumes := make([]string, 5)
	for _, machine := range env.Fly.Machines(env.App) {
		if i := slices.Index(state.Outputs.IDs.Value, machine.ID); i >= 0 {
			volumes[i] = machine.VolumeID
		}
	}
	return volumes
}

func TestAccReplacingSeveralMachinesThatMountByNameIsRefused(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(fiveDatabases(`"data"`)).Apply()
	before := volumesByIndex(env, cli)
	args := []string{"apply", "-auto-approve"}
	for i := range 5 {
		args = append(args, fmt.Sprintf("-replace=fly_machine.m[%d]", i))
	}
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.MustFail(args...), "could mount another machine's volume", "volume = fly_volume.NAME.id")
	})
	cli.Apply("-replace=fly_machine.m[2]")
	acctest.WantEqual(t, "volumes after one machine is replaced", volumesByIndex(env, cli), before)
}

func TestAccTaintedMachinesThatMountByNameKeepTheirVolumes(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(fiveDatabases(`"data"`)).Apply()
	before := volumesByIndex(env, cli)
	acctest.WantEqual(t, "a machine has no volume", slices.Contains(before, ""), false)
	for i := range 5 {
		cli.Must("taint", fmt.Sprintf("fly_machine.m[%d]", i))
	}
	acctest.WantText(t, cli.Apply(), "5 added, 0 changed, 5 destroyed")
	acctest.WantEqual(t, "volumes", volumesByIndex(env, cli), before)
}
