package legacy_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func importEstate(t *testing.T) (*acctest.Env, *acctest.InProcess, string) {
	t.Helper()
	env := seedEstate(t, flyApps23, emulator.Options{})
	workspace := env.InProcess()
	for address, id := range map[string]string{
		"fly_app.shop":      "orchard",
		"fly_ip.v4":         "orchard," + publicV4,
		"fly_ip.v6":         "orchard,2001:db8:5::17",
		"fly_cert.shop":     "orchard," + hostname,
		"fly_volume.ledger": "orchard," + ledgerVolume,
		"fly_volume.cache":  "orchard," + cacheVolume,
		"fly_machine.db":    "orchard," + dbMachine,
		"fly_machine.cache": "orchard," + cacheMachine,
		"fly_machine.web":   "orchard," + webMachine,
	} {
		workspace.MustImport(address, id)
	}
	return env, workspace, fixture(t, flyApps23.folder(), "resources.tf")
}

// withFlyctlsAdditions writes down what an import finds on the web machine.
func withFlyctlsAdditions(config string) string {
	const web = `resource "fly_machine" "web" {`
	return strings.Replace(config, web, web+`
  checks   = { ready = { type = "http", port = 8080, path = "/ready", interval = "15s", timeout = "2s" } }
  restart  = { policy = "always" }
  metadata = { team = "pickers" }`, 1)
}

func TestOldImportIDs(t *testing.T) {
	t.Parallel()
	env, workspace, config := importEstate(t)
	config = withFlyctlsAdditions(config)
	workspace.WantPlan(respell.Replace(config), nil)

	// An import leaves the old spellings null, so they have to be recorded once.
	workspace.MustDo(config, acctest.Actions{"fly_machine.db": driver.Update, "fly_machine.web": driver.Update})
	wantNoWrites(t, env)
}

func TestImportUnlikeTakeOverPutsWhatFlyctlAddedInState(t *testing.T) {
	t.Parallel()
	_, workspace, config := importEstate(t)
	workspace.WantPlan(respell.Replace(config), acctest.Actions{"fly_machine.web": driver.Update})
}
