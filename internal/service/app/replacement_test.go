package app_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

var appContents = acctest.InApp("fly_machine", "m", "region = \"ams\"\nimage = \"nginx\"") +
	acctest.InApp("fly_ip", "v4", `type = "v4"`) + acctest.InApp("fly_secrets", "s", `values = { KEY = "value" }`)

func appNamedAtApply(name string, revision int) string {
	return acctest.KnownAtApply(strconv.Quote(name), revision) + "resource \"fly_app\" \"a\" { name = terraform_data.d.output }\n"
}

func TestAccReplacingAnAppThatHoldsAnythingDeletesNothing(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(acctest.AppOnly + appContents).Apply()
	before := env.Fly.Leftovers()

	acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-replace=fly_app.a"), "1 machine, 1 secret, the address", "Nothing was deleted")
	acctest.WantEqual(t, "objects after -replace", env.Fly.Leftovers(), before)
	cli.Must("taint", "fly_app.a")
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "terraform untaint", "Nothing was deleted")
	acctest.WantEqual(t, "objects after a taint", env.Fly.Leftovers(), before)

	cli.Must("untaint", "fly_app.a")
	acctest.WantNoText(t, cli.WantEmptyPlan(), "Warning:")
	cli.Must("destroy", "-auto-approve", "-target=fly_app.a")
	env.WantNothingLeft()
}

func TestAccReplacingAnAppThatHoldsOnlyEgressAddressesIsRefused(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(acctest.AppOnly + acctest.InApp("fly_egress_ip", "e", `region = "ams"`)).Apply()
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-replace=fly_app.a"), "the egress address", "Nothing was deleted")
	})
}

func TestAccUnknownNameOfAnAppWithAVolumeDestroysNothing(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	contents := appContents + acctest.DataVolume("v", 1, "")
	cli.Needs("1.4.0", "1.6.0").Configure(appNamedAtApply("$APP", 1) + contents).Apply()
	before := env.Fly.Leftovers()

	output := cli.Configure(appNamedAtApply("$APP", 2)+contents).MustFail("apply", "-auto-approve")
	acctest.WantEqual(t, "objects", env.Fly.Leftovers(), before)
	acctest.WantText(t, output, "The app holds volumes", "not known until apply", "-target")
}

func TestAccAppIsRenamedThroughAnUnknownValue(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.4.0", "1.6.0").Configure(appNamedAtApply("$APP", 1) + appContents).Apply()
	_, err := env.Fly.SeedMachine(env.App, emulator.Machine{Image: "nginx"})
	env.Must(err)

	output := cli.Configure(appNamedAtApply("$APP-new", 2) + appContents).Apply()
	app := acctest.Only(t, env.Fly.Apps()).Name
	acctest.WantEqual(t, "app", app, env.App+"-new")
	acctest.WantEqual(t, "machines, addresses and secrets", []int{len(env.Fly.Machines(app)), len(env.Fly.IPs(app)), len(env.Fly.Secrets(app))}, []int{1, 1, 1})
	acctest.WantText(t, output, "Replacing an app deletes everything in it", "not known until apply")
	acctest.WantNoText(t, cli.WantEmptyPlan(), "Warning:")
}

func TestAccAppThatHoldsFlyctlsMachinesIsDestroyedAfterARefusedReplacement(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(acctest.AppOnly).Apply()
	_, err := env.Fly.SeedMachine(env.App, emulator.Machine{Image: "nginx"})
	env.Must(err)
	cli.MustFail("apply", "-auto-approve", "-replace=fly_app.a")
	cli.Must("destroy", "-auto-approve")
	env.WantNothingLeft()
}

func TestAppThatHoldsFlyctlsMachinesIsDestroyed(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppOnly)
	_, err := env.Fly.SeedMachine(env.App, emulator.Machine{Image: "nginx"})
	env.Must(err)
	w.Must("")
	env.WantNothingLeft()
}

func TestNewNameWarnsOfWhatTheAppHolds(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	renamed := strings.Replace(acctest.AppOnly, "$APP", "$APP-new", 1)
	w.Must(acctest.AppOnly)
	w.WantNoWarning(renamed)
	_, err := env.Fly.SeedMachine(env.App, emulator.Machine{Image: "nginx"})
	env.Must(err)
	w.WantWarning(renamed, "Replacing an app deletes everything in it", "holds 1 machine")
	env.WhileFailing("GET /v1/apps/{app}/machines", func() { w.WantNoWarning(renamed) })
}
