package export_test

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/export"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	readOnlyToken = "read-only-token"
	// Whatever must stay out of the configuration and the report has this word.
	hidden = "hunter2"
	// awkward would break HCL that did not escape it.
	awkward = "${a} $${b} %{c} %%{d} \"e\" \\ $ \n\t\x1b é"
)

const shopToml = `primary_region = "ams"
env = { GREETING = "${name} \"quoted\"" }
processes = { web = "serve", worker = "work", idle = "rest", store = "keep" }
deploy = { release_command = "migrate" }
files = [{ guest_path = "/etc/../../key", local_path = "key" }, { guest_path = "/etc/raw", raw_value = "raw hunter2" }]
mounts = [{ processes = ["store"], source = "data", destination = "/data", snapshot_retention = 7 }]
vm = [{ memory = "512mb" }]
http_service = { processes = ["web"], internal_port = 8080 }
`

const blogToml = "primary_region = 'iad'\n[http_service]\ninternal_port = 80\n"

// site is an emulated organization.
type site struct {
	*acctest.Env
	t *testing.T
}

func newSite(t *testing.T, options emulator.Options) site {
	options.BootTime = time.Millisecond
	s := site{acctest.Emulated(t, options), t}
	s.Fly.AddToken(readOnlyToken, emulator.Grant{Org: emulator.PersonalRawSlug, ReadOnly: true})
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// launch makes an app, and deploys a file to it as flyctl would.
func (s site) launch(name, text string) {
	must(s.Fly.SeedApp(emulator.App{Name: name}))
	s.flyDeploy(name, text, "nginx:1")
}

func (s site) flyDeploy(name, text, image string) { s.Must(s.tryFlyDeploy(name, text, image)) }

func (s site) tryFlyDeploy(name, text, image string) error {
	read := func(string) ([]byte, error) { return []byte(hidden + "\xff"), nil }
	app := must(appconfig.Load(appconfig.Source{Text: text, App: name, ReadFile: read}))
	config := flyctl.Config{
		Definition: must(json.Marshal(app.Definition)), DefaultGroup: app.DefaultGroup, PrimaryRegion: app.PrimaryRegion,
		Groups: map[string]json.RawMessage{},
	}
	for _, group := range app.Groups {
		config.Groups[group.Name] = must(json.Marshal(group.Config))
	}
	return flyctl.Deploy(s.Fly, name, config, flyctl.Options{Image: image})
}

// seedCompany makes an organization with one of everything.
func (s site) seedCompany() {
	s.launch("shop", shopToml)
	s.Must(flyctl.ScaleCount(s.Fly, "shop", "web", "iad", 1))
	s.Must(flyctl.ScaleCount(s.Fly, "shop", "idle", "ams", 0))
	s.Must(flyctl.ScaleMemory(s.Fly, "shop", "web", 1024))
	s.Must(flyctl.SetSecrets(s.Fly, "shop", map[string]string{"API_KEY": hidden}))
	s.Change("PUT", "/apps/shop/volumes/"+s.Fly.Volumes("shop")[0].ID, `{"snapshot_retention": 30}`)
	for _, ip := range []emulator.IP{
		{Type: "v6"}, {Type: "shared_v4"}, {Type: "private_v6"}, {Type: "v4", Region: "ams"},
		{Type: "egress_v4", Region: "ams"}, {Type: "egress_v6", Region: "ams"}, {Type: "egress_v4", Region: "iad"},
	} {
		must(s.Fly.SeedIP("shop", ip))
	}
	for _, hostname := range []string{"*.example.com", "wildcard.example.com", "1.example.com"} {
		must(s.Fly.SeedCertificate("shop", emulator.Certificate{Hostname: hostname}))
	}
	fullchain, key := acctest.SelfSignedCertificate(s.t, "own.example.com", 90)
	must(s.Fly.SeedCertificate("shop", emulator.Certificate{Hostname: "own.example.com", Fullchain: fullchain, PrivateKey: key}))
	must(s.Fly.SeedNetworkPolicy("shop", emulator.NetworkPolicy{Name: "closed", Rules: `[{"action": "allow", "direction": "egress"}]`}))

	// No file can describe this app, and Terraform would merge a file of its name into the others.
	s.launch("override", blogToml)
	s.Must(s.Fly.EditMachineConfig("override", s.Fly.Machines("override")[0].ID, func(config map[string]json.RawMessage) {
		config["env"] = json.RawMessage(`{"DEBUG": "1"}`)
	}))
	// Terraform would normalise this value.
	s.launch("3d", "env = { NAME = 'e\u0301' }\n"+blogToml)

	must(s.Fly.SeedApp(emulator.App{Name: "no-release"}))
	for _, image := range []string{"nginx:1", "nginx:2"} {
		env := map[string]string{"FLY_PROCESS_GROUP": "app", "MODE": "live"}
		must(s.Fly.SeedMachine("no-release", emulator.Machine{Image: image, Env: env, Metadata: deployed("app")}))
	}

	s.seedLoneMachines("imports")
	must(s.Fly.SeedApp(emulator.App{Name: "fly-builder-red-sun-1"}))
	must(s.Fly.SeedMachine("fly-builder-red-sun-1", emulator.Machine{Name: "builder", Image: "rchab"}))
	must(s.Fly.SeedApp(emulator.App{Name: "old-db"}))
	metadata := deployed("app")
	metadata["fly-managed-postgres"] = "true"
	must(s.Fly.SeedMachine("old-db", emulator.Machine{Image: "postgres-flex", Metadata: metadata}))
	s.seedServices()
	s.Fly.Settle()
}

func deployed(group string) map[string]string {
	return map[string]string{fly.PlatformKey: fly.PlatformVersion, fly.ProcessGroupKey: group}
}

func (s site) seedLoneMachines(app string) {
	must(s.Fly.SeedApp(emulator.App{Name: app, Network: "tenant"}))
	volume := must(s.Fly.SeedVolume(app, emulator.Volume{Name: "data", Region: "ams", SizeGB: 3}))
	s.Change("PUT", "/apps/"+app+"/volumes/"+volume.ID, `{"snapshot_retention": 20}`)
	value := string(must(json.Marshal(awkward)))
	first := must(s.Fly.SeedMachine(app, emulator.Machine{Name: "a-b", Region: "ams", Config: json.RawMessage(`{
		"image": "redis:7", "env": {"for": ` + value + `, "null": "", "A.B": "c"}, "metadata": {"${key}": "x"},
		"guest": {"cpu_kind": "shared", "cpus": 2, "memory_mb": 512}, "init": {"cmd": [` + value + `]},
		"restart": {"policy": "on-failure", "max_retries": 10}, "rootfs": {"persist": "restart"},
		"mounts": [{"volume": "` + volume.ID + `", "path": "/data"}],
		"files": [{"guest_path": "/a/..", "raw_value": "aHVudGVyMg=="}, {"guest_path": "/b/..", "raw_value": "aHVudGVyMv8="}],
		"checks": {"alive": {"type": "tcp", "port": 6379, "interval": "15s", "timeout": "2s"}},
		"services": [{"protocol": "tcp", "internal_port": 6379, "ports": [{"port": 6379}]}]
	}`)}))
	must(s.Fly.SeedMachine(app, emulator.Machine{Name: "a_b", State: "stopped", Config: json.RawMessage(`{
		"image": "redis:7", "standbys": ["` + first.ID + `"],
		"guest": {"cpu_kind": "performance", "cpus": 1, "memory_mb": 2048}
	}`)}))
	must(s.Fly.SeedMachine(app, emulator.Machine{Name: "sidecars", Config: json.RawMessage(`{"image": "nginx:1", "containers": [
		{"name": "web", "image": "nginx:1", "files": [{"guest_path": "/etc/key", "raw_value": "aHVudGVyMg=="}]}
	]}`)}))
	const rules = `[{"action": "allow", "direction": "egress", "ports": [{"protocol": "tcp", "port": 443}, {"protocol": "udp", "port": 53}]}]`
	for name, selector := range map[string]string{
		"all": `{"all": true}`, "some": `{"machines": [{"id": "` + first.ID + `"}], "metadata": {"${key}": "x"}}`,
	} {
		must(s.Fly.SeedNetworkPolicy(app, emulator.NetworkPolicy{Name: name, Selector: selector, Rules: rules}))
	}
	for name, metadata := range map[string]map[string]string{
		"of-group": {"terraform_group": "pool"}, "of-task": {"terraform_task": "seed"}, "of-console": deployed(fly.ConsoleGroup),
	} {
		must(s.Fly.SeedMachine(app, emulator.Machine{Name: name, Image: "nginx:1", Metadata: metadata}))
	}
}

func (s site) seedServices() {
	s.Fly.SeedCluster(emulator.Cluster{
		Name: "../" + awkward, Apps: []string{"shop"}, MajorVersion: "17", DiskSizeGB: 20,
		Databases: map[string]postgres.Extensions{"fly-db": {}, "orders": {"vector": {Schema: "search"}}, "made,by sql": {}},
		Users:     map[string]postgres.User{"fly-user": {Role: "schema_admin", Password: hidden}, "reports": {Role: "reader"}},
	})
	s.Fly.SeedAddOn(emulator.AddOn{Type: addons.Redis, Name: "cache", PrimaryRegion: "iad", Secret: hidden, Settings: addons.Settings{
		PlanID: "plan_1gb", ReadRegions: []string{"ams"}, Options: map[string]json.RawMessage{"eviction": json.RawMessage("true")},
	}})
	s.Fly.SeedAddOn(emulator.AddOn{Type: addons.Tigris, Name: "uploads", Secret: hidden, Settings: addons.Settings{
		Options: map[string]json.RawMessage{"public": json.RawMessage("true")},
	}})
}

func (s site) tryExport(options export.Options) (export.Report, error) {
	client := fly.New(fly.Options{
		Token: must(fly.ParseToken(readOnlyToken)), Timing: s.Timing, MaxRetries: 1,
		Endpoint: must(fly.ParseEndpoint(s.Fly.URL())), GraphQLEndpoint: must(fly.ParseGraphQLEndpoint(s.Fly.GraphQLURL())),
	})
	defer client.Close()
	options.Progress = io.Discard
	return export.Run(s.t.Context(), client, options)
}

// export must read everything with a read-only token, and returns the report.
func (s site) export(dir string) string {
	s.t.Helper()
	var printed strings.Builder
	s.WantNoWrites(func() {
		report, err := s.tryExport(export.Options{Dir: dir})
		s.Must(err)
		acctest.WantEqual(s.t, "failures", report.Failures, nil)
		report.Print(&printed)
	})
	return printed.String()
}

// wantQuietApply applies what the workspace has, which must only import.
func (s site) wantQuietApply(cli *acctest.CLI) {
	s.t.Helper()
	s.WantNoWrites(func() {
		output := cli.Apply()
		acctest.WantText(s.t, output, "imported, 0 added", "0 destroyed")
		s.t.Log(output[strings.LastIndex(output, "Apply complete"):])
		cli.WantEmptyPlan()
	})
}

func (s site) wantExportToAdopt(cli *acctest.CLI) (report string) {
	s.t.Helper()
	report = s.export(cli.Dir)
	cli.Must("fmt", "-check", "-diff")
	cli.Must("init")
	cli.Must("validate")
	s.wantQuietApply(cli)
	return report
}

// wantQueryToAdopt runs the guide's query, and returns what that prints.
func (s site) wantQueryToAdopt(cli *acctest.CLI) string {
	s.t.Helper()
	query := string(must(os.ReadFile("../../examples/adopt/main.tfquery.hcl")))
	s.Must(cli.Configure("").Write("main.tfquery.hcl", strings.ReplaceAll(query, "provider = fly", "provider = fly\nlimit = 10000")))
	listed := cli.Must("query", "-generate-config-out=generated.tf")
	s.Must(os.Remove(filepath.Join(cli.Dir, "main.tfquery.hcl")))
	cli.Must("validate")
	s.wantQuietApply(cli)
	return listed
}

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in:\n%s", part, text)
		}
	}
}
