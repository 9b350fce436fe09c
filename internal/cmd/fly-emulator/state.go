package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// flyResource matches a line of `terraform state list` that is one of the provider's resources, and not a data source.
var flyResource = regexp.MustCompile(`(?m)^(module\.[\w-]+(\[.*\])?\.)*fly_\w+\.`)

// refuseToEmptyState returns an error for a command of Terraform or OpenTofu that would save a refresh of resources that
// exist elsewhere. The emulator starts empty, so the provider would find each of them gone, and drop it from state.
func refuseToEmptyState(args, env []string) error {
	program := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	subcommand := slices.IndexFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }) + 1
	isCLI := program == "terraform" || program == "tofu"
	if !isCLI || !slices.Contains([]string{"apply", "destroy", "refresh"}, args[subcommand]) {
		return nil
	}

	// Options before the subcommand, such as -chdir, choose the workspace.
	listArgs := slices.Concat(args[1:subcommand], []string{"state", "list"})
	list := exec.CommandContext(context.Background(), args[0], listArgs...) //nolint:gosec // It is the program that the user asked to run.
	list.Env = env
	addresses, _ := list.Output() // It fails if there is no state. For any other cause, the command itself fails too.
	if !flyResource.Match(addresses) {
		return nil
	}
	return fmt.Errorf("this workspace's state has Fly resources, and `%s %s` against an empty emulator would drop them all from it. "+
		"Use `%[1]s test`, which has a state of its own, or a workspace with no state", program, args[subcommand])
}
