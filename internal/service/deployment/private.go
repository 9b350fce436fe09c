package deployment

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// privateState is the resource's private state. A plan cannot read Fly again, because Terraform repeats
// it at apply and needs the same result. So a refresh stores what it saw here, with hashes in place of values.
type privateState struct {
	// Applied is what the last apply that worked enforced. It is empty after an import.
	Applied applied `json:"applied,omitzero"`
	// Seen holds the machines, by what they have in common.
	Seen []variant `json:"seen,omitempty"`
	// Image is the one image that state stands for while the attribute lists several.
	Image string `json:"image,omitempty"`
	// IsMidDeploy is set if a deploy has begun and not finished.
	IsMidDeploy bool `json:"mid_deploy,omitempty"`
	// IsStale is set if a deploy has failed since the machines were seen.
	IsStale bool `json:"stale,omitempty"`
}

type applied struct {
	Groups       map[string]appconfig.Fingerprint `json:"groups,omitempty"`
	DefaultGroup string                           `json:"default_group,omitempty"`
	// Definition and ReleaseCommand are hashes of the file as a release stores it, and of the command.
	Definition     string `json:"definition,omitempty"`
	ReleaseCommand string `json:"release_command,omitempty"`
}

// variant is the machines of one group that have the same config.
type variant struct {
	// Group is empty for machines that name none, and so belong to the default group.
	Group string `json:"group"`
	// Image is empty, and Fields is nil, for machines that have not been reachable since the import.
	Image            string                `json:"image,omitempty"`
	Digest           string                `json:"digest,omitempty"`
	Fields           appconfig.Fingerprint `json:"fields,omitempty"`
	VolumeName       string                `json:"volume_name,omitempty"`
	HostDedicationID string                `json:"host_dedication_id,omitempty"`
	HasServices      bool                  `json:"has_services,omitempty"`
	// ReleaseCommand is the value of machine.ReleaseCommandKey.
	ReleaseCommand string        `json:"release_command,omitempty"`
	Machines       []seenMachine `json:"machines"`
}

type seenMachine struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Region    string `json:"region"`
	Volume    string `json:"volume,omitempty"`
	Release   int64  `json:"release,omitempty"`
	IsStarted bool   `json:"started,omitempty"`
	IsStandby bool   `json:"standby,omitempty"`
	// IsSuperseded is set for a machine that has a successor, and that a killed deploy has left.
	IsSuperseded  bool `json:"superseded,omitempty"`
	IsUnreachable bool `json:"unreachable,omitempty"`
}

// member is one machine with its config.
type member struct {
	seenMachine
	*variant
}

// runs reports whether the machines have an image. Those that cannot be read are taken to.
func (v *variant) runs(image string) bool {
	return v.Image == "" || fly.ImageSatisfies(fly.PinImage(v.Image, v.Digest), image)
}

// differsIn returns the fields in which the machines are known to differ from a fingerprint.
func (v *variant) differsIn(wanted appconfig.Fingerprint) []appconfig.Field {
	if v.Fields == nil {
		return nil
	}
	return wanted.Differing(v.Fields)
}

func (p privateState) members() (members []member) {
	for i, each := range p.Seen {
		for _, seen := range each.Machines {
			members = append(members, member{seen, &p.Seen[i]})
		}
	}
	return members
}

// byGroup returns the machines of each process group, standbys included.
func (p privateState) byGroup(defaultGroup string) map[string][]member {
	groups := map[string][]member{}
	for _, m := range p.members() {
		name := cmp.Or(m.Group, defaultGroup, appconfig.ImplicitGroup)
		groups[name] = append(groups[name], m)
	}
	return groups
}

// isFirstRelease reports whether no machine has had a second release.
func (p privateState) isFirstRelease() bool {
	return !slices.ContainsFunc(p.members(), func(m member) bool { return m.Release > 1 })
}

func (p privateState) fleet(app string) deploy.Fleet {
	groups := map[string]string{}
	for _, m := range p.members() {
		groups[m.ID] = m.Group
	}
	return deploy.FlyctlFleet(app, groups)
}

func (p privateState) byID() map[string]member {
	byID := map[string]member{}
	for _, m := range p.members() {
		byID[m.ID] = m
	}
	return byID
}

// standbysOf returns the IDs of the standbys among machines. An unreachable host hides whether its machine is one.
// If that was never seen, a stopped machine is taken for one in a group whose other machines could have one.
func (p privateState) standbysOf(fleet deploy.Fleet, machines []fly.Machine) map[string]bool {
	standbys, former := map[string]bool{}, p.byID()
	for _, live := range machines {
		if was, known := former[live.ID]; live.IsReachable() {
			standbys[live.ID] = live.Config.IsStandby()
		} else if known {
			standbys[live.ID] = was.IsStandby
		} else {
			standbys[live.ID] = live.State != fly.StateStarted && slices.ContainsFunc(machines, func(other fly.Machine) bool {
				return other.IsReachable() && fleet.GroupOf(other) == fleet.GroupOf(live) && !other.Config.HasServices() && !other.Config.HasMount()
			})
		}
	}
	return standbys
}

// see replaces what was seen. A machine whose host is unreachable keeps the config that it was last seen with.
func (p *privateState) see(fleet deploy.Fleet, observed deploy.Observed) {
	former, standbys := p.byID(), p.standbysOf(fleet, observed.Members)
	byKey, superseded := map[string]*variant{}, observed.Superseded()
	for _, live := range observed.Members {
		seen, config := describe(fleet, live)
		if was, known := former[live.ID]; known && !live.IsReachable() {
			seen, config = was.seenMachine, *was.variant
		}
		seen.IsStandby, seen.IsSuperseded, seen.IsUnreachable, config.Machines = standbys[live.ID], superseded[live.ID], !live.IsReachable(), nil
		key := appconfig.Hash(config)
		if byKey[key] == nil {
			byKey[key] = &config
		}
		byKey[key].Machines = append(byKey[key].Machines, seen)
	}
	p.Seen, p.IsMidDeploy, p.IsStale = nil, observed.IsMidDeploy(), false
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		p.Seen = append(p.Seen, *byKey[key])
	}
}

func describe(fleet deploy.Fleet, live fly.Machine) (seenMachine, variant) {
	release, _ := strconv.ParseInt(live.Metadata(fly.ReleaseVersionKey), 10, 64) // A machine without one counts as the oldest.
	seen := seenMachine{
		ID: live.ID, Name: live.Name, Region: live.Region, Volume: live.MountedVolumeID(), Release: release,
		IsStarted: live.State == fly.StateStarted,
	}
	config := variant{Group: fleet.GroupOf(live), VolumeName: live.MountedVolumeName(), ReleaseCommand: live.Metadata(machine.ReleaseCommandKey)}
	if live.IsReachable() {
		config.Image, config.Digest, config.Fields = live.Config.Image(), live.ImageRef.Digest, appconfig.FingerprintOf(live.Config)
		config.HostDedicationID, config.HasServices = live.Config.Guest().HostDedicationID, live.Config.HasServices()
	}
	return seen, config
}

// countOf counts the members that pass a test in each region. Standbys are never counted.
func countOf(members []member, test func(member) bool) counts {
	byRegion := counts{}
	for _, m := range members {
		if !m.IsStandby && test(m) {
			byRegion[m.Region]++
		}
	}
	return byRegion
}

func everyMember(member) bool { return true }

func isNotSuperseded(m member) bool { return !m.IsSuperseded }
