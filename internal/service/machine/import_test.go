package machine_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

func TestImportLeavesAloneWhatTheConfigurationOmits(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		const service = "services = [{ internal_port = 80 }]\n"
		config := func(arguments string) string { return acctest.AppWithNginx(arguments) + acctest.DataVolume("v", 1, "") }
		w.Must(config(service + `mounts = [{ volume = fly_volume.v.id, path = "/data" }]
cmd          = ["serve"]
metadata     = { team = "web", tier = "gold" }
extra_config = jsonencode({ rootfs = { size_gb = 2, persist = "always" } })`))
		id := w.Attr(acctest.MachineAddress, "id")
		omitted := func() (values []string) {
			for _, path := range [][]string{{"services"}, {"mounts"}, {"init"}, {"metadata", "tier"}, {"rootfs", "persist"}} {
				values = append(values, liveJSON(t, env, path...))
			}
			return values
		}
		before := omitted()
		updates := acctest.Actions{acctest.MachineAddress: driver.Update}
		const someKeys = "metadata = { team = \"web\" }\nextra_config = jsonencode({ rootfs = { size_gb = 2 } })\n"

		w.MustImport(acctest.MachineAddress, "$APP,"+id)
		w.WantWarning(config(""), "mounts", "only from state")
		env.WantNoWrites(func() { w.MustDo(config(someKeys), updates) })

		w.MustImport(acctest.MachineAddress, "$APP,"+id)
		w.MustDo(config(service+`metadata = { team = "shop" }`), updates)
		acctest.WantEqual(t, "what is omitted", omitted(), before)
		acctest.WantEqual(t, "what is set", liveJSON(t, env, "metadata", "team"), `"shop"`)

		// Once it has been applied, removing an argument clears it.
		w.MustDo(config(""), updates)
		acctest.WantNoText(t, liveJSON(t, env, "services"), "internal_port")
	})
}
