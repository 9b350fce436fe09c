package provider_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func appWith(arguments string) string {
	return fmt.Sprintf("resource \"fly_app\" \"a\" {\nname = \"$APP\"\n%s\n}\n", arguments)
}

func TestAppIDIsItsNameAndARenameReplaces(t *testing.T) {
	env, w := startInProcess(t)
	children := `resource "fly_machine" "m" {
  app    = fly_app.a.id
  region = "ams"
  image  = "nginx"
}`
	w.Must(justApp + children)
	wantSame(t, "id", w.Attr("fly_app.a", "id"), env.App)
	wantSame(t, "appurl", w.Attr("fly_app.a", "appurl"), "https://"+env.App+".fly.dev")
	wantSame(t, "orgid", w.Attr("fly_app.a", "orgid"), emulator.OrganizationID("personal"))

	w.MustDo(`resource "fly_app" "a" { name = "renamed" }`+"\n"+children, acctest.Actions{"fly_app.a": driver.Replace, machineM: driver.Replace})
	wantSame(t, "apps", sole(t, env.Fly.Apps()).Name, "renamed")
	sole(t, env.Fly.Machines("renamed"))
}

func TestPersonalAndItsRealSlugAreOneOrganization(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(appWith(`org = "personal"` + "\nnetwork = \"tenant\""))
		wantSame(t, "network", sole(t, env.Fly.Apps()).Network, "tenant")
		wantNoWrite(t, env, func() { w.Must(appWith(fmt.Sprintf("org = %q", emulator.PersonalRawSlug))) })
		w.MustRefuse(appWith(`org = "acme"`), "org cannot change", "fly apps move")
		w.MustRefuse(appWith(`network = "other"`), "network cannot change", `"tenant"`)
		w.WantPlan(justApp+`provider "fly" { org = "acme" }`, nil)
	})
}

func TestAppWithoutOrgGoesToTheProvidersOrTheTokensOnlyOne(t *testing.T) {
	env, w := startInProcess(t)
	env.Fly.AddOrganization("acme")
	env.Fly.AddToken("fm2_acme", emulator.Grant{Org: "acme"})
	for _, test := range []struct{ token, org, want string }{{"user", "", "personal"}, {"user", "other", "other"}, {"fm2_acme", "", "acme"}} {
		env.Variables["FLY_API_TOKEN"], env.Variables["FLY_ORG"] = test.token, test.org
		w.Must(justApp)
		wantSame(t, "organization", sole(t, env.Fly.Apps()).Org, test.want)
		w.Must("")
	}
}

func TestAppThatCannotBeCreatedSaysWhy(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Organizations: []string{"acme"}, RestrictOrganizations: true})
	w := env.InProcess()
	w.MustFail(appWith(`org = "acne"`), `"acne": no such organization`, `"acme"`, "fly orgs list")
	w.MustRefuse(`resource "fly_app" "a" { name = "My_App" }`, `such as "my-app"`)

	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	w.MustFail(justApp, "already exists", `import { to = fly_app.NAME id = "`+env.App+`" }`)
	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{Org: "acme"})
	w.MustFail(justApp, "taken by an app that the token cannot see", "choose another", "fly-request-id")
	wantSame(t, "state", len(w.State), 0)
}

func TestAppNeedsNoGraphQLOnceItsOrgIsKnown(t *testing.T) {
	env, w := startInProcess(t)
	env.Fly.SetGraphQLDown(true)
	w.Must(appWith(`org = "acme"`))
	wantSame(t, "org_id", w.Attr("fly_app.a", "org_id"), "")
	env.Fly.SetGraphQLDown(false)
	w.MustDo(appWith(`org = "acme"`), nil)
	wantSame(t, "org_id", w.Attr("fly_app.a", "org_id"), emulator.OrganizationID("acme"))
}

func TestAppKeepsVolumesThatAreNotItsToDestroy(t *testing.T) {
	env, w := startInProcess(t)
	w.Must(justApp)
	volume, err := env.Fly.SeedVolume(env.App, emulator.Volume{Name: "data"})
	env.Must(err)
	w.MustFail("", volume.ID, "force_destroy")
	sole(t, env.Fly.Volumes(env.App))
	wantNoWrite(t, env, func() { w.Must(appWith("force_destroy = true")) })
	w.Must("")
	env.WantNothingLeft()
}

func TestChildrenOfADeletedAppAreGone(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		config := withNginx("") + inApp("fly_ip", "i", `type = "v6"`) + inApp("fly_cert", "c", `hostname = "example.com"`) +
			inApp("fly_secrets", "s", `values = { A = "b" }`) + inApp("fly_volume", "v", "name = \"data\"\nregion = \"ams\"\nsize = 1")
		w.Must(config)
		env.Change(http.MethodDelete, "/apps/$APP?force=true", "")
		wantSame(t, "objects made again", len(w.Must(config).Actions), 6)
		env.Change(http.MethodDelete, "/apps/$APP?force=true", "")
		w.MustDo("", nil)
		wantSame(t, "state", len(w.State), 0)
	})
}

func TestAppSharedAddressComesAndGoes(t *testing.T) {
	underBothAnswers(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		shared := appWith("assign_shared_ip_address = true")
		w.Must(shared)
		ip := sole(t, env.Fly.IPs(env.App))
		wantSame(t, "address", [2]string{ip.Type, ip.Address}, [2]string{"shared_v4", w.Attr("fly_app.a", "shared_ip_address")})
		w.MustFail(shared+inApp("fly_ip", "i", `type = "shared_v4"`), "already exists", env.App+","+ip.Address)

		env.Change(http.MethodDelete, "/apps/$APP/ip_assignments/"+ip.Address, "")
		w.MustDo(shared, acctest.Actions{"fly_app.a": driver.Update})
		sole(t, env.Fly.IPs(env.App))
		w.Must(justApp)
		wantSame(t, "addresses", len(env.Fly.IPs(env.App)), 0)
	})
}
