package provider_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestBadProviderSettingsSayWhatToDoAndLoseNothing(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx(""))
	env.Fly.AddToken("fm2_expired", emulator.Grant{Expired: true})
	good := maps.Clone(env.Variables)
	for _, test := range []struct{ variable, value, says, advises string }{
		{"FLY_API_TOKEN", "", "No Fly API token", "fly tokens create org"},
		{"FLY_API_TOKEN", "FlyV1", "Malformed token in FLY_API_TOKEN", "quote the whole value"},
		{"FLY_API_TOKEN", `"FlyV1 fm2_abc"`, "Malformed token", "remove the quotes"},
		{"FLY_API_TOKEN", "FlyV1 fm2_expired", "HTTP 401", "Fly does not accept the token"},
		{"FLY_HTTP_ENDPOINT", "http://api.machines.dev", "unencrypted", "use https://api.machines.dev"},
	} {
		env.Variables[test.variable] = test.value
		_, err := w.Apply(t.Context(), env.Config(acctest.AppWithNginx("")))
		if err == nil || strings.Count(err.Error(), test.says) != 1 {
			t.Fatalf("%s=%s: want one error with %q, got: %v", test.variable, test.value, test.says, err)
		}
		acctest.WantText(t, err.Error(), test.advises)
		maps.Copy(env.Variables, good)
		w.WantPlan(acctest.AppWithNginx(""), nil)
	}
}

func TestArgumentsOutrankVariablesAndConfigureSendsNothing(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	env.Variables["FLY_ACCESS_TOKEN"] = "second"
	authorization := func(provider string) string {
		env.Fly.ResetRequests()
		_, err := w.Plan(t.Context(), env.Config(provider+"\nresource \"fly_secrets\" \"s\" {\napp = \"a\"\nvalues = {}\n}\n"))
		env.Must(err)
		acctest.WantEqual(t, "requests of a plan that looks nothing up", len(env.Fly.Requests()), 0)
		w.Must(provider + acctest.AppOnly)
		w.Must(provider)
		return env.Fly.Requests()[0].Header.Get("Authorization")
	}
	acctest.WantEqual(t, "argument", authorization(`provider "fly" { fly_api_token = " FlyV1 fm2_a,fm2_b\n" }`), "FlyV1 fm2_a,fm2_b")
	acctest.WantEqual(t, "first variable", authorization(""), "Bearer emulator-token")
	delete(env.Variables, "FLY_API_TOKEN")
	acctest.WantEqual(t, "second variable", authorization(""), "Bearer second")
}

func TestAccMainTokenIsNotNeededUntilApply(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	delete(env.Variables, "FLY_API_TOKEN")
	cli := env.CLI().Configure(acctest.AppWithNginx(""))
	cli.Must("validate")
	acctest.WantText(t, cli.MustFail("plan"), "No Fly API token")

	// timestamp() is unknown in every plan, and known at apply.
	cli.Configure(acctest.AppWithNginx("") + `provider "fly" {
  fly_api_token = "token-${substr(timestamp(), 0, 2)}"
  crash_watch   = "0s"
}`)
	acctest.WantText(t, cli.Must("plan"), "2 to add")
	acctest.WantEqual(t, "requests", len(env.Fly.Requests()), 0)
	cli.Apply()
	env.OnlyMachine()
	acctest.WantText(t, cli.WantEmptyPlan(), "not refreshed")
	status, _ := env.Send(http.MethodGet, "/apps/$APP", "")
	acctest.WantEqual(t, "the app's status", status, http.StatusOK)
}

func TestAccImportWaitsForAKnownToken(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	cli, made := env.CLI().Needs("1.5.0", "1.6.0"), launch(env, env.App)
	cli.Configure(`provider "fly" { fly_api_token = timestamp() }
import {
  to = fly_volume.v
  id = "$APP,` + made.volume.ID + `"
}
resource "fly_volume" "v" {
  app    = "$APP"
  name   = "data"
  region = "ams"
  size   = 3
}`)
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "Cannot import this fly_volume", "not known until apply")
	acctest.WantEqual(t, "volume", acctest.Only(t, env.Fly.Volumes(env.App)).ID, made.volume.ID)
}
