package scenario

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func redisScenario() Scenario {
	return Scenario{
		Name: "redis", Type: "fly_redis", Identity: []Argument{name, region}, Unique: []string{"name"}, Editable: Argument{"eviction", "false", "true"},
		Body: unprotected, Objects: addOnObjects, Outside: deleteAddOn, Endings: editOfWhatIsGone,
		Lives: addOnLives,
	}
}

func addOnLives(*testing.T) []Life {
	addOns := func(redis, bucket string) string {
		const common = unprotected + "name = \"shop\"\naccept_terms = true\n"
		return Blockf("fly_redis", "cache", common+"region = \"ams\"\n%s", redis) + Blockf("fly_tigris_bucket", "files", common+"%s", bucket)
	}
	return underBothAnswers([]Life{
		{Name: "add-ons", Phases: []Phase{
			{"create", addOns("", "public = false\ncustom_domain = \"a.example.com\"")}, {"update", addOns(`plan = "Fixed 1GB"`, "public = true")}, {"destroy", ""},
		}},
	})
}

func bucketScenario() Scenario {
	return Scenario{
		Name: "bucket", Type: "fly_tigris_bucket", Identity: []Argument{name, {"org", `"personal"`, `"acme"`}}, Unique: []string{"name"}, Editable: Argument{"public", "false", "true"},
		Body: unprotected, Objects: addOnObjects, Outside: deleteAddOn, Endings: editOfWhatIsGone,
	}
}

func addOnObjects(a Attributes) []Object { return []Object{{Key: Key("add-on", a.ID)}} }

func deleteAddOn(env *acctest.Env, a Attributes) { env.DeleteAddOn(a.ID) }
