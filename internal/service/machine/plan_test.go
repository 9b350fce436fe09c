package machine_test

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestTagIsDeployedInPlaceOfABareDigest(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithMachine(`image = "nginx@` + env.Fly.ImageDigest("nginx:latest") + `"`))
	newest := env.Fly.PushImage("nginx:latest")
	w.MustDo(acctest.AppWithMachine(`image = "nginx:latest"`), acctest.UpdatesMachine)
	acctest.WantEqual(t, "digest", env.OnlyMachine().ImageDigest, newest)
}

func TestAccSensitiveFileIsNotPrintedWhenOthersComeAndGo(t *testing.T) {
	const secret = "correct-horse-battery"
	for name, edit := range map[string]func([]json.RawMessage) []json.RawMessage{
		"added ahead": func(files []json.RawMessage) []json.RawMessage {
			return slices.Insert(files, 0, json.RawMessage(`{"guest_path":"/added","raw_value":"eA=="}`))
		},
		"removed ahead": func(files []json.RawMessage) []json.RawMessage { return files[1:] },
	} {
		t.Run(name, func(t *testing.T) {
			env, cli := acctest.StartCLI(t)
			cli.Configure(acctest.AppWithNginx(`files = [
  { guest_path = "/first", content = "plain" },
  { guest_path = "/key", content = sensitive("` + secret + `") },
  { guest_path = "/last", content = "plain" },
]`)).Apply()
			var config struct{ Files []json.RawMessage }
			env.Must(json.Unmarshal(env.OnlyMachine().Config, &config))
			edited, err := json.Marshal(edit(config.Files))
			env.Must(err)
			env.EditMachineConfig(map[string]string{"files": string(edited)})

			output := cli.Must("plan", "-refresh-only") + cli.Apply()
			acctest.WantNoText(t, output, secret, base64.StdEncoding.EncodeToString([]byte(secret)))
			acctest.WantText(t, output, "1 changed")
			acctest.WantEqual(t, "files", len(env.MachineConfig().List("files")), 3)
		})
	}
}

func TestRegionIsCheckedAgainstFlysList(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	in := func(region string) string {
		return strings.Replace(acctest.AppWithNginx(""), `"ams"`, strconv.Quote(region), 1)
	}
	type region struct {
		Code       string
		Deprecated bool
	}
	regions := acctest.Get[struct{ Regions []region }](env, "/platform/regions").Regions
	retired := regions[slices.IndexFunc(regions, func(r region) bool { return r.Deprecated })].Code

	w.WantWarning(in("amss"), `Did you mean "ams"?`)
	w.WantWarning(in(retired), "has retired the region")
	w.WantNoWarning(in("ams"))
	env.WhileFailing("GET /v1/platform/regions", func() { w.WantNoWarning(in("amss")) })

	w.Must(in("ams"))
	w.MustRefuse(in("amss"), `Did you mean "ams"?`, "would destroy the resource")

	// A machine that is in a retired region already is left in peace.
	old, err := env.Fly.SeedMachine(env.App, emulator.Machine{Image: "nginx", Region: retired})
	env.Must(err)
	w.MustImport(acctest.MachineAddress, "$APP,"+old.ID)
	w.WantNoWarning(in(retired))
}

const httpsService = `services = [{ internal_port = 80, ports = [{ port = 443, handlers = ["tls", "http"] }] }]`

func TestPublicPortsWarnOfAnAppWithNoAddress(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppOnly)
	public := acctest.AppWithNginx(httpsService)
	w.WantWarning(public, "has no address", `Add a fly_ip with type = "v6"`)
	w.WantNoWarning(acctest.AppWithNginx(""))
	w.WantNoWarning(acctest.AppWithNginx(httpsService+"\ndepends_on = [fly_ip.v6]") + acctest.InApp("fly_ip", "v6", `type = "v6"`))
	env.WhileFailing("GET /v1/apps/{app}/ip_assignments", func() { w.WantNoWarning(public) })
	w.Must(public)
	w.WantNoWarning(public)
}

func TestANewAppWithNoAddressIsPointedOutAtApply(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	acctest.WantText(t, strings.Join(w.Must(acctest.AppWithNginx(httpsService)).Warnings, "\n"), "has no address")
}

func TestAccNewAppThatGetsAnAddressHasNoWarning(t *testing.T) {
	_, cli := acctest.StartCLI(t)
	acctest.WantNoText(t, cli.Configure(acctest.AppWithNginx(httpsService+"\ndepends_on = [fly_ip.v6]")+acctest.InApp("fly_ip", "v6", `type = "v6"`)).Apply(), "Warning:")
}

func TestExtendingWithoutALimitGetsAWarning(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	extends := func(limit string) string {
		const mount = `mounts = [{ volume = fly_volume.v.id, path = "/data", extend_threshold_percent = 80, add_size_gb = 1`
		return acctest.AppWithNginx(mount+limit+" }]") + acctest.DataVolume("v", 1, "")
	}
	w.Must(acctest.AppOnly + acctest.DataVolume("v", 1, ""))
	w.WantWarning(extends(""), "never extended", "size_gb_limit")
	w.WantNoWarning(extends(", size_gb_limit = 10"))
}

func TestLikelyMistakesWarnOnce(t *testing.T) {
	const keepsOne = `services = [{ internal_port = 80, autostop = "stop", autostart = true, min_machines_running = 1, ports = [{ port = 80, handlers = ["http"] }] }]`
	sleeps := strings.Replace(keepsOne, "min_machines_running = 1, ", "", 1)
	for name, c := range map[string]struct{ wrong, right, advice string }{
		"nothing wakes it":  {strings.Replace(sleeps, "autostart = true, ", "", 1), sleeps, "autostart = true"},
		"443 without tls":   {strings.Replace(httpsService, `"tls", `, "", 1), httpsService, `Write handlers = ["tls", "http"]`},
		"no primary region": {keepsOne, keepsOne + "\nenv = { PRIMARY_REGION = \"ams\" }", `env = { PRIMARY_REGION = "ams" }`},
		"cmd":               {`cmd = ["bin/rails db:migrate"]`, `cmd = ["bin/rails", "db:migrate"]`, "No shell splits cmd"},
		"cmd for a shell":   {`cmd = ["echo hello"]`, "cmd = [\"echo hello\"]\nentrypoint = [\"sh\", \"-c\"]", "No shell splits cmd"},
		"entrypoint":        {`entrypoint = ["sh -c"]`, `entrypoint = ["sh", "-c"]`, "No shell splits entrypoint"},
		"exec":              {`exec = ["sleep inf"]`, `exec = ["sleep", "inf"]`, "No shell splits exec"},
	} {
		t.Run(name, func(t *testing.T) {
			_, w := acctest.StartInProcess(t)
			address := acctest.InApp("fly_ip", "v6", `type = "v6"`)
			w.Must(acctest.AppOnly + address)
			wrong := acctest.AppWithNginx(c.wrong) + address
			w.WantNoWarning(acctest.AppWithNginx(c.right) + address)
			w.WantWarning(wrong, c.advice)
			w.Must(wrong)
			w.WantNoWarning(wrong)
			w.WantNoWarning(acctest.AppWithNginx(c.wrong+"\nmetadata = { team = \"web\" }") + address)
		})
	}
}
