package lifecycles_test

import (
	"net/http"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// seededClusters are the IDs, and the names, of the clusters that exist before Terraform runs.
var seededClusters = []string{"pg-a", "pg-b"}

// serviceSubjects are the services beside the app. They are unprotected, since protection would refuse every case.
func serviceSubjects(app, name, region argument) []subject {
	const unprotected = "deletion_protection = false\n"
	cluster := argument{"cluster_id", `"pg-a"`, `"pg-b"`}
	inCluster := func(kind string) func(attributes) []object {
		return func(a attributes) []object { return []object{{key: key(kind, a.ClusterID, a.Name)}} }
	}
	deleteFrom := func(route string) func(*acctest.Env, attributes) {
		return func(env *acctest.Env, a attributes) {
			env.Change(http.MethodDelete, "/postgres/"+a.ClusterID+route+a.Name, "")
		}
	}
	addOnObjects := func(a attributes) []object { return []object{{key: key("add-on", a.ID)}} }
	deleteAddOn := func(env *acctest.Env, a attributes) { env.DeleteAddOn(a.ID) }
	nameIsTaken := map[string][]ending{"create_before_destroy": {failed}}
	editOfWhatIsGone := map[string][]ending{"create_before_destroy": {failed}, "no_refresh": {failed, applied}, "late_plan": {failed, applied}}

	return []subject{{
		name: "cluster", typeName: "fly_postgres_cluster", identity: []argument{name}, unique: []string{"name"},
		body:    unprotected + "region = \"ams\"\nplan = \"basic\"",
		objects: func(a attributes) []object { return []object{{key: key("cluster", a.ID)}} },
		outside: func(env *acctest.Env, a attributes) { env.Change(http.MethodDelete, "/postgres/"+a.ID, "") },
		endings: map[string][]ending{
			"create_before_destroy": {failed},
			// A changed argument is never a replacement.
			"deposed": {refused, refused}, "create_before_destroy_new_name": {refused}, "unknown_name_changed": {failed},
		},
	}, {
		name: "database", typeName: "fly_postgres_database", identity: []argument{cluster, name}, unique: []string{"name"},
		body: unprotected, objects: inCluster("database"), outside: deleteFrom("/databases/"), endings: nameIsTaken,
	}, {
		name: "user", typeName: "fly_postgres_user", identity: []argument{cluster, name}, unique: []string{"name"}, editable: argument{"role", `"reader"`, `"writer"`},
		objects: inCluster("user"), outside: deleteFrom("/users/"), endings: editOfWhatIsGone,
	}, {
		name: "extension", typeName: "fly_postgres_extension", identity: []argument{{"name", `"vector"`, `"citext"`}}, unique: []string{"name"},
		body: `cluster_id = "pg-a"`, objects: inCluster("extension"), outside: deleteFrom("/databases/fly-db/extensions/"), endings: nameIsTaken,
	}, {
		name: "attachment", typeName: "fly_postgres_attachment", unique: []string{"secret_name"},
		identity: []argument{cluster, app, {"secret_name", `"ONE_URL"`, `"TWO_URL"`}}, editable: argument{"pooled", "true", "false"},
		objects: func(a attributes) []object { return []object{{key: key("secret", a.App, a.ID), anyValue: true}} },
		outside: func(env *acctest.Env, a attributes) { env.Change(http.MethodDelete, "/apps/$APP/secrets/"+a.ID, "") },
		endings: nameIsTaken,
	}, {
		name: "redis", typeName: "fly_redis", identity: []argument{name, region}, unique: []string{"name"}, editable: argument{"eviction", "false", "true"},
		body: unprotected, objects: addOnObjects, outside: deleteAddOn, endings: editOfWhatIsGone,
	}, {
		name: "bucket", typeName: "fly_tigris_bucket", identity: []argument{name, {"org", `"personal"`, `"acme"`}}, unique: []string{"name"}, editable: argument{"public", "false", "true"},
		body: unprotected, objects: addOnObjects, outside: deleteAddOn, endings: editOfWhatIsGone,
	}, {
		name: "egress", typeName: "fly_egress_ip", identity: []argument{app, region},
		objects: func(a attributes) []object {
			return []object{{key: key("ip", a.App, a.V4)}, {key: key("ip", a.App, a.V6)}}
		},
		outside: func(env *acctest.Env, a attributes) {
			releaseIP(env, attributes{Address: a.V4})
			releaseIP(env, attributes{Address: a.V6})
		},
		endings: map[string][]ending{"rename": {refused}},
	}}
}

// addServices adds the services to an inventory, without what every cluster has.
func (i inventory) addServices(fly *emulator.Server) {
	for _, cluster := range fly.Clusters() {
		i[key("cluster", cluster.ID)] = ""
		for name := range cluster.Databases["fly-db"] {
			i[key("extension", cluster.ID, name)] = ""
		}
		for name := range cluster.Databases {
			i[key("database", cluster.ID, name)] = ""
		}
		for name := range cluster.Users {
			i[key("user", cluster.ID, name)] = ""
		}
		delete(i, key("database", cluster.ID, "fly-db"))
		delete(i, key("user", cluster.ID, "fly-user"))
	}
	for _, addOn := range fly.AddOns() {
		i[key("add-on", addOn.ID)] = ""
	}
}
