package deployment_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Each of these files has the one group "app".
const (
	// workerFile gives one machine and a standby.
	workerFile = "primary_region = \"ams\"\n"
	dataMount  = "[mounts]\nsource = \"data\"\ndestination = \"/data\"\n"
	storeFile  = workerFile + dataMount

	httpService = "[http_service]\ninternal_port = 80\n"
	httpCheck   = "[[http_service.checks]]\npath = \"/\"\ninterval = \"2s\"\ntimeout = \"1s\"\n"
	// webFile and sleepyFile give two machines.
	webFile    = workerFile + httpService + httpCheck
	sleepyFile = workerFile + httpService + "auto_stop_machines = \"stop\"\nauto_start_machines = true\n" + httpCheck
)

// These are tables to append to a file.
const (
	quickRelease = "[deploy]\nrelease_command = \"bin/migrate\"\n"
	// slowRelease runs until the test ends it.
	slowRelease    = "[deploy]\nrelease_command = \"sleep 3600\"\n"
	blueGreenTable = "[deploy]\nstrategy = \"bluegreen\"\n"
)

func inAms(count int) string { return fmt.Sprintf("scale = { app = { ams = %d } }", count) }

// startCLI is start with a workspace of a real CLI.
func startCLI(t *testing.T) (*site, *acctest.CLI) {
	s := start(t)
	return s, s.CLI()
}

// ableToServe returns the machines of a group that serve, or that the proxy could wake.
func (s *site) ableToServe() []emulator.Machine {
	const group = "app"
	s.Fly.Settle()
	return slices.DeleteFunc(s.Fly.Machines(s.App), func(machine emulator.Machine) bool {
		return machine.Metadata[fly.ProcessGroupKey] != group || !machine.CanServe
	})
}

// wantAbleToServe fails the test unless just so many machines of the group "app" can serve, all with the image.
func (s *site) wantAbleToServe(count int, image string) {
	s.t.Helper()
	var digests []string
	for _, machine := range s.ableToServe() {
		digests = append(digests, machine.ImageDigest)
	}
	acctest.WantEqual(s.t, "the images of the machines that can serve", digests, slices.Repeat([]string{s.Fly.ImageDigest(image)}, count))
}

// wantDataOf fails the test unless the group "app" serves exactly the data that these machines had.
func (s *site) wantDataOf(machines ...emulator.Machine) {
	s.t.Helper()
	dataOf := func(machines []emulator.Machine) (data []string) {
		for _, machine := range machines {
			data = append(data, machine.Data)
		}
		slices.Sort(data)
		return data
	}
	acctest.WantEqual(s.t, "the data in service", dataOf(s.ableToServe()), dataOf(machines))
}

// wantUnchanged fails the test if work creates, updates, boots, stops or destroys a machine, or makes a volume.
func (s *site) wantUnchanged(work func()) {
	s.t.Helper()
	describe := func() (lines []string) {
		s.Fly.Settle()
		for _, machine := range s.Fly.AllMachines(s.App) {
			lines = append(lines, fmt.Sprintf("%s %s (version %s, boot %d)", machine.ID, machine.State, machine.InstanceID, machine.Boots))
		}
		for _, volume := range s.Fly.Volumes(s.App) {
			lines = append(lines, volume.ID)
		}
		return lines
	}
	before := describe()
	work()
	acctest.WantEqual(s.t, "machines and volumes", describe(), before)
}

// releasedImages returns the digest of each run of the release command.
func (s *site) releasedImages() (digests []string) {
	for _, command := range s.Fly.Commands(s.App) {
		if command.IsRelease {
			digests = append(digests, command.ImageDigest)
		}
	}
	return digests
}

// wantReleasesOf fails the test unless the release command has run once in each image, in this order.
func (s *site) wantReleasesOf(images ...string) {
	s.t.Helper()
	var want []string
	for _, image := range images {
		want = append(want, s.Fly.ImageDigest(image))
	}
	acctest.WantEqual(s.t, "the images in which the release command ran", s.releasedImages(), want)
}

func (s *site) putAllToSleep() {
	s.t.Helper()
	for _, machine := range s.members("app") {
		s.Must(s.Fly.Autostop(s.App, machine.ID))
	}
	s.Fly.Settle()
}

func (s *site) stopByHand(machine emulator.Machine) {
	s.t.Helper()
	s.Change(http.MethodPost, "/apps/$APP/machines/"+machine.ID+"/stop", "")
}

func (s *site) deleteByHand(machine emulator.Machine) {
	s.t.Helper()
	s.Change(http.MethodDelete, "/apps/$APP/machines/"+machine.ID+"?force=true", "")
}

// editByHand sets one top-level key of a machine's config.
func (s *site) editByHand(machine emulator.Machine, key, jsonValue string) {
	s.t.Helper()
	s.Must(s.Fly.EditMachineConfig(s.App, machine.ID, func(config map[string]json.RawMessage) { config[key] = json.RawMessage(jsonValue) }))
	s.Fly.Settle()
}

// memories returns the memory of each member of the group "app" in MB, the least first.
func (s *site) memories() (megabytes []int) {
	for _, machine := range s.members("app") {
		megabytes = append(megabytes, int(configOf(s.t, machine).Guest().MemoryMB))
	}
	slices.Sort(megabytes)
	return megabytes
}

func isMachineUpdate(request emulator.Request) bool {
	return request.Route == "POST /v1/apps/{app}/machines/{id}"
}

func isUpdateOf(machine emulator.Machine) func(emulator.Request) bool {
	return func(request emulator.Request) bool {
		return isMachineUpdate(request) && strings.HasSuffix(request.Path, machine.ID)
	}
}

// warningsOf returns the warnings of a plan that must succeed.
func (s *site) warningsOf(config string) string {
	s.t.Helper()
	result, err := s.tf.Plan(s.t.Context(), s.Config(config))
	s.Must(err)
	return strings.Join(result.Warnings, "\n")
}
