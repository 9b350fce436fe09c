package provider_test

import (
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestCreateWhoseOutcomeIsUnknownHappensOnce(t *testing.T) {
	for noun, c := range map[string]struct{ route, config string }{
		"machine": {"machines", acctest.AppWithNginx("")},
		"volume":  {"volumes", acctest.AppOnly + acctest.DataVolume("v", 1, "")},
		"address": {"ip_assignments", acctest.AppOnly + acctest.InApp("fly_ip", "v4", `type = "v4"`)},
	} {
		for _, happened := range []bool{true, false} {
			fault := emulator.Fault{Kind: emulator.FaultOutcomeUnknown, AfterEffect: happened}
			t.Run(noun+"/"+fault.String(), func(t *testing.T) {
				env, w := acctest.StartInProcess(t)
				var injected atomic.Bool
				env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
					if request.Route != "POST /v1/apps/{app}/"+c.route || injected.Swap(true) {
						return nil
					}
					return &fault
				})
				w.Must(c.config)
				acctest.WantEqual(t, "injected", injected.Load(), true)
				acctest.WantEqual(t, "objects, with the app", len(env.Fly.Leftovers()), 2)
			})
		}
	}
}

func TestAccSnapshotExampleTakesASnapshot(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.14.0", "").Configure(example(t, "actions", "fly_volume_snapshot", "action.tf")).Apply()
	cli.Apply("-invoke=action.fly_volume_snapshot.data")
	acctest.Only(t, env.Fly.Snapshots("my-app"))
}

func TestAccCertificateExampleHasItsAddressRecordAtOnce(t *testing.T) {
	_, cli := acctest.StartCLI(t)
	output := cli.Configure(example(t, "resources", "fly_cert", "resource.tf") +
		"output \"aaaa_records\" { value = length(fly_cert.wildcard.dns_requirements.aaaa) }\n").Apply()
	acctest.WantText(t, output, "aaaa_records = 1")
}

func TestAccValidateRefusesAFractionInOurOwnWords(t *testing.T) {
	_, cli := acctest.StartCLI(t)
	output := cli.Configure(acctest.AppWithNginx("services = [{ internal_port = 80.5 }]") +
		acctest.InApp("fly_machine_group", "g", "name = \"web\"\nimage = \"nginx\"\nregions = { ams = 1.5 }\nmax_unavailable = 0.33") +
		acctest.InApp("fly_volume", "v", "name = \"data\"\nregion = \"ams\"\nsize = 2.5\nsnapshot_retention = 1e30")).MustFail("validate")
	acctest.WantNoText(t, output, "error in the provider")
	acctest.WantText(t, output, "max_unavailable must be a whole number, not 0.33", `regions["ams"] must be a whole number`,
		"services[0].internal_port must be a whole number", "size must be a whole number", "snapshot_retention is too large")
}

func TestAccValidateExcusesOnlyAnUnknownObject(t *testing.T) {
	_, cli := acctest.StartCLI(t)
	const web = "variable \"web\" { type = object({ internal_port = number }) }\n"
	cli.Configure(web + acctest.AppWithNginx("services = [var.web]")).Must("validate")
	for _, services := range []string{"[{ internal_port = null }]", "[var.web, { internal_port = null }]"} {
		acctest.WantText(t, cli.Configure(web+acctest.AppWithNginx("services = "+services)).MustFail("validate"), "Must set a configuration value", "internal_port")
	}
}
