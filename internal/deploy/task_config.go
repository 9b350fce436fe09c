package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// machineName is the same for each run of a task. Names are unique in an app, so only one can go on at a time.
func (t Task) machineName() string {
	return "task-" + namePrefix(t.Name) + "-" + fly.Hash(t.Name)[:8]
}

// mark gives a config the metadata of the task's machines. fly deploy leaves the machines of a console alone.
func (t Task) mark(config fly.Config) {
	config.SetMetadata(fly.PlatformKey, fly.PlatformVersion)
	config.SetMetadata(fly.ProcessGroupKey, fly.ConsoleGroup)
	config.SetMetadata(machine.TaskKey, t.Name)
	config.SetOrDeleteMetadata(machine.TaskInputsKey, t.Inputs)
}

// request returns the machine that runs a task, which copies a member of its group.
func (t Task) request(members Members) (fly.MachineRequest, error) {
	group := cmp.Or(t.Group, members.defaultGroup())
	if err := members.require(t.App, group); err != nil {
		return fly.MachineRequest{}, err
	}
	model := slices.MinFunc(members[group], compareAsModels)
	if !model.IsReachable() {
		return fly.MachineRequest{}, fmt.Errorf("no machine of the group %s shows its config: %w", group, fly.ErrHostUnreachable)
	}

	config := model.PinnedConfig()
	config.SetStandbys()
	config.RunOnce(t.Command)
	for key := range config.Metadata() {
		config.DeleteMetadata(key)
	}
	t.mark(config)
	config.SetImage(cmp.Or(t.Image, config.Image()))
	for name, value := range t.Env {
		config.SetEnv(name, value)
	}
	if t.Size != nil {
		config.SetSize(*t.Size)
	}
	return fly.MachineRequest{Name: t.machineName(), Region: cmp.Or(t.Region, config.PrimaryRegion(), model.Region), Config: config}, nil
}

// compareAsModels puts first the member that best shows what a group has now: the latest release that has been seen healthy.
func compareAsModels(a, b fly.Machine) int {
	flaws := func(m fly.Machine) (n int) {
		if !m.IsReachable() {
			n += 2
		}
		if isAwaitingHealth(m) {
			n++
		}
		return n
	}
	release := func(m fly.Machine) int {
		version, _ := strconv.Atoi(m.Metadata(fly.ReleaseVersionKey)) // A machine without one counts as the oldest.
		return version
	}
	return cmp.Or(cmp.Compare(flaws(a), flaws(b)), cmp.Compare(release(b), release(a)))
}
