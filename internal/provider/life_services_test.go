package provider_test

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/plugintest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

// Like those of life_test.go, these tests also run on the real Fly.io.

func TestEveryResourceHasALifeTest(t *testing.T) {
	schemas, err := provider.New("test").Server().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || len(schemas.ResourceSchemas) == 0 {
		t.Fatalf("reading the schemas: %v %v", err, schemas)
	}
	tests := readFile(t, "life_test.go") + readFile(t, "life_services_test.go")
	for typeName := range schemas.ResourceSchemas {
		if !regexp.MustCompile(`"` + typeName + `[".]`).MatchString(tests) {
			t.Errorf("%s is in no TestAccMainLife test, so make testacc-live would leave it out", typeName)
		}
	}
}

// importBy imports a resource by the values of some of its attributes, and compares it with the one in state.
func importBy(address string, keys []string, ignore ...string) resource.TestStep {
	step := importStep(address, "", ignore...)
	step.ImportStateIdFunc = func(state *terraform.State) (string, error) {
		var values []string
		for _, key := range keys {
			values = append(values, state.RootModule().Resources[address].Primary.Attributes[key])
		}
		return strings.Join(values, ","), nil
	}
	return step
}

func TestAccMainLifeOfADeployment(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	const flyToml = `primary_region = "iad"
processes = { web = "nginx -g 'daemon off;'", worker = "sleep 3600" }
deploy = { release_command = "true" }
http_service = { processes = ["web"], internal_port = 80, checks = [{ path = "/", interval = "2s", timeout = "1s" }] }
vm = [{ size = "shared-cpu-1x", memory = "256mb" }]`
	shop := func(image string) string {
		return acctest.AppWithArguments("assign_shared_ip_address = true") + acctest.InApp("fly_deployment", "d", fmt.Sprintf("config = %q\nimage = %q\nha = false", flyToml, image))
	}
	runs := func(image string) resource.TestCheckFunc {
		return plugintest.Then(func() {
			machines := acctest.Get[[]seenMachine](env, "/apps/$APP/machines")
			machines = slices.DeleteFunc(machines, func(m seenMachine) bool { return m.State != "started" || !strings.Contains(m.Config.Image, image) })
			acctest.WantEqual(t, "machines that run "+image, len(machines), 2)
		})
	}
	plugintest.Steps(t, env,
		resource.TestStep{Config: shop("nginx:1.27"), Check: runs("nginx:1.27")},
		resource.TestStep{Config: shop("nginx:1.28"), Check: runs("nginx:1.28")},
		resource.TestStep{Config: strings.Replace(shop("nginx:1.27"), `\"true\"`, `\"false\"`, 1), ExpectError: regexp.MustCompile(`exit\s+code\s+1`)},
		resource.TestStep{Config: shop("nginx:1.28"), Check: runs("nginx:1.28")},
	)
}

func TestAccMainLifeOfAnImageAndAPeer(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	path, image := filepath.Join(t.TempDir(), "image.tar"), acctest.Image(t, "live")
	acctest.WriteArchive(t, path, image)
	// Nobody has the private key of this peer.
	config := acctest.AppOnly + acctest.InApp("fly_registry_image", "built", fmt.Sprintf("archive = %q", path)) +
		acctest.InApp("fly_registry_image", "copied", "source = fly_registry_image.built.ref\ntag = \"copy\"") +
		`resource "fly_wireguard_peer" "p" {
  name       = "$APP"
  region     = "iad"
  public_key = "` + randomKey() + `"
}
`
	type peers struct {
		Organization struct{ WireGuardPeer struct{ Region string } }
	}
	plugintest.Steps(t, env,
		resource.TestStep{Config: config, Check: plugintest.Then(func() {
			org, err := env.Account().Organization(t.Context())
			env.Must(err)
			query := fmt.Sprintf(`{ organization(slug: %q) { wireGuardPeer(name: "$APP") { region } } }`, org.RawSlug)
			acctest.WantEqual(t, "the peer's region", acctest.GraphQL[peers](env, query).Organization.WireGuardPeer.Region, "iad")
		})},
		resource.TestStep{
			Config: config + `data "fly_image" "copy" { reference = "registry.fly.io/$APP:copy" }`,
			Check:  resource.TestCheckResourceAttr("data.fly_image.copy", "digest", acctest.DigestOf(t, image)),
		},
	)
}

func TestAccMainLifeOfABuild(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	const dockerfile = "FROM nginx:1.27\nCOPY index.html /usr/share/nginx/html/\n"
	const flyToml = `primary_region = "iad"
http_service = { internal_port = 80, checks = [{ path = "/", interval = "2s", timeout = "1s" }] }
vm = [{ size = "shared-cpu-1x", memory = "256mb" }]`
	dir := t.TempDir()
	config := acctest.AppWithArguments("assign_shared_ip_address = true") + acctest.InApp("fly_image_build", "b", fmt.Sprintf("context = %q", dir)) +
		acctest.InApp("fly_deployment", "d", fmt.Sprintf("config = %q\nimage = fly_image_build.b.ref\nha = false", flyToml))
	write := func(dockerfile, page string) func() {
		return func() { acctest.WriteFiles(t, dir, acctest.Files{"Dockerfile": dockerfile, "index.html": page}) }
	}
	digests := map[string]bool{}
	runsANewImage := resource.TestCheckResourceAttrWith("fly_image_build.b", "digest", func(digest string) error {
		machine := acctest.Only(t, acctest.Get[[]seenMachine](env, "/apps/$APP/machines"))
		if digests[digest] || machine.State != "started" || !strings.HasSuffix(machine.Config.Image, digest) {
			return fmt.Errorf("the machine is %s with %s, after the build of %s", machine.State, machine.Config.Image, digest)
		}
		digests[digest] = true
		return nil
	})
	plugintest.Steps(t, env,
		resource.TestStep{PreConfig: write(dockerfile, "first"), Config: config, Check: runsANewImage},
		resource.TestStep{PreConfig: write(dockerfile+"RUN false\n", "second"), Config: config, ExpectError: regexp.MustCompile(`line\s+3`)},
		resource.TestStep{PreConfig: write(dockerfile, "second"), Config: config, Check: runsANewImage},
	)
}

func TestAccMainLifeOfATaskAndASchedule(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	const flyToml = `primary_region = "iad"
processes = { report = "true" }`
	config := func(image, command string) string {
		return acctest.AppOnly + acctest.InApp("fly_deployment", "d", fmt.Sprintf("config = %q\nimage = %q\nschedules = { report = \"monthly\" }", flyToml, image)) +
			fmt.Sprintf("resource \"fly_task\" \"t\" {\napp = fly_deployment.d.app\nname = \"once\"\ncommand = [%q]\n}\n", command)
	}
	onlyTheJobIsLeft := plugintest.Then(func() {
		env.Await("the task's machine to go", func() bool { return len(acctest.Get[[]seenMachine](env, "/apps/$APP/machines")) == 1 })
	})
	plugintest.Steps(t, env,
		resource.TestStep{Config: config("nginx:1.27", "true"), Check: onlyTheJobIsLeft},
		resource.TestStep{Config: config("nginx:1.27", "false"), ExpectError: regexp.MustCompile(`exit\s+code\s+1`)},
		resource.TestStep{
			Config: config("nginx:1.28", "true"), Check: onlyTheJobIsLeft,
			ConfigPlanChecks: plugintest.Plans(map[string]plancheck.ResourceActionType{"fly_task.t": plancheck.ResourceActionNoop}),
		},
	)
}

func randomKey() string {
	key := make([]byte, 32)
	rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

func TestAccMainLifeOfACertificateValidation(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{AutoIssueCertificates: true})
	step := resource.TestStep{
		Config: acctest.AppOnly + acctest.InApp("fly_cert", "c", `hostname = "$APP.example.com"`) +
			acctest.InApp("fly_cert_validation", "v", "hostname = fly_cert.c.hostname\ntimeouts { create = \"30s\" }"),
		Check: plugintest.Then(func() {
			acctest.WantEqual(t, "configured", acctest.Get[struct{ Configured bool }](env, "/apps/$APP/certificates/$APP.example.com").Configured, true)
		}),
	}
	if !env.Account().IsEmulated() {
		// The test cannot publish DNS records, so the wait must run out, and name them.
		step.Check, step.ExpectError = nil, regexp.MustCompile(`_acme-challenge`)
	}
	plugintest.Steps(t, env, step)
}

func TestAccMainLifeOfPostgres(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	config := func(role string, passwordVersion int) string {
		return acctest.AppOnly + fmt.Sprintf(`
resource "fly_postgres_cluster" "c" {
  name                = "$APP"
  region              = "iad"
  plan                = "basic"
  deletion_protection = false
}
resource "fly_postgres_database" "d" {
  cluster_id          = fly_postgres_cluster.c.id
  name                = "orders"
  deletion_protection = false
}
resource "fly_postgres_extension" "e" {
  cluster_id = fly_postgres_cluster.c.id
  database   = fly_postgres_database.d.name
  name       = "citext"
}
resource "fly_postgres_user" "u" {
  cluster_id       = fly_postgres_cluster.c.id
  name             = "web"
  role             = %q
  password_version = %d
}
resource "fly_postgres_attachment" "a" {
  cluster_id       = fly_postgres_cluster.c.id
  app              = fly_app.a.name
  user             = fly_postgres_user.u.name
  password_version = fly_postgres_user.u.password_version
}
`, role, passwordVersion)
	}
	type entry struct {
		ID, Name, Username, Role, Status string
		Installed                        *struct{}
	}
	find := func(path, name string) (found []entry) {
		return slices.DeleteFunc(acctest.Get[struct{ Data []entry }](env, path).Data, func(e entry) bool {
			return e.Name+e.Username != name || strings.HasPrefix(e.Status, "delet")
		})
	}
	clusters := "/postgres?org_slug=" + env.Account().Org
	var password, digest string
	flyHas := func(role string) resource.TestCheckFunc {
		return plugintest.Then(func() {
			cluster := "/postgres/" + acctest.Only(t, find(clusters, env.App)).ID
			acctest.WantEqual(t, "role", acctest.Only(t, find(cluster+"/users", "web")).Role, role)
			acctest.WantEqual(t, "the extension is installed", acctest.Only(t, find(cluster+"/databases/orders/extensions", "citext")).Installed != nil, true)
			newPassword := acctest.Get[struct{ Data struct{ Password string } }](env, cluster+"/users/web/credentials").Data.Password
			newDigest := acctest.Get[struct{ Digest string }](env, "/apps/$APP/secrets/DATABASE_URL").Digest
			acctest.WantEqual(t, "the password and the secret are new", newPassword != password && newDigest != digest, true)
			password, digest = newPassword, newDigest
		})
	}
	plugintest.Steps(t, env,
		resource.TestStep{Config: config("reader", 1), Check: flyHas("reader")},
		resource.TestStep{Config: config("writer", 2), Check: flyHas("writer")},
		importBy("fly_postgres_cluster.c", []string{"id"}, "org", "deletion_protection", "disk_size_gb", "pg_major_version", "postgis_enabled"),
		importBy("fly_postgres_user.u", []string{"cluster_id", "name"}, "password_version"),
	)
	acctest.WantEqual(t, "clusters that are left", len(find(clusters, env.App)), 0)
}

func TestAccMainLifeOfAddOnsAndEgress(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	config := func(isOn bool) string {
		common := fmt.Sprintf("name = \"$APP\"\naccept_terms = %t\ndeletion_protection = false\n", env.AcceptsTerms())
		return acctest.AppOnly + acctest.InApp("fly_egress_ip", "e", `region = "iad"`) +
			fmt.Sprintf(`resource "fly_redis" "r" {`+"\n%sregion = \"iad\"\neviction = %t\n}\n", common, isOn) +
			fmt.Sprintf(`resource "fly_tigris_bucket" "b" {`+"\n%spublic = %t\n}\n", common, isOn)
	}
	flyHas := func(isOn bool) resource.TestCheckFunc {
		return func(state *terraform.State) error {
			type addOn struct {
				AddOn struct {
					Options struct{ Eviction, Public *bool }
				}
			}
			read := func(address string) addOn {
				return acctest.GraphQL[addOn](env, fmt.Sprintf(`{ addOn(id: %q) { options } }`, state.RootModule().Resources[address].Primary.ID))
			}
			acctest.WantEqual(t, "eviction", *cmp.Or(read("fly_redis.r").AddOn.Options.Eviction, new(false)), isOn)
			// Fly may not echo a bucket's options.
			if public := read("fly_tigris_bucket.b").AddOn.Options.Public; public != nil {
				acctest.WantEqual(t, "public", *public, isOn)
			}
			acctest.WantEqual(t, "addresses", acctest.Get[struct{ IPs []struct{ Egress bool } }](env, "/apps/$APP/ip_assignments").IPs, []struct{ Egress bool }{{true}, {true}})
			return resource.TestCheckResourceAttrSet("fly_tigris_bucket.b", "environment.AWS_SECRET_ACCESS_KEY")(state)
		}
	}
	plugintest.Steps(t, env,
		resource.TestStep{Config: config(false), Check: flyHas(false)},
		resource.TestStep{Config: config(true), Check: flyHas(true)},
		resource.TestStep{
			Config: config(true) + `data "fly_redis" "r" { name = "$APP" }` + "\n" + `data "fly_tigris_bucket" "b" { name = "$APP" }`,
			Check: resource.ComposeTestCheckFunc(
				resource.TestCheckResourceAttrPair("data.fly_redis.r", "url", "fly_redis.r", "url"),
				resource.TestCheckResourceAttr("data.fly_redis.r", "eviction", "true"),
				resource.TestCheckResourceAttrPair("data.fly_tigris_bucket.b", "id", "fly_tigris_bucket.b", "id"),
			),
		},
		importBy("fly_redis.r", []string{"id"}, "org", "plan", "accept_terms", "deletion_protection"),
		importBy("fly_egress_ip.e", []string{"app", "v4", "v6"}),
	)
}

func TestAccMainLifeOfAToken(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	if !env.Account().Token.HasUserToken() {
		t.Skip("only a user's own token can make tokens")
	}
	tokens := acctest.AppOnly + acctest.InApp("fly_token", "app", "name = \"$APP\"\nexpiry = \"1h\"") +
		fmt.Sprintf(`resource "fly_token" "org" {`+"\nname = fly_app.a.name\norg = %q\nexpiry = \"1h\"\n}\n", env.Account().Org)
	var secrets []string
	keep := func(address string) resource.TestCheckFunc {
		return resource.TestCheckResourceAttrWith(address, "token", func(secret string) error {
			secrets = append(secrets, secret)
			return nil
		})
	}
	theyWork := func(want bool) resource.TestCheckFunc {
		return plugintest.Then(func() {
			for _, secret := range secrets {
				env.Await(fmt.Sprint("whether a token works to be ", want), func() bool {
					address := env.Account().Machines.String() + "/apps/" + env.App
					reply, err := env.Account().Send(t.Context(), http.MethodGet, address, "", http.Header{"Authorization": {secret}})
					return err == nil && (reply.Status == http.StatusOK) == want
				})
			}
		})
	}
	plugintest.Steps(t, env,
		resource.TestStep{Config: tokens, Check: resource.ComposeTestCheckFunc(keep("fly_token.app"), keep("fly_token.org"), theyWork(true))},
		resource.TestStep{Config: acctest.AppOnly, Check: theyWork(false)},
	)
}

func TestAccMainLifeOfANetworkPolicy(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	config := func(port int) string {
		return acctest.AppOnly + acctest.InApp("fly_network_policy", "p", fmt.Sprintf(`name = "out"
selector = { all = true }
rules = [{ direction = "egress", ports = [{ protocol = "tcp", port = %d }] }]`, port))
	}
	type policy struct {
		Rules []struct{ Ports []struct{ Port int } }
	}
	policies := func() []policy { return acctest.Get[[]policy](env, "/apps/$APP/network_policies") }
	flyAllows := func(port int) resource.TestCheckFunc {
		return plugintest.Then(func() { acctest.WantEqual(t, "port", acctest.Only(t, policies()).Rules[0].Ports[0].Port, port) })
	}
	plugintest.Steps(t, env,
		resource.TestStep{Config: config(443), Check: flyAllows(443)},
		resource.TestStep{Config: config(8443), Check: flyAllows(8443)},
		importBy("fly_network_policy.p", []string{"app", "id"}),
		resource.TestStep{Config: acctest.AppOnly, Check: plugintest.Then(func() { acctest.WantEqual(t, "policies", len(policies()), 0) })},
	)
}

func TestAccMainLifeOfReleases(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	const arguments = "config = \"primary_region = 'iad'\"\nimage = \"nginx:1.27\"\nha = false"
	config := acctest.AppOnly + acctest.InApp("fly_deployment", "d", arguments) + `
data "fly_deployment" "d" { app = fly_deployment.d.id }
data "fly_releases" "r" { app = fly_deployment.d.id }
`
	plugintest.Steps(t, env, resource.TestStep{Config: config, Check: resource.ComposeTestCheckFunc(
		resource.TestCheckResourceAttrPair("data.fly_deployment.d", "image_digest", "fly_deployment.d", "image_digest"),
		resource.TestCheckResourceAttrPair("data.fly_deployment.d", "image", "data.fly_releases.r", "releases.0.image"),
		resource.TestCheckResourceAttr("data.fly_deployment.d", "process_groups.app.regions.iad", "1"),
		resource.TestMatchResourceAttr("data.fly_deployment.d", "config", regexp.MustCompile(`"primary_region":\s*"iad"`)),
		resource.TestCheckResourceAttr("data.fly_releases.r", "releases.0.status", "complete"),
	)})
}
