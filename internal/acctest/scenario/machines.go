package scenario

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func namedMachineScenario() Scenario {
	return Scenario{
		Name: "named_machine", Type: "fly_machine", Unique: []string{"name"},
		Identity: []Argument{app, name, region}, Editable: image,
		Objects: machineObjects, Outside: destroyMachine,
		Endings: map[string][]Ending{"create_before_destroy": {Failed}, "no_refresh": {Failed, Applied}, "late_plan": {Failed, Applied}},
		Lives:   machineLives,
	}
}

func machineLives(*testing.T) []Life {
	return []Life{
		{Name: "machine", Phases: []Phase{
			{"create", Machine("web", Checked)}, {"refresh", Machine("web", Checked)},
			{"update", Machine("web", "env = { V = \"2\" }\nmetadata = { a = \"1\" }")},
			{"metadata", Machine("web", "env = { V = \"2\" }\nmetadata = { b = \"2\" }")},
			{"replace", Machine("web", `name = "web"`)},
			{"stop", Machine("web", "name = \"web\"\ndesired_state = \"stopped\"")},
			{"start", Machine("web", "name = \"web\"\ndesired_state = \"started\"")},
			{"suspend", Machine("web", "name = \"web\"\ndesired_state = \"suspended\"")}, {"destroy", ""},
		}},
		{Name: "rollout", Phases: []Phase{{"create", Rollout("app:1")}, {"update", Rollout("app:2")}, {"destroy", ""}}},
	}
}

func unnamedMachineScenario() Scenario {
	return Scenario{
		// A second machine mounts a second volume of the same name, so that there is a wrong volume to take.
		Name: "unnamed_machine", Type: "fly_machine",
		Identity: []Argument{app, region, {"mounts", `[{ volume = "data", path = "/data" }]`, `[{ volume = "spare", path = "/data" }]`}}, Editable: image,
		Body: "depends_on = [fly_volume.v, fly_volume.spare]",
		Around: Block("fly_volume", "v", "count = 2", inApp, dataVolume) +
			Block("fly_volume", "spare", inApp, `name = "spare"`, `region = "ams"`, "size = 1") +
			Block("fly_machine", "m", inApp, nginxInAms, acctest.MountAtData(`"data"`), "depends_on = [fly_volume.v]"),
		Objects: machineObjects, Outside: destroyMachine,
		Endings: map[string][]Ending{
			"no_refresh": {Failed, Applied}, "late_plan": {Failed, Applied},
			"rename": {Refused},
			// The old machine still has the volume, so nothing is deposed.
			"create_before_destroy": {Failed}, "deposed": {Failed, Applied},
			// There is no such volume in the new place.
			"unknown_app_changed": {Failed}, "unknown_region_changed": {Failed},
		},
		Lives: mountLives,
	}
}

func mountLives(*testing.T) []Life {
	mounted := func(name string) string {
		return Volume("data", 1, "") + Machine("db", fmt.Sprintf("name = %q\nmounts = [{ volume = fly_volume.data.id, path = \"/data\" }]", name))
	}
	return []Life{
		{Name: "mount", Phases: []Phase{{"create", mounted("db")}, {"replace", mounted("db-2")}, {"destroy", ""}}},
	}
}

func volumeScenario() Scenario {
	return Scenario{
		Name: "volume", Type: "fly_volume",
		Identity: []Argument{app, name, region, {"encrypted", "true", "false"}}, Editable: Argument{"size", "1", "2"},
		Around:  Block("fly_machine", "m", "app = $IT.app", "region = $IT.region", `image = "nginx"`, acctest.MountAtData("$IT.id")),
		Objects: func(a Attributes) []Object { return []Object{{Key: Key("volume", a.App, a.ID)}} },
		Outside: func(env *acctest.Env, a Attributes) {
			destroyMachine(env, Attributes{ID: env.OnlyMachine().ID})
			env.Change(http.MethodDelete, "/apps/$APP/volumes/"+a.ID, "")
		},
		Endings: map[string][]Ending{
			"no_refresh": {Failed, Applied}, "late_plan": {Failed, Applied},
			// The machine is not targeted, and still mounts the volume.
			"target": {Failed},
			// The plan keeps the volume, and the apply refuses to replace it.
			"unknown_app_changed": {Failed}, "unknown_name_changed": {Failed},
			"unknown_region_changed": {Failed}, "unknown_encrypted_changed": {Failed},
			"rename": {Refused},
		},
		Lives: volumeLives,
	}
}

func volumeLives(*testing.T) []Life {
	return []Life{
		{Name: "volume", Phases: []Phase{
			{"create", Volume("data", 1, "")}, {"refresh", Volume("data", 1, "")},
			{"update", Volume("data", 2, "snapshot_retention = 9")},
			{"replace", Volume("logs", 2, "deletion_protection = false")}, {"destroy", ""},
		}},
	}
}

func machineObjects(a Attributes) []Object { return []Object{{Key: Key("machine", a.App, a.ID)}} }

func destroyMachine(env *acctest.Env, a Attributes) {
	env.Change(http.MethodDelete, "/apps/$APP/machines/"+a.ID+"?force=true", "")
}
