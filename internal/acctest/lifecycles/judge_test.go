package lifecycles_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func objectsOf(typeName string, a scenario.Attributes) []scenario.Object {
	if s, found := scenario.OfType(typeName); found {
		return s.Objects(a)
	}
	return nil
}

// An inventory has the value of each object by its key. Only secrets and peers have a value.
type inventory map[string]string

func (i inventory) has(key string) bool {
	_, found := i[key]
	return found
}

func (i inventory) without(other inventory) inventory {
	rest := maps.Clone(i)
	maps.DeleteFunc(rest, func(key, _ string) bool { return other.has(key) })
	return rest
}

// inventory returns all that the emulator holds.
func (r *run) inventory() inventory {
	fly, all := r.env.Fly, inventory{}
	for _, app := range fly.Apps() {
		all[scenario.Key("app", app.Name)] = ""
		members := map[string]int{}
		for _, machine := range fly.Machines(app.Name) {
			if group := scenario.DeployedGroup(machine); group != "" {
				place := scenario.Key(group, machine.Region)
				all[scenario.MemberKey(app.Name, group, machine.Region, members[place])] = ""
				members[place]++
			} else {
				all[scenario.Key("machine", app.Name, machine.ID)] = ""
			}
		}
		for _, volume := range fly.Volumes(app.Name) {
			all[scenario.Key("volume", app.Name, volume.ID)] = ""
		}
		for _, ip := range fly.IPs(app.Name) {
			all[scenario.Key("ip", app.Name, ip.Address)] = ""
		}
		for _, certificate := range fly.Certificates(app.Name) {
			all[scenario.Key("certificate", app.Name, certificate.Hostname)] = ""
		}
		for _, policy := range fly.NetworkPolicies(app.Name) {
			all[scenario.Key("network policy", app.Name, policy.ID)] = ""
		}
		for name, value := range fly.Secrets(app.Name) {
			all[scenario.Key("secret", app.Name, name)] = value
		}
	}
	all.addServices(fly)
	for _, token := range fly.NamedTokens() {
		all[scenario.Key("token", token.ID)] = ""
	}
	for _, peer := range fly.Peers() {
		all[scenario.Key("peer", peer.Org, peer.Name)] = peer.PublicKey
	}
	return all
}

func (r *run) settledInventory() inventory {
	r.env.Fly.Settle()
	return r.inventory()
}

// judge checks the rules that hold however an apply ends. That a plan writes nothing is checked by run.plan.
func (r *run) judge(end scenario.Ending, went inventory) {
	r.judgeState()
	r.judgeData()
	if end == scenario.Refused && len(went) > 0 {
		r.t.Errorf("the plan was refused, but these went: %v", went)
	} else if len(went) > 0 {
		r.judgeLosses(went)
	}
	if end == scenario.Applied {
		r.judgeFinished()
	}
}

// judgeState checks that Fly and state agree.
func (r *run) judgeState() {
	atFly, owned := r.settledInventory(), inventory{}
	for _, each := range r.state() {
		for _, object := range objectsOf(each.typeName, each.Attributes) {
			if !object.OnlyRefersTo {
				owned[object.Key] = object.Value
			}
			switch value, exists := atFly[object.Key]; {
			case !exists && !r.stale.has(object.Key):
				r.t.Errorf("%s has %s in state, but Fly does not", each.address, object.Key)
			case exists && value != object.Value && !object.AnyValue:
				r.t.Errorf("%s has %s as %q in state, but Fly has %q", each.address, object.Key, object.Value, value)
			}
		}
	}
	for key := range atFly.without(owned).without(r.foreign).without(r.judgeDeployedVolumes()) {
		r.t.Errorf("Terraform made %s, but it is not in state", key)
	}
}

// judgeDeployedVolumes returns the volumes that deployments made, which are never in state. It checks that
// no app has more than one deployment needs, as it would if a successor had not taken over the old ones.
func (r *run) judgeDeployedVolumes() inventory {
	all := inventory{}
	for _, app := range r.env.Fly.Apps() {
		volumes := slices.DeleteFunc(r.env.Fly.Volumes(app.Name), func(volume emulator.Volume) bool { return volume.Name != scenario.DeployedVolume })
		if len(volumes) > scenario.DeployedVolumeCount {
			r.t.Errorf("%s has %d volumes named %s, want at most %d", app.Name, len(volumes), scenario.DeployedVolume, scenario.DeployedVolumeCount)
		}
		for _, volume := range volumes {
			all[scenario.Key("volume", app.Name, volume.ID)] = ""
		}
	}
	return all
}

// mountedVolumes returns, for the address of each machine that exists, the ID of its volume or "".
func (r *run) mountedVolumes() map[string]string {
	volumes := map[string]string{}
	for _, each := range r.state() {
		for _, machine := range r.env.Fly.Machines(each.Attributes.App) {
			if machine.ID == each.Attributes.ID && each.Deposed == "" {
				volumes[each.address] = machine.VolumeID
			}
		}
	}
	return volumes
}

// judgeData checks that each machine has the volume that its address had at first, unless
// that volume is gone or being replaced. judgeLosses checks that the plan showed that.
func (r *run) judgeData() {
	current := map[string]bool{}
	for _, each := range r.state() {
		if each.typeName == "fly_volume" && each.Deposed == "" {
			current[each.Attributes.ID] = true
		}
	}
	for address, volume := range r.mountedVolumes() {
		if first := r.volumes[address]; current[first] && volume != first {
			r.t.Errorf("%s had the volume %s, and now has %q", address, first, volume)
		}
	}
}

var destroyedMembers = regexp.MustCompile(`(?i)(?:destroys|replaces) (\d+)`)

// judgeLosses checks that the plan showed each object that went.
func (r *run) judgeLosses(went inventory) {
	var plan struct {
		Changes []struct {
			Type   string
			Change struct {
				Actions       []string
				Before, After scenario.Attributes
			}
		} `json:"resource_changes"`
	}
	r.env.Must(json.Unmarshal([]byte(r.cli.Must("show", "-json", planFile)), &plan))
	for _, each := range plan.Changes {
		deletes, members := slices.Contains(each.Change.Actions, "delete"), 0
		if slices.Contains(each.Change.Actions, "update") {
			for _, match := range destroyedMembers.FindAllStringSubmatch(each.Change.After.ChangeSummary, -1) {
				count, err := strconv.Atoi(match[1])
				r.env.Must(err)
				members += count
			}
		}
		for _, object := range objectsOf(each.Type, each.Change.Before) {
			if went.has(object.Key) && !object.OnlyRefersTo && (deletes || members > 0) {
				delete(went, object.Key)
				members--
			}
		}
	}
	for key := range went {
		r.t.Errorf("%s went, but the plan did not show that", key)
	}
}

// judgeFinished checks that an apply that succeeded has left the subject in state, and nothing to clean up.
func (r *run) judgeFinished() {
	state := r.state()
	if !slices.ContainsFunc(state, func(i instance) bool { return i.address == r.subject.Address() }) {
		r.t.Errorf("the apply succeeded, but %s is not in state", r.subject.Address())
	}
	for _, each := range state {
		if each.Deposed != "" || each.Status == "tainted" {
			r.t.Errorf("the apply succeeded, but left %s deposed or tainted", each.address)
		}
	}
}

// addServices adds the services to an inventory, without what every cluster has.
func (i inventory) addServices(fly *emulator.Server) {
	for _, cluster := range fly.Clusters() {
		i[scenario.Key("cluster", cluster.ID)] = ""
		for name := range cluster.Databases["fly-db"] {
			i[scenario.Key("extension", cluster.ID, name)] = ""
		}
		for name := range cluster.Databases {
			i[scenario.Key("database", cluster.ID, name)] = ""
		}
		for name := range cluster.Users {
			i[scenario.Key("user", cluster.ID, name)] = ""
		}
		delete(i, scenario.Key("database", cluster.ID, "fly-db"))
		delete(i, scenario.Key("user", cluster.ID, "fly-user"))
	}
	for _, addOn := range fly.AddOns() {
		i[scenario.Key("add-on", addOn.ID)] = ""
	}
}
