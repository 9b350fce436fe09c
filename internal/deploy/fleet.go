package deploy

import (
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Fleet names the machines that deploy together.
type Fleet struct {
	App string
	// Name tells the fleet from the app's others, and begins the name of its release machine.
	Name  string
	owner machine.Owner
	// isOthers reports whether a machine that has the fleet's metadata must be left alone. It may be nil.
	isOthers func(fly.Machine) bool
	// takesTasks is set for a destroy, which leaves no task behind.
	takesTasks bool
}

// Deployment returns the machines of an app that fly deploy would update.
func Deployment(app string) Fleet { return Fleet{App: app, Name: app, owner: machine.Deployment} }

// MachineGroup returns the machines of a group.
func MachineGroup(app, name string) Fleet { return Fleet{App: app, Name: name, owner: machine.Group} }

// WithoutSuccessor returns the fleet without the machines of a resource that create_before_destroy has put in the place of this one.
func (f Fleet) WithoutSuccessor(own plan.Record) Fleet {
	f.isOthers = func(live fly.Machine) bool {
		id := live.Metadata(machine.FleetKey)
		return own.WasEmpty && id != "" && id != own.FleetID
	}
	return f
}

func (f Fleet) isDeployment() bool { return f.owner == machine.Deployment }

// selector returns the metadata that every machine of the fleet has.
func (f Fleet) selector() map[string]string {
	if f.isDeployment() {
		return map[string]string{fly.PlatformKey: fly.PlatformVersion}
	}
	return map[string]string{machine.GroupKey: f.Name}
}

// groupOf returns a member's process group. It is "" for one that names none.
func (f Fleet) groupOf(live fly.Machine) string {
	if f.isDeployment() {
		return live.ProcessGroup()
	}
	return f.Name
}

// excludes reports whether a machine that matches the selector belongs to somebody else.
func (f Fleet) excludes(live fly.Machine) bool {
	if f.isDeployment() && machine.OwnerOf(live) == machine.Task {
		return !f.takesTasks && !isAbandoned(live, time.Now())
	}
	// An unreachable host may hide all metadata, and its machine is here only if it is known.
	isAnothers := live.HasMetadata(f.selector()) && machine.OwnerOf(live) != f.owner
	return isAnothers || f.isOthers != nil && f.isOthers(live)
}

// mark gives a config the metadata of the fleet's machines. group is empty for a machine that runs one command.
func (f Fleet) mark(config fly.Config, group string) {
	for key, value := range f.selector() {
		config.SetMetadata(key, value)
	}
	if f.isDeployment() {
		machine.MarkAsDeployed(config)
	}
	if f.isDeployment() && group != "" {
		config.SetMetadata(fly.ProcessGroupKey, group)
	}
}
