package ip_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func TestOneEmptyListDoesNotCostASecondAddress(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	config := acctest.AppOnly + acctest.InApp("fly_ip", "v4", `type = "v4"`)
	w.Must(config)
	before := env.Fly.IPs(env.App)
	env.Must(env.Fly.HideIPsOnce(env.App))
	w.Must(config)
	acctest.WantEqual(t, "addresses", env.Fly.IPs(env.App), before)
}
