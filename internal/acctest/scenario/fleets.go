package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func groupScenario() Scenario {
	return Scenario{
		Name: "group", Type: "fly_machine_group", Unique: []string{"name"},
		Identity: []Argument{app, name}, Editable: Argument{"regions", "{ ams = 2 }", "{ ams = 1 }"},
		Body: `image = "nginx"`,
		Objects: func(a Attributes) (objects []Object) {
			for _, member := range a.Machines {
				objects = append(objects, Object{Key: Key("machine", a.App, member.ID)})
			}
			return objects
		},
		Outside: func(env *acctest.Env, a Attributes) {
			env.Change(http.MethodPost, "/apps/$APP/machines", fmt.Sprintf(`{"region": "ams", "config": %s}`, env.Fly.Machines(a.App)[0].Config))
		},
		Endings: map[string][]Ending{
			"create_before_destroy": {Failed},
			// The apply would destroy more members than the plan showed.
			"no_refresh": {Failed, Applied}, "late_plan": {Failed, Applied},
		},
		Lives: groupLives,
	}
}

func groupLives(*testing.T) []Life {
	return []Life{
		{Name: "group", Phases: []Phase{
			{"create", Group("rolling", "app:1", 2)}, {"refresh", Group("rolling", "app:1", 2)},
			{"rolling", Group("rolling", "app:2", 2)}, {"blue-green", Group("bluegreen", "app:3", 2)},
			{"canary", Group("canary", "app:4", 2)}, {"immediate", Group("immediate", "app:5", 2)}, {"destroy", ""},
		}},
	}
}

func deploymentScenario() Scenario {
	return Scenario{
		Name: "deployment", Type: "fly_deployment", Unique: []string{"app"},
		Identity: []Argument{app},
		Editable: Argument{"scale", "{ web = { ams = 2 }, worker = { ams = 2 } }", "{ web = { ams = 1 }, worker = { ams = 2 } }"},
		Body:     fmt.Sprintf("image = \"nginx\"\nconfig = %q", flyToml),
		Objects: func(a Attributes) (objects []Object) {
			for name, group := range a.ProcessGroups {
				for region, count := range group.Regions {
					for i := range count {
						objects = append(objects, Object{Key: MemberKey(a.App, name, region, i)})
					}
				}
			}
			return objects
		},
		Outside: func(env *acctest.Env, a Attributes) {
			machines := env.Fly.Machines(a.App)
			web := machines[slices.IndexFunc(machines, func(machine emulator.Machine) bool { return DeployedGroup(machine) == "web" })]
			env.Change(http.MethodPost, "/apps/$APP/machines", fmt.Sprintf(`{"region": "ams", "config": %s}`, web.Config))
		},
		Endings: map[string][]Ending{
			// An app has only one deployment.
			"create_before_destroy": {Failed},
			// In another app, the worker would start on an empty volume.
			"create_before_destroy_new_name": {Refused}, "deposed": {Refused, Refused},
			"unknown_app_same": {Refused}, "unknown_app_changed": {Refused},
			// The apply would destroy more members than the plan showed.
			"no_refresh": {Failed, Applied}, "late_plan": {Failed, Applied},
		},
		Lives: deploymentLives,
	}
}

func deploymentLives(*testing.T) []Life {
	return []Life{
		{Name: "deployment", Phases: []Phase{
			{"create", Deployment("app:1", 2, 1)}, {"image", Deployment("app:2", 2, 1)}, {"scale", Deployment("app:2", 1, 2)}, {"destroy", ""},
		}},
	}
}

func taskScenario() Scenario {
	const deployed = "config = \"primary_region = 'ams'\\nprocesses = { web = 'bin/web' }\"\nimage = \"nginx\"\nha = false"
	around := InApp("fly_deployment", "d", "%s", deployed)
	withTask := func(command string) string {
		return around + Block("fly_task", "it", "app = fly_deployment.d.app", `name = "one"`, fmt.Sprintf("command = [%q]", command))
	}
	return Scenario{
		Name: "task", Type: "fly_task", Unique: []string{"name"},
		Identity: []Argument{name}, Editable: Argument{"command", `["one"]`, `["two"]`},
		Body: "app = fly_deployment.d.app", Around: around,
		// A task that has run leaves nothing at Fly.
		Objects: func(Attributes) []Object { return nil },
		Outside: func(env *acctest.Env, a Attributes) {
			env.Change(http.MethodPost, "/apps/$APP/machines/"+env.Fly.Machines(a.App)[0].ID+"/stop", "")
		},
		Lives: func(*testing.T) []Life {
			lives := underBothAnswers([]Life{{Name: "task", Start: around, Phases: []Phase{{"run", withTask("one")}, {"again", withTask("two")}}}})
			// Under the other answers Fly has no record of the task, so its destroy writes nothing.
			lives[0].Phases = append(slices.Clip(lives[0].Phases), Phase{"forget", around})
			return lives
		},
	}
}

// The app of the deployment's scenario.
const (
	// DeployedVolume is the name of the volumes that a deployment mounts, and DeployedVolumeCount is how many an app needs.
	DeployedVolume      = "worker_data"
	DeployedVolumeCount = 2
	flyToml             = `primary_region = "ams"
[processes]
web = "bin/web"
worker = "bin/worker"
[deploy]
release_command = "bin/migrate"
[http_service]
processes = ["web"]
internal_port = 80
[[mounts]]
processes = ["worker"]
source = "` + DeployedVolume + `"
destination = "/data"
`
)
