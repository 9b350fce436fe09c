package lifecycles_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// An object is something that an instance in state says that Fly has.
type object struct {
	key, value string
	// onlyRefersTo is set if the instance needs the object, but neither makes nor deletes it.
	onlyRefersTo bool
	// anyValue is set if state does not hold the value.
	anyValue bool
}

func key(parts ...string) string { return strings.Join(parts, "/") }

// memberKey names a deployment's machine by its place, because state only counts those machines.
func memberKey(app, group, region string, index int) string {
	return key("member", app, group, region, strconv.Itoa(index))
}

// deployedGroup returns the process group of a deployment's member, and "" for any other machine.
func deployedGroup(machine emulator.Machine) string {
	if group := machine.Metadata[fly.ProcessGroupKey]; machine.Metadata[fly.PlatformKey] != "" && group != fly.ReleaseCommandGroup {
		return group
	}
	return ""
}

func objectsOf(typeName string, a attributes) []object {
	if s, found := subjectOfType(typeName); found {
		return s.objects(a)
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
		all[key("app", app.Name)] = ""
		members := map[string]int{}
		for _, machine := range fly.Machines(app.Name) {
			if group := deployedGroup(machine); group != "" {
				place := key(group, machine.Region)
				all[memberKey(app.Name, group, machine.Region, members[place])] = ""
				members[place]++
			} else {
				all[key("machine", app.Name, machine.ID)] = ""
			}
		}
		for _, volume := range fly.Volumes(app.Name) {
			all[key("volume", app.Name, volume.ID)] = ""
		}
		for _, ip := range fly.IPs(app.Name) {
			all[key("ip", app.Name, ip.Address)] = ""
		}
		for _, certificate := range fly.Certificates(app.Name) {
			all[key("certificate", app.Name, certificate.Hostname)] = ""
		}
		for name, value := range fly.Secrets(app.Name) {
			all[key("secret", app.Name, name)] = value
		}
	}
	all.addServices(fly)
	for _, peer := range fly.Peers() {
		all[key("peer", peer.Org, peer.Name)] = peer.PublicKey
	}
	return all
}

func (r *run) settledInventory() inventory {
	r.env.Fly.Settle()
	return r.inventory()
}

// judge checks the rules that hold however an apply ends. That a plan writes nothing is checked by run.plan.
func (r *run) judge(end ending, went inventory) {
	r.judgeState()
	r.judgeData()
	if end == refused && len(went) > 0 {
		r.t.Errorf("the plan was refused, but these went: %v", went)
	} else if len(went) > 0 {
		r.judgeLosses(went)
	}
	if end == applied {
		r.judgeFinished()
	}
}

// judgeState checks that Fly and state agree.
func (r *run) judgeState() {
	atFly, owned := r.settledInventory(), inventory{}
	for _, each := range r.state() {
		for _, object := range objectsOf(each.typeName, each.Attributes) {
			if !object.onlyRefersTo {
				owned[object.key] = object.value
			}
			switch value, exists := atFly[object.key]; {
			case !exists && !r.stale.has(object.key):
				r.t.Errorf("%s has %s in state, but Fly does not", each.address, object.key)
			case exists && value != object.value && !object.anyValue:
				r.t.Errorf("%s has %s as %q in state, but Fly has %q", each.address, object.key, object.value, value)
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
		volumes := slices.DeleteFunc(r.env.Fly.Volumes(app.Name), func(volume emulator.Volume) bool { return volume.Name != deployedVolume })
		if len(volumes) > deployedVolumeCount {
			r.t.Errorf("%s has %d volumes named %s, want at most %d", app.Name, len(volumes), deployedVolume, deployedVolumeCount)
		}
		for _, volume := range volumes {
			all[key("volume", app.Name, volume.ID)] = ""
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
				Before, After attributes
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
			if went.has(object.key) && !object.onlyRefersTo && (deletes || members > 0) {
				delete(went, object.key)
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
	if !slices.ContainsFunc(state, func(i instance) bool { return i.address == r.subject.address() }) {
		r.t.Errorf("the apply succeeded, but %s is not in state", r.subject.address())
	}
	for _, each := range state {
		if each.Deposed != "" || each.Status == "tainted" {
			r.t.Errorf("the apply succeeded, but left %s deposed or tainted", each.address)
		}
	}
}
