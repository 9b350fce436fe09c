package faults_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// phase is one apply in a scenario. An empty config destroys everything.
type phase struct{ name, config string }

// scenario is the series of applies for one kind of resource. Scenarios
// are small, so that thousands of runs stay cheap.
type scenario struct {
	name string
	// makesApp is false for a scenario in an app that exists already.
	makesApp bool
	phases   []phase
	// start is applied before the first phase.
	start   string
	options emulator.Options
}

func block(typeName, name, format string, args ...any) string {
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", typeName, name, fmt.Sprintf(format, args...))
}

func inApp(typeName, name, format string, args ...any) string {
	return block(typeName, name, "app = \"$APP\"\n"+format, args...)
}

const (
	checked = `checks = { up = { type = "tcp", port = 80, interval = "2s", timeout = "1s" } }`
	serving = `services = [{ protocol = "tcp", internal_port = 80, ports = [{ port = 80, handlers = ["http"] }] }]`
)

func machine(name, rest string) string {
	return inApp("fly_machine", name, "region = \"ams\"\nimage = \"nginx\"\n%s", rest)
}

func volume(name string, size int, rest string) string {
	return inApp("fly_volume", "data", "name = %q\nregion = \"ams\"\nsize = %d\n%s", name, size, rest)
}

func group(strategy, image string, size int) string {
	return inApp("fly_machine_group", "web", "name = \"web\"\nregions = { ams = %d }\nstrategy = %q\nimage = %q\n"+
		"release_command = [\"migrate\", \"true\"]\n%s", size, strategy, image, serving)
}

// rollout is two machines that are updated one at a time.
func rollout(image string) (config string) {
	for _, name := range []string{"a", "b"} {
		config += inApp("fly_machine", name, "region = \"ams\"\nimage = %q\nrollout = { group = \"web\" }\n%s", image, checked)
	}
	return config
}

// deployedVolume is the name of the volumes that deployment mounts.
const deployedVolume = "worker_data"

// deployment is an app with a release command, a web group, and a worker group with volumes.
func deployment(image string, web, workers int) string {
	const flyToml = `primary_region = "ams"
processes = { web = "bin/web", worker = "bin/worker" }
deploy = { release_command = "bin/migrate" }
http_service = { processes = ["web"], internal_port = 80 }
mounts = [{ processes = ["worker"], source = "` + deployedVolume + `", destination = "/data" }]
`
	return inApp("fly_deployment", "shop", "config = %q\nimage = %q\nscale = { web = { ams = %d }, worker = { ams = %d } }", flyToml, image, web, workers)
}

// leastServing holds, for each phase that deploys several machines, how many must serve throughout.
var leastServing = map[string]int{
	"group/rolling": 1, "group/blue-green": 2, "group/canary": 1, "rollout/update": 1, "deployment/image": 1, "deployment/scale": 3,
}

func scenarios(t *testing.T) []scenario {
	app := func(suffix string, shared bool) string {
		return block("fly_app", "app", "name = \"$APP%s\"\nassign_shared_ip_address = %t", suffix, shared)
	}
	ips := func(public string) string {
		return inApp("fly_ip", "public", "type = %q", public) + inApp("fly_ip", "flycast", `type = "private_v6"`)
	}
	secrets := func(values string) string { return inApp("fly_secrets", "all", "values = { %s }", values) }
	cert := func(hostname, rest string) string {
		return inApp("fly_cert", "www", "hostname = %q\n%s", hostname, rest)
	}
	mounted := func(name string) string {
		return volume("data", 1, "") + machine("db", fmt.Sprintf("name = %q\nmounts = [{ volume = fly_volume.data.id, path = \"/data\" }]", name))
	}
	pushed := func(content string) string {
		path := filepath.Join(t.TempDir(), "image.tar")
		acctest.WriteArchive(t, path, acctest.Image(t, content))
		return inApp("fly_registry_image", "built", "archive = %q", path)
	}
	first, second := pushed("first"), pushed("second")
	copied := inApp("fly_registry_image", "copied", "source = fly_registry_image.built.ref\ntag = \"copy\"")
	return append(serviceScenarios(), []scenario{
		{name: "app", makesApp: true, phases: []phase{
			{"create", app("", true)}, {"refresh", app("", true)}, {"release-address", app("", false)},
			{"assign-address", app("", true)}, {"replace", app("-2", false)}, {"destroy", ""},
		}},
		{name: "ips", phases: []phase{{"create", ips("v4")}, {"refresh", ips("v4")}, {"replace", ips("v6")}, {"destroy", ""}}},
		{name: "volume", phases: []phase{
			{"create", volume("data", 1, "")}, {"refresh", volume("data", 1, "")},
			{"update", volume("data", 2, "snapshot_retention = 9")},
			{"replace", volume("logs", 2, "deletion_protection = false")}, {"destroy", ""},
		}},
		{name: "secrets", phases: []phase{
			{"create", secrets(`A = "one", B = "two"`)}, {"refresh", secrets(`A = "one", B = "two"`)},
			{"update", secrets(`A = "three", C = "four"`)}, {"destroy", ""},
		}},
		{name: "certificate", phases: []phase{
			{"create", cert("a.example.com", "")}, {"refresh", cert("a.example.com", "")},
			{"upload", cert("a.example.com", keyPair(t, "a.example.com"))}, {"renew", cert("a.example.com", keyPair(t, "a.example.com"))},
			{"back-to-fly", cert("a.example.com", "")}, {"replace", cert("b.example.com", "")}, {"destroy", ""},
		}},
		{name: "machine", phases: []phase{
			{"create", machine("web", checked)}, {"refresh", machine("web", checked)},
			{"update", machine("web", "env = { V = \"2\" }\nmetadata = { a = \"1\" }")},
			{"metadata", machine("web", "env = { V = \"2\" }\nmetadata = { b = \"2\" }")},
			{"replace", machine("web", `name = "web"`)},
			{"stop", machine("web", "name = \"web\"\ndesired_state = \"stopped\"")},
			{"start", machine("web", "name = \"web\"\ndesired_state = \"started\"")},
			{"suspend", machine("web", "name = \"web\"\ndesired_state = \"suspended\"")}, {"destroy", ""},
		}},
		{name: "mount", phases: []phase{{"create", mounted("db")}, {"replace", mounted("db-2")}, {"destroy", ""}}},
		{name: "group", phases: []phase{
			{"create", group("rolling", "app:1", 2)}, {"refresh", group("rolling", "app:1", 2)},
			{"rolling", group("rolling", "app:2", 2)}, {"blue-green", group("bluegreen", "app:3", 2)},
			{"canary", group("canary", "app:4", 2)}, {"immediate", group("immediate", "app:5", 2)}, {"destroy", ""},
		}},
		{name: "rollout", phases: []phase{{"create", rollout("app:1")}, {"update", rollout("app:2")}, {"destroy", ""}}},
		{name: "deployment", phases: []phase{
			{"create", deployment("app:1", 2, 1)}, {"image", deployment("app:2", 2, 1)}, {"scale", deployment("app:2", 1, 2)}, {"destroy", ""},
		}},
		{name: "registry", phases: []phase{{"create", first}, {"rebuild", second}, {"copy", second + copied}}},
	}...)
}

// keyPair returns the arguments of a fly_cert for a new self-signed certificate.
func keyPair(t *testing.T, hostname string) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{hostname}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("fullchain = %q\nprivate_key = %q",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}
