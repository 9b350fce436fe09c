package appconfig_test

import (
	"fmt"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const dataMount = "[mounts]\nsource = 'data'\ndestination = '/data'\n"

func loadTOML(t *testing.T, text string) appconfig.App {
	t.Helper()
	return mustLoad(t, source(appconfig.TOML, text))
}

func TestSettings(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                       "rolling 5m0s 5m0s 0.33",
		"strategy = 'immediate'": "immediate 5m0s 5m0s 0.33",
		"wait_timeout = '90s'\nrelease_command_timeout = '1h'": "rolling 1m30s 1h0m0s 0.33",
		"wait_timeout = '0s'\nrelease_command_timeout = '0s'":  "rolling 5m0s 0s 0.33",
		"wait_timeout = 600\nrelease_command_timeout = '-1s'":  "rolling 5m0s 5m0s 0.33",
		"max_unavailable = 0.5":                                "rolling 5m0s 5m0s 0.5",
		"max_unavailable = 2.9":                                "rolling 5m0s 5m0s 2.9",
		"max_unavailable = 0":                                  "rolling 5m0s 5m0s 0",
	} {
		app := loadTOML(t, "[deploy]\n"+text)
		if got := fmt.Sprint(app.Strategy+" ", app.WaitTimeout, app.ReleaseTimeout, app.MaxUnavailable); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestVolumeOfANewMember(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"initial_size = '5gb'\nsnapshot_retention = 9\nscheduled_snapshots = false": `"size_gb": 5, "snapshot_retention": 9, "auto_backup_enabled": false`,
		"[[vm]]\nsize = 'a10'":                   `"size_gb": 100`,
		"initial_size = 2\n[[vm]]\nsize = 'a10'": `"size_gb": 2`,
	} {
		wantJSON(t, loadTOML(t, dataMount+text).Groups[0].Volume, `{"name": "data", "region": "", "encrypted": true, `+want+`}`)
	}
}

func TestFirstMachines(t *testing.T) {
	t.Parallel()
	const served = "[http_service]\ninternal_port = 80\n"
	// Each result has the count with ha, the count without, and whether there can be a standby.
	for text, want := range map[string]string{"": "1 1 true", served: "2 1 false", dataMount: "1 1 false", served + dataMount: "1 1 false"} {
		group := loadTOML(t, text).Groups[0]
		if got := fmt.Sprint(group.FirstCount(true), group.FirstCount(false), group.CanHaveStandby()); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestReleaseConfig(t *testing.T) {
	t.Parallel()
	const file = "host_dedication_id = 'h'\n[deploy]\nrelease_command = 'migrate'\n"
	largest := fly.Guest{CPUKind: "performance", CPUs: 2, MemoryMB: 4096}
	app := loadTOML(t, file+"[[vm]]\nmemory = '2gb'")
	first := app.ReleaseConfig("shop:1", fly.Guest{})
	wantJSON(t, first["guest"], `{"cpu_kind": "shared", "cpus": 2, "memory_mb": 512, "host_dedication_id": "h"}`)
	if first.Image() != "shop:1" || first.AutoDestroy() {
		t.Errorf("got %v, want the image and no auto_destroy", first)
	}
	wantJSON(t, app.ReleaseConfig("shop:1", largest)["guest"], `{"cpu_kind": "performance", "cpus": 2, "memory_mb": 4096}`)
	wantJSON(t, loadTOML(t, file+"release_command_vm = { memory = '1gb' }").ReleaseConfig("shop:1", largest).Guest().MemoryMB, `1024`)
}

func TestMachineChecks(t *testing.T) {
	t.Parallel()
	app := loadTOML(t, `kill_signal = "SIGTERM"
machine_checks = [{ command = ["all"], image = "curl", entrypoint = ["sh"] }]
processes = { web = "", worker = "" }
[http_service]
processes = ["web"]
machine_checks = [{ command = ["smoke"], kill_timeout = "9s" }]`)
	const common = `"guest": {"cpu_kind": "shared", "cpus": 1, "memory_mb": 256}, "restart": {"policy": "no"}, "dns": {"skip_registration": true},
		"env": {"FLY_TEST_COMMAND": "1", "FLY_PROCESS_GROUP": "fly_app_test_machine_command"},
		"metadata": {"fly_platform_version": "v2", "fly_process_group": "fly_app_test_machine_command"}`
	const topLevel = `{"image": "curl", "init": {"cmd": ["all"], "entrypoint": ["sh"]}, "stop_config": {}, ` + common + `}`
	wantJSON(t, app.Groups[0].MachineChecks, `[{"init": {"cmd": ["smoke"]}, "stop_config": {"signal": "SIGTERM", "timeout": "9s"}, `+common+`}, `+topLevel+`]`)
	wantJSON(t, app.Groups[1].MachineChecks, `[`+topLevel+`]`)

	overridden := loadTOML(t, "machine_checks = [{ command = ['a'], entrypoint = ['sh'] }]\nexperimental.entrypoint = ['init']")
	wantJSON(t, overridden.Groups[0].MachineChecks[0].Command("entrypoint"), `["init"]`)
}

func TestAMachineCheckHasTheAppsSwapAndHosts(t *testing.T) {
	t.Parallel()
	app := loadTOML(t, "swap_size_mb = 512\nhost_dedication_id = 'h'\nmachine_checks = [{ command = ['a'] }]")
	check := app.Groups[0].MachineChecks[0]
	wantJSON(t, check["init"], `{"cmd": ["a"], "swap_size_mb": 512}`)
	wantJSON(t, check["guest"], `{"cpu_kind": "shared", "cpus": 1, "memory_mb": 256, "host_dedication_id": "h"}`)
}
