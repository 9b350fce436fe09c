package released_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccReleasedStateOpensToAnEmptyPlan(t *testing.T) {
	t.Parallel()
	for _, folder := range fixtures(t) {
		t.Run(string(folder), func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{})
			var held snapshot
			env.Must(json.Unmarshal(folder.read(t, snapshotName), &held))
			held.restore(t, env)

			cli := env.CLI().Configure(string(folder.read(t, configName)))
			state := strings.ReplaceAll(string(folder.read(t, stateName)), "registry.terraform.io", workbench.RegistryHost(cli.CLI))
			if !cli.Since("1.8.0", "1.8.0") {
				// An older CLI would plan to remove the sensitive-attribute marks that a newer one stores in state.
				state = strings.ReplaceAll(state, `"sensitive_attributes"`, `"unread"`)
			}
			env.Must(cli.Write(stateName, state))
			if output := cli.WantEmptyPlan(); strings.Contains(output, "Warning:") {
				t.Errorf("the plan warned:\n%s", output)
			}
			if writes := env.Writes(); len(writes) > 0 {
				t.Errorf("the plan wrote to the API: %q", writes)
			}
		})
	}
}
