package legacy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
)

// userWorkspace is the folder of somebody who follows the migration guide.
type userWorkspace struct {
	*acctest.CLI
	t   *testing.T
	env *acctest.Env
}

func newUserWorkspace(t *testing.T, env *acctest.Env) userWorkspace {
	t.Helper()
	cli := env.CLI()
	// These short runs would spend much of their time collecting garbage.
	cli.Env = append(cli.Env, "GOGC=400")
	return userWorkspace{cli, t, env}
}

func (w userWorkspace) write(name, content string) {
	w.t.Helper()
	w.env.Must(w.Write(name, content))
}

func (w userWorkspace) copyFixtures(folder string, names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.write(name, fixture(w.t, folder, name))
	}
}

func (w userWorkspace) writeProviderBlock(arguments string) {
	w.t.Helper()
	host := strings.TrimPrefix(w.env.Fly.URL(), "http://")
	w.write("provider.tf", "provider \"fly\" {\n"+strings.ReplaceAll(arguments, "$HOST", host)+"\n}\n")
}

// pluginPath makes the folder for a provider's program, inside one for init's -plugin-dir.
func (w userWorkspace) pluginPath(plugins, address, version string) string {
	w.t.Helper()
	dir := filepath.Join(plugins, address, version, runtime.GOOS+"_"+runtime.GOARCH)
	w.env.Must(os.MkdirAll(dir, 0o755))
	return filepath.Join(dir, filepath.Base(w.Binary))
}

// initWith leaves the lock file and .terraform of another provider. Its program
// is an empty file, so a step that needed it would fail.
func (w userWorkspace) initWith(address, version string) {
	w.t.Helper()
	plugins := w.t.TempDir()
	w.env.Must(os.WriteFile(w.pluginPath(plugins, address, version), nil, 0o755))
	w.write("versions.tf", fmt.Sprintf("terraform {\n  required_providers {\n    fly = { source = %q, version = %q }\n  }\n}\n", address, version))
	w.Must("init", "-plugin-dir", plugins)
}

func (w userWorkspace) changeSource() { w.write("versions.tf", workbench.Requirement) }

// follow runs a command that must be a line of the guides. The flags go before its first operand.
func (w userWorkspace) follow(command string, flags ...string) {
	w.t.Helper()
	var lines []string
	for _, page := range []string{"adopt", "older-providers"} {
		text, err := os.ReadFile("../../../templates/guides/" + page + ".md.tmpl")
		w.env.Must(err)
		lines = append(lines, strings.Split(string(text), "\n")...)
	}
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.TrimSpace(line) == command }) {
		w.t.Fatalf("the guides have no line %q", command)
	}
	args := strings.Fields(command)[1:]
	verbs := 1
	if args[0] == "state" {
		verbs = 2
	}
	output := w.Must(slices.Insert(args, verbs, flags...)...)
	// init warns of any mirror, whose checksums cover one platform.
	if strings.Contains(output, "Warning:") && args[0] != "init" {
		w.t.Errorf("%s warned:\n%s", command, output)
	}
}

func (w userWorkspace) replaceProvider(old release) {
	w.t.Helper()
	w.changeSource()
	w.follow("terraform state replace-provider "+old.address()+" "+workbench.Source, "-auto-approve")
	w.follow("terraform init")
}
