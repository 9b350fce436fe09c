package scenario

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func appScenario() Scenario {
	return Scenario{
		Name: "app", Type: "fly_app", Unique: []string{"name"},
		Identity: []Argument{{"name", `"$APP-c"`, `"$APP-d"`}, {"org", `"personal"`, `"acme"`}, {"network", `"one"`, `"two"`}},
		Editable: Argument{"assign_shared_ip_address", "false", "true"},
		Around: Block("fly_volume", "v", "app = $IT.name", dataVolume) +
			Block("fly_machine", "m", "app = $IT.name", nginxInAms, acctest.MountAtData("fly_volume.v.id")) +
			Block("fly_ip", "ip", "app = $IT.name", `type = "v4"`) +
			Block("fly_secrets", "s", "app = $IT.name", `values = { KEY = "one" }`),
		Objects: func(a Attributes) []Object {
			objects := []Object{{Key: Key("app", a.Name)}}
			if a.SharedIP != "" {
				objects = append(objects, Object{Key: Key("ip", a.Name, a.SharedIP)})
			}
			return objects
		},
		Outside: func(env *acctest.Env, a Attributes) {
			_, err := env.Fly.SeedVolume(a.Name, emulator.Volume{Name: "other", Region: "ams", SizeGB: 1})
			env.Must(err)
		},
		Endings: map[string][]Ending{
			// Fly would delete what the app holds.
			"replace": {Failed}, "taint": {Failed}, "target": {Failed},
			"unknown_name_same": {Refused}, "unknown_name_changed": {Refused},
			// The name is taken.
			"create_before_destroy": {Failed},
			// A new name would replace its volume.
			"create_before_destroy_new_name": {Refused}, "deposed": {Refused, Refused},
			// These cannot change.
			"unknown_org_changed": {Failed}, "unknown_network_changed": {Failed},
		},
		Lives: appLives,
	}
}

func appLives(*testing.T) []Life {
	app := func(suffix string, shared bool) string {
		return Blockf("fly_app", "app", "name = \"$APP%s\"\nassign_shared_ip_address = %t", suffix, shared)
	}
	return []Life{
		{Name: "app", MakesApp: true, Phases: []Phase{
			{"create", app("", true)}, {"refresh", app("", true)}, {"release-address", app("", false)},
			{"assign-address", app("", true)}, {"replace", app("-2", false)}, {"destroy", ""},
		}},
	}
}

func secretsScenario() Scenario {
	return Scenario{
		Name: "secrets", Type: "fly_secrets",
		Identity: []Argument{app}, Editable: Argument{"values", `{ KEPT = "one", EDITED = "one" }`, `{ KEPT = "one", EDITED = "two" }`},
		Objects: func(a Attributes) (objects []Object) {
			for name, value := range a.Values {
				objects = append(objects, Object{Key: Key("secret", a.App, name), Value: value})
			}
			return objects
		},
		Outside: func(env *acctest.Env, _ Attributes) { env.Change(http.MethodDelete, "/apps/$APP/secrets/KEPT", "") },
		Lives:   secretsLives,
	}
}

func secretsLives(*testing.T) []Life {
	secrets := func(values string) string { return InApp("fly_secrets", "all", "values = { %s }", values) }
	return []Life{
		{Name: "secrets", Phases: []Phase{
			{"create", secrets(`A = "one", B = "two"`)}, {"refresh", secrets(`A = "one", B = "two"`)},
			{"update", secrets(`A = "three", C = "four"`)}, {"destroy", ""},
		}},
	}
}

func imageScenario() Scenario {
	return Scenario{
		// Its image stays in the registry when it goes, so only its app is judged, and that every apply ends in an empty plan.
		Name: "image", Type: "fly_registry_image", Identity: []Argument{app}, Editable: Argument{"tag", `"one"`, `"two"`},
		Body:    `source = "registry.fly.io/$APP:seed"`,
		Objects: func(a Attributes) []Object { return []Object{{Key: Key("app", a.App), OnlyRefersTo: true}} },
		Outside: func(env *acctest.Env, a Attributes) { env.Fly.PushImage("registry.fly.io/" + a.App + ":one") },
		Lives:   imageLives,
	}
}

func imageLives(t *testing.T) []Life {
	pushed := func(content string) string {
		path := filepath.Join(t.TempDir(), "image.tar")
		acctest.WriteArchive(t, path, acctest.Image(t, content))
		return InApp("fly_registry_image", "built", "archive = %q", path)
	}
	first, second := pushed("first"), pushed("second")
	copied := InApp("fly_registry_image", "copied", "source = fly_registry_image.built.ref\ntag = \"copy\"")
	return []Life{
		{Name: "registry", Phases: []Phase{{"create", first}, {"rebuild", second}, {"copy", second + copied}}},
	}
}

func buildScenario() Scenario {
	// A scenario has no test to make a folder for it. Without a root, the plan names the folder that it lacks.
	root, _ := workbench.Root()
	return Scenario{
		// It is judged as an image that is pushed.
		Name: "build", Type: "fly_image_build", Identity: []Argument{app}, Editable: Argument{"args", `{ V = "one" }`, `{ V = "two" }`},
		Body:    fmt.Sprintf("context = %q", filepath.Join(root, "internal", "acctest", "scenario", "testdata")),
		Objects: func(a Attributes) []Object { return []Object{{Key: Key("app", a.App), OnlyRefersTo: true}} },
		Outside: func(env *acctest.Env, a Attributes) { env.SeedImage(a.App, "other", empty.Image) },
		Lives:   buildLives,
	}
}

func buildLives(t *testing.T) []Life {
	built := func(dir, rest string) string { return InApp("fly_image_build", "it", "context = %q\n%s", dir, rest) }
	first := acctest.Folder(t, acctest.Files{"Dockerfile": acctest.Dockerfile, "page": "first"})
	second := acctest.Folder(t, acctest.Files{"Dockerfile": acctest.Dockerfile, "page": "second"})
	return []Life{
		{Name: "build", Phases: []Phase{
			{"create", built(first, "")}, {"refresh", built(first, "")}, {"rebuild", built(second, "")}, {"tag", built(second, `tag = "stable"`)},
		}},
	}
}
