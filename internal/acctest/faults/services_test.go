package faults_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

// serviceScenarios are those of the services beside the app, each under both of the emulator's answers.
func serviceScenarios() (all []scenario) {
	const unprotected, inCluster = "deletion_protection = false\n", "cluster_id = fly_postgres_cluster.db.id\n"
	cluster := block("fly_postgres_cluster", "db", unprotected+"name = \"db\"\nregion = \"ams\"\nplan = \"basic\"")
	fork := block("fly_postgres_cluster", "fork", unprotected+"name = \"fork\"\nsource_cluster_id = fly_postgres_cluster.db.id")
	database := block("fly_postgres_database", "orders", unprotected+inCluster+`name = "orders"`) +
		block("fly_postgres_extension", "vector", inCluster+"database = fly_postgres_database.orders.name\nname = \"vector\"")
	user := func(role string, version int) string {
		return block("fly_postgres_user", "web", inCluster+"name = \"web\"\nrole = %q\npassword_version = %d", role, version) +
			inApp("fly_postgres_attachment", "web", inCluster+"user = fly_postgres_user.web.name\npassword_version = %d", version)
	}
	addOns := func(redis, bucket string) string {
		const common = unprotected + "name = \"shop\"\naccept_terms = true\n"
		return block("fly_redis", "cache", common+"region = \"ams\"\n%s", redis) + block("fly_tigris_bucket", "files", common+"%s", bucket)
	}
	egress := inApp("fly_egress_ip", "out", `region = "ams"`)
	for _, each := range []scenario{
		{name: "cluster", phases: []phase{{"create", cluster}, {"fork", cluster + fork}, {"destroy", ""}}},
		{name: "database", start: cluster, phases: []phase{{"create", cluster + database}, {"destroy", cluster}}},
		{name: "user", start: cluster, phases: []phase{{"create", cluster + user("reader", 1)}, {"rotate", cluster + user("writer", 2)}, {"destroy", cluster}}},
		{name: "add-ons", phases: []phase{
			{"create", addOns("", "public = false\ncustom_domain = \"a.example.com\"")}, {"update", addOns(`plan = "Fixed 1GB"`, "public = true")}, {"destroy", ""},
		}},
		{name: "egress", phases: []phase{{"create", egress}, {"destroy", ""}}},
	} {
		other := each
		other.name, other.options = each.name+"-other", otherAnswers()
		all = append(all, each, other)
	}
	return all
}

// servicesOnFly lists the billed services as tracked does.
func servicesOnFly(env *acctest.Env) (objects []string) {
	for _, cluster := range env.Fly.Clusters() {
		objects = append(objects, "postgres_cluster "+cluster.ID)
	}
	for _, addOn := range env.Fly.AddOns() {
		objects = append(objects, "add-on "+addOn.ID)
	}
	return objects
}

// describeServices describes the services without their IDs and passwords. It also returns what takes the present ones out of a URL.
func describeServices(env *acctest.Env) (objects []string, generalise *strings.Replacer) {
	var pairs []string
	for _, c := range env.Fly.Clusters() {
		objects = append(objects, fmt.Sprintf("cluster %s, %s, with %v, attached to %v", c.Name, c.Status, c.Databases, c.Apps))
		pairs = append(pairs, c.ID, c.Name)
		for _, name := range slices.Sorted(maps.Keys(c.Users)) {
			objects = append(objects, fmt.Sprintf("user %s of %s, %s, rotated %d times", name, c.Name, c.Users[name].Role, c.Users[name].Rotations))
			pairs = append(pairs, url.QueryEscape(c.Users[name].Password), "PASSWORD")
		}
	}
	for _, a := range env.Fly.AddOns() {
		objects = append(objects, fmt.Sprintf("%s %s on the plan %q with %s", a.Type, a.Name, a.PlanID, a.Options))
	}
	return objects, strings.NewReplacer(pairs...)
}
