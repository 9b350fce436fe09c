package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestPlanWarnsBeforeAnOutageOrALoss(t *testing.T) {
	const service = "\nservices = [{ internal_port = 80 }]"
	in := func(typeName, arguments string) string {
		return acctest.AppOnly + acctest.InApp(typeName, "x", arguments)
	}
	group := func(image, count, more string) string {
		return in("fly_machine_group", "name = \"web\"\nimage = \""+image+"\"\nregions = { ams = "+count+" }\n"+more+service)
	}
	t.Parallel()
	// says is empty for a plan that must not warn.
	for name, tc := range map[string]struct{ before, after, says string }{
		"a dedicated address is destroyed": {in("fly_ip", `type = "v4"`), acctest.AppOnly, "DNS records and allow-lists"},
		"a dedicated address is replaced":  {in("fly_ip", `type = "v4"`), in("fly_ip", `type = "v6"`), "The cause is the change of type"},
		"a shared address is destroyed":    {in("fly_ip", `type = "shared_v4"`), acctest.AppOnly, ""},
		"a volume is destroyed":            {acctest.AppOnly + acctest.DataVolume("v", 1, ""), acctest.AppOnly, "The plan deletes the volume data"},
		"a certificate is replaced":        {in("fly_cert", `hostname = "a.example.com"`), in("fly_cert", `hostname = "b.example.com"`), "The plan removes the certificate for a.example.com"},
		"a server is replaced":             {acctest.AppWithNginx(`name = "a"` + service), acctest.AppWithNginx(`name = "b"` + service), "before it creates the new one"},
		"a group is scaled to none":        {group("nginx:1", "2", ""), group("nginx:1", "0", ""), "from 2 machines to none"},
		"a group restarts at once":         {group("nginx:1", "2", ""), group("nginx:2", "2", `strategy = "immediate"`), "restarts every member"},
		"a group's only member restarts":   {group("nginx:1", "1", ""), group("nginx:2", "1", ""), "restarts every member"},
		"a group restarts in turn":         {group("nginx:1", "2", ""), group("nginx:2", "2", ""), ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, w := acctest.StartInProcess(t)
			w.Must(tc.before)
			if tc.says == "" {
				w.WantNoWarning(tc.after)
			} else {
				w.WantWarning(tc.after, tc.says)
			}
		})
	}
}

func TestUDPServiceIsToldToGetADedicatedAddress(t *testing.T) {
	t.Parallel()
	inHCL := func(protocol string) string {
		return fmt.Sprintf("image = \"dns\"\nservices = [{ protocol = %q, internal_port = 53, ports = [{ port = 53 }] }]\n", protocol)
	}
	inFile := func(protocol string) string {
		file := fmt.Sprintf("primary_region = 'ams'\n[[services]]\nprotocol = %q\ninternal_port = 53\nports = [{ port = 53 }]", protocol)
		return fmt.Sprintf("image = \"dns\"\nha = false\nconfig = %q\n", file)
	}
	for typeName, arguments := range map[string]func(string) string{
		"fly_deployment":    inFile,
		"fly_machine":       func(protocol string) string { return inHCL(protocol) + "region = \"ams\"\n" },
		"fly_machine_group": func(protocol string) string { return inHCL(protocol) + "name = \"dns\"\nregions = { ams = 2 }\n" },
	} {
		t.Run(typeName, func(t *testing.T) {
			const advice = "needs a dedicated IPv4 address"
			env, w := acctest.StartInProcess(t)
			free := acctest.AppOnly + acctest.InApp("fly_ip", "v6", `type = "v6"`) + acctest.InApp("fly_ip", "shared", `type = "shared_v4"`)
			udp := free + acctest.InApp(typeName, "x", arguments("udp"))
			w.WantWarning(udp, advice, `type = "v4"`)
			w.Must(free + acctest.InApp(typeName, "x", arguments("tcp")))
			w.WantWarning(udp, advice)

			wantNoAdvice := func(config string) {
				result, err := w.Plan(t.Context(), env.Config(config))
				env.Must(err)
				acctest.WantNoText(t, strings.Join(result.Warnings, "\n"), advice)
			}
			wantNoAdvice(free + acctest.InApp("fly_ip", "v4", `type = "v4"`) + acctest.InApp(typeName, "x", arguments("udp")+"depends_on = [fly_ip.v4]"))
			_, err := env.Fly.SeedIP(env.App, emulator.IP{Type: "v4"})
			env.Must(err)
			wantNoAdvice(udp)
		})
	}
}

func TestNoHintIsBetterThanAFarOne(t *testing.T) {
	t.Parallel()
	deployment := func(scale string) string {
		const arguments = "image = \"shop\"\nconfig = \"primary_region = 'ams'\\nprocesses = { web = 'serve' }\"\nscale = "
		return acctest.AppOnly + acctest.InApp("fly_deployment", "d", arguments+scale)
	}
	for _, c := range []struct{ config, says string }{
		{deployment("{ web = { nyc = 1 } }"), `region "nyc". Its regions are`},
		{deployment("{ web = { far = 1 } }"), `Did you mean "fra"?`},
		{deployment("{ worker = { ams = 1 } }"), "does not have. Its groups are web."},
		{deployment("{ wbe = { ams = 1 } }"), `Did you mean "web"?`},
		{acctest.AppWithNginx(`extra_config = jsonencode({ rootfs = { colour = 1 } })`), "known to have there. It is sent as written."},
	} {
		env := acctest.Emulated(t, emulator.Options{})
		result, err := env.InProcess().Plan(t.Context(), env.Config(c.config))
		acctest.WantText(t, fmt.Sprint(result.Warnings, err), c.says)
	}
}
