package deploy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Fleet names the machines that deploy together.
type Fleet struct {
	App string
	// Name tells the fleet from the app's others, and begins the name of its release machine.
	Name string
	// Selector is the metadata that every machine of the fleet has.
	Selector map[string]string
	// GroupKey is the metadata key that holds a machine's process group.
	GroupKey string
	// Known holds the IDs of the members that were last seen, which a list that lags may lack.
	Known []string
	// MustBeEmpty makes Lock return ErrFleetExists if the fleet has any machine.
	MustBeEmpty bool

	// isFlyctls is set for the machines that flyctl manages too.
	isFlyctls bool
	// knownGroups holds the process group of each known member.
	knownGroups map[string]string
}

// FlyctlFleet returns the machines of an app that fly deploy would update.
// knownGroups holds the process group of each member that was last seen, by ID.
func FlyctlFleet(app string, knownGroups map[string]string) Fleet {
	return Fleet{
		App: app, Name: app, Selector: map[string]string{fly.PlatformKey: fly.PlatformVersion}, GroupKey: fly.ProcessGroupKey,
		Known: slices.Sorted(maps.Keys(knownGroups)), isFlyctls: true, knownGroups: knownGroups,
	}
}

// GroupOf returns a member's process group. It is "" for one that names none, which belongs to the first group of a Spec.
func (f Fleet) GroupOf(live fly.Machine) string {
	if !f.isFlyctls {
		return live.Metadata(f.GroupKey)
	}
	if live.IsReachable() {
		return live.ProcessGroup()
	}
	return cmp.Or(live.ProcessGroup(), f.knownGroups[live.ID]) // Its host may hide the metadata.
}

// excludes reports whether a machine that matches the selector belongs to somebody else.
func (f Fleet) excludes(live fly.Machine) bool {
	switch {
	case !f.isFlyctls:
		return false
	case live.Metadata(machine.GroupKey) != "":
		return true
	case live.Metadata(machine.DeploymentKey) == "" && live.Metadata(machine.CreateIDKey) != "":
		return true // It is a resource by itself, which was given flyctl's metadata.
	}
	return fly.IsOneOffGroup(live.ProcessGroup()) && isMember(live)
}

// mark gives a config the metadata of the fleet's machines.
func (f Fleet) mark(config fly.Config) {
	for key, value := range f.Selector {
		config.SetMetadata(key, value)
	}
	if f.isFlyctls {
		machine.MarkAsDeployed(config)
	}
}
