package released_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// releasedFleets holds, for each fixture with a fleet, two edits of its main.tf as pairs of old and new text.
var releasedFleets = map[fixture]struct {
	// harmless changes an argument, and no machine.
	harmless []string
	// deploy changes the image to nextImage, and leads to machines.
	deploy   []string
	machines census
}{
	"deployment": {
		harmless: []string{`update = "30m"`, `update = "31m"`},
		deploy:   []string{"example/shop:1", nextImage},
		machines: census{"web": 3, "worker": 1, "mailer": 1, "mailer standby": 1},
	},
	"deployment-scaled-down": {
		harmless: []string{"[processes]", "# A comment.\n[processes]"},
		deploy:   []string{"example/web:v1", nextImage, "ams = 1", "ams = 2"},
		machines: census{"db": 2, "worker": 1, "worker standby": 1},
	},
	"group-release-command": {
		harmless: []string{`"rolling"`, `"canary"`},
		deploy:   []string{"example/web:v1", nextImage},
		machines: census{"web": 2},
	},
}

const nextImage = "example/next:1"

func TestAccReleasedFleetRestartsOnlyForADeployAndKeepsItsVolumes(t *testing.T) {
	t.Parallel()
	for folder, fleet := range releasedFleets {
		t.Run(string(folder), func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{})
			cli := folder.open(t, env)
			edited := func(pairs []string) string {
				return strings.NewReplacer(pairs...).Replace(string(folder.read(t, configName)))
			}
			machines, volumes := env.Fly.Machines(env.App), env.Fly.Volumes(env.App)

			// Without a refresh, the apply has only what the earlier release stored.
			acctest.WantText(t, cli.Configure(edited(fleet.harmless)).Apply("-refresh=false"), "1 changed")
			wantNotRestarted(t, env, machines)
			acctest.WantEqual(t, "machines that the app has had", len(env.Fly.AllMachines(env.App)), len(machines))

			cli.Configure(edited(fleet.deploy)).Apply()
			acctest.WantEqual(t, "machines", takeCensus(t, env, nextImage), fleet.machines)
			wantVolumesInService(t, env, volumes)
			acctest.WantEqual(t, "runs of the release command", len(env.Fly.Commands(env.App)), 1)
		})
	}
}
