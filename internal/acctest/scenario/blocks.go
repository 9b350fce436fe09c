package scenario

import (
	"fmt"
	"strings"
)

// Block returns a resource block with some lines.
func Block(typeName, label string, lines ...string) string {
	return Blockf(typeName, label, "%s", strings.Join(lines, "\n"))
}

// Blockf returns a resource block with a formatted body.
func Blockf(typeName, name, format string, args ...any) string {
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", typeName, name, fmt.Sprintf(format, args...))
}

// InApp is Blockf for a resource of the app $APP.
func InApp(typeName, name, format string, args ...any) string {
	return Blockf(typeName, name, "app = \"$APP\"\n"+format, args...)
}

// Arguments of a machine.
const (
	Checked = `checks = { up = { type = "tcp", port = 80, interval = "2s", timeout = "1s" } }`
	Serving = `services = [{ protocol = "tcp", internal_port = 80, ports = [{ port = 80, handlers = ["http"] }] }]`
)

// Machine is a fly_machine with some more arguments.
func Machine(name, rest string) string {
	return InApp("fly_machine", name, "region = \"ams\"\nimage = \"nginx\"\n%s", rest)
}

// Volume is a fly_volume with the label data.
func Volume(name string, size int, rest string) string {
	return InApp("fly_volume", "data", "name = %q\nregion = \"ams\"\nsize = %d\n%s", name, size, rest)
}

// Group is a fly_machine_group with a release command.
func Group(strategy, image string, size int) string {
	return InApp("fly_machine_group", "web", "name = \"web\"\nregions = { ams = %d }\nstrategy = %q\nimage = %q\n"+
		"release_command = [\"migrate\", \"true\"]\n%s", size, strategy, image, Serving)
}

// Rollout is two machines that are updated one at a time.
func Rollout(image string) (config string) {
	for _, name := range []string{"a", "b"} {
		config += InApp("fly_machine", name, "region = \"ams\"\nimage = %q\nrollout = { group = \"web\" }\n%s", image, Checked)
	}
	return config
}

// Deployment is an app with a release command, a web group, and a worker group with volumes.
func Deployment(image string, web, workers int) string {
	const flyToml = `primary_region = "ams"
processes = { web = "bin/web", worker = "bin/worker" }
deploy = { release_command = "bin/migrate" }
http_service = { processes = ["web"], internal_port = 80 }
mounts = [{ processes = ["worker"], source = "` + DeployedVolume + `", destination = "/data" }]
`
	return InApp("fly_deployment", "shop", "config = %q\nimage = %q\nscale = { web = { ams = %d }, worker = { ams = %d } }", flyToml, image, web, workers)
}

const (
	inApp      = `app = "$APP"`
	nginxInAms = "image = \"nginx\"\nregion = \"ams\""
	dataVolume = "name = \"data\"\nregion = \"ams\"\nsize = 1"
	// unprotected is for whatever holds data, since protection would refuse every case.
	unprotected = "deletion_protection = false\n"
)
