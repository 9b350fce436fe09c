package deploy

import (
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// machinesOf builds machines from lines such as "a stopped", which hold an ID and then any
// traits. A machine is by default a started member of a deployment, and passes its one check.
func machinesOf(lines ...string) (machines []fly.Machine) {
	for _, line := range lines {
		words := strings.Fields(line)
		live := fly.Machine{ID: words[0], Name: words[0], Region: "ams", State: fly.StateStarted, Config: fly.Config{"image": "app:v1"}}
		live.Config.JSON().Set("tcp", "checks", "up", "type")
		Deployment("shop").mark(live.Config, "web")
		live.Checks = []fly.Check{{Name: "up", Status: fly.CheckPassing}}
		for _, trait := range words[1:] {
			switch trait {
			case "stopped":
				live.State = fly.StateStopped
			case "asleep":
				live.State = fly.StateStopped
				live.Config["services"] = []any{map[string]any{"autostart": true, "ports": []any{map[string]any{"port": fly.Number(80)}}}}
			case "crashed":
				live.State, live.Events = fly.StateStopped, []fly.Event{{Type: "exit"}}
				live.Events[0].Request.ExitEvent = &fly.Exit{Code: 1}
			case "failing":
				live.Checks[0].Status = "critical"
			default:
				machine.SetRole(live.Config, machine.Role(trait))
			}
		}
		machines = append(machines, live)
	}
	return machines
}
