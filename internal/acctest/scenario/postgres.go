package scenario

import (
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func clusterScenario() Scenario {
	return Scenario{
		Name: "cluster", Type: "fly_postgres_cluster", Identity: []Argument{name}, Unique: []string{"name"},
		Body:    unprotected + "region = \"ams\"\nplan = \"basic\"",
		Objects: func(a Attributes) []Object { return []Object{{Key: Key("cluster", a.ID)}} },
		Outside: func(env *acctest.Env, a Attributes) { env.Change(http.MethodDelete, "/postgres/"+a.ID, "") },
		Endings: map[string][]Ending{
			"create_before_destroy": {Failed},
			// A changed argument is never a replacement.
			"deposed": {Refused, Refused}, "create_before_destroy_new_name": {Refused}, "unknown_name_changed": {Failed},
		},
		Lives: postgresLives,
	}
}

func postgresLives(*testing.T) []Life {
	const inCluster = "cluster_id = fly_postgres_cluster.db.id\n"
	cluster := Blockf("fly_postgres_cluster", "db", unprotected+"name = \"db\"\nregion = \"ams\"\nplan = \"basic\"")
	fork := Blockf("fly_postgres_cluster", "fork", unprotected+"name = \"fork\"\nsource_cluster_id = fly_postgres_cluster.db.id")
	database := Blockf("fly_postgres_database", "orders", unprotected+inCluster+`name = "orders"`) +
		Blockf("fly_postgres_extension", "vector", inCluster+"database = fly_postgres_database.orders.name\nname = \"vector\"")
	user := func(role string, version int) string {
		return Blockf("fly_postgres_user", "web", inCluster+"name = \"web\"\nrole = %q\npassword_version = %d", role, version) +
			InApp("fly_postgres_attachment", "web", inCluster+"user = fly_postgres_user.web.name\npassword_version = %d", version)
	}
	return underBothAnswers([]Life{
		{Name: "cluster", Phases: []Phase{{"create", cluster}, {"fork", cluster + fork}, {"destroy", ""}}},
		{Name: "database", Start: cluster, Phases: []Phase{{"create", cluster + database}, {"destroy", cluster}}},
		{Name: "user", Start: cluster, Phases: []Phase{{"create", cluster + user("reader", 1)}, {"rotate", cluster + user("writer", 2)}, {"destroy", cluster}}},
	})
}

func databaseScenario() Scenario {
	return Scenario{
		Name: "database", Type: "fly_postgres_database", Identity: []Argument{cluster, name}, Unique: []string{"name"},
		Body: unprotected, Objects: inCluster("database"), Outside: deleteFrom("/databases/"), Endings: nameIsTaken,
	}
}

func userScenario() Scenario {
	return Scenario{
		Name: "user", Type: "fly_postgres_user", Identity: []Argument{cluster, name}, Unique: []string{"name"}, Editable: Argument{"role", `"reader"`, `"writer"`},
		Objects: inCluster("user"), Outside: deleteFrom("/users/"), Endings: editOfWhatIsGone,
	}
}

func extensionScenario() Scenario {
	return Scenario{
		Name: "extension", Type: "fly_postgres_extension", Identity: []Argument{{"name", `"vector"`, `"citext"`}}, Unique: []string{"name"},
		Body: `cluster_id = "pg-a"`, Objects: inCluster("extension"), Outside: deleteFrom("/databases/fly-db/extensions/"), Endings: nameIsTaken,
	}
}

func attachmentScenario() Scenario {
	return Scenario{
		Name: "attachment", Type: "fly_postgres_attachment", Unique: []string{"secret_name"},
		Identity: []Argument{cluster, app, {"secret_name", `"ONE_URL"`, `"TWO_URL"`}}, Editable: Argument{"pooled", "true", "false"},
		Objects: func(a Attributes) []Object { return []Object{{Key: Key("secret", a.App, a.ID), AnyValue: true}} },
		Outside: func(env *acctest.Env, a Attributes) { env.Change(http.MethodDelete, "/apps/$APP/secrets/"+a.ID, "") },
	}
}

var cluster = Argument{"cluster_id", `"pg-a"`, `"pg-b"`}

func inCluster(kind string) func(Attributes) []Object {
	return func(a Attributes) []Object { return []Object{{Key: Key(kind, a.ClusterID, a.Name)}} }
}

func deleteFrom(route string) func(*acctest.Env, Attributes) {
	return func(env *acctest.Env, a Attributes) {
		env.Change(http.MethodDelete, "/postgres/"+a.ClusterID+route+a.Name, "")
	}
}
