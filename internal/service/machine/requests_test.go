package machine_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func fleetOf(count int) (config string) {
	for i := range count {
		config += fmt.Sprintf("resource \"fly_machine\" \"m%02d\" {\napp = \"$APP\"\nregion = \"ams\"\nimage = \"nginx\"\nwait_for = \"started\"\n}\n", i)
	}
	return config
}

func TestRequestCountsDoNotGrowWithTheFleet(t *testing.T) {
	const count = 12
	env, w := acctest.StartInProcess(t)
	env.Timing.ListCacheTTL *= 100 // The list must not age out on a slow machine.
	w.Parallelism = 10
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	routes := func() string {
		var routes []string
		for _, request := range env.Fly.Requests() {
			routes = append(routes, request.Route+"\n")
		}
		env.Fly.ResetRequests()
		return strings.Join(routes, "")
	}
	const list = "GET /v1/apps/{app}/machines\n"

	_, err = w.Apply(t.Context(), env.Config(fleetOf(count)))
	env.Must(err)
	acctest.WantEqual(t, "requests of the creates", strings.Count(strings.ReplaceAll(routes(), "GET /v1/platform/regions\n", ""), "\n"), 3*count)
	w.WantPlan(fleetOf(count), nil)
	acctest.WantEqual(t, "requests of an empty plan", strings.Count(routes(), "\n"), 3)

	// The list only confirms: what it lacks, or shows otherwise, gets a read of its own.
	w.Parallelism = 1
	env.Change(http.MethodDelete, "/apps/$APP/machines/"+w.Attr("fly_machine.m10", "id")+"?force=true", "")
	env.Change(http.MethodPost, "/apps/$APP/machines/"+w.Attr("fly_machine.m11", "id"), `{"config": {"image": "redis"}}`)
	w.WantPlan(fleetOf(count), acctest.Actions{"fly_machine.m10": driver.Create, "fly_machine.m11": driver.Update})
	acctest.WantEqual(t, "reads of single machines", strings.Count(routes(), "machines/{id}\n"), 4)

	w.State = map[string]driver.Object{"fly_machine.m00": w.State["fly_machine.m00"]}
	w.WantPlan(fleetOf(1), nil)
	acctest.WantEqual(t, "lists for one machine", strings.Count(routes(), list), 0)
}

func TestUpdateAndDestroyEachTakeSixRequestsAMachine(t *testing.T) {
	const count, limit = 12, 6
	env, w := acctest.StartInProcess(t)
	// On a slow machine the list must not age out, no lease may need a renewal, and no long poll may end early.
	env.Timing.ListCacheTTL, env.Timing.LeaseTTL, env.Timing.LongPoll = time.Hour, time.Minute, 30*time.Second
	w.Parallelism = 10
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	w.Must(fleetOf(count))

	for _, step := range []struct {
		name, config string
		left         int
	}{{"update", strings.ReplaceAll(fleetOf(count), "nginx", "redis"), count}, {"destroy", "", 0}} {
		env.Fly.ResetRequests()
		_, err := w.Plan(t.Context(), env.Config(step.config))
		env.Must(err)
		refresh := len(env.Fly.Requests())
		env.Fly.ResetRequests()
		result, err := w.Apply(t.Context(), env.Config(step.config))
		env.Must(err)
		acctest.WantEqual(t, "actions of the "+step.name, len(result.Actions), count)
		if sent := len(env.Fly.Requests()) - refresh; sent > limit*count {
			t.Errorf("the %s of %d machines took %d requests after the refresh, want at most %d each", step.name, count, sent, limit)
		}
		machines := env.Fly.Machines(env.App)
		acctest.WantEqual(t, "machines after the "+step.name, len(machines), step.left)
		for _, machine := range machines {
			acctest.WantEqual(t, "machine "+machine.Name, [2]string{machine.State, machine.Image}, [2]string{"started", "redis"})
		}
	}
}
