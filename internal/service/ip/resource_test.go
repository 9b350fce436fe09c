package ip_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

func TestEveryKindOfAddress(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		free := acctest.AppOnly + acctest.InApp("fly_ip", "v6", `type = "v6"`) + acctest.InApp("fly_ip", "shared", `type = "shared_v4"`) +
			acctest.InApp("fly_ip", "flycast", "type = \"private_v6\"\nnetwork = \"tenant\"")
		kinds := func() (described []string) {
			for _, ip := range env.Fly.IPs(env.App) {
				described = append(described, ip.Type+" "+ip.Region+" "+ip.Network)
			}
			return slices.Sorted(slices.Values(described))
		}
		w.Must(free)
		acctest.WantEqual(t, "addresses, of which none is billed", kinds(), []string{"private_v6 global tenant", "shared_v4 global ", "v6 global "})

		config := free + acctest.InApp("fly_ip", "v4", "type = \"v4\"\nregion = \"ams\"")
		w.Must(config)
		acctest.WantEqual(t, "the dedicated address", kinds()[2], "v4 ams ")
		w.WantPlan(free+acctest.InApp("fly_ip", "v4", `type = "v4"`), nil)
		w.WantPlan(free+acctest.InApp("fly_ip", "v4", "type = \"v4\"\nregion = \"iad\""), acctest.Actions{"fly_ip.v4": driver.Replace})

		for _, address := range []string{"fly_ip.v4", "fly_ip.v6", "fly_ip.shared", "fly_ip.flycast"} {
			w.MustImport(address, "$APP/"+w.Attr(address, "address"))
		}
		env.WantNoWrites(func() { w.Must(config) })

		env.Change(http.MethodDelete, "/apps/$APP/ip_assignments/"+w.Attr("fly_ip.v6", "address"), "")
		w.MustDo(config, acctest.Actions{"fly_ip.v6": driver.Create})
		w.Must(acctest.AppOnly)
		acctest.WantEqual(t, "addresses", kinds(), nil)
	})
}

func TestAddressArgumentsThatFlyWouldRefuse(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	w.MustRefuse(acctest.AppOnly+acctest.InApp("fly_ip", "i", `type = "ipv4"`), `"shared_v4"`)
	w.MustRefuse(acctest.AppOnly+acctest.InApp("fly_ip", "i", "type = \"shared_v4\"\nregion = \"ams\""), "always global")
	w.MustRefuse(acctest.AppOnly+acctest.InApp("fly_ip", "i", "type = \"v6\"\nnetwork = \"tenant\""), "private_v6")
	if err := w.Import(t.Context(), "", "fly_ip.i", "203.0.113.7"); err == nil {
		t.Fatal("an import ID without an app was accepted")
	} else {
		acctest.WantText(t, err.Error(), `"app,address"`)
	}
}

func TestARenamedResourceDoesNotGiveUpItsAddress(t *testing.T) {
	for typeName, arguments := range map[string]string{"fly_ip": `type = "v4"`, "fly_egress_ip": `region = "ams"`} {
		t.Run(typeName, func(t *testing.T) {
			_, w := acctest.StartInProcess(t)
			w.Must(acctest.AppOnly + acctest.InApp(typeName, "old", arguments))
			w.MustRefuse(acctest.AppOnly+acctest.InApp(typeName, "new", arguments), "moved block")
			w.Must(acctest.AppOnly + acctest.InApp(typeName, "old", arguments) + acctest.InApp(typeName, "second", arguments))
		})
	}
}
