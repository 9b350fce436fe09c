package machine

import "github.com/terraformproviderfly/terraform-provider-fly/internal/fly"

// Owner is what manages a machine.
type Owner int

// The owners.
const (
	// Nobody is that of a machine that neither flyctl's deploys nor the provider manage.
	Nobody Owner = iota
	// Deployment is a fly_deployment or fly deploy, which share their machines.
	Deployment
	// Group is a fly_machine_group.
	Group
	// Resource is a fly_machine that has created the machine.
	Resource
	// Flyctl is that of one of flyctl's machines for a console or a single command.
	Flyctl
	// Task is a fly_task, or the action that runs a command.
	Task
)

// OwnerOf reads a machine's owner from its metadata.
func OwnerOf(machine fly.Machine) Owner {
	switch {
	case machine.Metadata(TaskKey) != "":
		return Task
	case machine.Metadata(GroupKey) != "":
		return Group
	case machine.Metadata(DeploymentKey) == "" && machine.Metadata(CreateIDKey) != "":
		return Resource // It may have been given flyctl's metadata.
	case machine.Metadata(fly.PlatformKey) != fly.PlatformVersion:
		return Nobody
	case fly.IsOneOffGroup(machine.ProcessGroup()) && RoleOf(machine) == RoleNone:
		return Flyctl
	}
	return Deployment
}

// StandsAlone reports whether fly_machine is the resource for a machine.
func StandsAlone(machine fly.Machine) bool {
	owner := OwnerOf(machine)
	return owner == Resource || owner == Nobody && !fly.IsOneOffGroup(machine.ProcessGroup())
}

// isInFleet reports whether a group or a deployment has written a machine. One that only flyctl has may be imported as a fly_machine.
func isInFleet(machine fly.Machine) bool {
	return machine.Metadata(GroupKey) != "" || machine.Metadata(DeploymentKey) != ""
}
