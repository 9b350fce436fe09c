package app_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// children holds one resource of each kind that lives in an app, with a count of what the emulator has of it.
var children = map[string]struct {
	arguments string
	count     func(*acctest.Env) int
}{
	"fly_machine_group": {"name = \"web\"\nimage = \"nginx\"\nregions = { ams = 1 }", func(env *acctest.Env) int { return len(env.Fly.Machines(env.App)) }},
	"fly_machine":       {"image = \"nginx\"\nregion = \"ams\"", func(env *acctest.Env) int { return len(env.Fly.Machines(env.App)) }},
	"fly_cert":          {`hostname = "example.com"`, func(env *acctest.Env) int { return len(env.Fly.Certificates(env.App)) }},
	"fly_ip":            {`type = "v6"`, func(env *acctest.Env) int { return len(env.Fly.IPs(env.App)) }},
	"fly_secrets":       {`values = { KEY = "value" }`, func(env *acctest.Env) int { return len(env.Fly.Secrets(env.App)) }},
	"fly_volume":        {"name = \"data\"\nregion = \"ams\"\nsize = 1", func(env *acctest.Env) int { return len(env.Fly.Volumes(env.App)) }},
}

// forEachChild creates a new app and one resource in it, for each kind of resource.
func forEachChild(t *testing.T, options emulator.Options, prepare func(*testing.T, *acctest.Env)) {
	t.Parallel()
	for typeName, child := range children {
		t.Run(typeName, func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, options)
			env.Timing.Lag = fly.DefaultTiming().Lag
			prepare(t, env)
			_, err := env.InProcess().Apply(t.Context(), env.Config(acctest.AppOnly+acctest.InApp(typeName, "child", child.arguments)))
			env.Must(err)
			acctest.WantEqual(t, "objects", child.count(env), 1)
		})
	}
}

func TestFirstCallsInANewAppOutlastA404(t *testing.T) {
	forEachChild(t, emulator.Options{}, func(t *testing.T, env *acctest.Env) {
		var seen sync.Map
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			// This picks the lists and creates in the app, and the calls on the certificate.
			rest, inApp := strings.CutPrefix(request.URL.Path, "/v1/apps/"+env.App+"/")
			if inApp && (!strings.Contains(rest, "/") || strings.HasPrefix(rest, "certificates/")) {
				if _, again := seen.LoadOrStore(request.Method+" "+request.URL.String(), true); !again {
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(http.StatusNotFound)
					_, _ = w.Write([]byte(`{"error": "app not found"}`))
					return
				}
			}
			env.Fly.Handler().ServeHTTP(w, request)
		}))
		t.Cleanup(front.Close)
		env.Variables["FLY_HTTP_ENDPOINT"] = front.URL
	})
}

func TestNewAppThatReachesEachRouteLateIsWaitedFor(t *testing.T) {
	options := emulator.Options{BootTime: 200 * time.Millisecond, Quirks: emulator.Quirks{NoAffinityCookie: true}}
	forEachChild(t, options, func(*testing.T, *acctest.Env) {})
}

func TestAppIsCreatedWithWaitAndItsAffinityCookieIsKept(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	_, err := w.Apply(t.Context(), env.Config(acctest.AppWithNginx("")))
	env.Must(err)
	requests := env.Fly.Requests()
	create := slices.IndexFunc(requests, func(request emulator.Request) bool { return request.Route == "POST /v1/apps" })
	if wait := requests[create].Query.Get("wait"); wait != "true" {
		t.Errorf("the create has wait=%q", wait)
	}
	for _, request := range requests[create+1:] {
		if strings.HasPrefix(request.Path, "/v1/apps/"+env.App+"/") && !strings.Contains(request.Header.Get("Cookie"), "fly_flaps_affinity=") {
			t.Fatalf("%s has no affinity cookie", request.Route)
		}
	}
}
