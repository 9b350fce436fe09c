package provider_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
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
