package legacy_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// These are the objects that the state files in testdata stand for.
const (
	appName      = "orchard"
	oldImage     = "registry.fly.io/orchard:v1"
	newImage     = "registry.fly.io/orchard:v2"
	publicV4     = "198.51.100.23"
	hostname     = "shop.example.org"
	ledgerVolume = "vol_ledger0000000001"
	cacheVolume  = "vol_cache00000000002"
	dbMachine    = "148e0000000d01"
	cacheMachine = "148e0000000c02"
	webMachine   = "148e0000000e03"
	dbAddress    = "fdaa:3:b1c:a7b:11:0:d0:2"
)

// addedByFlyctl is on the web machine, and in no configuration or state.
const addedByFlyctl = `
	"checks": {"ready": {"type": "http", "port": 8080, "path": "/ready", "interval": "15s", "timeout": "2s"}},
	"restart": {"policy": "always"},
	"metadata": {"fly_platform_version": "v2", "fly_process_group": "app", "team": "pickers"}`

// seedEstate starts an emulator that holds what the release once made.
func seedEstate(t *testing.T, old release, options emulator.Options) *acctest.Env {
	t.Helper()
	env := acctest.Emulated(t, options)
	env.App = appName
	app := emulator.App{Name: appName, Release: emulator.Release{ID: "rel_orchard7", Version: 7}}
	ips := []emulator.IP{
		{ID: "ip_orchard000000004", Type: "v4", Address: publicV4},
		{ID: "ip_orchard000000006", Type: "v6", Address: "2001:db8:5::17", Region: "lhr"},
	}
	cacheName := "page_cache"
	ports := `{"port": 80, "handlers": ["http"]}, {"port": 7000}`
	switch old {
	case flyApps20:
		cacheName = "pageCache"
	case fork:
		app.Org = "growers"
		ips = append(ips, emulator.IP{ID: "ip_orchard00000000f", Type: "private_v6", Address: "fdaa:3:b1c:0:1::4"},
			emulator.IP{Type: "shared_v4", Address: "198.51.100.200"})
		ports = `{"port": 80, "handlers": ["http"], "force_https": true}, {"port": 7000}, {"start_port": 9000, "end_port": 9010}`
	}

	_, err := env.Fly.SeedApp(app)
	env.Must(err)
	seed(env, env.Fly.SeedIP, ips...)
	seed(env, env.Fly.SeedCertificate, emulator.Certificate{Hostname: hostname, ValidationTarget: hostname + ".r5d0m.flydns.net.", Issued: true})
	seed(env, env.Fly.SeedVolume,
		emulator.Volume{ID: ledgerVolume, Name: "ledger", Region: "sea", SizeGB: 10, Encrypted: true},
		emulator.Volume{ID: cacheVolume, Name: cacheName, Region: "lhr", SizeGB: 1})
	seed(env, env.Fly.SeedMachine,
		emulator.Machine{ID: dbMachine, Name: "quiet-pear-4410", Region: "sea", PrivateIP: dbAddress, Config: machineConfig("performance", 2, 4096, `
			"env": {"TUNED_BY": "flyctl"},
			"init": {"exec": ["/bin/db", "--serve"]},
			"mounts": [{"volume": "`+ledgerVolume+`", "path": "/ledger"}]`)},
		emulator.Machine{ID: cacheMachine, Name: "cache", Region: "lhr", PrivateIP: "fdaa:3:b1c:a7b:22:0:c0:2", Config: machineConfig("shared", 1, 256, `
			"init": {"entrypoint": ["/bin/cache"], "cmd": ["--port", "6379"]},
			"mounts": [{"volume": "`+cacheVolume+`", "path": "/cache"}]`)},
		emulator.Machine{ID: webMachine, Name: "web", Region: "lhr", PrivateIP: "fdaa:3:b1c:a7b:22:0:e0:2", Config: machineConfig("shared", 1, 512, `
			"env": {"DATABASE": "`+dbAddress+`", "WORKERS": "4", "FLY_PROCESS_GROUP": "app"},
			"services": [{"protocol": "tcp", "internal_port": 8080, "ports": [{"port": 443, "handlers": ["tls", "http"]}, `+ports+`]}],`+addedByFlyctl)})
	return env
}

func seed[Object any](env *acctest.Env, add func(app string, object Object) (Object, error), objects ...Object) {
	for _, object := range objects {
		_, err := add(appName, object)
		env.Must(err)
	}
}

func machineConfig(cpuKind string, cpus, memory int, rest string) json.RawMessage {
	return fmt.Appendf(nil, `{"image": %q, "guest": {"cpu_kind": %q, "cpus": %d, "memory_mb": %d}, %s}`, oldImage, cpuKind, cpus, memory, rest)
}

// wantNoWrites lets the tunnel add and remove its own peer, which is none of the user's objects.
func wantNoWrites(t *testing.T, env *acctest.Env) {
	t.Helper()
	writes := slices.DeleteFunc(env.Writes(), func(route string) bool { return strings.Contains(route, "Peer") })
	if len(writes) > 0 {
		t.Errorf("wrote to the API: %q", writes)
	}
}

// wantOnlyTheImageChanged compares the machines with what they were.
func wantOnlyTheImageChanged(t *testing.T, env *acctest.Env, before []emulator.Machine) {
	t.Helper()
	after := env.Fly.AllMachines(appName)
	if len(after) != len(before) {
		t.Fatalf("there have been %d machines, want %d", len(after), len(before))
	}
	for i, was := range before {
		is := after[i]
		if want := strings.Replace(string(was.Config), oldImage, newImage, 1); string(is.Config) != want {
			t.Errorf("%s has the config\n%s\nwant\n%s", was.Name, is.Config, want)
		}
		if is.PrivateIP != was.PrivateIP || is.Boots != was.Boots+1 || !is.Healthy {
			t.Errorf("%s should be healthy at %s after one more boot than %d: %+v", was.Name, was.PrivateIP, was.Boots, is)
		}
	}
}
