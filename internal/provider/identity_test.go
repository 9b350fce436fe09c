package provider_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccMainReadOfAGoneObjectNeedsNoStoredIdentity(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	cli := env.CLI().Configure(acctest.AppWithNginx(`wait_for = "started"`) + acctest.DataVolume("v", 1, "") + acctest.InApp("fly_ip", "i", `type = "v6"`) + acctest.InApp("fly_cert", "c", `hostname = "example.com"`) +
		acctest.InApp("fly_deployment", "d", "image = \"nginx\"\nha = false\nconfig = \"primary_region = 'ams'\""))
	cli.Apply()
	env.Change("DELETE", "/apps/$APP?force=true", "")
	acctest.WantText(t, cli.Must("plan"), "6 to add")
}
