package faults_test

import (
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// markedCreate is a resource whose create carries a mark of ours.
type markedCreate struct{ typeName, route, arguments string }

func (c markedCreate) String() string { return c.typeName }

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
	app := markedCreate{"fly_app", "POST /v1/apps", `name = "$APP-2"`}
	machine := markedCreate{"fly_machine", createMachine, "app = \"$APP\"\nname = \"web\"\nregion = \"ams\"\nimage = \"nginx\""}
	runAll(t, []markedCreate{app, machine}, func(t *testing.T, create markedCreate) {
		env, config := withApp(t, emulator.Options{}), settings+scenario.Blockf(create.typeName, "it", "%s", create.arguments)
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

func TestARedisWithAnAddedWordIsNamedAndNotAdopted(t *testing.T) {
	t.Parallel()
	env := newFly(t, emulator.Options{})
	loseRequestWhile(env, "CreateAddOn", func() { env.Fly.SeedAddOn(emulator.AddOn{Type: "upstash_redis", Name: "shop-staging"}) })
	w := env.InProcess()
	w.MustFail(settings+scenario.Blockf("fly_redis", "cache", "name = \"shop\"\nregion = \"ams\""), "shop-staging", "import {")
	acctest.WantEqual(t, "resources in state", len(w.State), 0)
}

func TestARedisWithALongerNameIsNotOurs(t *testing.T) {
	t.Parallel()
	redis := func(name string) string {
		return settings + scenario.Blockf("fly_redis", "cache", "name = %q\nregion = \"ams\"\ndeletion_protection = false", name)
	}
	env := newFly(t, emulator.Options{})
	loseRequestWhile(env, "CreateAddOn", func() { env.Fly.SeedAddOn(emulator.AddOn{Type: "upstash_redis", Name: "shop-pr-12"}) })
	w := env.InProcess()
	w.Must(redis("shop-pr-1"))
	acctest.WantText(t, w.Attr("fly_redis.cache", "url"), "fly-shop-pr-1.upstash.io")
	w.MustDestroy(redis("shop-pr-1"))
	acctest.WantEqual(t, "what is left", acctest.Only(t, env.Fly.AddOns()).Name, "shop-pr-12")
}

var unprovedCreate = regexp.MustCompile(`(?s)(fly_tigris_bucket\.\w+): Cannot create [^\n]*got no usable answer.*?import \{.*?id = "([^"]+)"`)

// importCandidates imports the buckets whose create got no answer, as the error advises. It returns how many it imported.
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
