package group_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

const (
	address = "fly_machine_group.web"
	v1, v2  = "example/web:v1", "example/web:v2"
	v3      = "example/web:v3"
	rollout = "rollout"

	createRoute = "POST /v1/apps/{app}/machines"
	updateRoute = "POST /v1/apps/{app}/machines/{id}"

	service = `services = [{
    protocol      = "tcp"
    internal_port = 80
    ports         = [{ port = 80, handlers = ["http"] }]
    checks        = [{ type = "http", path = "/", interval = "10s", timeout = "2s" }]
  }]`
	// sleepyService is one whose machines Fly's proxy suspends and starts.
	sleepyService = `services = [{
    internal_port = 80
    autostop      = "suspend"
    autostart     = true
    ports         = [{ port = 80, handlers = ["http"] }]
    checks        = [{ type = "http", path = "/", interval = "2s", timeout = "1s" }]
  }]`
	// check is much cheaper to plan than a service.
	check = `checks = { up = { type = "tcp", port = 80 } }`
	// impatient ends the wait for checks that never pass, and still leaves a good machine time on a busy host.
	impatient = `health_timeout = "2s"`
)

var (
	updatesGroup = acctest.Actions{address: driver.Update}
	strategies   = []string{"rolling", "canary", "bluegreen", "immediate"}
	// methods holds the strategies of a group, and the rollout of separate machines.
	methods = append(slices.Clone(strategies), rollout)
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

// fleet is count machines in ams that deploy by one of the methods. They have only the checks that more gives them.
func fleet(method string, count int, image string, more ...string) string {
	config := web(image, fmt.Sprint("ams = ", count), append([]string{strategy(method)}, more...)...)
	if method == rollout {
		config = machines("web", count, image, append([]string{oneAtATime}, more...)...)
		return strings.ReplaceAll(config, check+"\n  "+oneAtATime, oneAtATime)
	}
	return strings.Replace(config, check, "", 1)
}

// healthLimit returns the setting that bounds a method's wait for health.
func healthLimit(method, duration string) string {
	if method == rollout {
		return fmt.Sprintf("timeouts { update = %q }", duration)
	}
	return fmt.Sprintf("health_timeout = %q", duration)
}

// site is an app in an emulator, with a workspace.
type site struct {
	*acctest.Env
	t  *testing.T
	tf *acctest.InProcess
	// cli is nil unless useCLI has been called.
	cli *acctest.CLI
}

func newSite(t *testing.T, options emulator.Options) *site {
	t.Helper()
	env := acctest.Emulated(t, options)
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	return &site{Env: env, t: t, tf: env.InProcess()}
}

// useCLI makes start, apply, mustApply and mustFail run a real CLI.
func (s *site) useCLI() *site {
	s.t.Helper()
	s.cli = s.CLI()
	return s
}

// apply returns what a user would read, which includes the warnings and the error.
func (s *site) apply(config string) (output string, err error) {
	s.t.Helper()
	if s.cli != nil {
		return s.cli.Configure(config).Run(s.t.Context(), "apply", "-auto-approve")
	}
	result, err := s.tf.Apply(s.t.Context(), s.Config(config))
	if errors.Is(err, driver.ErrProtocol) || errors.Is(err, driver.ErrUnsupported) {
		s.t.Fatal(err)
	}
	if output = strings.Join(result.Warnings, "\n"); err != nil {
		output += "\n" + err.Error()
	}
	return output, err
}

func (s *site) mustApply(config string) string {
	s.t.Helper()
	output, err := s.apply(config)
	if err != nil {
		s.t.Fatalf("the apply failed:\n%s", output)
	}
	return output
}

func (s *site) mustFail(config string) string {
	s.t.Helper()
	output, err := s.apply(config)
	if err == nil {
		s.t.Fatalf("the apply succeeded, and %d of %d machines are healthy:\n%s", len(s.healthy()), len(s.machines()), output)
	}
	return output
}

// start applies a configuration, and has the emulator's records begin there.
func (s *site) start(config string) []emulator.Machine {
	s.t.Helper()
	if s.cli != nil {
		s.mustApply(config)
	} else {
		s.tf.Must(config)
	}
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

func (s *site) healthy() []emulator.Machine {
	return slices.DeleteFunc(s.machines(), func(machine emulator.Machine) bool { return !machine.Healthy })
}

// everRan returns the IDs of the machines that have been started with an image, in any version.
func (s *site) everRan(image string) (ids []string) {
	for _, event := range s.Fly.History(s.App) {
		if event.State == "started" && event.ImageDigest == s.Fly.ImageDigest(image) && !slices.Contains(ids, event.MachineID) {
			ids = append(ids, event.MachineID)
		}
	}
	return ids
}

// setImage gives a machine another image, as fly deploy would.
func (s *site) setImage(machine emulator.Machine, image string) error {
	var config map[string]json.RawMessage
	if err := json.Unmarshal(machine.Config, &config); err != nil {
		return err
	}
	config["image"] = json.RawMessage(strconv.Quote(image))
	body, err := json.Marshal(map[string]map[string]json.RawMessage{"config": config})
	if err != nil {
		return err
	}
	if status, reply := s.Fly.Do(http.MethodPost, "/v1/apps/"+s.App+"/machines/"+machine.ID, body); status != http.StatusOK {
		return fmt.Errorf("updating %s: %d %s", machine.Name, status, reply)
	}
	return nil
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
	for _, name := range sample.Of(t, names) {
		t.Run(strings.TrimPrefix(name, "emulator/"), func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

// floorOf returns how many of count machines a method keeps serving.
func floorOf(method string, count int) int {
	switch method {
	case "immediate":
		return 0
	case "bluegreen":
		return count
	}
	return count - 1
}
