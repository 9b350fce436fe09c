package released_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Each killed deploy was taking the app's machines to killedImage.
const killedApp, killedImage = "killed", "example/web:v2"

// moment picks the request at which a deploy is killed when it is recorded.
type moment func(*acctest.Env, emulator.Request) bool

// killedDeploy says how a deploy was killed, and what the apply that finishes it must do.
type killedDeploy struct {
	killAt moment
	// machines are those that the app must have at the end.
	machines census
	// leastServing is the fewest machines of the group "web" that may serve at any moment.
	leastServing int
	// needsRelease is set if the release command had not succeeded yet.
	needsRelease bool
	// discardsNewMachines is set if the machines with the new image took no traffic yet, so that they need not be kept.
	discardsNewMachines bool
	// needsImport is set if the resource was not in state yet.
	needsImport bool
}

var (
	threeWebs      = census{"web": 3}
	websAndAWorker = census{"web": 2, "worker": 1, "worker standby": 1}
)

var killedDeploys = map[string]killedDeploy{
	"rolling":             {machines: threeWebs, leastServing: 2},
	"blue-green-starting": {machines: threeWebs, leastServing: 3, discardsNewMachines: true},
	"blue-green-draining": {machines: threeWebs, leastServing: 3},
	"release-command":     {machines: threeWebs, leastServing: 2, needsRelease: true},

	"group-rolling":      {killAt: secondUpdate, machines: threeWebs, leastServing: 2},
	"deployment-rolling": {killAt: secondUpdate, machines: threeWebs, leastServing: 2},
	"deployment-release-command": {
		killAt: (*acctest.Env).IsWaitForAReleaseCommand, machines: websAndAWorker, leastServing: 1, needsRelease: true,
	},
	"deployment-blue-green-starting": {killAt: firstUncordon, machines: websAndAWorker, leastServing: 2, discardsNewMachines: true},
	"deployment-blue-green-draining": {killAt: firstStop, machines: websAndAWorker, leastServing: 2},
	"deployment-first":               {killAt: createAfterAMember, machines: census{"web": 2, "db": 2}, needsImport: true},
}

func hasKilledImage(env *acctest.Env, machine emulator.Machine) bool {
	return machine.ImageDigest == env.Fly.ImageDigest(killedImage) && machine.Env["RELEASE_COMMAND"] == ""
}

func aMemberHasKilledImage(env *acctest.Env) bool {
	return slices.ContainsFunc(env.Fly.Machines(killedApp), func(machine emulator.Machine) bool { return hasKilledImage(env, machine) })
}

func secondUpdate(env *acctest.Env, request emulator.Request) bool {
	return request.Route == "POST /v1/apps/{app}/machines/{id}" && aMemberHasKilledImage(env)
}

func createAfterAMember(env *acctest.Env, request emulator.Request) bool {
	return request.Route == "POST /v1/apps/{app}/machines" && aMemberHasKilledImage(env)
}

func firstUncordon(_ *acctest.Env, request emulator.Request) bool {
	return strings.HasSuffix(request.Path, "/uncordon")
}

func firstStop(_ *acctest.Env, request emulator.Request) bool {
	return strings.HasSuffix(request.Path, "/stop")
}

func TestAccDeployThatWasKilledUnderAnEarlierReleaseIsFinished(t *testing.T) {
	t.Parallel()
	for _, folder := range sample.Of(t, fixturesIn(t, "killed")) {
		name := filepath.Base(string(folder))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, known := killedDeploys[name]
			if !known {
				t.Fatalf("%s is not among %q", name, slices.Sorted(maps.Keys(killedDeploys)))
			}
			env := acctest.Emulated(t, emulator.Options{})
			wantFinished(t, env, folder.open(t, env), want)
		})
	}
}

func wantFinished(t *testing.T, env *acctest.Env, cli *acctest.CLI, want killedDeploy) {
	t.Helper()
	before, volumes := env.Fly.Machines(killedApp), env.Fly.Volumes(killedApp)
	if want.needsImport {
		cli.Must("import", "fly_deployment.this", killedApp)
	}
	// Some release commands sleep, so that they could be killed, and the test has to end them.
	env.DuringReleaseCommands(env.Succeed)
	fewest := env.FewestAbleToServe("web", func() { cli.Apply() })

	if fewest < want.leastServing {
		t.Errorf("only %d machines served at one point, want at least %d", fewest, want.leastServing)
	}
	acctest.WantEqual(t, "machines", takeCensus(t, env, killedImage), want.machines)
	if !want.discardsNewMachines {
		done := slices.DeleteFunc(slices.Clone(before), func(machine emulator.Machine) bool { return !hasKilledImage(env, machine) })
		wantNotRestarted(t, env, done)
	}
	wantVolumesInService(t, env, volumes)
	releases := 0
	if want.needsRelease {
		releases = 1
	}
	acctest.WantEqual(t, "runs of the release command", len(env.Fly.Commands(killedApp)), releases)
	acctest.WantEqual(t, "leases", len(env.Fly.Leases()), 0)
	cli.WantEmptyPlan()
}
