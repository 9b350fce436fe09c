package group_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

const (
	address = "fly_machine_group.web"
	v1, v2  = "example/web:v1", "example/web:v2"

	createRoute = "POST /v1/apps/{app}/machines"
	updateRoute = "POST /v1/apps/{app}/machines/{id}"

	service = `services = [{
    protocol      = "tcp"
    internal_port = 80
    ports         = [{ port = 80, handlers = ["http"] }]
    checks        = [{ type = "http", path = "/", interval = "10s", timeout = "2s" }]
  }]`
	// check is much cheaper to plan than a service.
	check = `checks = { up = { type = "tcp", port = 80 } }`
	// impatient ends the wait for checks that never pass, and still leaves a good machine time on a busy host.
	impatient = `health_timeout = "2s"`
)

var (
	updatesGroup = acctest.Actions{address: driver.Update}
	strategies   = []string{"rolling", "canary", "bluegreen", "immediate"}
	// badImages gives what the error says of each.
	badImages = map[string]string{
		"emulator/unhealthy":  "to pass its checks",
		"emulator/crash":      "crashed with exit code 1",
		"emulator/unpullable": "check that Fly can pull the image",
	}
)

// web is a group with a check. regions is the inside of the map.
func web(image, regions string, more ...string) string {
	return fmt.Sprintf("resource \"fly_machine_group\" \"web\" {\n  app = \"$APP\"\n  name = \"web\"\n  image = %q\n  regions = { %s }\n  %s\n  %s\n}\n",
		image, regions, check, strings.Join(more, "\n  "))
}

func strategy(name string) string { return fmt.Sprintf("strategy = %q", name) }

// site is an app in an emulator, with a workspace.
type site struct {
	*acctest.Env
	t  *testing.T
	tf *acctest.InProcess
}

func newSite(t *testing.T, options emulator.Options) *site {
	t.Helper()
	env := acctest.Emulated(t, options)
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	return &site{Env: env, t: t, tf: env.InProcess()}
}

// start applies a configuration, and has the emulator's records begin there.
func (s *site) start(config string) []emulator.Machine {
	s.t.Helper()
	s.tf.Must(config)
	return s.mark()
}

func (s *site) mark() []emulator.Machine {
	machines := s.machines()
	s.Fly.ResetRequests()
	s.Fly.ResetTimeline(s.App)
	return machines
}

func (s *site) machines() []emulator.Machine {
	s.Fly.Settle()
	return s.Fly.Machines(s.App)
}

func (s *site) machine(id string) emulator.Machine {
	s.t.Helper()
	machines := s.machines()
	i := slices.IndexFunc(machines, func(machine emulator.Machine) bool { return machine.ID == id })
	if i < 0 {
		s.t.Fatalf("machine %s is gone", id)
	}
	return machines[i]
}

// made gives every machine that has ever had a word in its name.
func (s *site) made(word string) []emulator.Machine {
	return slices.DeleteFunc(s.Fly.AllMachines(s.App), func(machine emulator.Machine) bool { return !strings.Contains(machine.Name, word) })
}

func (s *site) stop(id string) { s.Change("POST", "/apps/$APP/machines/"+id+"/stop", "") }

// wantServing wants the app to have just so many machines, all serving one digest with no trace of a deploy.
func (s *site) wantServing(count int, digest string) {
	s.t.Helper()
	s.wantFleet(count, 0, digest)
}

func (s *site) wantFleet(serving, stopped int, digest string) {
	s.t.Helper()
	var haveServing, haveStopped int
	for _, machine := range s.machines() {
		switch role := machine.Metadata[lifecycle.RoleKey]; {
		case machine.ImageDigest != digest || machine.Cordoned || role != "":
			s.t.Fatalf("%s runs %s (%s), cordoned %t, role %q; want a plain member on %s", machine.Name, machine.Image, machine.ImageDigest, machine.Cordoned, role, digest)
		case machine.Healthy:
			haveServing++
		case machine.State == "stopped":
			haveStopped++
		default:
			s.t.Fatalf("%s is %s and not healthy", machine.Name, machine.State)
		}
	}
	if haveServing != serving || haveStopped != stopped {
		s.t.Fatalf("%d machines serve and %d are stopped, want %d and %d", haveServing, haveStopped, serving, stopped)
	}
}

func (s *site) wantFloor(floor int) {
	s.t.Helper()
	if lowest := s.Fly.Timeline(s.App).Lowest(); lowest < floor {
		s.t.Fatalf("only %d machines served at one point, want at least %d", lowest, floor)
	}
}

func (s *site) wantUntouched(machines ...emulator.Machine) {
	s.t.Helper()
	for _, was := range machines {
		if now := s.machine(was.ID); now.InstanceID != was.InstanceID || now.Boots != was.Boots || now.State != was.State || now.Cordoned != was.Cordoned {
			s.t.Fatalf("%s was touched:\nwas %+v\nnow %+v", was.Name, was, now)
		}
	}
}

func (s *site) wantRegions(want map[string]int) {
	s.t.Helper()
	have := map[string]int{}
	for _, machine := range s.machines() {
		have[machine.Region]++
	}
	if !maps.Equal(have, want) {
		s.t.Fatalf("machines by region: %v, want %v", have, want)
	}
}

func (s *site) wantNoWrites() {
	s.t.Helper()
	if writes := s.Writes(); len(writes) > 0 {
		s.t.Fatalf("wrote %q", writes)
	}
}

// onNth runs a function as the nth request on a route arrives, before it takes effect.
func (s *site) onNth(route string, n int64, run func()) {
	var seen atomic.Int64
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == route && seen.Add(1) == n {
			run()
		}
		return nil
	})
}

// each runs a parallel subtest for each name.
func each(t *testing.T, names []string, test func(t *testing.T, name string)) {
	for _, name := range names {
		t.Run(strings.TrimPrefix(name, "emulator/"), func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}
