package ip_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

func TestEgressPairsAndOtherAddressesKeepApart(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		const address = "fly_egress_ip.a"
		pair := func(label, region string) string {
			return acctest.InApp("fly_egress_ip", label, `region = "`+region+`"`)
		}
		around := acctest.AppOnly + acctest.InApp("fly_ip", "v4", `type = "v4"`)
		tf.Parallelism = 4
		tf.Must(around + pair("a", "iad") + pair("b", "iad"))
		acctest.WantEqual(t, "addresses", len(env.Fly.IPs(env.App)), 5)
		v4, v6 := tf.Attr(address, "v4"), tf.Attr(address, "v6")
		if err := tf.Import(t.Context(), env.Config(""), "fly_ip.wrong", env.App+","+v4); err == nil {
			t.Error("fly_ip imported an egress address")
		}

		delete(tf.State, address)
		for _, wrong := range []string{v6 + "," + v4, v4 + "," + v4, tf.Attr("fly_ip.v4", "address") + "," + v6} {
			if err := tf.Import(t.Context(), env.Config(""), address, env.App+","+wrong); err == nil {
				t.Fatalf("%s was imported as a pair", wrong)
			}
		}
		tf.MustImport(address, "$APP,"+v4+","+v6)
		tf.MustDo(around+pair("a", "iad")+pair("b", "iad"), nil)

		env.Change("DELETE", "/apps/$APP/ip_assignments/"+v4, "")
		tf.WantWarning(around+pair("a", "iad")+pair("b", "iad"), "only "+v6+" is left")
		moved := tf.MustDo(around+pair("a", "ams")+pair("b", "iad"), acctest.Actions{address: driver.Replace})
		acctest.WantText(t, strings.Join(moved.Warnings, "\n"), "cannot be got back")
		tf.Must(around)
		acctest.WantEqual(t, "the address that is left", acctest.Only(t, env.Fly.IPs(env.App)).Type, "v4")
	})
}
