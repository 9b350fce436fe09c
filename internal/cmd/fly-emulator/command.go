package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// These exit codes follow the shell's convention.
const (
	exitNotRun    = 127
	exitSignalled = 128
)

// environment swaps the user's own Fly variables for the emulator's, so that a
// real token or organization cannot reach the command.
func environment(inherited []string, server *emulator.Server) []string {
	kept := slices.DeleteFunc(inherited, func(variable string) bool {
		return strings.HasPrefix(strings.ToUpper(variable), "FLY_")
	})
	return append(kept,
		"FLY_HTTP_ENDPOINT="+server.URL(),
		"FLY_GRAPHQL_ENDPOINT="+server.GraphQLURL(),
		"FLY_REGISTRY_ENDPOINT="+server.URL(),
		"FLY_DEPOT_ENDPOINT="+server.URL(),
		"FLY_API_TOKEN=fo1_emulator",
	)
}

// runCommand runs a command to its end and returns its exit code.
func runCommand(args, env []string, signals <-chan os.Signal, stdout, stderr io.Writer) int {
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...) //nolint:gosec // Running the user's command is the purpose of this program.
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, stdout, stderr
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(stderr, "fly-emulator:", err)
		return exitNotRun
	}
	ended := make(chan struct{})
	go func() {
		// The exit status is read from cmd.ProcessState, so the error is not needed.
		_ = cmd.Wait()
		close(ended)
	}()
	for {
		select {
		case received := <-signals:
			// The terminal sends Ctrl-C to the command itself, and a second
			// interrupt would make Terraform quit without saving its state.
			if received != os.Interrupt {
				_ = cmd.Process.Signal(received)
			}
		case <-ended:
			if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitSignalled + int(status.Signal())
			}
			return cmd.ProcessState.ExitCode()
		}
	}
}
