package acctest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
)

// CLI is a workspace in which a real CLI runs the provider's binary, with its default timing. Use it
// for what Steps cannot do: other commands, signals and old state.
type CLI struct {
	*workbench.Workspace
	// Binary is the provider's executable.
	Binary string
	env    *Env
}

// CLI makes an empty workspace. It skips the test unless TF_ACC is set.
func (e *Env) CLI() *CLI {
	e.t.Helper()
	if os.Getenv("TF_ACC") == "" {
		e.t.Skip("needs a real CLI; set TF_ACC=1, or run make test")
	}
	bench, err := build()
	e.Must(err)
	workspace := bench.Workspace(e.t.TempDir(), e.Variables)
	// Each command starts the provider several times, and would make certificates for each.
	workspace.Env = append(workspace.Env, "TF_DISABLE_PLUGIN_TLS=1")
	return &CLI{Workspace: workspace, Binary: bench.Binary, env: e}
}

// Configure writes main.tf, adding the terraform block if it has none, and initializes the folder the first time.
func (c *CLI) Configure(text string) *CLI {
	c.env.t.Helper()
	if !strings.Contains(text, "required_providers") {
		text = workbench.Requirement + text
	}
	c.env.Must(c.Write("main.tf", c.env.Config(text)))
	if _, err := os.Stat(filepath.Join(c.Dir, ".terraform")); err != nil {
		folder, err := initialized()
		c.env.Must(err)
		c.env.Must(os.CopyFS(c.Dir, os.DirFS(folder)))
	}
	return c
}

// initialized returns a folder with what init writes, which is the same for every test.
var initialized = sync.OnceValues(func() (string, error) {
	bench, err := build()
	if err != nil {
		return "", err
	}
	workspace := bench.Workspace(filepath.Join(os.Getenv(scratchVariable), "initialized"), nil)
	if err := workspace.Write("main.tf", workbench.Requirement); err != nil {
		return "", err
	}
	if output, err := workspace.Run(context.Background(), "init"); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	const lockFile = ".terraform.lock.hcl"
	lock, err := os.ReadFile(filepath.Join(workspace.Dir, lockFile))
	if err != nil {
		return "", err
	}
	// With checksums in the lock file, every command would read the whole of the provider's binary first.
	withoutChecksums := regexp.MustCompile(`hashes = \[[^]]*\]`).ReplaceAllString(string(lock), "")
	return workspace.Dir, errors.Join(workspace.Write(lockFile, withoutChecksums), os.Remove(filepath.Join(workspace.Dir, "main.tf")))
})

// Must runs a command that must succeed, and returns its output.
func (c *CLI) Must(args ...string) string {
	c.env.t.Helper()
	output, err := c.Run(c.env.t.Context(), args...)
	if err != nil {
		c.env.t.Fatalf("%v\n%s", err, output)
	}
	return output
}

// MustFail runs a command that must fail, and returns its output.
func (c *CLI) MustFail(args ...string) string {
	c.env.t.Helper()
	output, err := c.Run(c.env.t.Context(), args...)
	if err == nil {
		c.env.t.Fatalf("%q succeeded:\n%s", args, output)
	}
	return output
}

// Apply runs an apply that must succeed, and returns its output.
func (c *CLI) Apply(args ...string) string {
	c.env.t.Helper()
	return c.Must(append([]string{"apply", "-auto-approve"}, args...)...)
}

// WantEmptyPlan fails the test if the plan has changes, and returns its output.
func (c *CLI) WantEmptyPlan(args ...string) string {
	c.env.t.Helper()
	return c.Must(append([]string{"plan", "-detailed-exitcode"}, args...)...)
}

// Read returns the content of a file in the workspace.
func (c *CLI) Read(name string) string {
	c.env.t.Helper()
	content, err := os.ReadFile(filepath.Join(c.Dir, name))
	c.env.Must(err)
	return string(content)
}

// Since reports whether the CLI is at least the version given for its kind.
// "" means that no version of that kind qualifies.
func (c *CLI) Since(terraform, openTofu string) bool {
	c.env.t.Helper()
	if workbench.IsOpenTofu(c.CLI) {
		terraform = openTofu
	}
	installed, err := cliVersion()
	c.env.Must(err)
	return terraform != "" && installed.Core().GreaterThanOrEqual(version.Must(version.NewVersion(terraform)))
}

// cliVersion asks the CLI for the first test that needs to know.
var cliVersion = sync.OnceValues(func() (*version.Version, error) {
	bench, err := build()
	if err != nil {
		return nil, err
	}
	output, err := bench.Workspace(os.Getenv(scratchVariable), nil).Run(context.Background(), "version", "-json")
	if err != nil {
		return nil, err
	}
	var reply struct {
		Version string `json:"terraform_version"`
	}
	if err := json.Unmarshal([]byte(output), &reply); err != nil {
		return nil, err
	}
	return version.NewVersion(reply.Version)
})

// Needs skips the test on a CLI older than the version given for its kind.
func (c *CLI) Needs(terraform, openTofu string) *CLI {
	c.env.t.Helper()
	if !c.Since(terraform, openTofu) {
		c.env.t.Skipf("needs Terraform %s or OpenTofu %q", terraform, openTofu)
	}
	return c
}
