package provider_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// launched is an app as `fly launch` and `fly deploy` leave it.
type launched struct {
	machine emulator.Machine
	volume  emulator.Volume
	ips     []emulator.IP
}

func launch(env *acctest.Env, app string) (made launched) {
	_, err := env.Fly.SeedApp(emulator.App{Name: app, Release: emulator.Release{ID: "release-7", Version: 7}})
	env.Must(err)
	made.volume, err = env.Fly.SeedVolume(app, emulator.Volume{Name: "data", Region: "ams", SizeGB: 3, Encrypted: true, AutoBackupEnabled: true})
	env.Must(err)
	for _, kind := range []string{"v6", "shared_v4", "private_v6"} {
		ip, err := env.Fly.SeedIP(app, emulator.IP{Type: kind})
		env.Must(err)
		made.ips = append(made.ips, ip)
	}
	_, err = env.Fly.SeedCertificate(app, emulator.Certificate{Hostname: "*." + app + ".example.com"})
	env.Must(err)
	image := "registry.fly.io/" + app + ":deployment-01J"
	made.machine, err = env.Fly.SeedMachine(app, emulator.Machine{Name: "misty-leaf-1234", Region: "ams", Config: json.RawMessage(fmt.Sprintf(`{
		"image": "%s@%s",
		"env": {"FLY_PROCESS_GROUP": "app", "PRIMARY_REGION": "ams", "PORT": "8080"},
		"metadata": {"fly_platform_version": "v2", "fly_process_group": "app", "fly_release_version": "7", "team": "web"},
		"guest": {"cpu_kind": "shared", "cpus": 1, "memory_mb": 1024, "max_memory_mb": 2048},
		"init": {"swap_size_mb": 512}, "restart": {"policy": "on-failure", "max_retries": 10}, "rootfs": {"persist": "restart"},
		"mounts": [{"volume": %q, "path": "/data", "extend_threshold_percent": 80, "add_size_gb": 1}],
		"files": [{"guest_path": "/etc/motd", "raw_value": "aGVsbG8K"}],
		"checks": {"alive": {"type": "tcp", "port": 8080, "interval": "15s", "timeout": "2s", "grace_period": "0s"}},
		"services": [{
			"protocol": "tcp", "internal_port": 8080, "autostop": true, "autostart": true, "min_machines_running": 0,
			"ports": [{"port": 80, "handlers": ["http"], "force_https": true},
			          {"port": 443, "handlers": ["http", "tls"], "http_options": {"response": {"headers": {"Server": false, "Vary": ["a", "b"]}}}}],
			"checks": [{"type": "http", "interval": "1m0s", "timeout": "5s", "method": "GET", "path": "/"}],
			"concurrency": {"type": "requests", "soft_limit": 20, "hard_limit": 25}
		}]
	}`, image, env.Fly.ImageDigest(image), made.volume.ID))})
	env.Must(err)
	return made
}

func TestAccMainImportGeneratesAConfigurationWithAnEmptyPlan(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := acctest.Emulated(t, options)
		cli, made := env.CLI().Needs("1.5.0", "1.6.0"), launch(env, env.App)
		var imports string
		for address, id := range map[string]string{
			"fly_app.a": "$APP", acctest.MachineAddress: "$APP," + made.machine.ID, acctest.VolumeAddress: "$APP/" + made.volume.ID, "fly_cert.c": "$APP,*.$APP.example.com",
			"fly_ip.v6": "$APP," + made.ips[0].Address, "fly_ip.shared": "$APP," + made.ips[1].Address, "fly_ip.flycast": "$APP," + made.ips[2].Address,
		} {
			imports += fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", address, id)
		}
		cli.Configure(imports).Must("plan", "-generate-config-out=generated.tf")
		acctest.WantText(t, cli.Apply(), "7 imported, 0 added, 0 changed, 0 destroyed")
		cli.WantEmptyPlan()
		acctest.WantEqual(t, "writes", env.Writes(), nil)

		generated := cli.Read("generated.tf")
		acctest.WantText(t, generated, `PORT = "8080"`, `team = "web"`, "max_memory_mb = 2048", `autostop = "stop"`, "memory = 1024")
		for _, unwanted := range []string{"FLY_PROCESS_GROUP", "fly_release_version", "memorymb = 1024"} {
			if strings.Contains(strings.Join(strings.Fields(generated), " "), unwanted) {
				t.Errorf("the generated configuration has %s:\n%s", unwanted, generated)
			}
		}
	})
}

func TestAccQueryAdoptsAWholeOrganization(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{PageSize: 1})
	cli := env.CLI().Needs("1.14.0", "").Configure("")
	launch(env, "shop")
	launch(env, "blog")
	env.Must(cli.Write("main.tfquery.hcl", example(t, "adopt", "main.tfquery.hcl")))
	acctest.WantText(t, cli.Must("query", "-generate-config-out=generated.tf"), "list.fly_deployment.all app=blog", "shop data")
	env.Must(os.Remove(filepath.Join(cli.Dir, "main.tfquery.hcl")))
	acctest.WantText(t, cli.Apply(), "14 imported, 0 added, 0 changed, 0 destroyed")
	cli.WantEmptyPlan()
	acctest.WantEqual(t, "writes", env.Writes(), nil)
}

func TestAccMainDataSources(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := acctest.Emulated(t, options)
		made := launch(env, env.App)
		launch(env, "a-first")
		for _, name := range []string{"zebra", "aardvark"} {
			_, err := env.Fly.SeedMachine(env.App, emulator.Machine{Name: name, Region: "iad", Image: "nginx"})
			env.Must(err)
		}
		env.Change("POST", "/apps/$APP/volumes/"+made.volume.ID+"/snapshots", "")
		cli := env.CLI().Configure(`
data "fly_app" "a" { name = "$APP" }
data "fly_apps" "all" {}
data "fly_organization" "o" {}
data "fly_regions" "all" {}
data "fly_volumes" "all" { app = "$APP" }
data "fly_machines" "all" { app = "$APP" }
` + strings.ReplaceAll(strings.ReplaceAll(
			acctest.InApp("fly_ip", "i", "address = "+strconv.Quote(made.ips[2].Address))+acctest.InApp("fly_cert", "c", `hostname = "*.$APP.example.com"`)+
				acctest.InApp("fly_machine", "m", `name = "misty-leaf-1234"`)+acctest.InApp("fly_machines", "web", `metadata = { team = "web" }`)+
				acctest.InApp("fly_volume", "v", "id = data.fly_machine.m.volume")+acctest.InApp("fly_volume_snapshots", "s", "volume_id = data.fly_volume.v.id"),
			"resource ", "data "), "fly_app.a.name", "data.fly_app.a.id") + `
output "facts" {
  value = join(" ", [
    data.fly_app.a.network, data.fly_app.a.current_release, length(data.fly_app.a.ip_addresses), data.fly_app.a.shared_ip_address,
    data.fly_apps.all.apps[0].name, data.fly_organization.o.raw_slug, data.fly_regions.all.regions[0].code,
    join(",", data.fly_machines.all.machines[*].name), join(",", data.fly_machines.web.machines[*].memory),
    data.fly_ip.i.type, data.fly_cert.c.dns_requirements.acme_challenge.name,
    data.fly_volume.v.attached_machine_id, data.fly_volumes.all.volumes[0].size, data.fly_volume_snapshots.s.snapshots[0].id,
  ])
}`)
		cli.Apply()
		acctest.WantEqual(t, "facts", strings.Fields(cli.Must("output", "-raw", "facts")), []string{
			"default", "release-7", "2", made.ips[1].Address, "a-first", emulator.PersonalRawSlug, "ams", "aardvark,misty-leaf-1234,zebra", "1024",
			"private_v6", "_acme-challenge." + env.App + ".example.com", made.machine.ID, "3", acctest.Only(t, env.Fly.Snapshots(env.App)).ID,
		})
		acctest.WantText(t, cli.Configure(`data "fly_app" "a" { name = "nobody" }`).MustFail("plan"), "Cannot read the app nobody", "does not exist")
	})
}
