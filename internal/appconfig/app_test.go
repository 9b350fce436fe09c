package appconfig_test

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func source(format appconfig.Format, text string) appconfig.Source {
	return appconfig.Source{Text: text, Format: format, ReadFile: func(path string) ([]byte, error) {
		content, ok := map[string]string{
			"motd.txt":        "hi",
			"containers.json": `{"containers": [{"name": "proxy", "image": "nginx", "files": [{"guest_path": "/m", "local_path": "motd.txt"}]}, {"name": "main"}]}`,
		}[path]
		if !ok {
			return nil, fs.ErrNotExist
		}
		return []byte(content), nil
	}}
}

func mustLoad(t *testing.T, from appconfig.Source) appconfig.App {
	t.Helper()
	app, err := appconfig.Load(from)
	if err != nil {
		t.Fatal(err)
	}
	return app
}

// wantJSON compares raw JSON with its expected text.
func wantJSON(t *testing.T, got any, want string) {
	t.Helper()
	var gotRaw, wantRaw any
	text, _ := json.Marshal(got)
	if json.Unmarshal(text, &gotRaw) != nil || json.Unmarshal([]byte(want), &wantRaw) != nil {
		t.Fatalf("cannot compare %s with %s", text, want)
	}
	if diff := cmp.Diff(wantRaw, gotRaw); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

const shop = `
app = "shop"
primary_region = "ams"
kill_signal = "SIGTERM"

[env]
PORT = 3000

[processes]
web = "bin/serve --motto 'open late'"
jobs = "bin/work"

[deploy]
release_command = "bin/migrate up"
release_command_vm = { memory = "1gb" }

[http_service]
processes = ["web"]
internal_port = 3000
force_https = true
auto_stop_machines = "suspend"
auto_start_machines = true
checks = [{ path = "/up", interval = "15s", headers = { Host = "shop.example" } }]

[[mounts]]
processes = ["jobs"]
source = "queue"
destination = "/queue"

[[vm]]
processes = ["web"]
size = "performance-1x"
`

func TestWebAndWorker(t *testing.T) {
	t.Parallel()
	from := source(appconfig.TOML, shop)
	from.App, from.PrimaryRegion, from.Env = "staging", "lhr", map[string]string{"MODE": "test"}
	app := mustLoad(t, from)
	shared := func(group, env string) string {
		return `"stop_config": {"signal": "SIGTERM"}, "metadata": {"fly_platform_version": "v2", "fly_process_group": "` + group + `"},
			"env": {` + env + `"PORT": "3000", "MODE": "test", "PRIMARY_REGION": "lhr", "FLY_PROCESS_GROUP": "` + group + `"}`
	}
	wantJSON(t, app.Groups, `[
		{"Name": "jobs", "MachineChecks": null, "Volume": {"name": "queue", "region": "", "size_gb": 1, "encrypted": true}, "Config": {`+shared("jobs", "")+`, "init": {"cmd": ["bin/work"]}, "mounts": [{"name": "queue", "path": "/queue"}]}},
		{"Name": "web", "MachineChecks": null, "Volume": null, "Config": {`+shared("web", "")+`, "init": {"cmd": ["bin/serve", "--motto", "open late"]},
			"guest": {"cpu_kind": "performance", "cpus": 1, "memory_mb": 2048},
			"services": [{"protocol": "tcp", "internal_port": 3000, "autostop": "suspend", "autostart": true,
				"ports": [{"port": 80, "handlers": ["http"], "force_https": true}, {"port": 443, "handlers": ["http", "tls"]}],
				"checks": [{"type": "http", "path": "/up", "interval": "15s", "headers": [{"name": "Host", "values": ["shop.example"]}]}]}]}}]`)
	wantJSON(t, app.ReleaseCommand, `{`+shared(fly.ReleaseCommandGroup, `"RELEASE_COMMAND": "1",`)+`, "init": {"cmd": ["bin/migrate", "up"]},
		"guest": {"cpu_kind": "shared", "cpus": 1, "memory_mb": 1024}, "auto_destroy": true, "restart": {"policy": "no"}, "dns": {"skip_registration": true}}`)
	wantJSON(t, []any{app.DefaultGroup, app.Warnings, app.Definition["app"], app.Definition["primary_region"], app.Definition["env"]},
		`["jobs", null, "staging", "lhr", {"PORT": "3000", "MODE": "test"}]`)
}

func TestConversions(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ text, key, want string }{
		{"[[env]]\nA = 1\nB = 2.0\n[[env]]\nA = true", "env", `{"A": "true", "B": "2", "FLY_PROCESS_GROUP": "app"}`},
		{"[[processes]]\nname = 'app'\ncommand = 'run \"\" $X # note'", "init", `{"cmd": ["run", "", "$X"]}`},
		{"swap_size_mb = 0\n[experimental]\ncmd = 'not split'", "init", `{"cmd": ["not split"], "swap_size_mb": 0}`},
		{"kill_timeout = 7.5", "stop_config", `{"timeout": "7s"}`},
		{"[experimental]\nkill_timeout = 90", "stop_config", `{"timeout": "1m30s"}`},
		{"[experimental]\nmetrics_port = 9091\nmetrics_path = '/p'", "metrics", `{"port": 9091, "path": "/p"}`},
		{"[compute]\nmemory = 2048\ncpus = 2", "guest", `{"cpu_kind": "shared", "cpus": 2, "memory_mb": 2048}`},
		{"[[vm]]\nmemory = '2gb'\nmemory_mb = 768", "guest", `{"cpu_kind": "shared", "cpus": 1, "memory_mb": 768}`},
		{"[[vm]]\ncpus = 2\n[[vm]]\ncpus = 4", "guest", `{"cpu_kind": "shared", "cpus": 2, "memory_mb": 256}`},
		{"[[vm]]\nsize = 'a100-80gb'", "guest", `{"cpu_kind": "performance", "cpus": 8, "memory_mb": 32768, "gpus": 1, "gpu_kind": "a100-sxm4-80gb"}`},
		{"[[restart]]\npolicy = 'always'\n[[restart]]\npolicy = 'never'", "restart", `{"policy": "no"}`},
		{
			"[mount]\nsource = 'd'\ndestination = '/d'\nauto_extend_size_threshold = 75\nauto_extend_size_increment = '2500mb'\nauto_extend_size_limit = '20GiB'",
			"mounts", `[{"name": "d", "path": "/d", "extend_threshold_percent": 75, "add_size_gb": 2, "size_gb_limit": 20}]`,
		},
		{
			"[services]\ninternal_port = '25'\nconcurrency = '5,9'\nauto_stop_machines = 'off'\nports = { port = 25.0 }\ntcp_checks = { interval = 2500, timeout = '' }",
			"services", `[{"internal_port": 25, "autostop": false, "concurrency": {"type": "requests", "soft_limit": 5, "hard_limit": 9},
				"ports": [{"port": 25}], "checks": [{"type": "tcp", "interval": "2.5s"}]}]`,
		},
		{
			"[HTTP_Service]\ninternal_port = 81\n[[checks]]\nname = 'up'\ntype = 'http'\nmethod = 'head'\nheaders = [{ name = 'N', value = 2 }]",
			"checks", `{"up": {"type": "http", "port": 81, "method": "HEAD", "headers": [{"name": "N", "values": ["2"]}]}}`,
		},
		{
			"files = [{ guest_path = '/a', raw_value = 'x' }, { guest_path = '/b', secret_name = 'B' }, { guest_path = '/c', local_path = 'motd.txt' }, { guest_path = '/a' }]",
			"files", `[{"guest_path": "/b", "secret_name": "B"}, {"guest_path": "/c", "raw_value": "aGk="}]`,
		},
		{
			"machine_config = 'containers.json'\ncontainer = 'main'",
			"containers", `[{"name": "proxy", "image": "nginx", "files": [{"guest_path": "/m", "raw_value": "aGk="}]}, {"name": "main", "image": "."}]`,
		},
		{`machine_config = '{"init": {"tty": true, "cmd": ["gone"]}}'`, "init", `{"tty": true}`},
		{`machine_config = '{"containers": [{"name": "a", "User": "u", "stop": {"after": 1, "signal": "SIGINT"}}]}'`, "containers", `[{"name": "a", "image": ".", "user": "u", "stop": {"signal": "SIGINT"}}]`},
	} {
		t.Run(tc.key, func(t *testing.T) {
			wantJSON(t, mustLoad(t, source(appconfig.TOML, tc.text)).Groups[0].Config[tc.key], tc.want)
		})
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const mount = "[[mounts]]\nsource = 'd'\ndestination = '/d'\n"
	for text, want := range map[string]string{
		"app = 'a'\n\nport = = 1":                    "not valid TOML: line 3",
		strings.Repeat("#", appconfig.MaxBytes+1):    "limit is 1 MB",
		"[[http_service]]":                           "http_service must be one table",
		"[restart]\npolicy = 'always'":               "restart must be a list of tables",
		"[http_service]\ninternal_port = '80'":       "http_service.internal_port must be a whole number",
		"[http_service]\nauto_stop_machines = 'yes'": `http_service.auto_stop_machines must be true, false, "off"`,
		"[[http_service.checks]]\ninterval = '10'":   "http_service.checks.interval must be a duration with a unit",
		"[[vm]]\ncpus = 'two'":                       "vm.cpus must be a whole number",
		"[processes]\nweb = 'say \"hi'":              "processes.web has a quote that is not closed",
		"[processes]\nweb = ''\n[http_service]":      "needs processes",
		"[http_service]\nprocesses = ['wbe']":        "processes in http_service names a group that the file does not have",
		"[deploy]\nstrategy = 'fast'":                "deploy.strategy must be",
		"[deploy]\nstrategy = 'bluegreen'\n" + mount: "beside mounts",
		mount + mount:                                         "has 2 mounts",
		mount + "initial_size = '900mb'":                      "initial_size must be from 1 to 500 GB",
		mount + "auto_extend_size_threshold = 80":             "auto_extend_size_increment must be from 1 to 100 GB",
		"[[checks]]\ntype = 'tcp'":                            "needs a name",
		"[checks.up]\ntype = 'tcp'":                           "checks.up needs a port",
		"[checks.up]\ntype = 'script'\nport = 1":              `checks.up.type must be "tcp" or "http"`,
		"[checks.up]\ntype = 'tcp'\nport = 1\ninterval = 500": `at least "2s"`,
		"[[restart]]\npolicy = 'no'":                          `"never"`,
		"[[vm]]\nsize = 'large'":                              "shared-cpu-1x",
		"[[vm]]\nmemory = 'lots'":                             "vm.memory must be a size",
		"[[files]]\nlocal_path = 'absent.txt'":                "local_path in entry 1 of files names a file that cannot be read",
		"[[statics]]\nguest_path = 'public'":                  "absolute path in the image",
		"[build.compose]":                                     "build.compose is not supported",
		"machine_config = 'containers.json'":                  "entry 2 of machine_config.containers needs an image",
		"machine_config = 'machine.yaml'":                     "path of a .json file",
	} {
		if _, err := appconfig.Load(source(appconfig.TOML, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\ngot the error %v, want one with %q", text, err, want)
		}
	}
}

func TestSyntaxErrorsGiveTheirLine(t *testing.T) {
	t.Parallel()
	for format, text := range map[appconfig.Format]string{appconfig.JSON: "{\n\"app\": \"a\",\n}", appconfig.YAML: "app: a\nenv:\n\tA: b\n"} {
		if _, err := appconfig.Load(source(format, text)); err == nil || !strings.Contains(err.Error(), "line 3") {
			t.Errorf("%s: got the error %v, want one with line 3", format, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	const two, served = "[processes]\na = ''\nb = ''\n", "[http_service]\ninternal_port = 80\n"
	for text, want := range map[string]string{
		"primary_regoin = 'ams'":                             "key primary_regoin, and so does the provider. The nearest key that it reads there is primary_region.",
		"[[restart]]\npolicy = 'always'\nmax_retries = 1":    "there is retries.",
		"[[vm]]\nmemroy = 1\n[[vm]]\nmemroy = 2":             "vm.memroy",
		"[checks.up]\ntype = 'tcp'\nport = 1\ntimout = '1s'": "checks.up.timout",
		`machine_config = '{"dns": {"nameserver": []}}'`:     "machine_config.dns.nameserver, and so does the provider. The nearest key that it reads there is nameservers.",
		"[http_service]":                                        "internal_port = 8080",
		served + "auto_stop_machines = true":                    "auto_start_machines = true",
		two + "[[restart]]\npolicy = 'always'":                  "only to the group a",
		two + "[[files]]\nsecret_name = 'S'\nprocesses = ['a']": "goes to every group",
		"[[files]]\nraw_value = 'aGVsbG8='":                     "looks like base64",
		"[deploy]\nwait_timeout = 300":                          "deploy.wait_timeout is 300ns",
		"[deploy]\nmax_unavailable = 0":                         "one at a time",
		"[[vm]]\nprocesses = ['web']":                           "vm.processes names a group that the file does not have",
		served + "auto_stop_machines = false":                   "",
		"[[restart]]\npolicy = 'always'":                        "",
		"[[services]]\ninternal_port = 1\nscript_checks = []\ntcp_checks = { restart_limit = 0 }": "",
	} {
		warnings := mustLoad(t, source(appconfig.TOML, text)).Warnings
		if want == "" && len(warnings) > 0 || want != "" && (len(warnings) != 1 || !strings.Contains(warnings[0].Text, want)) {
			t.Errorf("%s\ngot the warnings %q, want %q", text, warnings, want)
		}
	}
}

func TestWarningsOfSettingsThatDoNotDoWhatTheySay(t *testing.T) {
	t.Parallel()
	const (
		extends  = "[mounts]\nsource = 'd'\ndestination = '/d'\nauto_extend_size_threshold = 80\nauto_extend_size_increment = '1gb'\n"
		sleeps   = "[http_service]\ninternal_port = 80\nauto_stop_machines = 'stop'\nauto_start_machines = false\n"
		wakes    = "[[services]]\ninternal_port = 81\nauto_start_machines = true\nports = [{ port = 81 }]\n"
		migrates = "[deploy]\nrelease_command = 'migrate'\n[deploy.release_command_vm]\n"
	)
	for _, c := range []struct{ text, want string }{
		{"[[vm]]\nmemory = '1gb'\nmemory_mb = 256", "memory_mb wins"},
		{migrates + "memory = '1gb'\nmemory_mb = 256", "memory_mb wins"},
		{"[[vm]]\nmemory = '1gb'\nmemory_mb = 1024", ""},
		{extends, "never extends"},
		{extends + "auto_extend_size_limit = '10gb'", ""},
		{sleeps, "nothing wakes"},
		{sleeps + wakes, ""},
		{"[[vm]]\nprocesses = ['console']", ""},
		{"[[vm]]\nprocesses = ['console', 'web']", "names a group that the file does not have"},
	} {
		warnings := mustLoad(t, source(appconfig.TOML, c.text)).Warnings
		isAsWanted := c.want == "" && len(warnings) == 0 || c.want != "" && len(warnings) == 1 && strings.Contains(warnings[0].Text, c.want)
		if !isAsWanted {
			t.Errorf("%s\ngot the warnings %q, want %q", c.text, warnings, c.want)
		}
	}
}

func TestHintForAnUnknownKey(t *testing.T) {
	t.Parallel()
	const mounts = "[mounts]\nsource = 'd'\ndestination = '/d'\n"
	for _, c := range []struct{ text, want string }{
		{mounts + "swap_size_mb = 512", " It belongs at the top level, before the first table."},
		{"release_command = 'migrate'", " It belongs in deploy."},
		{"[deploy]\nauto_stop_machines = true", " It belongs in http_service or services."},
		{"[build]\ngrace_period = '1s'", " It belongs in checks.NAME, http_service.checks, services.http_checks or services.tcp_checks."},
		{`machine_config = '{"swap_size_mb": 512}'`, " It belongs in machine_config.init."},
		{mounts + "size = '1gb'", " The nearest key that it reads there is initial_size."},
		{mounts + "colour = 'red'", ""},
	} {
		warnings := mustLoad(t, source(appconfig.TOML, c.text)).Warnings
		if len(warnings) != 1 || !strings.HasSuffix(warnings[0].Text, "and so does the provider."+c.want) {
			t.Errorf("%s\ngot the warnings %q, want the hint %q", c.text, warnings, c.want)
		}
	}
}

func TestYAMLNumberWithoutAUnitIsDroppedWithAWarning(t *testing.T) {
	t.Parallel()
	app := mustLoad(t, source(appconfig.YAML, "kill_timeout: 30\nenv:\n  1: one\n"))
	wantJSON(t, []any{app.Groups[0].Config["stop_config"], app.Groups[0].Config.Env()["1"], app.Warnings}, `[null, "one",
		[{"Key": "kill_timeout", "Text": "flyctl ignores kill_timeout, because it is a YAML number with no unit. Write \"30s\"."}]]`)
}

// FuzzLoad checks that no file panics, and that the definition of one that loads gives the same machines again.
func FuzzLoad(f *testing.F) {
	f.Add(shop, uint8(0))
	f.Add("env = [1]\nchecks = [{ name = 'a', headers = [2] }]\n[[services]]\nconcurrency = ','\n[mount]\n[experimental]\nmetrics_port = 1", uint8(0))
	f.Add(`{"processes": [{"name": "a"}], "vm": {"memory": 512}, "services": [null, {}], "kill_timeout": 3}`, uint8(1))
	f.Add("1: 2\nchecks: {a: {type: tcp, port: 1, interval: 5}}", uint8(2))
	f.Fuzz(func(t *testing.T, text string, format uint8) {
		app, err := appconfig.Load(source([]appconfig.Format{appconfig.TOML, appconfig.JSON, appconfig.YAML}[format%3], text))
		if err != nil {
			return
		}
		definition, _ := json.Marshal(app.Definition)
		configs := func(app appconfig.App) (all []fly.Config) {
			for _, group := range app.Groups {
				all = append(all, group.Config)
			}
			return append(all, app.ReleaseCommand)
		}
		if diff := cmp.Diff(configs(app), configs(mustLoad(t, source(appconfig.JSON, string(definition))))); diff != "" {
			t.Errorf("the definition %s gives other machines:\n%s", definition, diff)
		}
	})
}
