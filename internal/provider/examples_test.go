package provider_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/postgres"
)

const checkout = "../.."

func example(t *testing.T, path ...string) string {
	t.Helper()
	return readFile(t, filepath.Join(checkout, "examples", filepath.Join(path...)))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join(checkout, pattern))
		if err != nil || len(matches) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		paths = append(paths, matches...)
	}
	return paths
}

var (
	// protectable matches the start of a resource that is protected by default, or else a protection.
	protectable   = regexp.MustCompile(`(resource "fly_(?:postgres_cluster|postgres_database|redis|tigris_bucket)" "\w+" \{)|deletion_protection = true`)
	protection    = regexp.MustCompile(`deletion_protection += false`)
	requiredInput = regexp.MustCompile(`variable "(\w+)" \{[^}]*sensitive\s+= true[^}]*\}`)
)

// configurations returns the text of each example that is one file.
func configurations(t *testing.T) map[string]string {
	found := map[string]string{}
	for _, path := range glob(t, "examples/*/main.tf", "examples/provider/*.tf", "examples/resources/*/resource.tf", "examples/actions/*/*.tf") {
		found[strings.TrimPrefix(filepath.ToSlash(path), checkout+"/")] = readFile(t, path)
	}
	// These have more files, and tests of their own.
	delete(found, "examples/production/main.tf")
	delete(found, "examples/quickstart/main.tf")
	return found
}

func TestAccExamplesApply(t *testing.T) {
	t.Parallel()
	texts := configurations(t)
	for _, name := range sample.Of(t, slices.Sorted(maps.Keys(texts))) {
		text := texts[name]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{AutoIssueCertificates: true})
			cli := env.CLI()
			switch {
			case strings.Contains(text, "action \""):
				cli.Needs("1.14.0", "")
			case strings.Contains(text, "ephemeral"):
				cli.Needs("1.11.0", "1.11.0")
			}
			for _, input := range requiredInput.FindAllStringSubmatch(text, -1) {
				cli.Env = append(cli.Env, "TF_VAR_"+input[1]+"=example")
			}
			env.Must(cli.Write("fly.toml", example(t, "resources", "fly_deployment", "fly.toml")))
			env.Must(cli.Write("Dockerfile", acctest.Dockerfile))
			acctest.WriteArchive(t, filepath.Join(cli.Dir, "image.tar"), acctest.Image(t, "example"))
			// Without its empty provider block, the example gets one with a short crash_watch.
			output := cli.Configure(strings.Replace(text, `provider "fly" {}`, "", 1)).Apply()
			if made := len(env.Fly.Leftovers()); made == 0 && strings.Contains(text, "resource \"") {
				t.Fatal("the example made nothing")
			}
			// The plan of a new network policy always says what it closes.
			output = strings.ReplaceAll(output, "Warning: A network policy closes ports", "")
			if output += cli.WantEmptyPlan(); strings.Contains(output, "Warning:") {
				t.Errorf("the example gets a warning:\n%s", output)
			}
			if protectable.MatchString(text) {
				cli.Configure(protectable.ReplaceAllString(protection.ReplaceAllString(cli.Read("main.tf"), ""), "$1\ndeletion_protection = false\n")).Apply()
			}
			cli.Must("destroy", "-auto-approve")
			env.WantNothingLeft()
		})
	}
}

func TestAccCIExampleDestroysOnlyAPreviewWithItsVolume(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	const flyToml = "primary_region = 'ams'\n[deploy]\nrelease_command = 'migrate'\n[mounts]\nsource = 'data'\ndestination = '/data'\n"
	acctest.WriteFiles(t, cli.Dir, acctest.Files{"fly.toml": flyToml, "Dockerfile": acctest.Dockerfile})
	cli.Configure(example(t, "ci", "main.tf")).Must("workspace", "new", "pr-1")
	cli.Apply()
	cli.Must("destroy", "-auto-approve")
	env.WantNothingLeft()

	cli.Must("workspace", "select", "default")
	cli.Apply()
	env.Must(cli.Write("index.html", "from a pull request"))
	acctest.WantText(t, cli.Must("plan", "-lock=false"), "source_hash", "Runs the release command in ams; restarts 1 machine")
	acctest.WantText(t, cli.MustFail("destroy", "-auto-approve"), "still holds the volumes")
}

// besideMyApp gathers examples that expect an app named my-app, with their IDs swapped for its own.
func besideMyApp(t *testing.T, pattern string) (*acctest.Env, *acctest.CLI, launched) {
	env := acctest.Emulated(t, emulator.Options{})
	cli, made := env.CLI().Configure(""), launch(env, "my-app")
	_, err := env.Fly.SeedCertificate("my-app", emulator.Certificate{Hostname: "www.example.com"})
	env.Must(err)
	_, err = env.Fly.SeedMachine("my-app", emulator.Machine{Image: "nginx", Metadata: map[string]string{"terraform_group": "web"}})
	env.Must(err)
	env.SeedImage("my-app", "stable", acctest.Image(t, "example"))
	env.Fly.SeedCluster(emulator.Cluster{
		ID: "z23750v7myl096d1", Name: "shop", Apps: []string{"my-app"},
		Databases: map[string]postgres.Extensions{"fly-db": {"vector": {Schema: "public"}}, "orders": {}},
		Users:     map[string]postgres.User{"fly-user": {Role: "schema_admin", Password: "example"}, "reports": {Role: "reader"}},
	})
	env.Fly.SeedAddOn(emulator.AddOn{ID: "aaV829vaMVQGbi5", Type: addons.Redis, Name: "shop-cache", PrimaryRegion: "iad"})
	env.Fly.SeedAddOn(emulator.AddOn{ID: "x7MqK30LpZ4Rw9e", Type: addons.Tigris, Name: "shop-uploads"})
	for kind, address := range map[string]string{"egress_v4": "192.0.2.7", "egress_v6": "2001:db8::7"} {
		_, err = env.Fly.SeedIP("my-app", emulator.IP{Type: kind, Address: address, Region: "iad"})
		env.Must(err)
	}
	_, err = env.Fly.SeedNetworkPolicy("my-app", emulator.NetworkPolicy{ID: "01JD3X7Q2M5ABK3X7Q2M5ABK3X", Name: "workers"})
	env.Must(err)
	seeded := strings.NewReplacer("vol_4m2k7v1zmp8l524y", made.volume.ID, "2001:db8::1", made.ips[0].Address, "3d8d9016b25e89", made.machine.ID)
	for _, path := range glob(t, pattern) {
		env.Must(cli.Write(filepath.Base(filepath.Dir(path))+".tf", seeded.Replace(readFile(t, path))))
	}
	return env, cli, made
}

func TestAccImportByIdentityExamples(t *testing.T) {
	t.Parallel()
	env, cli, _ := besideMyApp(t, "examples/resources/*/import-by-identity.tf")
	// The deployment has a file of its own, which an update stores.
	env.Must(cli.Write("shop.tf", `resource "fly_deployment" "shop" {
  app    = "my-app"
  config = "primary_region = 'ams'"
  image  = "nginx"
}`))
	acctest.WantText(t, cli.Needs("1.12.0", "").Must("plan", "-generate-config-out=generated.tf"), "16 to import, 0 to add, 2 to change, 0 to destroy")
}

func TestAccDataSourceAndListExamples(t *testing.T) {
	t.Parallel()
	env, cli, made := besideMyApp(t, "examples/data-sources/*/data-source.tf")
	if cli.Since("1.11.0", "1.11.0") {
		env.Must(cli.Write("credentials.tf", example(t, "ephemeral-resources", "fly_postgres_credentials", "ephemeral-resource.tf")))
		env.Must(cli.Write("token.tf", example(t, "ephemeral-resources", "fly_deploy_token", "ephemeral-resource.tf")))
	}
	acctest.WantText(t, cli.Apply(), made.machine.PrivateIP)

	if cli.Since("1.14.0", "") {
		for _, path := range glob(t, "examples/list-resources/*/list-resource.tfquery.hcl") {
			env.Must(cli.Write(filepath.Base(filepath.Dir(path))+".tfquery.hcl", readFile(t, path)))
		}
		acctest.WantText(t, cli.Must("query"), made.volume.ID, made.ips[0].Address, "www.example.com",
			"list.fly_deployment.all app=my-app", "192.0.2.7", "orders", "reports", "shop-cache", "shop-uploads")
	}
}

func TestAccExamplesAreFormatted(t *testing.T) {
	t.Parallel()
	root, err := workbench.Root()
	if err != nil {
		t.Fatal(err)
	}
	cli := acctest.Emulated(t, emulator.Options{}).CLI()
	cli.Dir = root
	cli.Must("fmt", "-check", "-diff", "-recursive", "examples")
}
