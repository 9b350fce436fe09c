package released_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// archiveName is the one archive that a fixture may push. The snapshot leaves it out, because it is always the same.
const archiveName = "image.tar"

// fixtureSource is the one context that a fixture may build. State holds its hash, so it must never change.
var fixtureSource = acctest.Files{
	"app/Dockerfile": "FROM scratch AS site\nARG V\nCOPY . /app\n", "app/.dockerignore": "tmp\n", "app/site/index.html": "released", "app/tmp/log": "ignored",
}

func fixtureImage(t *testing.T) v1.Image { return acctest.Image(t, "released") }

func (f fixture) configure(t *testing.T, cli *acctest.CLI) *acctest.CLI {
	acctest.WriteArchive(t, filepath.Join(cli.Dir, archiveName), fixtureImage(t))
	acctest.WriteFiles(t, cli.Dir, fixtureSource)
	return cli.Configure(string(f.read(t, configName)))
}

// open gives the emulator the fixture's objects, and returns a workspace with its configuration and state.
func (f fixture) open(t *testing.T, env *acctest.Env) *acctest.CLI {
	t.Helper()
	var held snapshot
	env.Must(json.Unmarshal(f.read(t, snapshotName), &held))
	held.restore(t, env)
	env.App = held.App.Name
	env.Fly.Settle()

	cli := f.configure(t, env.CLI())
	if strings.Contains(string(f.read(t, configName)), archiveName) {
		env.SeedImage(held.App.Name, "v1", fixtureImage(t))
	}
	state := strings.ReplaceAll(string(f.read(t, stateName)), "registry.terraform.io", workbench.RegistryHost(cli.CLI))
	if !cli.Since("1.8.0", "1.8.0") {
		// An older CLI would plan to remove the sensitive-attribute marks that a newer one stores in state.
		state = strings.ReplaceAll(state, `"sensitive_attributes"`, `"unread"`)
	}
	env.Must(cli.Write(stateName, state))
	return cli
}

func TestAccReleasedStateOpensToAnEmptyPlan(t *testing.T) {
	t.Parallel()
	for _, folder := range fixtures(t) {
		t.Run(string(folder), func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{})
			cli := folder.open(t, env)
			env.Fly.ResetRequests()
			if output := cli.WantEmptyPlan(); strings.Contains(output, "Warning:") {
				t.Errorf("the plan warned:\n%s", output)
			}
			cli.WantEmptyPlan("-refresh=false")
			if writes := env.Writes(); len(writes) > 0 {
				t.Errorf("the plan wrote to the API: %q", writes)
			}
		})
	}
}
