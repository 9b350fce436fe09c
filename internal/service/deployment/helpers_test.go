package deployment_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	address    = "fly_deployment.d"
	v1, v2, v3 = "example/shop:1", "example/shop:2", "example/shop:3"
	crashing   = "emulator/crash"

	// shop has a group with a service, and one with neither a service nor a mount.
	shop = `primary_region = "iad"
[env]
MODE = "first-value"
[processes]
web = "bin/web"
worker = "bin/worker"
[deploy]
release_command = "bin/migrate"
wait_timeout = "3s"
[http_service]
processes = ["web"]
internal_port = 8080
[[http_service.checks]]
path = "/up"
interval = "500ms"
headers = { A = "1", B = "2" }
`
	workerVolume = `[[mounts]]
processes = ["worker"]
source = "data"
destination = "/data"
initial_size = "3gb"
`
	threeAndOne = `scale = { web = { iad = 2, lhr = 1 }, worker = { iad = 1 } }` + "\n"
)

var updates = acctest.Actions{address: driver.Update}

// withDeploy adds a line to the deploy table of a file.
func withDeploy(file, line string) string {
	return strings.Replace(file, "[deploy]\n", "[deploy]\n"+line+"\n", 1)
}

// deployment returns a configuration for an app that exists. With no image, it leaves that argument out.
func deployment(file, image string, arguments ...string) string {
	if image != "" {
		arguments = append(arguments, fmt.Sprintf("image = %q", image))
	}
	return fmt.Sprintf("resource \"fly_deployment\" \"d\" {\napp = \"$APP\"\nconfig = %q\n%s\n}\n", file, strings.Join(arguments, "\n"))
}

// site is an app with an address, and a workspace.
type site struct {
	*acctest.Env
	t  *testing.T
	tf *acctest.InProcess
}

func newSite(t *testing.T, options emulator.Options) *site {
	env := acctest.Emulated(t, options)
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	_, err = env.Fly.SeedIP(env.App, emulator.IP{Type: "v6"})
	env.Must(err)
	return &site{Env: env, t: t, tf: env.InProcess()}
}

func start(t *testing.T) *site {
	t.Parallel()
	return newSite(t, emulator.Options{})
}

func bothAnswers(t *testing.T, test func(*site)) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) { test(newSite(t, options)) })
}

func isStandby(machine emulator.Machine) bool {
	return strings.Contains(string(machine.Config), `"standbys"`)
}

// members returns a group's machines, without its standbys.
func (s *site) members(group string) []emulator.Machine {
	s.Fly.Settle()
	return slices.DeleteFunc(s.Fly.Machines(s.App), func(machine emulator.Machine) bool {
		return machine.Metadata[fly.ProcessGroupKey] != group || isStandby(machine)
	})
}

// wantFleet fails the test unless the app has exactly these machines, each given as "web iad" or "worker iad standby",
// and all have the image, and all but the standbys are healthy.
func (s *site) wantFleet(image string, want ...string) {
	s.t.Helper()
	s.Fly.Settle()
	var got []string
	for _, machine := range s.Fly.Machines(s.App) {
		line := machine.Metadata[fly.ProcessGroupKey] + " " + machine.Region
		if isStandby(machine) {
			line += " standby"
		}
		if machine.Healthy == isStandby(machine) || machine.ImageDigest != s.Fly.ImageDigest(image) {
			s.t.Errorf("%s (%s) is %s with the image %s, want %s", line, machine.ID, machine.State, machine.Image, image)
		}
		got = append(got, line)
	}
	slices.Sort(got)
	acctest.WantEqual(s.t, "machines", got, want)
}

// commandsRun counts the machines that have been created for a release command or a machine check.
func (s *site) commandsRun(group string) int {
	return len(slices.DeleteFunc(s.Fly.AllMachines(s.App), func(machine emulator.Machine) bool { return machine.Metadata[fly.ProcessGroupKey] != group }))
}

func (s *site) wantReleaseCommands(want int) {
	s.t.Helper()
	acctest.WantEqual(s.t, "release commands", s.commandsRun(fly.ReleaseCommandGroup), want)
}

func (s *site) wantSummary(want string) {
	s.t.Helper()
	acctest.WantEqual(s.t, "change_summary", s.tf.Attr(address, "change_summary"), want)
}

// wantNoRestart fails the test if work gives a new version to any machine of the groups, or destroys one.
func (s *site) wantNoRestart(work func(), groups ...string) {
	s.t.Helper()
	var before []emulator.Machine
	for _, group := range groups {
		before = append(before, s.members(group)...)
	}
	work()
	for _, was := range before {
		if !slices.ContainsFunc(s.Fly.Machines(s.App), func(machine emulator.Machine) bool { return machine.InstanceID == was.InstanceID }) {
			s.t.Errorf("%s was updated or destroyed", was.Name)
		}
	}
}

func configOf(t *testing.T, machine emulator.Machine) (config fly.Config) {
	if err := json.Unmarshal(machine.Config, &config); err != nil {
		t.Fatal(err)
	}
	return config
}

// flyDeploy does what fly deploy does with a file. appconfig's own tests show that flyctl reads a file in the same way.
func (s *site) flyDeploy(file string, options flyctl.Options) error {
	app, err := appconfig.Load(appconfig.Source{Text: file, App: s.App})
	s.Must(err)
	config := flyctl.Config{DefaultGroup: app.DefaultGroup, PrimaryRegion: app.PrimaryRegion, Groups: map[string]json.RawMessage{}}
	config.Definition, err = json.Marshal(app.Definition)
	s.Must(err)
	for _, group := range app.Groups {
		config.Groups[group.Name], err = json.Marshal(group.Config)
		s.Must(err)
	}
	return flyctl.Deploy(s.Fly, s.App, config, options)
}

func (s *site) releaseStatuses() (statuses []string) {
	for _, record := range s.Fly.Releases(s.App) {
		statuses = append(statuses, record.Status)
	}
	return statuses
}
