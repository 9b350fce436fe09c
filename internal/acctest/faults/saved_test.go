package faults_test

import (
	"maps"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// savedStart is what Fly and state hold when a transition begins. Restoring it saves an apply. It also gives
// every run the same IDs, so that the runs share their plans through the responseCache.
type savedStart struct {
	app      emulator.App
	volumes  []emulator.Volume
	machines []emulator.Machine
	state    map[string]driver.Object
}

// saveStart returns nil if the app has no machines. Those transitions are cheap to set up with an apply.
func saveStart(env *acctest.Env, w *acctest.InProcess) *savedStart {
	machines := env.Fly.Machines(env.App)
	if len(machines) == 0 {
		return nil
	}
	return &savedStart{app: env.Fly.Apps()[0], volumes: env.Fly.Volumes(env.App), machines: machines, state: maps.Clone(w.State)}
}

// restore returns a new emulator that holds the saved objects.
func (s *savedStart) restore(t *testing.T) *acctest.Env {
	env := newFly(t, emulator.Options{})
	_, err := env.Fly.SeedApp(s.app)
	env.Must(err)
	for _, volume := range s.volumes {
		_, err := env.Fly.SeedVolume(env.App, volume)
		env.Must(err)
	}
	for _, machine := range s.machines {
		_, err := env.Fly.SeedMachine(env.App, machine)
		env.Must(err)
	}
	return env
}

// callsOf lists the route of every write that Fly took. It lists a route that was read only once, because the number of polls varies,
// and leaves out the poll of a new volume, which may be ready without any.
func callsOf(requests []emulator.Request) (routes []string) {
	read := map[string]bool{"GET /v1/apps/{app}/volumes/{id}": true}
	for _, request := range requests {
		if request.IsWrite() && request.Status/100 == 2 || !request.IsWrite() && !read[request.Route] {
			routes, read[request.Route] = append(routes, request.Route), true
		}
	}
	return routes
}
