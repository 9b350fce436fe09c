package scenario

import (
	"strconv"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Attributes has those attributes, of all resource types, that say which objects an instance stands for.
type Attributes struct {
	ID, App, Name, Org, Address, Hostname string
	V4, V6                                string
	ClusterID                             string `json:"cluster_id"`
	SharedIP                              string `json:"shared_ip_address"`
	PublicKey                             string `json:"public_key"`
	ChangeSummary                         string `json:"change_summary"`
	Values                                map[string]string
	Machines                              []struct{ ID string }
	ProcessGroups                         map[string]struct{ Regions map[string]int } `json:"process_groups"`
}

// Object is something that an instance in state says that Fly has.
type Object struct {
	Key, Value string
	// OnlyRefersTo is set if the instance needs the object, but neither makes nor deletes it.
	OnlyRefersTo bool
	// AnyValue is set if state does not hold the value.
	AnyValue bool
}

// Key names an object by its kind and what identifies it.
func Key(parts ...string) string { return strings.Join(parts, "/") }

// MemberKey names a deployment's machine by its place, because state only counts those machines.
func MemberKey(app, group, region string, index int) string {
	return Key("member", app, group, region, strconv.Itoa(index))
}

// DeployedGroup returns the process group of a deployment's member, and "" for any other machine.
func DeployedGroup(machine emulator.Machine) string {
	if group := machine.Metadata[fly.ProcessGroupKey]; machine.Metadata[fly.PlatformKey] != "" && group != fly.ReleaseCommandGroup {
		return group
	}
	return ""
}
