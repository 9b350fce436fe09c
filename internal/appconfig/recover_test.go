package appconfig_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const everyTable = `primary_region = "ams"
kill_signal = "SIGTERM"
kill_timeout = "20s"
swap_size_mb = 256
env = { A = "${b} \"c\"" }
processes = { web = "serve --name 'it'\\''s here'", worker = "work" }
deploy = { release_command = "migrate", strategy = "immediate" }
files = [{ guest_path = "/etc/key", local_path = "secrets/key" }, { guest_path = "/etc/token", secret_name = "TOKEN" }]
statics = [{ guest_path = "/app/public", url_prefix = "/static" }]
mounts = [{ processes = ["worker"], source = "data", destination = "/data", initial_size = "3gb" }]
restart = [{ processes = ["worker"], policy = "always" }]
metrics = [{ processes = ["web"], port = 9091, path = "/metrics" }]
vm = [{ memory = "1gb" }]
checks.up = { type = "http", path = "/up", processes = ["web"], headers = { A = "b" } }
[http_service]
processes = ["web"]
internal_port = 8080
auto_stop_machines = "suspend"
checks = [{ path = "/", interval = "10s" }]
machine_checks = [{ command = ["smoke"] }]
`

// runningApp returns what a deploy of everyTable leaves, with two machines in each group.
func runningApp(t *testing.T) appconfig.Running {
	app := mustLoad(t, appconfig.Source{Text: everyTable, App: "shop", ReadFile: func(string) ([]byte, error) { return []byte("key\xff"), nil }})
	definition, err := json.Marshal(app.Definition)
	if err != nil {
		t.Fatal(err)
	}
	running := appconfig.Running{App: "shop", Definition: fly.Definition{JSON: string(definition), Version: 1}, Groups: map[string][]fly.Config{}}
	for _, group := range app.Groups {
		running.Groups[group.Name] = []fly.Config{group.NewConfig(nil, "shop:1"), group.NewConfig(nil, "shop:1")}
	}
	return running
}

func TestRecover(t *testing.T) {
	t.Parallel()
	for name, each := range map[string]struct {
		change      func(*appconfig.Running)
		has, lacks  []string
		differences []string
		emptyGroups []string
		isRebuilt   bool
	}{
		"as released": {change: func(*appconfig.Running) {}, has: []string{"migrate", "secrets/key", "[http_service]", "smoke"}},
		"no release": {
			change: func(r *appconfig.Running) { r.Definition = fly.Definition{} }, isRebuilt: true,
			has: []string{"worker = 'work'", "[[services]]", "SIGTERM"}, lacks: []string{"migrate"},
		},
		"the release of another app": {
			change: func(r *appconfig.Running) {
				r.Definition.JSON = `{"http_service": {"internal_port": 1}, "deploy": {"release_command": "migrate"}}`
			},
			has: []string{"migrate", "worker = 'work'"},
		},
		"files in a folder": {change: func(r *appconfig.Running) { r.FilesFolder = "shop/files" }, has: []string{"shop/files/"}, lacks: []string{"secrets/key"}},
		"scaled by hand": {
			change: func(r *appconfig.Running) {
				r.Groups["web"][1].SetSize(fly.Guest{CPUKind: "shared", CPUs: 1, MemoryMB: 512})
				for _, config := range r.Groups["worker"] {
					config.SetSize(fly.Guest{CPUKind: "shared", CPUs: 2, MemoryMB: 4096})
				}
			},
			has: []string{"memory_mb = 4096"}, lacks: []string{"512", "1gb"},
		},
		"one machine differs": {change: func(r *appconfig.Running) { r.Groups["web"][1].SetEnv("DEBUG", "1") }, differences: []string{"env in the group web"}},
		"the first machine differs": {
			change: func(r *appconfig.Running) { r.Groups["web"][0].SetEnv("DEBUG", "1") }, differences: []string{"env in the group web"},
			lacks: []string{"DEBUG"},
		},
		"a failed deploy has reached a whole group": {
			change: func(r *appconfig.Running) {
				for _, config := range r.Groups["web"] {
					config.SetEnv("DEBUG", "1")
					config.SetSize(fly.Guest{CPUKind: "shared", CPUs: 2, MemoryMB: 4096})
					config.JSON().Set("2", "metadata", fly.ReleaseVersionKey)
					config.JSON().Objects("files")[0].Set("YmFk", "raw_value")
				}
			},
			differences: []string{"env in the group web", "files in the group web", "guest in the group web"}, lacks: []string{"DEBUG", "4096"},
		},
		"the default group was edited by hand": {
			change: func(r *appconfig.Running) {
				r.Groups["web"] = r.Groups["web"][:1]
				r.Groups["web"][0].SetEnv("DEBUG", "1")
			},
			differences: []string{"env in the group web"}, lacks: []string{"DEBUG"},
		},
		"scaled to zero": {change: func(r *appconfig.Running) { delete(r.Groups, "worker") }, emptyGroups: []string{"worker"}, has: []string{"3gb"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			running := runningApp(t)
			each.change(&running)
			got, err := appconfig.Recover(running)
			if err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(got.Differences, each.differences) || strings.Join(got.EmptyGroups, " ") != strings.Join(each.emptyGroups, " ") || got.IsRebuilt != each.isRebuilt {
				t.Errorf("got the differences %q, the empty groups %q and IsRebuilt = %t", got.Differences, got.EmptyGroups, got.IsRebuilt)
			}
			for _, text := range each.has {
				if !strings.Contains(got.Text, text) {
					t.Errorf("want %q in:\n%s", text, got.Text)
				}
			}
			for _, text := range each.lacks {
				if strings.Contains(got.Text, text) {
					t.Errorf("want no %q in:\n%s", text, got.Text)
				}
			}
			for path, content := range got.Files {
				if string(content) != "key\xff" || len(got.Files) != 1 {
					t.Errorf("%s has %q, and is one of %d files", path, content, len(got.Files))
				}
			}
		})
	}
}
