package faults_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

// servicesOnFly lists the billed services and the tokens as tracked does.
func servicesOnFly(env *acctest.Env) (objects []string) {
	for _, cluster := range env.Fly.Clusters() {
		objects = append(objects, "postgres_cluster "+cluster.ID)
	}
	for _, addOn := range env.Fly.AddOns() {
		objects = append(objects, "add-on "+addOn.ID)
	}
	for _, token := range env.Fly.NamedTokens() {
		objects = append(objects, "token "+token.ID)
	}
	for _, build := range env.Fly.Builder().Builds() {
		if build.IsBilled() {
			objects = append(objects, "builder "+build.ID)
		}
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
	for _, token := range env.Fly.NamedTokens() {
		name, _, _ := strings.Cut(token.Name, " (") // The rest is random.
		objects = append(objects, fmt.Sprintf("token %s in %s for the app %q", name, token.Org, token.App))
	}
	return objects, strings.NewReplacer(pairs...)
}
