package addon_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
)

func TestAccADataSourceFindsOnlyItsKindAndItsExactName(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	env.Fly.SeedAddOn(emulator.AddOn{ID: "the-bucket", Type: addons.Tigris, Name: "shop"})
	env.Fly.SeedAddOn(emulator.AddOn{ID: "the-cache", Type: addons.Redis, Name: "shop-cache", PrimaryRegion: "iad"})
	cli.Configure(`data "fly_tigris_bucket" "b" { name = "shop" }` + "\n" + `output "id" { value = data.fly_tigris_bucket.b.id }`)
	acctest.WantText(t, cli.Must("plan"), `"the-bucket"`)

	output := cli.Configure(`data "fly_redis" "r" { name = "shop" }`).MustFail("plan")
	acctest.WantText(t, strings.Join(strings.Fields(output), " "), "does not exist", "which has shop-cache")
}
