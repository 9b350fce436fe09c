package legacy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// shape describes the state of one resource type in the older providers.
type shape struct {
	// required lists the keys that identify the object. The state of every version has them.
	required []string
	optional []string
	// aliases maps an attribute's name in fly-apps/fly to its name in the fork. Our state has both.
	aliases map[string]string
	// dropped lists the keys that this provider no longer has.
	dropped []string
	// finish fills in the attributes that the old state lacks.
	finish func(state fly.Object)
	// listCommand is the flyctl command that lists such objects, and importID is the form of their import
	// ID. In both, APP stands for the app.
	listCommand, importID string
}

func shapeOf(typeName string) (shape, bool) {
	switch typeName {
	case "fly_app":
		return shape{
			required:    []string{"name"},
			optional:    []string{"id", "org", "assign_shared_ip_address", "shared_ip_address"},
			aliases:     map[string]string{"orgid": "org_id", "appurl": "app_url"},
			finish:      finishApp,
			listCommand: "fly apps list", importID: "APP",
		}, true
	case "fly_ip":
		return shape{
			required: []string{"app", "address", "type"}, optional: []string{"id", "region"}, finish: finishIP,
			listCommand: "fly ips list -a APP", importID: "APP,ADDRESS",
		}, true
	case "fly_volume":
		return shape{
			required: []string{"app", "id", "name", "region"}, optional: []string{"size", "encrypted"}, dropped: []string{"internalid"},
			finish: func(state fly.Object) {
				state["current_size"], state["current_region"] = state["size"], state["region"]
			},
			listCommand: "fly volumes list -a APP", importID: "APP,VOLUME_ID",
		}, true
	case "fly_cert":
		return shape{
			required: []string{"app", "hostname"}, optional: []string{"id", "check"},
			aliases: map[string]string{
				"dnsvalidationhostname":     "dns_validation_hostname",
				"dnsvalidationtarget":       "dns_validation_target",
				"dnsvalidationinstructions": "dns_validation_instructions",
			},
			listCommand: "fly certs list -a APP", importID: "APP,HOSTNAME",
		}, true
	case "fly_machine":
		return shape{
			required:    []string{"app", "id", "region"},
			optional:    []string{"name", "image", "cpus", "env", "cmd", "entrypoint", "exec", "mounts", "services", "auto_destroy"},
			aliases:     map[string]string{"cputype": "cpu_type", "memorymb": "memory", "privateip": "private_ip"},
			finish:      func(state fly.Object) { state["current_region"] = state["region"] },
			listCommand: "fly machine list -a APP", importID: "APP,MACHINE_ID",
		}, true
	}
	return shape{}, false
}

// Decode turns the JSON state of fly-apps/fly or andrewbaxter/fly into ours.
// Both are at schema version 0, so only their keys tell them apart.
func Decode(typeName string, old []byte) ([]byte, error) {
	known, ok := shapeOf(typeName)
	if !ok {
		return nil, fmt.Errorf("neither fly-apps/fly nor andrewbaxter/fly has a %s that this provider can take over", typeName)
	}
	var state fly.Object
	if json.Unmarshal(old, &state) != nil || state == nil {
		return nil, errors.New("the state is not a JSON object; apply once with the old provider and Terraform 0.12 or later first")
	}
	if unknownKeys := known.unknownKeys(state); len(unknownKeys) > 0 {
		return nil, foreignError("it has " + strings.Join(unknownKeys, ", "))
	}
	for _, key := range known.required {
		if state.String(key) == "" {
			return nil, known.emptyKeyError(key, state.String("app"))
		}
	}
	for _, key := range known.dropped {
		delete(state, key)
	}
	for first, second := range known.aliases {
		if state[first] == nil {
			state[first] = state[second]
		}
		state[second] = state[first]
	}
	if known.finish != nil {
		known.finish(state)
	}
	return json.Marshal(state)
}

func (s shape) unknownKeys(state fly.Object) []string {
	known := slices.Concat(s.required, s.optional, s.dropped, slices.Collect(maps.Keys(s.aliases)), slices.Collect(maps.Values(s.aliases)))
	return slices.DeleteFunc(slices.Sorted(maps.Keys(state)), func(key string) bool { return slices.Contains(known, key) })
}

func foreignError(evidence string) error {
	return fmt.Errorf("the state is not that of fly-apps/fly or andrewbaxter/fly: %s. "+
		"Run `terraform state rm` on the resource, which leaves the object running, and import it", evidence)
}

func (s shape) emptyKeyError(key, app string) error {
	inApp := strings.NewReplacer("APP", cmp.Or(app, "APP"))
	return fmt.Errorf("its %s is empty in state, as fly-apps/fly 0.0.23 leaves it after a failed refresh. The object most likely still exists, "+
		"so creating it again would make a second one. Find it with `%s`, run `terraform state rm` on the resource, and import it as %q",
		key, inApp.Replace(s.listCommand), inApp.Replace(s.importID))
}

func finishApp(state fly.Object) {
	name := state.String("name")
	state["id"], state["hostname"] = cmp.Or(state.String("id"), name), fly.AppHostname(name)
	state["appurl"] = cmp.Or(state.String("appurl"), "https://"+fly.AppHostname(name))
	state["app_url"] = state["appurl"]
	state["assign_shared_ip_address"] = state["assign_shared_ip_address"] == true
}

func finishIP(state fly.Object) {
	state["id"] = cmp.Or(state.String("id"), state.String("address"))
	state["region"] = cmp.Or(state.String("region"), fly.GlobalRegion)
}
