package faults_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// unmarkedCreates returns a resource of each kind whose object can carry no mark of ours.
// $CLUSTER stands for a cluster that exists.
func unmarkedCreates() []unmarkedCreate {
	const unprotected, inCluster = "deletion_protection = false\n", "cluster_id = \"$CLUSTER\"\n"
	return []unmarkedCreate{
		{"fly_volume", createVolume, "app = \"$APP\"\nname = \"data\"\nregion = \"ams\"\nsize = 1"},
		{"fly_ip", "POST /v1/apps/{app}/ip_assignments", "app = \"$APP\"\ntype = \"v4\""},
		{"fly_egress_ip", "POST /v1/apps/{app}/ip_assignments", "app = \"$APP\"\nregion = \"ams\""},
		{"fly_cert", "POST /v1/apps/{app}/certificates/acme", "app = \"$APP\"\nhostname = \"example.com\""},
		{"fly_postgres_cluster", "POST /v1/postgres", unprotected + "name = \"db\"\nregion = \"ams\"\nplan = \"basic\""},
		{"fly_postgres_database", "POST /v1/postgres/{id}/databases", unprotected + inCluster + `name = "orders"`},
		{"fly_postgres_user", "POST /v1/postgres/{id}/users", inCluster + `name = "web"`},
		{"fly_postgres_extension", "POST /v1/postgres/{id}/databases/{database}/extensions", inCluster + `name = "citext"`},
		{"fly_redis", "CreateAddOn", unprotected + "name = \"shop\"\nregion = \"ams\""},
		{"fly_tigris_bucket", "CreateAddOn", unprotected + `name = "shop"`},
	}
}

type unmarkedCreate struct{ typeName, route, arguments string }

func (c unmarkedCreate) String() string { return c.typeName }

func (c unmarkedCreate) setUp(t *testing.T) (env *acctest.Env, config string) {
	env = withApp(t, emulator.Options{})
	cluster := env.Fly.SeedCluster(emulator.Cluster{Name: "shared"})
	return env, settings + block(c.typeName, "it", "%s", strings.ReplaceAll(c.arguments, "$CLUSTER", cluster.ID))
}

// loseRequestWhile loses the first request to a route before it takes effect, and calls meanwhile before the client learns of that.
func loseRequestWhile(env *acctest.Env, route string, meanwhile func()) {
	var isLost atomic.Bool
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route != route || isLost.Swap(true) {
			return nil
		}
		meanwhile()
		return &emulator.Fault{Kind: emulator.Fault502}
	})
}

func TestWhatSomebodyElseMakesDuringALostCreateStaysTheirs(t *testing.T) {
	t.Parallel()
	app := unmarkedCreate{"fly_app", "POST /v1/apps", `name = "$APP-2"`}
	machine := unmarkedCreate{"fly_machine", createMachine, "app = \"$APP\"\nname = \"web\"\nregion = \"ams\"\nimage = \"nginx\""}
	runAll(t, append(unmarkedCreates(), app, machine), func(t *testing.T, create unmarkedCreate) {
		env, config := create.setUp(t)
		env.Timing.Windows.HiddenObject = acctest.FastTiming().Windows.HiddenObject
		ours, theirs := env.InProcess(), env.InProcess()
		// The other workspace's requests are served at once, while ours waits.
		loseRequestWhile(env, create.route, func() {
			if _, err := theirs.Apply(t.Context(), env.Config(config)); err != nil {
				t.Error(err)
			}
		})
		ours.MustFail(config, "import {")
		ours.MustDestroy(config)
		acctest.WantEqual(t, "their resources", len(theirs.State), 1)
		theirs.WantPlan(config, nil)
	})
}

func TestTheImportBlockAfterALostReplyLeavesOneObject(t *testing.T) {
	t.Parallel()
	runAll(t, unmarkedCreates(), func(t *testing.T, create unmarkedCreate) {
		env, config := create.setUp(t)
		w := env.InProcess()
		injectFault(env, target{create.route, 1}, *lostReply)
		_, err := w.Apply(t.Context(), env.Config(config))
		acctest.WantEqual(t, fmt.Sprint("imports after the error ", err), importCandidates(t, env, w, config, err), 1)
		w.Must(config)
		creates := 0
		for _, route := range env.Writes() {
			if route == create.route {
				creates++
			}
		}
		acctest.WantEqual(t, "creates", creates, 1)
	})
}

func TestARedisWithALongerNameIsNotOurs(t *testing.T) {
	t.Parallel()
	redis := func(name string) string {
		return settings + block("fly_redis", "cache", "name = %q\nregion = \"ams\"\ndeletion_protection = false", name)
	}
	env := newFly(t, emulator.Options{})
	loseRequestWhile(env, "CreateAddOn", func() { env.Fly.SeedAddOn(emulator.AddOn{Type: "upstash_redis", Name: "shop-pr-12"}) })
	w := env.InProcess()
	w.Must(redis("shop-pr-1"))
	acctest.WantText(t, w.Attr("fly_redis.cache", "url"), "fly-shop-pr-1.upstash.io")
	w.MustDestroy(redis("shop-pr-1"))
	acctest.WantEqual(t, "what is left", acctest.Only(t, env.Fly.AddOns()).Name, "shop-pr-12")
}

var unprovedCreate = regexp.MustCompile(`(?s)(fly_\w+\.\w+): Cannot create [^\n]*got no usable answer.*?import \{.*?id = "([^"]+)"`)

// importCandidates does what the errors of creates without an answer advise, for a user who works alone. It returns how many it imported.
func importCandidates(t *testing.T, env *acctest.Env, w *acctest.InProcess, config string, err error) int {
	t.Helper()
	if err == nil {
		return 0
	}
	matches := unprovedCreate.FindAllStringSubmatch(err.Error(), -1)
	for _, match := range matches {
		env.Must(w.Import(t.Context(), env.Config(config), match[1], match[2]))
	}
	return len(matches)
}
