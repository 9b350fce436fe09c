package released_test

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Each killed deploy was taking three members to killedImage.
const killedApp, killedImage = "killed", "example/web:v2"

// killedDeploys holds what the apply that finishes each deploy must do.
var killedDeploys = map[string]struct{ leastServing, releases int }{
	// A member that has the new image shows that the release command has run.
	"rolling":             {2, 0},
	"blue-green-starting": {3, 1},
	"blue-green-draining": {3, 0},
	"release-command":     {2, 1},
}

func TestAccDeployThatWasKilledUnderAnEarlierReleaseIsFinished(t *testing.T) {
	t.Parallel()
	for _, folder := range fixturesIn(t, "killed") {
		t.Run(filepath.Base(string(folder)), func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{})
			wantFinished(t, env, folder.open(t, env), filepath.Base(string(folder)))
		})
	}
}

func wantFinished(t *testing.T, env *acctest.Env, cli *acctest.CLI, name string) {
	t.Helper()
	want, known := killedDeploys[name]
	if !known {
		t.Fatalf("%s is not among %q", name, slices.Sorted(maps.Keys(killedDeploys)))
	}
	env.Fly.Settle()
	env.Fly.ResetTimeline(killedApp)
	earlier := len(env.Fly.AllMachines(killedApp))
	releases := func() []emulator.Machine {
		return slices.DeleteFunc(env.Fly.AllMachines(killedApp)[earlier:], func(machine emulator.Machine) bool { return machine.Env["RELEASE_COMMAND"] == "" })
	}
	// The release command sleeps, so that it could be killed, and the test has to end it.
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		for _, release := range releases() {
			if release.State == "started" && request.Query.Get("state") == "stopped" {
				if err := env.Fly.ExitMachine(killedApp, release.ID, 0); err != nil {
					t.Error(err)
				}
			}
		}
		return nil
	})
	cli.Apply()

	env.Fly.Settle()
	members := env.Fly.Machines(killedApp)
	acctest.WantEqual(t, "machines", len(members), 3)
	for _, member := range members {
		if !member.Healthy || member.Cordoned || member.ImageDigest != env.Fly.ImageDigest(killedImage) || member.Metadata[lifecycle.RoleKey] != "" {
			t.Errorf("%s is not a plain member that serves the new image: %+v", member.Name, member)
		}
	}
	if lowest := env.Fly.Timeline(killedApp).Lowest(); lowest < want.leastServing {
		t.Errorf("only %d machines served at one point, want at least %d", lowest, want.leastServing)
	}
	acctest.WantEqual(t, "runs of the release command", len(releases()), want.releases)
	acctest.WantEqual(t, "leases", len(env.Fly.Leases()), 0)
	cli.WantEmptyPlan()
}
