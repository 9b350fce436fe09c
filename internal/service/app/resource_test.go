package app_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAppIDIsItsNameAndARenameReplaces(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	children := `resource "fly_machine" "m" {
  app    = fly_app.a.id
  region = "ams"
  image  = "nginx"
}`
	w.Must(acctest.AppOnly + children)
	acctest.WantEqual(t, "id", w.Attr("fly_app.a", "id"), env.App)
	acctest.WantEqual(t, "appurl", w.Attr("fly_app.a", "appurl"), "https://"+env.App+".fly.dev")
	acctest.WantEqual(t, "orgid", w.Attr("fly_app.a", "orgid"), emulator.OrganizationID("personal"))

	w.MustDo(`resource "fly_app" "a" { name = "renamed" }`+"\n"+children, acctest.Actions{"fly_app.a": driver.Replace, acctest.MachineAddress: driver.Replace})
	acctest.WantEqual(t, "apps", acctest.Only(t, env.Fly.Apps()).Name, "renamed")
	acctest.Only(t, env.Fly.Machines("renamed"))
}

func TestPersonalAndItsRealSlugAreOneOrganization(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(acctest.AppWithArguments(`org = "personal"` + "\nnetwork = \"tenant\""))
		acctest.WantEqual(t, "network", acctest.Only(t, env.Fly.Apps()).Network, "tenant")
		env.WantNoWrites(func() { w.Must(acctest.AppWithArguments(fmt.Sprintf("org = %q", emulator.PersonalRawSlug))) })
		w.MustRefuse(acctest.AppWithArguments(`org = "acme"`), "org cannot change", "fly apps move")
		w.MustRefuse(acctest.AppWithArguments(`network = "other"`), "network cannot change", `"tenant"`)
		w.WantPlan(acctest.AppOnly+`provider "fly" { org = "acme" }`, nil)
	})
}

func TestAppWithoutOrgGoesToTheProvidersOrTheTokensOnlyOne(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	env.Fly.AddOrganization("acme")
	env.Fly.AddToken("fm2_acme", emulator.Grant{Org: "acme"})
	for _, test := range []struct{ token, org, want string }{{"user", "", "personal"}, {"user", "other", "other"}, {"fm2_acme", "", "acme"}} {
		env.Variables["FLY_API_TOKEN"], env.Variables["FLY_ORG"] = test.token, test.org
		w.Must(acctest.AppOnly)
		acctest.WantEqual(t, "organization", acctest.Only(t, env.Fly.Apps()).Org, test.want)
		w.Must("")
	}
}

func TestAppThatCannotBeCreatedSaysWhy(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Organizations: []string{"acme"}, RestrictOrganizations: true})
	w := env.InProcess()
	w.MustFail(acctest.AppWithArguments(`org = "acne"`), `"acne": no such organization`, `"acme"`, "fly orgs list")
	w.MustRefuse(`resource "fly_app" "a" { name = "My_App" }`, `such as "my-app"`)

	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	w.MustFail(acctest.AppOnly, "already exists", `import { to = fly_app.NAME id = "`+env.App+`" }`)
	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{Org: "acme"})
	w.MustFail(acctest.AppOnly, "taken by an app that the token cannot see", "choose another", "fly-request-id")
	acctest.WantEqual(t, "state", len(w.State), 0)
}

func TestAppNeedsNoGraphQLOnceItsOrgIsKnown(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	env.Fly.SetGraphQLDown(true)
	w.Must(acctest.AppWithArguments(`org = "acme"`))
	acctest.WantEqual(t, "org_id", w.Attr("fly_app.a", "org_id"), "")
	env.Fly.SetGraphQLDown(false)
	w.MustDo(acctest.AppWithArguments(`org = "acme"`), nil)
	acctest.WantEqual(t, "org_id", w.Attr("fly_app.a", "org_id"), emulator.OrganizationID("acme"))
}

func TestAppKeepsVolumesThatAreNotItsToDestroy(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppOnly)
	volume, err := env.Fly.SeedVolume(env.App, emulator.Volume{Name: "data"})
	env.Must(err)
	w.MustFail("", volume.ID, "force_destroy")
	acctest.Only(t, env.Fly.Volumes(env.App))
	env.WantNoWrites(func() { w.Must(acctest.AppWithArguments("force_destroy = true")) })
	w.Must("")
	env.WantNothingLeft()
}

func TestChildrenOfADeletedAppAreGone(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		config := acctest.AppWithNginx("") + acctest.InApp("fly_ip", "i", `type = "v6"`) + acctest.InApp("fly_cert", "c", `hostname = "example.com"`) +
			acctest.InApp("fly_secrets", "s", `values = { A = "b" }`) + acctest.InApp("fly_volume", "v", "name = \"data\"\nregion = \"ams\"\nsize = 1")
		w.Must(config)
		env.Change(http.MethodDelete, "/apps/$APP?force=true", "")
		acctest.WantEqual(t, "objects made again", len(w.Must(config).Actions), 6)
		env.Change(http.MethodDelete, "/apps/$APP?force=true", "")
		w.MustDo("", nil)
		acctest.WantEqual(t, "state", len(w.State), 0)
	})
}

func TestAppSharedAddressComesAndGoes(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		shared := acctest.AppWithArguments("assign_shared_ip_address = true")
		w.Must(shared)
		ip := acctest.Only(t, env.Fly.IPs(env.App))
		acctest.WantEqual(t, "address", [2]string{ip.Type, ip.Address}, [2]string{"shared_v4", w.Attr("fly_app.a", "shared_ip_address")})
		w.MustFail(shared+acctest.InApp("fly_ip", "i", `type = "shared_v4"`), "already exists", env.App+","+ip.Address)

		env.Change(http.MethodDelete, "/apps/$APP/ip_assignments/"+ip.Address, "")
		w.MustDo(shared, acctest.Actions{"fly_app.a": driver.Update})
		acctest.Only(t, env.Fly.IPs(env.App))
		w.Must(acctest.AppOnly)
		acctest.WantEqual(t, "addresses", len(env.Fly.IPs(env.App)), 0)
	})
}
