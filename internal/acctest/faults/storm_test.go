package faults_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/plugintest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const faultRate = 0.2

// stackPhases returns configurations that create one of everything, change it in place, and replace all but the app and the volume.
func stackPhases() []string {
	stack := func(version int, generation, ipType, strategy string) string {
		return fmt.Sprintf(`
resource "fly_app" "app" {
  name = "$APP"
}
resource "fly_ip" "public" {
  app  = fly_app.app.name
  type = %[3]q
}
resource "fly_cert" "www" {
  app      = fly_app.app.name
  hostname = "%[2]s.example.com"
}
resource "fly_secrets" "all" {
  app    = fly_app.app.name
  values = { KEY = "secret-%[1]d" }
}
resource "fly_volume" "data" {
  app    = fly_app.app.name
  name   = "data"
  region = "ams"
  size   = %[1]d
}
resource "fly_machine" "db" {
  app                 = fly_app.app.name
  name                = "db-%[2]s"
  region              = "ams"
  image               = "postgres"
  mounts              = [{ volume = fly_volume.data.id, path = "/data" }]
  min_secrets_version = fly_secrets.all.version
}
resource "fly_machine_group" "web" {
  app                 = fly_app.app.name
  name                = "web"
  regions             = { ams = 2 }
  image               = "app:%[1]d%[2]s"
  strategy            = %[4]q
  release_command     = ["migrate", "true"]
  min_secrets_version = fly_secrets.all.version
  %[5]s
}
`, version, generation, ipType, strategy, scenario.Serving)
	}
	return []string{stack(1, "a", "v4", "rolling"), stack(2, "a", "v4", "rolling"), stack(2, "b", "v6", "bluegreen")}
}

// seed selects a random sequence of faults. Odd seeds also use the emulator's alternative behaviour
// wherever Fly's real behaviour is uncertain.
type seed uint64

func (s seed) String() string { return fmt.Sprintf("seed-%d", uint64(s)) }

func (s seed) options() emulator.Options {
	if s%2 == 1 {
		return otherAnswers()
	}
	return emulator.Options{}
}

func seeds(count int) []seed {
	all := make([]seed, count)
	for i := range all {
		all[i] = seed(i)
	}
	return all
}

// baselineSnapshots returns a snapshot after each phase of a run without faults.
func baselineSnapshots(t *testing.T, shared *responseCache, phases []string) []snapshot {
	env := newFly(t, emulator.Options{})
	w := shared.workspace(env)
	var snapshots []snapshot
	for _, config := range phases {
		apply(t, env, w, settings+config)
		snapshots = append(snapshots, takeSnapshot(env))
	}
	return snapshots
}

// TestSoak creates, changes and destroys a whole stack under random faults, with a few seeds or as
// many as FLY_ACC_SOAK says.
func TestSoak(t *testing.T) {
	t.Parallel()
	count := 4
	if text := os.Getenv("FLY_ACC_SOAK"); text != "" {
		var err error
		if count, err = strconv.Atoi(text); err != nil || count < 1 {
			t.Fatalf("FLY_ACC_SOAK is %q, and must be a number of storms", text)
		}
	}
	shared, phases := &responseCache{}, append(stackPhases(), "")
	baselines := baselineSnapshots(t, shared, phases)
	usualRetries := strings.Replace(shortTimeoutSettings, "= 20", "= null", 1)
	var counts runCounts
	runAll(t, seeds(count), func(t *testing.T, s seed) {
		env := newFly(t, s.options())
		w, storm := shared.workspace(env), emulator.Storm(uint64(s), faultRate)
		w.Parallelism = 10
		volumes, neverFailed := map[string]bool{}, true
		for i, config := range phases {
			env.Fly.SetFaults(storm)
			if neverFailed = applyWithFaults(t, env, w, usualRetries+config, baselines[i], &counts) && neverFailed; neverFailed {
				wantSame(t, "the machines' boots", takeSnapshot(env).boots, baselines[i].boots)
			}
			for _, volume := range env.Fly.Volumes(env.App) {
				volumes[volume.ID] = true
			}
		}
		if len(volumes) != 1 {
			t.Errorf("the data was on the volumes %v, want one", volumes)
		}
		env.WantNothingLeft()
		counts.addRun(env)
	})
	t.Logf("%d storms, %d applies, %d requests, %d faults, %d applies had to be repeated",
		counts.runs.Load(), counts.runs.Load()*int64(len(phases)), counts.requests.Load(), counts.faults.Load(), counts.secondApplies.Load())
}

func TestAccStorm(t *testing.T) {
	t.Parallel()
	runAll(t, sample.Of(t, seeds(2)), func(t *testing.T, s seed) {
		env := newFly(t, s.options())
		env.Fly.SetFaults(emulator.Storm(uint64(s), faultRate))
		volumes := map[string]bool{}
		var steps []resource.TestStep
		for _, config := range stackPhases() {
			steps = append(steps, resource.TestStep{Config: shortTimeoutSettings + config, Check: func(state *terraform.State) error {
				resources := state.RootModule().Resources
				attr := func(address, path string) string { return resources[address].Primary.Attributes[path] }
				wantAllTracked(t, env, tracked(slices.Collect(maps.Keys(resources)), attr))
				if volumes[attr("fly_volume.data", "id")] = true; len(volumes) != 1 {
					return fmt.Errorf("the data was on the volumes %v, want one", volumes)
				}
				return nil
			}})
		}
		plugintest.Steps(t, env, steps...)
		logFaults(t, env)
	})
}

func logFaults(t *testing.T, env *acctest.Env) {
	var counts runCounts
	counts.addRun(env)
	t.Logf("%d requests, %d faults", counts.requests.Load(), counts.faults.Load())
}
