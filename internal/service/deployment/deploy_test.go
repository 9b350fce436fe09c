package deployment_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

var firstMachines = []string{"web iad", "web iad", "worker iad", "worker iad standby"}

func TestEachKindOfChangeDoesOnlyWhatItMust(t *testing.T) {
	bothAnswers(t, func(s *site) {
		s.tf.WantNoWarning(deployment(shop, v1))
		s.tf.Must(deployment(shop, v1))
		s.wantFleet(v1, firstMachines...)
		s.wantSummary("Runs the release command in iad; creates 3 machines; adds 1 standby")

		s.tf.MustDo(deployment(shop, v2), updates)
		s.wantFleet(v2, firstMachines...)
		s.wantSummary("Runs the release command in iad; restarts 3 machines, 1 at a time in each group")
		s.wantReleaseCommands(2)
		acctest.WantEqual(s.t, "digest", s.tf.Attr(address, "image_digest"), s.Fly.ImageDigest(v2))

		running := s.Fly.ImageDigest(v2)
		s.Fly.PushImage(v2)
		s.wantNoRestart(func() { s.tf.MustDo(deployment(shop, v2, threeAndOne), updates) }, "web", "worker")
		s.wantSummary("Creates 1 machine")
		s.WantNoWrites(func() { s.tf.MustDo(deployment(shop+"# A comment.\n", v2, threeAndOne), updates) })
		s.wantSummary("Changes no machine")

		s.tf.MustDo(deployment(shop, v2, threeAndOne, "min_secrets_version = 0"), updates)
		s.wantSummary("Restarts 4 machines, 1 at a time in each group")
		s.wantReleaseCommands(2)

		edited := strings.Replace(shop, "bin/worker", "bin/worker --fast", 1)
		s.wantNoRestart(func() { s.tf.MustDo(deployment(edited, v2, threeAndOne), updates) }, "web")
		s.wantSummary("Runs the release command in iad; restarts 1 machine")
		for _, machine := range s.Fly.Machines(s.App) {
			acctest.WantEqual(s.t, "digest after the tag moved", machine.ImageDigest, running)
		}

		s.wantNoRestart(func() { s.tf.MustDo(deployment(withDeploy(edited, "max_unavailable = 2"), v2, threeAndOne), updates) }, "web", "worker")
		acctest.WantText(s.t, string(s.Fly.Releases(s.App)[4].Definition), `"max_unavailable":2`, "bin/worker --fast", s.App)
		acctest.WantEqual(s.t, "releases", s.releaseStatuses(), slices.Repeat([]string{"complete"}, 5))
		acctest.WantEqual(s.t, "release_version", s.tf.Attr(address, "release_version"), "5")

		s.tf.MustDo(deployment(edited, v1, threeAndOne, "skip_release_command = true"), updates)
		s.wantReleaseCommands(3)
		s.tf.Must("")
		s.wantFleet("")
	})
}

func TestFailureAnywhereRollsBackEveryGroup(t *testing.T) {
	t.Parallel()
	// Only the worker's command fails, and only without restarts can the emulator tell.
	badWorker := strings.Replace(shop, "bin/worker", "false", 1) + "[[restart]]\nprocesses = [\"worker\"]\npolicy = \"never\"\n"
	for _, strategy := range []string{"rolling", "canary", "bluegreen", "immediate"} {
		t.Run(strategy, func(t *testing.T) {
			bothAnswers(t, func(s *site) {
				line := fmt.Sprintf("strategy = %q", strategy)
				good := deployment(withDeploy(shop, line), v1)
				s.tf.Must(good)
				s.tf.MustFail(deployment(withDeploy(badWorker, line), v2), "crashed with exit code 1")
				s.wantFleet(v1, firstMachines...)
				s.tf.WantPlan(good, nil)
				acctest.WantEqual(s.t, "releases", s.releaseStatuses(), []string{"complete", "failed"})

				s.tf.MustDo(deployment(withDeploy(shop, line), v2), updates)
				s.wantFleet(v2, firstMachines...)
			})
		})
	}
}

func TestReleaseCommand(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(shop+"[[vm]]\nmemory = \"1gb\"\n", v1))
	s.wantNoRestart(func() {
		s.tf.MustFail(deployment(strings.Replace(shop, "bin/migrate", "false", 1), v2), "no machine was changed", "exit code 1")
		slow := withDeploy(strings.Replace(shop, "bin/migrate", "sleep 100", 1), `release_command_timeout = "200ms"`)
		s.tf.MustFail(deployment(slow, v2), "to finish its command", "release_command_timeout")
	}, "web", "worker")
	s.tf.Must(deployment(withDeploy(shop, `release_command_vm = { size = "performance-1x" }`), v2, `primary_region = "lhr"`))
	s.wantFleet(v2, firstMachines...)

	var got []string
	for _, machine := range s.Fly.AllMachines(s.App) {
		if machine.Metadata[fly.ProcessGroupKey] == fly.ReleaseCommandGroup {
			got = append(got, fmt.Sprint(machine.Region, " ", configOf(t, machine).Guest().MemoryMB))
		}
	}
	acctest.WantEqual(t, "release machines", got, []string{"iad 512", "iad 1024", "iad 1024", "lhr 2048"})
}

func TestReleaseCommandWaitsForThatOfFlyctl(t *testing.T) {
	s := start(t)
	file := withDeploy(shop, `release_command_timeout = "200ms"`)
	s.tf.Must(deployment(file, v1))
	theirs, err := s.Fly.SeedMachine(s.App, emulator.Machine{Region: "iad", Image: v1,
		Metadata: map[string]string{fly.PlatformKey: fly.PlatformVersion, fly.ProcessGroupKey: fly.ReleaseCommandGroup}})
	s.Must(err)
	s.tf.WantPlan(deployment(file, v1), nil)
	s.tf.MustFail(deployment(file, v2), "release command of a fly deploy", theirs.ID)
	s.wantReleaseCommands(2)
}

func TestMachineChecks(t *testing.T) {
	bothAnswers(t, func(s *site) {
		checked := func(command string) string {
			return shop + fmt.Sprintf("[[http_service.machine_checks]]\ncommand = [%q]\n", command)
		}
		s.tf.Must(deployment(checked("bin/smoke"), v1))
		acctest.WantEqual(s.t, "checks of a new group", s.commandsRun(fly.MachineCheckGroup), 0)

		s.tf.Must(deployment(checked("bin/smoke"), v2))
		var tested, want []string
		for _, machine := range s.Fly.AllMachines(s.App) {
			if machine.Metadata[fly.ProcessGroupKey] == fly.MachineCheckGroup {
				tested = append(tested, machine.Env["FLY_TEST_MACHINE_IP"]+machine.Env["MODE"]+machine.ImageDigest)
			}
		}
		for _, machine := range s.members("web") {
			want = append(want, machine.PrivateIP+"first-value"+s.Fly.ImageDigest(v2))
		}
		acctest.WantEqual(s.t, "tested machines", slices.Sorted(slices.Values(tested)), slices.Sorted(slices.Values(want)))

		s.tf.MustFail(deployment(checked("false"), v3), `the machine check "false"`, "rolled back")
		s.tf.MustFail(deployment(withDeploy(checked("false"), `strategy = "canary"`), v3), "canary failed", `the machine check "false"`)
		s.wantFleet(v2, firstMachines...)
	})
}

func TestOneMachineGoesFirstAndThenAShareOfThoseThatAreStarted(t *testing.T) {
	s := start(t)
	file, scale := "primary_region = \"iad\"\n[deploy]\nmax_unavailable = 0.5\n[http_service]\ninternal_port = 80\n", "scale = { app = { iad = 6 } }"
	s.tf.Must(deployment(file, v1, scale))
	s.Fly.ResetTimeline(s.App)
	s.tf.MustFail(deployment(file, crashing, scale), "rolled back")
	acctest.WantEqual(t, "fewest serving under a bad image", s.Fly.Timeline(s.App).Lowest(), 5)

	s.tf.Must(deployment(file, v2, scale))
	s.wantSummary("Restarts 6 machines, 3 at a time")
	if lowest := s.Fly.Timeline(s.App).Lowest(); lowest < 3 {
		t.Errorf("only %d were serving", lowest)
	}
}

func TestRenamedGroupGoesLastAfterAWarning(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(shop, v1))
	renamed := strings.NewReplacer("web =", "www =", `["web"]`, `["www"]`).Replace(shop)
	s.tf.WantWarning(deployment(renamed, v1), "The process group web will be destroyed", "2 machines")
	s.tf.MustRefuse(deployment(renamed, v1, threeAndOne), `scale names the group "web"`, "Its groups are", "www")
	s.wantNoRestart(func() { s.tf.MustFail(deployment(renamed, crashing, "skip_release_command = true"), "rolled back") }, "web")

	s.Fly.ResetTimeline(s.App)
	s.tf.Must(deployment(renamed, v1))
	s.wantFleet(v1, "worker iad", "worker iad standby", "www iad", "www iad")
	if lowest := s.Fly.Timeline(s.App).Lowest(); lowest < 2 {
		t.Errorf("only %d were serving", lowest)
	}
}

func TestKilledBlueGreenDoesNotDoubleAGroupThatScaleOmits(t *testing.T) {
	s := start(t)
	file := withDeploy(shop, `strategy = "bluegreen"`)
	s.tf.Must(deployment(file, v1))
	killed := s.tf.ApplyUntil(deployment(file, v2), acctest.Interruption{Killed: true, At: func(request emulator.Request) bool {
		return strings.Contains(string(request.Body), "leaving")
	}})
	acctest.WantEqual(t, "killed with both sets", []any{killed, len(s.members("web")), len(s.members("worker"))}, []any{true, 4, 2})
	s.ExpireLeases()
	s.tf.Must(deployment(file, v2))
	s.wantFleet(v2, firstMachines...)
	s.wantReleaseCommands(2)
}

func TestWithoutARegionOrHA(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment("[build]\nimage = \""+v1+"\"\n[http_service]\ninternal_port = 80\n", "", "ha = false"))
	machine := s.OnlyMachine()
	acctest.WantEqual(t, "state", []string{s.tf.Attr(address, "process_groups.app.regions."+machine.Region), s.tf.Attr(address, "image")}, []string{"1", v1})
}

func TestFilesThatTheConfigRefersToCountInThePlan(t *testing.T) {
	s := start(t)
	dir := t.TempDir()
	config := deployment(shop+"[[files]]\nguest_path = \"/etc/a\"\nlocal_path = \"a.txt\"\n", v1, fmt.Sprintf("base_dir = %q", dir))
	s.tf.MustRefuse(config, "local_path in entry 1 of files", "base_dir")
	write := func(content []byte) { s.Must(os.WriteFile(filepath.Join(dir, "a.txt"), content, 0o600)) }
	write([]byte("one"))
	s.tf.Must(config)
	write([]byte("two"))
	s.tf.MustDo(config, updates)
	acctest.WantText(t, string(s.members("web")[0].Config), `"raw_value":"dHdv"`)
	write(make([]byte, 5<<20))
	s.tf.MustRefuse(config, "limit of 4 MB")
}

func TestContainersGetEachImageAndGoWithTheirConfig(t *testing.T) {
	bothAnswers(t, func(s *site) {
		const plain = "primary_region = \"iad\"\n"
		file := plain + `machine_config = '{"dns": {"searches": ["a"]}, "containers": [{"name": "app", "stop": {"timeout": "60s"}}, {"name": "agent", "image": "example/agent"}]}'` + "\n"
		s.tf.Must(deployment(file, v1, "ha = false"))
		s.tf.Must(deployment(file, v2, "ha = false"))
		acctest.WantEqual(s.t, "images", configOf(s.t, s.OnlyMachine()).ContainerImages(), []string{v2, "example/agent"})
		s.tf.Must(deployment(plain, v2, "ha = false"))
		acctest.WantNoText(s.t, string(s.OnlyMachine().Config), "containers", "searches")
	})
}

func TestPlanRefusesWhatCannotDeploy(t *testing.T) {
	s := start(t)
	for config, want := range map[string]string{
		deployment(shop, ""):                                                         `resource "fly_image_build" "app" {`,
		deployment(shop, "not an image"):                                             "must be a reference",
		deployment("a = 1\nb = \n", v1):                                              "line 2",
		deployment("fly.toml", v1):                                                   `Write config = file("fly.toml")`,
		deployment(`{"app": "a"}`, v1):                                               "config_format",
		deployment(shop+"[[vm]]\ncpus = 4\n", v1):                                    `write memory = "1024mb"`,
		deployment("kill_signal = \"TERM\"\n", v1):                                   "kill_signal must be one of",
		deployment(shop+strings.Replace(workerVolume, `"data"`, `"my-data"`, 1), v1): "mounts.source must be",
		deployment(withDeploy(shop, `strategy = "bluegreen"`)+workerVolume, v1):      `use "rolling"`,
		deployment(shop+"[[machine_checks]]\nimage = \"curl\"\n", v1):                "needs a command",
		deployment(withDeploy(shop, "release_command_vm = { cpus = 3 }"), v1):        "release_command_vm.cpus must be one of",
		deployment(shop, v1, "scale = { web = { eu = 1 } }"):                         "eu",
	} {
		s.WantNoWrites(func() { s.tf.MustRefuse(config, want) })
	}
}

func TestPlanWarns(t *testing.T) {
	s := start(t)
	s.tf.WantWarning(deployment(shop+"[[vm]]\nmemroy = 1\n", v1), "vm.memroy", "memory")
	s.tf.WantWarning(deployment(shop, v1, `primary_region = "idd"`), `Did you mean "iad"`)
	s.tf.Must(deployment(shop, v1, "scale = { web = { iad = 1 } }"))
	s.tf.WantWarning(deployment(shop, v2, "scale = { web = { iad = 1 } }"), "will be down", "In the group web, the plan restarts every member")
	s.tf.WantWarning(deployment(shop, v1, "scale = { web = {} }"), "from 1 machine to none")

	_, err := s.Fly.SeedApp(emulator.App{Name: "bare"})
	s.Must(err)
	s.InProcess().WantWarning(strings.ReplaceAll(deployment(shop, v1), "$APP", "bare"), "has no address")
}
