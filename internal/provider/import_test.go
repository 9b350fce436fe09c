package provider_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// An imported is a resource that one workspace creates with many arguments, and another imports with only the required ones.
type imported struct {
	typeName, required, optional string
	// keys are the attributes that make up its import ID.
	keys []string
}

func (i imported) block(arguments string) string {
	return fmt.Sprintf("resource %q \"it\" {\n%s\n}\n", i.typeName, arguments)
}

func importedResources(t *testing.T) []imported {
	const inApp, inCluster = "app = \"$APP\"\n", "cluster_id = \"pg\"\n"
	fullchain, key := acctest.SelfSignedCertificate(t, "example.com", 90)
	return []imported{
		{"fly_app", `name = "$APP-b"`, "org = \"acme\"\nnetwork = \"tenant\"\nassign_shared_ip_address = true", []string{"name"}},
		{"fly_machine", inApp + "region = \"ams\"\nimage = \"nginx\"", `
			name     = "db"
			cpus     = 2
			memory   = 1024
			cmd      = ["serve"]
			env      = { MODE = "live" }
			metadata = { team = "data" }
			restart  = { policy = "always" }
			mounts   = [{ volume = "seeded", path = "/data" }]
			files    = [{ guest_path = "/etc/motd", content = "hello" }]
			checks   = { alive = { type = "tcp", port = 80 } }
			services = [{ internal_port = 80, ports = [{ port = 80, handlers = ["http"] }] }]`, []string{"app", "id"}},
		{"fly_volume", inApp + "name = \"data\"\nregion = \"ams\"\nsize = 2",
			"encrypted = false\nsnapshot_retention = 30\nauto_backup_enabled = false", []string{"app", "id"}},
		{"fly_ip", inApp + `type = "v4"`, `region = "ams"`, []string{"app", "address"}},
		{"fly_ip", inApp + `type = "private_v6"`, `network = "tenant"`, []string{"app", "address"}},
		{"fly_egress_ip", inApp + `region = "ams"`, "", []string{"app", "v4", "v6"}},
		{"fly_cert", inApp + `hostname = "example.com"`, fmt.Sprintf("fullchain = %q\nprivate_key = %q", fullchain, key), []string{"app", "hostname"}},
		{"fly_postgres_cluster", "name = \"shop\"\nregion = \"iad\"\nplan = \"basic\"",
			"org = \"acme\"\ndisk_size_gb = 20\npg_major_version = \"17\"\npostgis_enabled = true\npool_mode = \"transaction\"", []string{"id"}},
		{"fly_postgres_database", inCluster + `name = "reports"`, "", []string{"cluster_id", "name"}},
		{"fly_postgres_user", inCluster + `name = "web"`, "role = \"reader\"\npassword_version = 3", []string{"cluster_id", "name"}},
		{"fly_postgres_extension", inCluster + `name = "vector"`, "database = \"orders\"\nschema = \"search\"", []string{"cluster_id", "database", "name"}},
	}
}

// startImport creates a resource, and returns a new workspace that has imported it.
func startImport(t *testing.T, each imported) (*acctest.Env, *acctest.InProcess) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Organizations: []string{"acme"}})
	for _, app := range []emulator.App{{Name: env.App}, {Name: "tenant", Network: "tenant"}} {
		_, err := env.Fly.SeedApp(app)
		env.Must(err)
	}
	_, err := env.Fly.SeedVolume(env.App, emulator.Volume{Name: "seeded", Region: "ams"})
	env.Must(err)
	env.Fly.SeedCluster(emulator.Cluster{ID: "pg", Name: "pg"})
	env.Change(http.MethodPost, "/postgres/pg/databases", `{"name": "orders"}`)

	first, address := env.InProcess(), each.typeName+".it"
	first.Must(each.block(each.required + "\n" + each.optional))
	id := first.Attr(address, each.keys[0])
	for _, key := range each.keys[1:] {
		id += "," + first.Attr(address, key)
	}
	second := env.InProcess()
	second.MustImport(address, id)
	return env, second
}

func TestAnImportLeavesAloneWhatTheConfigurationOmits(t *testing.T) {
	for _, each := range importedResources(t) {
		t.Run(each.typeName, func(t *testing.T) {
			env, tf := startImport(t, each)
			env.WantNoWrites(func() {
				tf.Must(each.block(each.required))
				// An update for another reason leaves it alone too.
				tf.MustDo(each.block(each.required+"\ntimeouts { read = \"2m\" }"), acctest.Actions{each.typeName + ".it": driver.Update})
			})
		})
	}
}

func TestAnImportedMachineKeepsWhatIsOmittedThroughAnUpdate(t *testing.T) {
	machine := importedResources(t)[1]
	env, tf := startImport(t, machine)
	want := env.MachineConfig()
	tf.MustDo(machine.block(machine.required+"\nswap_size_mb = 256\nmetadata = { tier = \"gold\" }"), acctest.Actions{"fly_machine.it": driver.Update})
	got := env.MachineConfig()
	for _, key := range []string{"guest", "env", "restart", "mounts", "files", "checks", "services"} {
		acctest.WantEqual(t, key, got.Get(key), want.Get(key))
	}
	acctest.WantEqual(t, "cmd", got.Get("init", "cmd"), want.Get("init", "cmd"))
	acctest.WantEqual(t, "team", env.OnlyMachine().Metadata["team"], "data")

	tf.Must(machine.block(machine.required))
	acctest.WantEqual(t, "swap after its removal", env.MachineConfig().Get("init", "swap_size_mb"), nil)
}

func TestRemovingAnArgumentThatAnImportedResourceHasAppliedUndoesIt(t *testing.T) {
	user := importedResources(t)[9]
	_, tf := startImport(t, user)
	for _, step := range [][2]string{{`role = "writer"`, "writer"}, {"", "schema_admin"}} {
		tf.Must(user.block(user.required + "\n" + step[0]))
		acctest.WantEqual(t, "role", tf.Attr("fly_postgres_user.it", "role"), step[1])
	}
}
