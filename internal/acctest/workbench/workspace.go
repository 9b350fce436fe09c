package workbench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Requirement is the terraform block that every configuration needs.
const Requirement = `terraform {
  required_providers {
    fly = { source = "` + Source + `" }
  }
}
`

// Workspace is a folder in which the CLI runs.
type Workspace struct {
	CLI, Dir string
	Env      []string
	// Echo, if set, receives the CLI's output as it is written.
	Echo io.Writer
}

// EmulatorEnv returns the environment variables that point the provider at an emulator.
func EmulatorEnv(fly *emulator.Server) map[string]string {
	return map[string]string{ //nolint:gosec // G101: the token is a placeholder for the emulator.
		"FLY_API_TOKEN":         "emulator-token",
		"FLY_HTTP_ENDPOINT":     fly.URL(),
		"FLY_GRAPHQL_ENDPOINT":  fly.GraphQLURL(),
		"FLY_REGISTRY_ENDPOINT": fly.URL(),
		"FLY_DEPOT_ENDPOINT":    fly.URL(),
	}
}

// IsUserSetting reports whether an environment entry would affect the CLI or the provider.
func IsUserSetting(entry string) bool {
	return slices.ContainsFunc([]string{"FLY_", "TF_", "TOFU_", "TERRAFORM_CONFIG"}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}

// Workspace returns a workspace in dir, whose environment has variables in place of the user's own settings.
func (b *Bench) Workspace(dir string, variables map[string]string) *Workspace {
	env := append(slices.DeleteFunc(os.Environ(), IsUserSetting),
		"TF_CLI_CONFIG_FILE="+b.cliConfig, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color")
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return &Workspace{CLI: b.CLI, Dir: dir, Env: env}
}

// Write puts a file into the workspace.
func (w *Workspace) Write(name, content string) error {
	return WriteFiles(w.Dir, map[string]string{name: content})
}

// Command prepares a run of the CLI.
func (w *Workspace) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, w.CLI, args...)
	command.Dir, command.Env = w.Dir, w.Env
	return command
}

// Run runs the CLI and returns all that it printed.
func (w *Workspace) Run(ctx context.Context, args ...string) (string, error) {
	var output bytes.Buffer
	command := w.Command(ctx, args...)
	command.Stdout = &output
	if w.Echo != nil {
		command.Stdout = io.MultiWriter(&output, w.Echo)
	}
	command.Stderr = command.Stdout
	if err := command.Run(); err != nil {
		return output.String(), fmt.Errorf("%s %s: %w", filepath.Base(w.CLI), strings.Join(args, " "), err)
	}
	return output.String(), nil
}
