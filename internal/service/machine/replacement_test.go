package machine_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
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
	for _, parallelism := range []string{"-parallelism=1", "-parallelism=10"} {
		t.Run(parallelism, func(t *testing.T) {
			env, cli := acctest.StartCLI(t)
			cli.Configure(fiveDatabases(`"data"`)).Apply()
			before := volumesByIndex(env, cli)
			acctest.WantEqual(t, "a machine has no volume", slices.Contains(before, ""), false)
			cli.Must("taint", "fly_machine.m[1]")
			cli.Must("taint", "fly_machine.m[3]")
			acctest.WantText(t, cli.MustFail("apply", "-auto-approve", parallelism), "could swap volumes", "Apply again")
			acctest.WantText(t, cli.Apply(parallelism), "1 added, 0 changed, 1 destroyed")
			acctest.WantEqual(t, "volumes", volumesByIndex(env, cli), before)
		})
	}
}

// byName returns a machine with no name that mounts a volume named "data".
func byName(label, arguments string) string {
	return acctest.InApp("fly_machine", label, "region = \"ams\"\nimage = \"nginx\"\n"+acctest.MountAtData(`"data"`)+arguments)
}

func TestARenamedMachineThatMountsByNameIsRefusedInEitherOrder(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	around := acctest.AppOnly + acctest.DataVolume("v", 1, "")
	w.Must(around + byName("m", "depends_on = [fly_volume.v]"))
	for _, label := range []string{"a", "z"} {
		w.MustRefuse(around+byName(label, ""), "moved block")
	}
}

func TestMachinesAreAddedThoughTheirVolumesArePlannedAfterThem(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	config := acctest.AppOnly + acctest.DataVolume("v", 1, "") + byName("m", "depends_on = [fly_volume.v]")
	w.Must(config)
	for _, label := range []string{"a", "b"} {
		config += byName(label, "") + acctest.DataVolume(label, 1, "depends_on = [fly_machine.a, fly_machine.b]")
	}
	w.WantPlan(config, acctest.Actions{
		"fly_machine.a": driver.Create, "fly_machine.b": driver.Create, "fly_volume.a": driver.Create, "fly_volume.b": driver.Create,
	})
}

func TestAReplacementBesideANewVolumeIsRefusedInEitherOrder(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	around := acctest.AppOnly + acctest.DataVolume("v", 1, "")
	w.Must(around + byName("m", "depends_on = [fly_volume.v]"))
	for _, volumes := range []string{
		byName("m", "name = \"db\"\ndepends_on = [fly_volume.new]") + acctest.DataVolume("new", 1, ""),
		byName("m", `name = "db"`) + acctest.DataVolume("new", 1, "depends_on = [fly_machine.m]"),
	} {
		w.MustRefuse(around+volumes, "could mount another machine's volume")
	}
}

func TestANewMachineDoesNotTakeTheVolumeOfATaintedOne(t *testing.T) {
	for name, order := range map[string]struct{ tainted, added string }{
		"before its successor": {"depends_on = [fly_machine.added]", ""},
		"after its successor":  {"", "depends_on = [fly_machine.m]"},
	} {
		t.Run(name, func(t *testing.T) {
			env, w := acctest.StartInProcess(t)
			around := acctest.AppOnly + acctest.DataVolume("v", 1, "")
			w.Must(around + byName("m", "depends_on = [fly_volume.v]"))
			volume := env.OnlyMachine().VolumeID
			around += acctest.DataVolume("spare", 1, "")
			w.Must(around + byName("m", ""))
			w.Taint(acctest.MachineAddress, true)
			w.Must(around + byName("m", order.tainted) + byName("added", "cmd = [\"other\"]\n"+order.added))
			for _, machine := range env.Fly.Machines(env.App) {
				acctest.WantEqual(t, "has the tainted machine's volume", machine.VolumeID == volume, machine.ID == w.Attr(acctest.MachineAddress, "id"))
			}
		})
	}
}

func TestAccUnknownVolumeNameOfSeveralMachinesIsRefused(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	config := func(other int) string {
		return fiveDatabases("terraform_data.t.output.name") + fmt.Sprintf("resource \"terraform_data\" \"t\" { input = { name = \"data\", other = %d } }\n", other)
	}
	cli.Needs("1.4.0", "1.6.0").Configure(config(1)).Apply()
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.Configure(config(2)).MustFail("apply", "-auto-approve"), "could mount another machine's volume")
	})
}

func TestAccRenamedResourceKeepsItsVolumesOnlyWithAMovedBlock(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	config := func(label, prefix string) string {
		return acctest.AppOnly + acctest.DataVolume("v", 1, "count = 3") + acctest.InApp("fly_machine", label,
			"count = 3\nregion = \"ams\"\nimage = \"nginx\"\nname = \""+prefix+"${count.index}\"\ndepends_on = [fly_volume.v]\n"+acctest.MountAtData(`"data"`))
	}
	volumesByName := func() map[string]string {
		volumes := map[string]string{}
		for _, machine := range env.Fly.Machines(env.App) {
			volumes[machine.Name] = machine.VolumeID
		}
		return volumes
	}
	cli.Configure(config("m", "db")).Apply()
	before := volumesByName()
	acctest.WantText(t, cli.Configure(config("n", "new")).MustFail("plan"), "could mount another machine's volume")
	acctest.WantText(t, cli.Configure(config("n", "db")).MustFail("plan"), "moved block")
	cli.Configure(config("n", "db") + "moved {\nfrom = fly_machine.m\nto = fly_machine.n\n}\n").Apply()
	acctest.WantEqual(t, "volumes", volumesByName(), before)
}

func TestAccMachineIsKeptIfItsSuccessorCameFirstOnASpareVolume(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(acctest.AppWithNginx("depends_on = [fly_volume.v]\nlifecycle { create_before_destroy = true }\n"+acctest.MountAtData(`"data"`)) +
		acctest.DataVolume("v", 1, "count = 2")).Apply()
	old := env.OnlyMachine()
	cli.Must("taint", acctest.MachineAddress)
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "the new machine does not have its data")
	acctest.WantEqual(t, "the old machine's volume", env.Fly.Machines(env.App)[0].VolumeID, old.VolumeID)
}
