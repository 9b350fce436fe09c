// Command demo creates, updates and destroys examples/quickstart with a real CLI, against the
// emulator.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "fly-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fly, err := emulator.Start(emulator.Options{})
	if err != nil {
		return err
	}
	defer fly.Close()

	fmt.Println("Building the provider. The emulator stands in for Fly.io at", fly.URL())
	workspace, err := prepare(ctx, dir, fly)
	if err != nil {
		return err
	}
	const newImage = "-var=image=nginx:1.28"
	for _, args := range [][]string{
		{"init"},
		{"apply", "-auto-approve"},
		{"plan", "-detailed-exitcode"},
		{"apply", "-auto-approve", newImage},
		{"destroy", "-auto-approve", newImage},
	} {
		fmt.Printf("\n$ %s %s\n", filepath.Base(workspace.CLI), strings.Join(args, " "))
		if _, err := workspace.Run(ctx, args...); err != nil {
			return err
		}
	}
	if left := fly.Leftovers(); len(left) > 0 {
		return fmt.Errorf("the destroy left behind: %s", strings.Join(left, ", "))
	}
	fmt.Println("\nNothing is left in the emulator.")
	return nil
}

func prepare(ctx context.Context, dir string, fly *emulator.Server) (*workbench.Workspace, error) {
	root, err := workbench.Root()
	if err != nil {
		return nil, err
	}
	bench, err := workbench.Build(ctx, dir, false)
	if err != nil {
		return nil, err
	}
	// Only the configuration is copied: the example's folder may hold the state of a real app.
	config, err := os.ReadFile(filepath.Join(root, "examples", "quickstart", "main.tf"))
	if err != nil {
		return nil, err
	}
	workspace := bench.Workspace(dir, workbench.EmulatorEnv(fly))
	workspace.Echo = os.Stdout
	return workspace, workspace.Write("main.tf", string(config))
}
