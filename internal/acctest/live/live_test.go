package live_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
)

func TestSweepDeletesOnlyWhatTestsMade(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := acctest.Emulated(t, options)
		for _, name := range []string{env.App, "production"} {
			_, err := env.Fly.SeedApp(emulator.App{Name: name})
			env.Must(err)
			_, err = env.Fly.SeedMachine(name, emulator.Machine{Image: "nginx"})
			env.Must(err)
			env.Fly.SeedCluster(emulator.Cluster{Name: name})
			env.Fly.SeedAddOn(emulator.AddOn{Type: addons.Redis, Name: name})
			env.Fly.SeedAddOn(emulator.AddOn{Type: addons.Tigris, Name: name})
		}
		env.InProcess().Must(`resource "fly_wireguard_peer" "p" {
name   = "$APP"
region = "iad"
public_key = "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="
}`)
		if _, err := env.Account().Sweep(t.Context(), "prod"); err == nil {
			t.Error("the sweep took another prefix")
		}
		swept, err := env.Account().Sweep(t.Context(), live.Prefix)
		env.Must(err)
		env.Fly.Settle()
		left := strings.Join(env.Fly.Leftovers(), "\n")
		acctest.WantNoText(t, left, env.App)
		acctest.WantEqual(t, "swept and left", [2]int{len(swept), strings.Count(left, "production")}, [2]int{5, 5})
	})
}

func TestAnAccountNeedsATokenAndEndpointsThatAgree(t *testing.T) {
	for want, variables := range map[string]map[string]string{
		"needs FLY_API_TOKEN": {"FLY_ORG": "acme"},
		"must too":            {"FLY_API_TOKEN": "token", "FLY_HTTP_ENDPOINT": "127.0.0.1:1"},
	} {
		if _, err := live.NewAccount(func(name string) string { return variables[name] }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want an error with %q", variables, err, want)
		}
	}
}
