package appconfig_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestNewConfig(t *testing.T) {
	t.Parallel()
	group := loadTOML(t, `host_dedication_id = "h"
machine_config = '{"containers": [{"name": "app"}, {"name": "proxy", "image": "nginx", "files": [{"image_config": "."}]}]}'`).Groups[0]
	// The first image must leave nothing behind in the group.
	group.NewConfig(nil, "shop:1")
	config := group.NewConfig(nil, "shop:2")
	wantJSON(t, config.Image(), `"shop:2"`)
	wantJSON(t, config["containers"], `[{"name": "app", "image": "shop:2"}, {"name": "proxy", "image": "nginx", "files": [{"image_config": "shop:2"}]}]`)
	wantJSON(t, config["guest"], `{"cpu_kind": "shared", "cpus": 1, "memory_mb": 256, "host_dedication_id": "h"}`)
	wantJSON(t, loadTOML(t, "vm.memory = '1gb'").Groups[0].NewConfig(nil, "shop:1").Guest().MemoryMB, `1024`)
}

func TestApply(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, text string
		field      fly.Field
		live, want string
	}{
		{
			"other fields stay", "processes.app = 'new'\nenv.A = 'new'", "init.cmd",
			`"init": {"cmd": ["old"], "tty": true}, "env": {"A": "old"}`, `"init": {"cmd": ["new"], "tty": true}, "env": {"A": "old"}`,
		},
		{"a field that the file lacks is cleared", "", "metrics", `"metrics": {"port": 1}, "schedule": "daily"`, `"schedule": "daily"`},
		{"an equivalent value stays", "kill_timeout = '1m'", "stop_config", `"stop_config": {"timeout": "60s"}`, `"stop_config": {"timeout": "60s"}`},
		{
			"a standby keeps its member", "env.A = 'new'", "env",
			`"standbys": ["m1"], "env": {"B": "old", "FLY_STANDBY_FOR": "m1"}`,
			`"standbys": ["m1"], "env": {"A": "new", "FLY_PROCESS_GROUP": "app", "FLY_STANDBY_FOR": "m1"}`,
		},
		{
			"a mount keeps its volume", dataMount, "mounts",
			`"mounts": [{"name": "data", "path": "/old", "volume": "vol_1"}]`, `"mounts": [{"name": "data", "path": "/data", "volume": "vol_1"}]`,
		},
		{"a guest replaces a preset", "vm.memory = '1gb'", "guest", `"size": "shared-cpu-1x"`, `"guest": {"cpu_kind": "shared", "cpus": 1, "memory_mb": 1024}`},
		{
			"a container follows the image", "", "metrics",
			`"containers": [{"image": "shop:1"}, {"image": "nginx"}]`, `"containers": [{"image": "shop:2"}, {"image": "nginx"}]`,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			live := configOf(t, `{"image": "shop:1", `+tc.live+`}`)
			loadTOML(t, tc.text).Groups[0].Apply(live, []fly.Field{tc.field}, "shop:2")
			wantJSON(t, live, `{"image": "shop:2", `+tc.want+`}`)
		})
	}
}
